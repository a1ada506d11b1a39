package eightbit_test

import (
	"slices"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels/array"
	"github.com/tenon-ml/tenon/internal/kernels/basic"
	"github.com/tenon-ml/tenon/internal/kernels/conv"
	"github.com/tenon-ml/tenon/internal/kernels/eightbit"
	"github.com/tenon-ml/tenon/internal/kernels/elementwise"
	"github.com/tenon-ml/tenon/internal/kernels/matmul"
	"github.com/tenon-ml/tenon/internal/kernels/nn"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/status"
)

type tensors = []*dense.Tensor

func with(in tensors, bounds ...float32) tensors {
	in = slices.Clone(in)
	for _, bound := range bounds {
		in = append(in, dense.Scalar(bound))
	}
	return in
}

func bytes(shape dense.Shape, levels ...uint8) *dense.Tensor {
	return dense.Wrap(dense.Quint8, levels, shape)
}

// The expected values are those of TensorFlow 2.19.
func TestLevelsAndRanges(t *testing.T) {
	h := opstest.New(t, eightbit.Register, array.Register, basic.Register, conv.Register, elementwise.Register,
		matmul.Register, nn.Register)
	shape := dense.Shape{1, 2, 2, 1}
	image, one := bytes(shape, 0, 90, 201, 255), bytes(dense.Shape{1}, 7)
	pair := func(a, b *dense.Tensor) tensors { return with(tensors{a, b}, -1, 7, -0.5, 0.25) }
	narrow := func(levels ...uint8) tensors { return with(tensors{bytes(shape, levels...)}, -1, 7) }
	wide := func(bound float32, levels ...int32) tensors {
		return with(tensors{dense.Wrap(dense.Qint32, levels, shape)}, -bound, bound)
	}
	sums, plain := wide(198153.06, 9856, -9454, -9707, -36349), narrow(0, 90, 201, 255)
	for op, c := range map[string]struct{ in, want tensors }{
		"QuantizedConv2D": {pair(image, bytes(dense.Shape{1, 2, 1, 1}, 7, 250)), sums},
		"QuantizedMatMul": {
			pair(image.Reshaped(dense.Shape{2, 2}), bytes(dense.Shape{2, 1}, 7, 250)),
			append(tensors{dense.Wrap(dense.Qint32, []int32{9856, -9707}, dense.Shape{2, 1})}, sums[1:]...),
		},
		"QuantizedMul":     {pair(image, one), wide(198153.06, 5216, -9454, -27547, -36349)},
		"QuantizedAdd":     {pair(image, one), wide(114688, -27775, 25055, 90212, 121910)},
		"QuantizedBiasAdd": {pair(image, one), wide(917504, -3472, 3137, 11288, 15253)},
		"QuantizedRelu":    {plain, narrow(32, 90, 201, 255)},
		"QuantizedRelu6":   {plain, narrow(32, 90, 201, 223)},
		"QuantizedAvgPool": {plain, narrow(136, 172, 228, 255)},
		"QuantizedMaxPool": {plain, narrow(255, 255, 255, 255)},
		"QuantizedReshape": {
			with(tensors{image.Reshaped(dense.Shape{4}), dense.Vector[int32](1, 2, -1, 1)}, -1, 7), plain,
		},
		"QuantizedConcat": {
			with(tensors{dense.Scalar[int32](1), image, bytes(dense.Shape{1, 1, 2, 1}, 7, 250)}, -1, -0.5, 7, 0.25),
			with(tensors{bytes(dense.Shape{1, 3, 2, 1}, 0, 90, 201, 255, 17, 40)}, -1, 7),
		},
		"Requantize":                 {with(sums, -1, 2), with(tensors{bytes(shape, 162, 11, 9, 0)}, -1, 2)},
		"RequantizationRange":        {sums, with(nil, -3.3539565, 0.90948105)},
		"QuantizeDownAndShrinkRange": {sums, with(tensors{bytes(shape, 255, 148, 147, 0)}, -3.3539565, 0.90948105)},
	} {
		attrs := ops.Attrs{
			"out_type": c.want[0].DType(), "ksize": []int{1, 2, 2, 1}, "strides": []int{1, 1, 1, 1}, "padding": "SAME",
		}
		for i, got := range h.Run(op, attrs, c.in...) {
			if err := opstest.Compare(got, c.want[i], 0); err != nil {
				t.Errorf("%s, output %d: %v", op, i, err)
			}
		}
		h.Fails(status.InvalidArgument, op, attrs, append(slices.Clone(c.in[:len(c.in)-1]), dense.Vector[float32]())...)
	}
}
