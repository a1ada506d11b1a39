package nn

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/internal/simd/vec"
	"github.com/tenon-ml/tenon/status"
)

func random(shape ...int) *dense.Tensor {
	values := make([]float32, dense.Shape(shape).Len())
	source := rand.New(rand.NewPCG(uint64(len(values)), uint64(len(shape))))
	for i := range values {
		values[i] = 4*source.Float32() - 1
	}
	return dense.Of(values, shape...)
}

// tabulate returns a float32 tensor of the values of f at its positions.
func tabulate(f func(i int) float64, shape ...int) *dense.Tensor {
	values := make([]float32, dense.Shape(shape).Len())
	for i := range values {
		values[i] = float32(f(i))
	}
	return dense.Of(values, shape...)
}

func ramp(shape ...int) *dense.Tensor {
	return tabulate(func(i int) float64 { return float64(i) }, shape...)
}

func as(dtype dense.DType, t *dense.Tensor) *dense.Tensor {
	converted, _ := dense.New(dtype, t.Shape())
	for i := range t.Len() {
		converted.SetFloat(i, t.Float(i))
	}
	return converted
}

// moveChannels turns a channels-last tensor into a channels-first one.
func moveChannels(t *dense.Tensor) *dense.Tensor {
	shape := t.Shape()
	depth, pixels := shape[len(shape)-1], shape[1:len(shape)-1].Len()
	return tabulate(func(i int) float64 {
		return t.Float((i/pixels/depth*pixels+i%pixels)*depth + i/pixels%depth)
	}, append([]int{shape[0], depth}, shape[1:len(shape)-1]...)...)
}

func TestBiasAdd(t *testing.T) {
	h := opstest.New(t, Register)
	for _, shape := range [][]int{{1, 5}, {2, 3, 4}, {3, 50, 50, 7}, {0, 2, 3}, {2, 3, 0}} {
		depth := shape[len(shape)-1]
		x, bias := random(shape...), ramp(depth)
		want := tabulate(func(i int) float64 { return x.Float(i) + float64(i%depth) }, shape...)
		opstest.Equal(t, h.Run("BiasAddV1", nil, x, bias)[0], want)
		for _, dtype := range []dense.DType{dense.Float32, dense.Float64} {
			got := h.Run("BiasAdd", ops.Attrs{"data_format": "NCHW"}, as(dtype, moveChannels(x)), as(dtype, bias))[0]
			opstest.Equal(t, as(dense.Float32, got), moveChannels(want))
		}
	}
	h.Fails(status.InvalidArgument, "BiasAdd", nil, ramp(3), ramp(3))
	h.Fails(status.InvalidArgument, "BiasAdd", nil, ramp(2, 3), ramp(2))
}

func TestSoftmax(t *testing.T) {
	h := opstest.New(t, Register)
	for _, dtype := range []dense.DType{dense.Float32, dense.Float64, dense.Float16} {
		x := as(dtype, dense.Of([]float64{800, 800, math.Inf(-1), 0, math.Log(3), math.Log(4)}, 2, 3))
		want := dense.Of([]float64{0.5, 0.5, 0, 0.125, 0.375, 0.5}, 2, 3)
		opstest.Close(t, h.Run("Softmax", nil, x)[0], as(dtype, want), 1e-3)
		logs := tabulate(func(i int) float64 { return math.Log(want.Float(i)) }, 2, 3)
		opstest.Close(t, h.Run("LogSoftmax", nil, x)[0], as(dtype, logs), 1e-3)
	}
	for _, large := range []*dense.Tensor{random(90, 1001), random(9001, 2), random(70, 7), random(70, 1)} {
		want := h.Run("Softmax", nil, as(dense.Float64, large))[0]
		opstest.Close(t, as(dense.Float64, h.Run("Softmax", nil, large)[0]), want, 2e-7)
	}
	h.Fails(status.InvalidArgument, "Softmax", nil, dense.Scalar[float32](1))
}

// runFused runs a kernel that no op has, as the node of one that takes any number of operands.
func runFused(t *testing.T, k ops.Kernel, in ...*dense.Tensor) *dense.Tensor {
	t.Helper()
	n, err := opstest.Node("AddN", nil, in...)
	if err != nil {
		t.Fatal(err)
	}
	built, err := k.For(n)
	if err != nil {
		t.Fatal(err)
	}
	return opstest.New(t).RunKernel(built, in...)[0]
}

func TestLayerNorm(t *testing.T) {
	x := dense.Of([]float32{1, 7, 20, 14}, 2, 2)
	got := runFused(t, LayerNorm(16), x, dense.Vector[float32](5, 10), dense.Of([]float32{1, 2}, 1, 2))
	opstest.Close(t, got, dense.Of([]float32{-2, 8, 4, -4}, 2, 2), 1e-6)
}

func TestScaleShift(t *testing.T) {
	for _, rows := range []int{1, 3000} {
		for flags := range 32 {
			e := ops.Epilogue{Scale: flags&1 != 0, Shift: flags&2 != 0, Residual: flags&4 != 0}
			e.Clamp, e.High = flags&8 != 0, 6
			in := []*dense.Tensor{random(rows, 7)}
			steps := []func(i int, x float64) float64{}
			add := func(present bool, operand *dense.Tensor, step func(i int, x float64) float64) {
				if present {
					steps = append(steps, step)
				}
				if present && operand != nil {
					in = append(in, operand)
				}
			}
			add(e.Scale, ramp(7), func(i int, x float64) float64 { return x * float64(i%7) })
			add(e.Shift, ramp(7), func(i int, x float64) float64 { return x + float64(i%7) })
			add(e.Residual, ramp(rows, 7), func(i int, x float64) float64 { return x + float64(i) })
			add(e.Clamp, nil, func(_ int, x float64) float64 { return min(max(x, 0), 6) })
			if flags&16 != 0 {
				e.Activation = vec.Neg
				add(true, nil, func(_ int, x float64) float64 { return -x })
			}
			want := tabulate(func(i int) float64 {
				x := in[0].Float(i)
				for _, step := range steps {
					x = step(i, x)
				}
				return x
			}, rows, 7)
			opstest.Close(t, runFused(t, ScaleShift(e), in...), want, 1e-6)
		}
	}
}

func BenchmarkSoftmax(b *testing.B) {
	for _, cols := range []int{2, 8, 9, 128} {
		b.Run(fmt.Sprint("1000x", cols), func(b *testing.B) {
			opstest.New(b, Register).Bench(b, "Softmax", nil, []*dense.Tensor{random(1000, cols)})
		})
	}
}
