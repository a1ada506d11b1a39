package reduce

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/status"
)

// smallIntegers gives values whose sums are exact in any order.
func smallIntegers(dtype dense.DType, shape ...int) *dense.Tensor {
	x, _ := dense.New(dtype, shape)
	random := rand.New(rand.NewPCG(1, 2))
	for i := range x.Len() {
		x.SetFloat(i, float64(random.IntN(201)-100))
	}
	return x
}

// naive folds the axes whose bits are set in mask, and keeps them with size 1.
func naive(x *dense.Tensor, mask int, join func(a, b float64) float64) *dense.Tensor {
	shape := x.Shape().Clone()
	for axis := range shape {
		if mask>>axis&1 == 1 {
			shape[axis] = 1
		}
	}
	out, _ := dense.New(x.DType(), shape)
	seen, from, to := make([]bool, out.Len()), x.Shape().Strides(), shape.Strides()
	for i := range x.Len() {
		at, value := 0, x.Float(i)
		for axis := range shape {
			at += i / from[axis] % shape[axis] * to[axis]
		}
		if seen[at] {
			value = join(out.Float(at), value)
		}
		out.SetFloat(at, value)
		seen[at] = true
	}
	return out
}

func TestEverySetOfAxesMatchesANaiveFold(t *testing.T) {
	h := opstest.New(t, Register)
	joins := map[string]func(a, b float64) float64{
		"Sum": func(a, b float64) float64 { return a + b }, "Max": math.Max, "Min": math.Min,
	}
	for _, shape := range [][]int{{}, {3, 1, 5, 2, 4}, {70001}, {9001, 5}, {2, 67, 531}} {
		for mask := range 1 << len(shape) {
			var axes []int32
			for axis := range shape {
				if mask>>axis&1 == 1 {
					axes = append(axes, int32(axis))
				}
			}
			for _, dtype := range []dense.DType{dense.Float32, dense.Int64} {
				x := smallIntegers(dtype, shape...)
				for op, join := range joins {
					got := h.Run(op, ops.Attrs{"keep_dims": true}, x, dense.Vector(axes...))[0]
					if err := opstest.Compare(got, naive(x, mask, join), 0); err != nil {
						t.Errorf("%s of %v over %v: %v", op, x, axes, err)
					}
				}
			}
		}
	}
}

func TestEdgesOfReductions(t *testing.T) {
	h := opstest.New(t, Register)
	inf, first := float32(math.Inf(1)), dense.Scalar[int32](0)
	for op, want := range map[string]float32{"Sum": 0, "Prod": 1, "Max": -inf, "Min": inf, "EuclideanNorm": 0} {
		opstest.Equal(t, h.Run(op, nil, dense.Of([]float32{}, 0, 2), first)[0], dense.Vector(want, want))
	}
	if got := h.Run("Mean", nil, dense.Vector[float32](), first)[0].Float(0); !math.IsNaN(got) {
		t.Errorf("the mean of nothing is %v", got)
	}
	opstest.Equal(t, h.Run("Sum", nil, dense.Of([]float32{}, 2, 0), first)[0], dense.Vector[float32]())
	opstest.Equal(t, h.Run("Mean", nil, dense.Vector[int8](-100, -100, -101), first)[0], dense.Scalar[int8](-100))
	opstest.Equal(t, h.Run("All", nil, dense.Vector[bool](), first)[0], dense.Scalar(true))
	opstest.Equal(t, h.Run("Any", nil, dense.Vector(false, true), first)[0], dense.Scalar(true))
	opstest.Equal(t, h.Run("EuclideanNorm", nil, dense.Vector(3+4i), first)[0], dense.Scalar(5+0i))
	h.Fails(status.InvalidArgument, "Sum", nil, dense.Vector[float32](1), dense.Vector[int32](0, -1))
	h.Fails(status.InvalidArgument, "Sum", nil, dense.Scalar[float32](1), first)
}

func TestScansInEveryDirection(t *testing.T) {
	h := opstest.New(t, Register)
	x := dense.Of([]int32{1, 2, 3, 4, 5, 6}, 3, 2)
	for _, c := range []struct {
		op                 string
		axis               int32
		exclusive, reverse bool
		want               []int32
	}{
		{"Cumsum", 0, false, false, []int32{1, 2, 4, 6, 9, 12}},
		{"Cumsum", 0, true, true, []int32{8, 10, 5, 6, 0, 0}},
		{"Cumsum", -1, true, false, []int32{0, 1, 0, 3, 0, 5}},
		{"Cumprod", 1, false, true, []int32{2, 2, 12, 4, 30, 6}},
	} {
		got := h.Run(c.op, ops.Attrs{"exclusive": c.exclusive, "reverse": c.reverse}, x, dense.Scalar(c.axis))[0]
		opstest.Equal(t, got, dense.Of(c.want, 3, 2))
	}
}

func BenchmarkMean(b *testing.B) {
	for name, c := range map[string]struct {
		shape []int
		axes  []int32
	}{
		"pool7x7x2048":   {[]int{1, 7, 7, 2048}, []int32{1, 2}},
		"pool112x112x32": {[]int{1, 112, 112, 32}, []int32{1, 2}},
		"rows128x768":    {[]int{1, 128, 768}, []int32{2}},
	} {
		b.Run(name, func(b *testing.B) {
			in := []*dense.Tensor{smallIntegers(dense.Float32, c.shape...), dense.Vector(c.axes...)}
			opstest.New(b, Register).Bench(b, "Mean", nil, in, 1)
		})
	}
}
