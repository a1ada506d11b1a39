package tenon_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/tensor"
)

func Example() {
	ctx := context.Background()
	model, err := tenon.Load(ctx, "testdata/savedmodels/keras3_exported")
	if err != nil {
		log.Fatal(err)
	}
	rows, err := tensor.FromSlice([]float32{1, 2}, 1, 2)
	if err != nil {
		log.Fatal(err)
	}
	out, err := model.Run(ctx, tenon.Tensors{"x": rows})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tensor.Data[float32](out["output_0"]))
	// Output: [34 34] <nil>
}

func ExampleModel_Signature() {
	ctx := context.Background()
	model, err := tenon.Load(ctx, "testdata/savedmodels/stateful")
	if err != nil {
		log.Fatal(err)
	}
	signature, err := model.Signature(ctx, "serving_default")
	if err != nil {
		log.Fatal(err)
	}
	for _, output := range signature.Outputs() {
		fmt.Println(output.Key, output.DType)
	}
	// Output:
	// scale float32
	// seen int64
}
