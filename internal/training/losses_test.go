package training

import (
	"math"
	"testing"

	"github.com/tenon-ml/tenon/checkpoint"
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/eagertest"
	"github.com/tenon-ml/tenon/nn"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/tensor"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestLossesFollowTensorFlow(t *testing.T) {
	for name, build := range builders {
		t.Run(name, func(t *testing.T) {
			prefix := "../../testdata/training/" + name
			golden := must(checkpoint.Open(t.Context(), prefix))
			defer func() { must(0, golden.Close()) }()
			var sizes []int
			for _, size := range must(tensor.Data[int32](must(golden.Read("sizes")))) {
				sizes = append(sizes, int(size))
			}
			inputs, labels := must(golden.Read("inputs")), must(golden.Read("labels"))
			losses := must(tensor.Data[float32](must(golden.Read("losses"))))

			eagertest.EachWay(t, func(t *testing.T, way eagertest.Way) {
				s := eager.NewScope(t.Context())
				w := nn.NewWeights(s, 1)
				model := build(w, sizes)
				if err := checkpoint.Restore(t.Context(), prefix, w.Variables()); err != nil {
					t.Fatal(err)
				}
				step := way(model.step(s, w))
				for i, want := range losses {
					turn := i % inputs.Shape()[0]
					got := train(t, s, step, []eager.Operand{op.Gather(s, inputs, turn, 0),
						op.Gather(s, labels, turn, 0)})
					if !(math.Abs(float64(got-want)) <= 1e-4*float64(want)) {
						t.Fatalf("step %d has the loss %v, and in TensorFlow %v", i, got, want)
					}
				}
				// This shows the moving statistics too.
				trained := model.Apply(s, op.Gather(s, inputs, 0, 0), nn.Inference)
				eagertest.Close(t, trained, must(golden.Read("inference")), 1e-3)
			})
		})
	}
}
