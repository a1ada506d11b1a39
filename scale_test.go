package tenon_test

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/dense"
	g "github.com/tenon-ml/tenon/internal/graphtest"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/tensor"
)

// chainOf returns a graph that repeats a step until it has added about so many nodes.
func chainOf(size int, step func(b *g.Builder, x g.Ref, i int) g.Ref) func(*g.Builder, g.Ref, int) g.Ref {
	return func(b *g.Builder, x g.Ref, nodes int) g.Ref {
		for i := range nodes / size {
			x = step(b, x, i)
		}
		return x
	}
}

// sumOf is like chainOf for branches side by side.
func sumOf(size int, branch func(b *g.Builder, x g.Ref, i int) g.Ref) func(*g.Builder, g.Ref, int) g.Ref {
	return func(b *g.Builder, x g.Ref, nodes int) g.Ref {
		parts := make([]g.Ref, nodes/size)
		for i := range parts {
			parts[i] = branch(b, x, i)
		}
		return b.Op("AddN", parts)
	}
}

func tanh(b *g.Builder, x []g.Ref) g.Ref { return b.Op("Tanh", x[0]) }

// largeGraphs make graphs of about a number of nodes from a float32 [4,4].
var largeGraphs = []struct {
	name  string
	build func(b *g.Builder, x g.Ref, nodes int) g.Ref
}{
	{"chain", chainOf(1, func(b *g.Builder, x g.Ref, _ int) g.Ref { return b.Op("Tanh", x) })},
	{"wide", sumOf(1, func(b *g.Builder, x g.Ref, _ int) g.Ref { return b.Op("Tanh", x) })},
	{"constants", chainOf(2, func(b *g.Builder, x g.Ref, i int) g.Ref { return b.Op("AddV2", x, float64(i)) })},
	{"functions", chainOf(4, func(b *g.Builder, x g.Ref, _ int) g.Ref {
		return call(b, b.Function(g.DTypes(x), func(f *g.Builder, x []g.Ref) []g.Ref {
			return []g.Ref{f.Op("Neg", tanh(f, x))}
		}), x)
	})},
	{"layers", chainOf(5, func(b *g.Builder, x g.Ref, _ int) g.Ref {
		product := b.Op("MatMul", x, dense.Of(make([]float32, 16), 4, 4))
		return b.Op("Relu", b.Op("BiasAdd", product, dense.Vector[float32](1, 2, 3, 4)))
	})},
	{"scaled", func(b *g.Builder, x g.Ref, nodes int) g.Ref {
		return chainOf(2, func(b *g.Builder, x g.Ref, _ int) g.Ref { return b.Op("Mul", x, 1.0001) })(b,
			b.Op("MatMul", x, x), nodes)
	}},
	{"views", chainOf(4, func(b *g.Builder, x g.Ref, _ int) g.Ref {
		return b.Op("Reshape", b.Op("Reshape", x, []int{16}), []int{4, 4})
	})},
	{"transposes", chainOf(2, func(b *g.Builder, x g.Ref, _ int) g.Ref { return b.Op("Transpose", x, []int{1, 0}) })},
	{"branches", chainOf(8, func(b *g.Builder, x g.Ref, _ int) g.Ref {
		return b.If(b.Op("Sum", x, []int{0, 1}), []g.Ref{x}, tanh, tanh)
	})},
	{"loops", chainOf(12, func(b *g.Builder, x g.Ref, _ int) g.Ref {
		return repeat(b, b.Const(2), x, func(f *g.Builder, _, x g.Ref) g.Ref { return f.Op("Tanh", x) })
	})},
	{"variables", sumOf(3, func(b *g.Builder, x g.Ref, i int) g.Ref {
		kind := ops.Attrs{"dtype": dense.Float32, "shape": dense.Shape{4, 4}, "shared_name": fmt.Sprint(i)}
		v := b.Op("VarHandleOp", kind)
		return b.Op("ReadVariableOp", v, kind, g.After{b.Op("AssignVariableOp", v, x)})
	})},
	{"updates", func(b *g.Builder, x g.Ref, nodes int) g.Ref {
		kind := ops.Attrs{"dtype": dense.Float32, "shape": dense.Shape{64, 4, 4}}
		v, rows := b.Op("VarHandleOp", kind), b.Op("BroadcastTo", x, []int{64, 4, 4})
		return chainOf(3, func(b *g.Builder, x g.Ref, _ int) g.Ref {
			written := b.Op("AssignVariableOp", v, b.Op("AddV2", rows, x))
			return b.Op("ReadVariableOp", v, kind, g.After{written})
		})(b, x, nodes)
	}},
	{"split", func(b *g.Builder, x g.Ref, nodes int) g.Ref {
		parts := b.Ops("Unpack", b.Op("BroadcastTo", x, []int{nodes, 4, 4}), ops.Attrs{"num": nodes})
		return sumOf(1, func(b *g.Builder, _ g.Ref, i int) g.Ref { return b.Op("Tanh", parts[i]) })(b, x, nodes)
	}},
}

