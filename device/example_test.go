package device_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/tensor"
)

// logger is a device that prints what it is asked to do, and passes the work on to CPU:0.
type logger struct{ context *eager.Context }

// logged is a value of the logger.
type logged struct{ inner *eager.Handle }

func (v logged) DType() tensor.DType          { return v.inner.DType() }
func (v logged) Shape() (tensor.Shape, error) { return v.inner.Shape(), nil }

func (logger) Name() string { return "/job:localhost/replica:0/task:0/device:LOG:0" }

func (logger) CopyIn(_ context.Context, t *tensor.Tensor) (device.Value, error) {
	fmt.Println("copy in", t.Shape())
	return logged{eager.Wrap(t)}, nil
}

func (logger) CopyOut(_ context.Context, v device.Value) (*tensor.Tensor, error) {
	fmt.Println("copy out")
	return v.(logged).inner.Value()
}

func (l logger) Execute(ctx context.Context, op *device.Op, inputs []device.Value) ([]device.Value, error) {
	fmt.Println(op.Type(), "of", op.Attr("T"))
	var inner []*eager.Handle
	for _, v := range inputs {
		inner = append(inner, v.(logged).inner)
	}
	handles, err := l.context.NewScope(ctx).On("CPU:0").Forward(op, inner...)
	var results []device.Value
	for _, h := range handles {
		results = append(results, logged{h})
	}
	return results, err
}

// A logging device sees the ops that are placed on it, and those that take its values.
func Example_logging() {
	c := eager.NewContext(eager.Config{})
	if err := c.AddDevice(logger{c}); err != nil {
		log.Fatal(err)
	}
	s := c.NewScope(context.Background())
	x := s.On("LOG:0").Copy([]float32{1, 2, 3})
	y := op.Neg(s, op.Square(s, x))
	fmt.Println(y.Device())
	fmt.Println(eager.Data[float32](y))
	// Output:
	// copy in [3]
	// Square of float32
	// Neg of float32
	// /job:localhost/replica:0/task:0/device:LOG:0
	// copy out
	// [-1 -4 -9] <nil>
}

func ExampleName_Merge() {
	outer, _ := device.ParseName("/job:worker/task:1")
	inner, _ := device.ParseName("/cpu:0")
	fmt.Println(outer.Merge(inner))
	// Output: /job:worker/task:1/device:CPU:0
}
