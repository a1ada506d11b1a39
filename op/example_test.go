package op_test

import (
	"context"
	"fmt"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op"
)

func Example() {
	s := eager.NewScope(context.Background())
	x := op.Const(s, [][]float32{{1, 2, 3}, {4, 6, 8}})
	centered := op.Sub(s, x, op.Mean(s, x, -1, op.KeepDims))
	fmt.Println(eager.Data[float32](op.MatMul(s, centered, op.Transpose(s, centered))))
	// Output: [2 4 4 8] <nil>
}

func ExampleSlice() {
	s := eager.NewScope(context.Background())
	x := op.Reshape(s, op.Range(s, 0, 12, 1), 3, 4)
	fmt.Println(eager.Data[int32](op.Slice(s, x, "-1, ::2")))
	fmt.Println(eager.Data[int32](op.Slice(s, x, ":, ?", 1)))
	// Output:
	// [8 10] <nil>
	// [1 5 9] <nil>
}
