package tenon_test

import (
	"context"
	"flag"
	"math/rand/v2"
	"runtime"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/tensor"
)

// The benchmarks compare two ways of running a model in one go, in turns, and report the ratio.
var modelPath = flag.String("model", "examples/digits/model", "the model to benchmark; only its batch size may be open")

func madeUpInputs(model *tenon.Model, batch int) tenon.Tensors {
	inputs := tenon.Tensors{}
	for _, spec := range must(model.Signature(context.Background(), "")).Inputs() {
		spec.Shape[0] = batch
		inputs[spec.Key] = must(tensor.Zeros(spec.DType, spec.Shape...))
		floats, _ := tensor.Data[float32](inputs[spec.Key]) // Integers stay 0, which is a valid index.
		for i := range floats {
			floats[i] = rand.Float32()
		}
	}
	return inputs
}

func heapMB() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / 1e6
}

// callsPerSecond has some goroutines call a model for half a second.
func callsPerSecond(b *testing.B, model *tenon.Model, callers int) float64 {
	inputs, start := madeUpInputs(model, 1), time.Now()
	var calls atomic.Int64
	var group sync.WaitGroup
	for range callers {
		group.Go(func() {
			n := int64(0)
			for ; time.Since(start) < time.Second/2; n++ {
				must(model.Run(b.Context(), inputs))
			}
			calls.Add(n)
		})
	}
	group.Wait()
	return float64(calls.Load()) / time.Since(start).Seconds()
}

// BenchmarkConcurrentCallers sets eight callers with the default threads against two with one thread each.
func BenchmarkConcurrentCallers(b *testing.B) {
	shared, serial := must(tenon.Load(b.Context(), *modelPath)), must(tenon.Load(b.Context(), *modelPath,
		tenon.WithThreads(1)))
	var eight, two float64
	for b.Loop() {
		eight, two = max(eight, callsPerSecond(b, shared, 8)), max(two, callsPerSecond(b, serial, 2))
	}
	b.ReportMetric(eight, "calls/s")
	b.ReportMetric(eight/two, "eight/two")
}

// BenchmarkChangingBatchSizes sets going round 64 batch sizes against running each again at once.
func BenchmarkChangingBatchSizes(b *testing.B) {
	const sizes = 64
	model := must(tenon.Load(b.Context(), *modelPath))
	var inputs [sizes]tenon.Tensors
	largest := madeUpInputs(model, sizes) // All share its memory, so that only the plans differ in how warm they are.
	for i := range inputs {
		inputs[i] = tenon.Tensors{}
		for key, t := range largest {
			rows := (*dense.Tensor)(t).Section(0, append(dense.Shape{i + 1}, t.Shape()[1:]...))
			inputs[i][key] = (*tensor.Tensor)(&rows)
		}
	}
	before := heapMB()
	var best [2][sizes]time.Duration // After another size, and after the same one.
	for b.Loop() {
		for i := range inputs {
			for again := range best {
				start := time.Now()
				must(model.Run(b.Context(), inputs[i]))
				if took := time.Since(start); best[again][i] == 0 || took < best[again][i] {
					best[again][i] = took
				}
			}
		}
	}
	var cycling, warm time.Duration
	for i := range sizes {
		cycling, warm = cycling+best[0][i], warm+best[1][i]
	}
	b.ReportMetric(float64(cycling)/float64(warm), "cycling/warm")
	b.ReportMetric(heapMB()-before, "MB-more")
	runtime.KeepAlive(model)
	runtime.KeepAlive(inputs)
}

// BenchmarkHostPauses collects garbage over and over while the model runs, and reports the pauses of the whole program,
// from the request to stop until it runs again.
func BenchmarkHostPauses(b *testing.B) {
	model := must(tenon.Load(b.Context(), *modelPath))
	inputs := madeUpInputs(model, 1)
	must(model.Run(b.Context(), inputs))
	pauses := func() *metrics.Float64Histogram {
		sample := []metrics.Sample{{Name: "/sched/pauses/total/gc:seconds"}}
		metrics.Read(sample)
		return sample[0].Value.Float64Histogram()
	}
	before := pauses()
	var done atomic.Bool
	var group sync.WaitGroup
	group.Go(func() {
		for !done.Load() {
			time.Sleep(3 * time.Millisecond)
			runtime.GC()
		}
	})
	for b.Loop() {
		must(model.Run(b.Context(), inputs))
	}
	done.Store(true)
	group.Wait()
	after := pauses()
	var bounds []float64 // An upper bound for each pause, in order.
	for i, count := range after.Counts {
		for range count - before.Counts[i] {
			bounds = append(bounds, 1e6*after.Buckets[i+1])
		}
	}
	b.ReportMetric(float64(len(bounds)), "pauses")
	b.ReportMetric(bounds[len(bounds)/2], "median-µs")
	b.ReportMetric(bounds[len(bounds)*99/100], "p99-µs")
	b.ReportMetric(bounds[len(bounds)-1], "longest-µs")
}
