package kernels_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels/conv"
	"github.com/tenon-ml/tenon/internal/kernels/elementwise"
	"github.com/tenon-ml/tenon/internal/kernels/nn"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
)

const trainingBatch = 64

func noise(shape ...int) *dense.Tensor {
	values := make([]float32, dense.Shape(shape).Len())
	for i := range values {
		values[i] = rand.Float32()
	}
	return dense.Of(values, shape...)
}

func sizesOf(t *dense.Tensor) *dense.Tensor {
	var sizes []int32
	for _, size := range t.Shape() {
		sizes = append(sizes, int32(size))
	}
	return dense.Of(sizes, len(sizes))
}

func measure(b *testing.B, op string, sizes any, attrs ops.Attrs, in ...*dense.Tensor) {
	b.Helper()
	b.Run(fmt.Sprint(op, sizes), func(b *testing.B) {
		opstest.New(b, conv.Register, nn.Register, elementwise.Register).Bench(b, op, attrs, in)
	})
}

func BenchmarkConvolutionTraining(b *testing.B) {
	for _, c := range []struct {
		op                            string
		side, size, stride, in, count int
	}{
		{"Conv2D", 28, 5, 1, 1, 32}, {"Conv2D", 14, 5, 1, 32, 64}, {"Conv2D", 28, 3, 1, 1, 16}, {"Conv2D", 32, 3,
			1, 3, 32},
		{"Conv2D", 14, 3, 1, 16, 32}, {"Conv2D", 14, 3, 1, 32, 64}, {"Conv2D", 14, 3, 2, 32, 64},
		{"Conv2D", 7, 3, 1, 256, 256}, {"Conv2D", 14, 1, 1, 64, 384},
		{"DepthwiseConv2dNative", 28, 3, 1, 32, 1}, {"DepthwiseConv2dNative", 28, 3, 2, 96, 1},
	} {
		side, channels := c.side/c.stride, c.count
		if c.op != "Conv2D" {
			channels *= c.in
		}
		x, w := noise(trainingBatch, c.side, c.side, c.in), noise(c.size, c.size, c.in, c.count)
		dy := noise(trainingBatch, side, side, channels)
		attrs := ops.Attrs{"strides": []int{1, c.stride, c.stride, 1}, "padding": "SAME"}
		sizes := []int{c.side, c.size, c.stride, c.in, c.count}
		measure(b, c.op, sizes, attrs, x, w)
		measure(b, c.op+"BackpropInput", sizes, attrs, sizesOf(x), w, dy)
		measure(b, c.op+"BackpropFilter", sizes, attrs, x, sizesOf(w), dy)
	}
}

func BenchmarkLayerTraining(b *testing.B) {
	window := ops.Attrs{"ksize": []int{1, 2, 2, 1}, "strides": []int{1, 2, 2, 1}, "padding": "VALID"}
	for _, sizes := range [][2]int{{28, 32}, {14, 64}} {
		side, channels := sizes[0], sizes[1]
		x, dy := noise(trainingBatch, side, side, channels), noise(trainingBatch, side, side, channels)
		pooled, vector := noise(trainingBatch, side/2, side/2, channels), noise(channels)
		measure(b, "MaxPoolGrad", sizes, window, x, pooled, pooled)
		measure(b, "AvgPoolGrad", sizes, window, sizesOf(x), pooled)
		measure(b, "ReluGrad", sizes, nil, dy, x)
		measure(b, "Relu6Grad", sizes, nil, dy, x)
		measure(b, "BiasAddGrad", sizes, nil, dy)
		measure(b, "FusedBatchNormV3", sizes, nil, x, vector, vector, vector, vector)
		measure(b, "FusedBatchNormGradV3", sizes, nil, dy, x, vector, vector, vector, vector)
	}
	for _, sizes := range [][2]int{{128, 10}, {1024, 1000}} {
		labels := dense.Of(make([]int32, sizes[0]), sizes[0])
		measure(b, "SparseSoftmaxCrossEntropyWithLogits", sizes, nil, noise(sizes[:]...), labels)
	}
}
