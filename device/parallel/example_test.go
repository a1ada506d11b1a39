package parallel_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tenon-ml/tenon/device/parallel"
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/op/raw"
)

// Two CPUs square a number each, and meet in an all-reduce.
func Example() {
	c := eager.NewContext(eager.Config{CPUs: 2})
	both, err := parallel.New(c, "/job:localhost/replica:0/task:0/device:PARALLEL:0", []string{"CPU:0", "CPU:1"},
		parallel.Config{})
	if err != nil {
		log.Fatal(err)
	}
	s := c.NewScope(context.Background()).On(both.Name())
	const members, group, instance = 2, 1, 1
	squares := op.Square(s, both.Pack(s, 3.0, 4.0))
	sums := raw.CollectiveReduceV2(s, squares, members, group, instance, nil, "Add", "Id")
	for _, h := range append(both.Unpack(s, squares), both.Unpack(s, sums)...) {
		fmt.Println(eager.Item[float32](h))
	}
	// Output:
	// 9 <nil>
	// 16 <nil>
	// 25 <nil>
	// 25 <nil>
}
