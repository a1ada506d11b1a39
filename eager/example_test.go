package eager_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op"
)

func Example() {
	s := eager.NewScope(context.Background())
	total := eager.NewVariable(s, "total", float32(0))

	// The function is traced and compiled once for each kind of argument.
	addSquares := eager.Trace(func(s *eager.Scope, in []*eager.Handle) []*eager.Handle {
		total.AssignAdd(s, op.Sum(s, op.Square(s, in[0])))
		return []*eager.Handle{total.Read(s)}
	})
	for _, batch := range [][]float32{{1, 2}, {3, 4}} {
		out, err := addSquares.Call(s, batch)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(eager.Item[float32](out[0]))
	}
	// Output:
	// 5 <nil>
	// 30 <nil>
}
