// Regression fits a line to five points by gradient descent.
package main

import (
	"context"
	"fmt"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/optim"
)

func main() {
	s := eager.NewScope(context.Background())
	x, y := []float32{-2, -1, 0, 1, 2}, []float32{-4.1, -0.8, 2, 4.8, 8.1}
	slope, intercept := eager.NewVariable(s, "slope", 0.0), eager.NewVariable(s, "intercept", 0.0)
	sgd := optim.NewSGD(s, []*eager.Variable{slope, intercept}, 0.25)
	for range 50 {
		sgd.Minimize(s, func(s *eager.Scope) *eager.Handle {
			return op.Mean(s, op.Square(s, op.Sub(s, op.Add(s, op.Mul(s, slope, x), intercept), y)))
		})
	}
	line, err := eager.Data[float32](op.Stack(s, 0, slope, intercept))
	fmt.Printf("slope and intercept: %.2f, errors: %v %v\n", line, s.Err(), err)
}
