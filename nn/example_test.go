package nn_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/nn"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/optim"
)

// A small network learns exclusive or, in a step that is traced once and then runs compiled.
func Example() {
	s := eager.NewScope(context.Background())
	w := nn.NewWeights(s, 1)
	model := nn.Sequential{
		nn.NewDense(w, "hidden", 2, 16, nn.WithActivation(op.Relu)),
		nn.NewDropout(w, "dropout", 0.1),
		nn.NewDense(w, "logits", 16, 2),
	}
	adam := optim.NewAdam(s, w.Trainable(), 0.05)
	step := eager.Trace(func(s *eager.Scope, batch []*eager.Handle) []*eager.Handle {
		return []*eager.Handle{adam.Minimize(s, func(s *eager.Scope) *eager.Handle {
			return nn.CrossEntropy(s, model.Apply(s, batch[0], nn.Training), batch[1])
		})}
	})

	inputs, labels := [][]float32{{0, 0}, {0, 1}, {1, 0}, {1, 1}}, []int{0, 1, 1, 0}
	for range 100 {
		if _, err := step.Call(s, inputs, labels); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(eager.Data[int32](op.ArgMax(s, model.Apply(s, inputs, nn.Inference), -1)))
	// Output: [0 1 1 0] <nil>
}
