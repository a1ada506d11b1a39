package optim_test

import (
	"context"
	"fmt"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/optim"
)

func Example() {
	s := eager.NewScope(context.Background())
	x := eager.NewVariable(s, "x", 0.0)
	adam := optim.NewAdam(s, []*eager.Variable{x}, 0.5, optim.WithSchedule(optim.Warmup(10, optim.Cosine(190, 0))))
	for range 200 {
		adam.Minimize(s, func(s *eager.Scope) *eager.Handle { return op.Square(s, op.Sub(s, x, 3)) })
	}
	best, _ := eager.Item[float32](x.Read(s))
	fmt.Printf("%.2f %v\n", best, s.Err())
	// Output: 3.00 <nil>
}
