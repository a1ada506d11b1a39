package nn

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/status"
)

// distinct returns values between -1 and 3 that are far enough apart for a small step to change no maximum.
func distinct(shape ...int) *dense.Tensor {
	order := rand.New(rand.NewPCG(1, 2)).Perm(dense.Shape(shape).Len())
	return tabulate(func(i int) float64 { return 4*float64(order[i])/float64(len(order)) - 1 }, shape...)
}

type function func(x *dense.Tensor) *dense.Tensor

// checkGradient compares dx with central differences of the sum of dy·f(x).
func checkGradient(t *testing.T, f function, x, dy, dx *dense.Tensor) {
	t.Helper()
	const step = 1.0 / 256
	at := func(i int, offset float64) (sum float64) {
		moved := x.Clone()
		moved.SetFloat(i, x.Float(i)+offset)
		y := f(moved)
		for k := range y.Len() {
			sum += y.Float(k) * dy.Float(k)
		}
		return sum
	}
	want := tabulate(func(i int) float64 { return (at(i, step) - at(i, -step)) / (2 * step) }, x.Shape()...)
	opstest.Close(t, dx, want, 2e-3)
}

// varying returns an op's first output as a function of one of its inputs.
func varying(h *opstest.Harness, op string, attrs ops.Attrs, i int, in ...*dense.Tensor) function {
	return func(x *dense.Tensor) *dense.Tensor {
		operands := slices.Clone(in)
		operands[i] = x
		return h.Run(op, attrs, operands...)[0]
	}
}

func shapeOf(t *dense.Tensor) *dense.Tensor {
	return as(dense.Int32, tabulate(func(i int) float64 { return float64(t.Shape()[i]) }, t.Rank()))
}

func TestPoolGradients(t *testing.T) {
	h := opstest.New(t, Register)
	for _, c := range []struct {
		suffix string
		attrs  ops.Attrs
		x      *dense.Tensor
	}{
		{"", square(3, 2, "SAME"), distinct(2, 4, 5, 2)},
		{"", ops.Attrs{"ksize": []int{1, 1, 2, 3}, "strides": []int{1, 1, 1, 2}, "padding": "VALID",
			"data_format": "NCHW"}, distinct(2, 2, 3, 6)},
		{"3D", ops.Attrs{"ksize": []int{1, 2, 2, 3, 1}, "strides": []int{1, 1, 2, 2, 1}, "padding": "SAME"},
			distinct(1, 3, 3, 4, 2)},
	} {
		maxOp, avgOp := "MaxPool"+c.suffix, "AvgPool"+c.suffix
		y := h.Run(maxOp, c.attrs, c.x)[0]
		dy := random(y.Shape()...)
		checkGradient(t, varying(h, maxOp, c.attrs, 0, c.x), c.x, dy, h.Run(maxOp+"Grad", c.attrs, c.x, y, dy)[0])
		checkGradient(t, varying(h, avgOp, c.attrs, 0, c.x), c.x, dy, h.Run(avgOp+"Grad", c.attrs, shapeOf(c.x), dy)[0])
		opstest.Equal(t, h.Run(maxOp+"GradGrad", c.attrs, c.x, y, c.x)[0], y)
		h.Fails(status.InvalidArgument, maxOp+"Grad", c.attrs, c.x, y, c.x)
		h.Fails(status.InvalidArgument, avgOp+"Grad", c.attrs, shapeOf(c.x), c.x)
	}
}

func TestVectorPoolGradientsMatchPlainLoops(t *testing.T) {
	h := opstest.New(t, Register)
	for i := range 80 {
		attrs := square(1+i%5, 1+i/5%4, []string{"SAME", "VALID"}[i/40])
		x := random(3, 5+i%7, 4+i%11, []int{1, 37}[i/20%2])
		y := h.Run("MaxPool", attrs, x)[0]
		dy := random(y.Shape()...)
		wideX, wideY, wideDy := as(dense.Float64, x), as(dense.Float64, y), as(dense.Float64, dy)
		opstest.Close(t, h.Run("MaxPoolGrad", attrs, x, y, dy)[0],
			as(dense.Float32, h.Run("MaxPoolGrad", attrs, wideX, wideY, wideDy)[0]), 1e-5)
		opstest.Close(t, h.Run("AvgPoolGrad", attrs, shapeOf(x), dy)[0],
			as(dense.Float32, h.Run("AvgPoolGrad", attrs, shapeOf(x), wideDy)[0]), 1e-5)
	}
}

func TestArgmax(t *testing.T) {
	h, x := opstest.New(t, Register), dense.Of([]float32{5, 5, 1, 2, 0, 3, 9, 8}, 2, 1, 4, 1)
	y := dense.Of([]float32{5, 2, 3, 9}, 2, 1, 2, 1)
	for withBatch, positions := range map[bool][]int64{false: {0, 3, 1, 2}, true: {0, 3, 5, 6}} {
		attrs := with(square(2, 2, "SAME"), "include_batch_in_index", withBatch)
		out := h.Run("MaxPoolWithArgmax", attrs, x)
		opstest.Equal(t, out[0], y)
		opstest.Equal(t, out[1], dense.Of(positions, 2, 1, 2, 1))
		dx := h.Run("MaxPoolGradWithArgmax", attrs, x, y, out[1])[0]
		opstest.Equal(t, dx, dense.Of([]float32{5, 0, 0, 2, 0, 3, 9, 0}, 2, 1, 4, 1))
		opstest.Equal(t, h.Run("MaxPoolGradGradWithArgmax", attrs, x, x, out[1])[0], y)
		h.Fails(status.InvalidArgument, "MaxPoolGradWithArgmax", attrs, x, y, dense.Of([]int64{0, 0, 0, 8}, 2, 1, 2, 1))
	}
}

