package raw_test

import (
	"context"
	"fmt"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op/raw"
)

// Members wait for one another, so each has an executor of its own.
func ExampleCollectiveReduceV2() {
	const groupKey, instanceKey = 1, 1
	s := eager.NewContext(eager.Config{CPUs: 2}).NewScope(context.Background())
	var sums [2]*eager.Handle
	for i, x := range [][]float32{{1, 2}, {10, 20}} {
		s := s.On(fmt.Sprint("CPU:", i)).WithExecutor(eager.NewExecutor(0))
		sums[i] = raw.CollectiveReduceV2(s, x, 2, groupKey, instanceKey, nil, "Add", "Id")
	}
	for _, sum := range sums {
		fmt.Println(eager.Data[float32](sum))
	}
	// Output:
	// [11 22] <nil>
	// [11 22] <nil>
}
