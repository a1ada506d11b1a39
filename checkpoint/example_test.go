package checkpoint_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tenon-ml/tenon/checkpoint"
	"github.com/tenon-ml/tenon/eager"
)

func Example() {
	ctx := context.Background()
	s := eager.NewScope(ctx)
	weights := eager.NewVariable(s, "weights", []float32{1, 2})
	state := map[string]*eager.Variable{"weights": weights}

	const prefix = "ram://example/latest" // Or a path.
	if err := checkpoint.Save(ctx, prefix, state); err != nil {
		log.Fatal(err)
	}
	weights.Assign(s, []float32{0, 0})
	if err := checkpoint.Restore(ctx, prefix, state); err != nil {
		log.Fatal(err)
	}
	fmt.Println(eager.Data[float32](weights.Read(s)))
	// Output: [1 2] <nil>
}
