package elementwise_test

import (
	"fmt"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

func BenchmarkOps(b *testing.B) {
	floats := func(shape ...int) *dense.Tensor { return ramp(dense.Float32, len(shape), shape...) }
	image := []int{224, 224, 3}
	for _, c := range []struct {
		op string
		to dense.DType
		in tensors
	}{
		{op: "AddV2", in: tensors{ramp(dense.Int32, 0), ramp(dense.Int32, 1)}},
		{op: "Less", in: tensors{ramp(dense.Int32, 0), ramp(dense.Int32, 1)}},
		{op: "Mul", in: tensors{floats(1, 256), floats(1, 256)}},
		{op: "Sigmoid", in: tensors{floats(1, 256)}},
		{op: "SelectV2", in: tensors{ramp(dense.Bool, 0, 1, 1), floats(1, 256), floats(1, 256)}},
		{op: "Sub", in: tensors{floats(image...), floats(3)}},
		{op: "Mul", in: tensors{floats(1, 56, 56, 96), floats(1, 1, 1, 96)}},
		{op: "Sub", in: tensors{floats(128, 768), floats(128, 1)}},
		{op: "Pow", in: tensors{floats(128, 768), dense.Scalar[float32](3)}},
		{op: "Pow", in: tensors{floats(128, 768), dense.Scalar[float32](0.3)}},
		{op: "Greater", in: tensors{floats(128, 768), floats()}},
		{op: "SelectV2", in: tensors{ramp(dense.Bool, 0, 128, 768), floats(128, 768), floats()}},
		{op: "DivNoNan", in: tensors{floats(128, 768), floats(128, 1)}},
		{op: "ReluGrad", in: tensors{floats(128, 768), floats(128, 768)}},
		{"Cast", dense.Float32, tensors{ramp(dense.Uint8, 0, image...)}},
		{"Cast", dense.Float32, tensors{ramp(dense.Int32, 0, image...)}},
		{"Cast", dense.Int32, tensors{floats(image...)}},
		{"Cast", dense.Uint8, tensors{floats(image...)}},
		{"Cast", dense.Bool, tensors{floats(image...)}},
	} {
		name, attrs := fmt.Sprint(c.op, c.in), ops.Attrs{}
		if c.to != dense.Invalid {
			name, attrs["DstT"] = fmt.Sprint(name, c.to), c.to
		}
		b.Run(name, func(b *testing.B) { harness(b).Bench(b, c.op, attrs, c.in) })
	}
}