func allocatedMB() float64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.TotalAlloc) / 1e6
}

// firstCall times a load and a first run, and weighs what they allocate and what the model keeps.
func firstCall(b *testing.B, load func() (*tenon.Model, error), inputs tenon.Tensors) (out tenon.Tensors) {
	var loading, running time.Duration
	var model *tenon.Model
	runtime.GC()
	held, allocated := heapMB(), allocatedMB()
	for b.Loop() {
		start := time.Now()
		model = must(load())
		loaded := time.Now()
		out = must(model.Run(b.Context(), inputs))
		loading, running = loading+loaded.Sub(start), running+time.Since(loaded)
	}
	b.ReportMetric(1000*loading.Seconds()/float64(b.N), "load-ms")
	b.ReportMetric(1000*running.Seconds()/float64(b.N), "run-ms")
	b.ReportMetric((allocatedMB()-allocated)/float64(b.N), "allocated-MB")
	runtime.GC() // A pool lets go only at the second collection.
	b.ReportMetric(heapMB()-held, "held-MB")
	runtime.KeepAlive(model)
	runtime.KeepAlive(load)
	return out
}

func BenchmarkLargeGraph(b *testing.B) {
	for _, graph := range largeGraphs {
		for _, nodes := range []int{20_000, 200_000} {
			b.Run(fmt.Sprintf("%s/%d", graph.name, nodes), func(b *testing.B) {
				builder := g.New()
				graph.build(builder, builder.Input("x", dense.Float32, 4, 4), nodes)
				data := builder.Bytes()
				firstCall(b, func() (*tenon.Model, error) { return tenon.LoadBytes(b.Context(), data) },
					tenon.Tensors{"x": from([4][4]float32{{1}})})
			})
		}
	}
}

// BenchmarkLargeCheckpoint saves models of one matrix, of which the larger is over 2 GiB, in the temporary folder.
func BenchmarkLargeCheckpoint(b *testing.B) {
	const width = 4096
	for _, megabytes := range []int{256, 2560} {
		b.Run(fmt.Sprint(megabytes, "MB"), func(b *testing.B) {
			dir, rows := b.TempDir(), megabytes*(1e6/4)/width
			s := eager.NewContext(eager.Config{}).NewScope(b.Context())
			weights := eager.NewVariable(s, "weights", must(tensor.FromSlice(ones(rows*width), rows, width)))
			if err := tenon.Save(b.Context(), dir, tenon.Endpoint{
				Inputs:  []tenon.Spec{{Key: "x", DType: tensor.Float32, Shape: tensor.Shape{1, rows}}},
				Outputs: []string{"y"},
				Body: func(s *eager.Scope, in []*eager.Handle) []*eager.Handle {
					return []*eager.Handle{op.MatMul(s, in[0], weights.Read(s))}
				},
			}); err != nil {
				b.Fatal(err)
			}
			inputs := tenon.Tensors{"x": must(tensor.FromSlice(ones(rows), 1, rows))}
			out := firstCall(b, func() (*tenon.Model, error) { return tenon.Load(b.Context(), dir) }, inputs)
			if last := must(tensor.Data[float32](out["y"]))[width-1]; last != float32(rows) {
				b.Errorf("the sum of %d ones is %v", rows, last)
			}
			runtime.KeepAlive(weights) // Its collection would offset the model's memory.
		})
	}
}

func ones(n int) []float32 { return slices.Repeat([]float32{1}, n) }
