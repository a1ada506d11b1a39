package session_test

import (
	"context"
	"flag"
	"testing"
	"time"

	"github.com/tenon-ml/tenon"
	st "github.com/tenon-ml/tenon/internal/sessiontest"
	"github.com/tenon-ml/tenon/session"
	"github.com/tenon-ml/tenon/tensor"
)

var modelPath = flag.String("model", "../examples/digits/model", "the model to benchmark; its open sizes are made 1")

// BenchmarkSessionAgainstModel runs a model's default signature both ways, in turns, and reports the best of each.
func BenchmarkSessionAgainstModel(b *testing.B) {
	ctx := context.Background()
	model, loaded := st.Must(tenon.Load(ctx, *modelPath)), st.Must(session.Load(ctx, *modelPath, nil))
	inputs, feeds, ends := tenon.Tensors{}, session.Feeds{}, loaded.Signatures["serving_default"]
	for _, in := range st.Must(model.Signature(b.Context(), "")).Inputs() {
		inputs[in.Key] = zerosFor(in.DType, in.Shape)
		feeds[ends.Inputs[in.Key]] = inputs[in.Key]
	}
	var fetches outputs
	for _, o := range ends.Outputs {
		fetches = append(fetches, o)
	}
	best := [2]time.Duration{time.Hour, time.Hour}
	for b.Loop() {
		for i, run := range []func(){
			func() { st.Must(model.Run(ctx, inputs)) }, func() { st.Must(loaded.Run(ctx, feeds, fetches)) },
		} {
			start, runs := time.Now(), 0
			for ; runs < 3 || time.Since(start) < 50*time.Millisecond; runs++ {
				run()
			}
			best[i] = min(best[i], time.Since(start)/time.Duration(runs))
		}
	}
	b.ReportMetric(float64(best[0]), "ns/model")
	b.ReportMetric(float64(best[1]), "ns/session")
}

func zerosFor(dtype tensor.DType, shape tensor.Shape) *tensor.Tensor {
	sizes := make([]int, len(shape))
	for i, size := range shape {
		sizes[i] = max(size, 1)
	}
	return st.Must(tensor.Zeros(dtype, sizes...))
}