func TestDilation(t *testing.T) {
	h := opstest.New(t, Register)
	attrs := ops.Attrs{"strides": []int{1, 1, 1, 1}, "rates": []int{1, 1, 2, 1}, "padding": "SAME"}
	got := h.Run("Dilation2D", attrs, dense.Of([]int8{1, 2, 30, 4}, 1, 1, 4, 1), dense.Of([]int8{10, 0}, 1, 2, 1))[0]
	opstest.Equal(t, got, dense.Of([]int8{2, 30, 12, 40}, 1, 1, 4, 1))

	x, dy := distinct(2, 3, 4, 2), random(2, 3, 4, 2)
	filter := tabulate(func(i int) float64 { return float64(i) / 64 }, 2, 2, 2)
	for i, op := range []string{"Dilation2DBackpropInput", "Dilation2DBackpropFilter"} {
		operand := []*dense.Tensor{x, filter}[i]
		checkGradient(t, varying(h, "Dilation2D", attrs, i, x, filter), operand, dy, h.Run(op, attrs, x, filter, dy)[0])
	}
	h.Fails(status.InvalidArgument, "Dilation2D", attrs, x, ramp(2, 2, 3))
}

func TestBatchNormGradient(t *testing.T) {
	h, x, dy := opstest.New(t, Register), distinct(2, 3, 2, 3), random(2, 3, 2, 3)
	for i := range 4 {
		attrs := ops.Attrs{"is_training": i%2 == 0, "data_format": []string{"NHWC", "NCHW"}[i/2]}
		in := []*dense.Tensor{x, random(3), ramp(3), ramp(3), dense.Vector[float32](1, 2, 0.5)}
		saved := h.Run("FusedBatchNormV3", attrs, in...)[3:]
		for k, got := range h.Run("FusedBatchNormGradV3", attrs, dy, x, in[1], saved[0], saved[1], saved[2])[:3] {
			checkGradient(t, varying(h, "FusedBatchNormV3", attrs, k, in...), in[k], dy, got)
		}
	}
}

func TestBiasAddGrad(t *testing.T) {
	h := opstest.New(t, Register)
	for _, dtype := range []dense.DType{dense.Float32, dense.Int16} {
		x := as(dtype, ramp(2, 2, 3))
		opstest.Equal(t, h.Run("BiasAddGrad", nil, x)[0], as(dtype, dense.Vector[int32](18, 22, 26)))
		opstest.Equal(t, h.Run("BiasAddGrad", ops.Attrs{"data_format": "NCHW"}, x)[0],
			as(dtype, dense.Vector[int32](24, 42)))
		opstest.Equal(t, h.Run("BiasAddGrad", nil, as(dtype, ramp(0, 2)))[0], as(dtype, dense.Vector[int32](0, 0)))
	}
	const rows, columns = 150, 301
	want := tabulate(func(i int) float64 { return float64(rows*i + columns*rows*(rows-1)/2) }, columns)
	opstest.Equal(t, h.Run("BiasAddGrad", nil, as(dense.Float32, ramp(rows, columns)))[0], as(dense.Float32, want))
}

func TestLocalResponseNorm(t *testing.T) {
	h, x, dy := opstest.New(t, Register), distinct(1, 2, 1, 5), random(1, 2, 1, 5)
	for _, beta := range []float64{0.5, 0.75, 1} {
		attrs := ops.Attrs{"depth_radius": 1, "bias": 2.0, "alpha": 0.5, "beta": beta}
		y := h.Run("LRN", attrs, x)[0]
		opstest.Close(t, y, tabulate(func(i int) float64 {
			sum := 0.0
			for k := max(i-1, i/5*5); k <= min(i+1, i/5*5+4); k++ {
				sum += x.Float(k) * x.Float(k)
			}
			return x.Float(i) / math.Pow(2+sum/2, beta)
		}, x.Shape()...), 1e-6)
		checkGradient(t, varying(h, "LRN", attrs, 0, x), x, dy, h.Run("LRNGrad", attrs, dy, x, y)[0])
	}
}

func TestLosses(t *testing.T) {
	h, logits := opstest.New(t, Register), dense.Of([]float64{0, math.Log(3), 800, 800}, 2, 2)
	for _, dtype := range []dense.DType{dense.Float32, dense.Float64} {
		x := as(dtype, logits)
		for _, out := range [][]*dense.Tensor{
			h.Run("SoftmaxCrossEntropyWithLogits", nil, x, as(dtype, dense.Vector[float64](1, 0))),
			h.Run("SparseSoftmaxCrossEntropyWithLogits", nil, x, dense.Vector[int32](0, 0)),
		} {
			opstest.Close(t, out[0], as(dtype, dense.Vector(math.Log(4), math.Ln2)), 1e-6)
			opstest.Close(t, out[1], as(dtype, dense.Of([]float64{-0.75, 0.75, -0.5, 0.5}, 2, 2)), 1e-6)
		}
		opstest.Equal(t, h.Run("L2Loss", nil, as(dtype, ramp(2, 2)))[0], as(dtype, dense.Scalar(7.0)))
	}
	opstest.Equal(t, h.Run("SoftmaxCrossEntropyWithLogits", nil, ramp(1, 0), ramp(1, 0))[0], dense.Vector[float32](0))
	h.Fails(status.InvalidArgument, "SoftmaxCrossEntropyWithLogits", nil, ramp(2, 2), ramp(2, 3))
	h.Fails(status.InvalidArgument, "SparseSoftmaxCrossEntropyWithLogits", nil, logits, dense.Vector[int64](0, 2))
}
