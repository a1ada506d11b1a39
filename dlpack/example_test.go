package dlpack_test

import (
	"context"
	"fmt"
	"log"
	"unsafe"

	"github.com/tenon-ml/tenon/dlpack"
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op"
)

func Example() {
	// Another library's array. From C it would be (*dlpack.Tensor)(unsafe.Pointer(&managed.dl_tensor)).
	elements, shape := []float32{1, 2, 3}, []int64{3}
	theirs := &dlpack.Tensor{
		Data: unsafe.Pointer(&elements[0]), Device: dlpack.Device{Type: dlpack.CPU}, Rank: 1, Shape: &shape[0],
		DType: dlpack.DType{Code: dlpack.Float, Bits: 32, Lanes: 1},
	}
	x, release, err := dlpack.Import(theirs, func() { fmt.Println("given back") })
	if err != nil {
		log.Fatal(err)
	}
	squares := op.Square(eager.NewScope(context.Background()), x)
	release()

	ours, release, err := dlpack.Export(squares)
	if err != nil {
		log.Fatal(err)
	}
	defer release()
	fmt.Println(unsafe.Slice((*float32)(ours.Data), *ours.Shape))
	// Output:
	// given back
	// [1 4 9]
}
