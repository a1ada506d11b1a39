package elementwise_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels/elementwise"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
)

func harness(t testing.TB) *opstest.Harness { return opstest.New(t, elementwise.Register) }

// ramp returns a tensor of small positive integers in no simple order.
func ramp(dtype dense.DType, seed int, shape ...int) *dense.Tensor {
	t, err := dense.New(dtype, shape)
	if err != nil {
		panic(err)
	}
	for i := range t.Len() {
		if value := 1 + (i*(7+2*seed)+i/13+seed)%101; dtype == dense.Bool {
			dense.Data[bool](t)[i] = value%3 == 0
		} else {
			t.SetFloat(i, float64(value))
		}
	}
	return t
}

// reference applies f to the elements that broadcasting brings together.
func reference(like *dense.Tensor, f func(v []float64) float64, in ...*dense.Tensor) *dense.Tensor {
	var result dense.Shape
	for _, t := range in {
		result, _ = dense.Broadcast(result, t.Shape())
	}
	want, values := ramp(like.DType(), 0, result...), make([]float64, len(in))
	for i := range want.Len() {
		for k, t := range in {
			at, stride, rest := 0, 1, i
			for back := 1; back <= t.Rank(); back++ {
				size, whole := t.Shape()[t.Rank()-back], result[len(result)-back]
				at, stride, rest = at+rest%whole%size*stride, stride*size, rest/whole
			}
			values[k] = t.Float(at)
		}
		if want.DType() == dense.Bool {
			dense.Data[bool](want)[i] = f(values) != 0
		} else {
			want.SetFloat(i, f(values))
		}
	}
	return want
}

var shapePairs = [][2]dense.Shape{
	{{}, {}}, {{1, 1}, {1}}, {{0, 3}, {3}}, {{2, 0}, {2, 1}}, {{40001}, {40001}}, {{40001}, {}}, {{1, 300}, {300}},
	{{301, 131}, {131}}, {{301, 131}, {301, 1}}, {{301, 1}, {131}}, {{13001, 3}, {3}}, {{50, 31}, {31}},
	{{3, 101, 129}, {3, 1, 129}}, {{3, 1, 5, 1, 2}, {4, 1, 6, 2}}, {{2, 3, 4}, {3, 1}}, {{2, 1, 4}, {3, 1}},
	{{2, 700, 2}, {2, 1, 2}},
}

func TestEveryBroadcast(t *testing.T) {
	h := harness(t)
	for _, c := range []struct {
		op    string
		dtype dense.DType
		f     func(v []float64) float64
	}{
		{"Sub", dense.Float32, func(v []float64) float64 { return v[0] - v[1] }},
		{"RealDiv", dense.Float32, func(v []float64) float64 { return v[0] / v[1] }},
		{"Sub", dense.Int64, func(v []float64) float64 { return v[0] - v[1] }},
		{"Sub", dense.Int32, func(v []float64) float64 { return v[0] - v[1] }},
		{"Greater", dense.Float32, func(v []float64) float64 { return max(v[0]-v[1], 0) }},
		{"Less", dense.Int32, func(v []float64) float64 { return max(v[1]-v[0], 0) }},
		{"NotEqual", dense.Float32, func(v []float64) float64 { return v[0] - v[1] }},
		{"DivNoNan", dense.Float32, func(v []float64) float64 { return v[0] / v[1] }},
	} {
		for _, pair := range shapePairs {
			for first := range 2 {
				x, y := ramp(c.dtype, 1, pair[first]...), ramp(c.dtype, 2, pair[1-first]...)
				t.Run(fmt.Sprint(c.op, x, y), func(t *testing.T) {
					got := h.Run(c.op, nil, x, y)[0]
					opstest.Close(t, got, reference(got, c.f, x, y), 1e-6)
				})
			}
		}
	}
}

func TestSelectBroadcasts(t *testing.T) {
	h := harness(t)
	pick := func(v []float64) float64 { return v[2-int(v[0])] }
	for _, pair := range shapePairs {
		for first := range 2 {
			mask, x, y := ramp(dense.Bool, 0, pair[first]...), ramp(dense.Float32, 1, pair[1-first]...),
				ramp(dense.Float32, 2, pair[1]...)
			opstest.Equal(t, h.Run("SelectV2", nil, mask, x, y)[0], reference(x, pick, mask, x, y))
		}
	}
	rows, x, y := ramp(dense.Bool, 0, 9), ramp(dense.Int16, 1, 9, 2, 700), ramp(dense.Int16, 2, 9, 2, 700)
	opstest.Equal(t, h.Run("Select", nil, rows, x, y)[0], reference(x, pick, rows.Reshaped(dense.Shape{9, 1, 1}), x, y))
}

func TestAddN(t *testing.T) {
	h := harness(t)
	for _, dtype := range []dense.DType{dense.Float32, dense.Int32} {
		var in []*dense.Tensor
		for seed := range 5 {
			in = append(in, ramp(dtype, seed, 9001))
			opstest.Equal(t, h.Run("AddN", nil, in...)[0], reference(in[0], func(v []float64) (sum float64) {
				for _, term := range v {
					sum += term
				}
				return sum
			}, in...))
		}
	}
}

func TestUsualPowers(t *testing.T) {
	h := harness(t)
	for _, x := range []*dense.Tensor{ramp(dense.Float32, 0, 1500), f32(0, negativeZero, -2, inf), f32(-inf, nan, 4)} {
		for _, exponent := range []float32{-1, -0.5, 0, 0.3, 0.5, 1, 2, 2.5, 3, 4, 15} {
			y := dense.Scalar(exponent)
			want := reference(x, func(v []float64) float64 { return math.Pow(v[0], v[1]) }, x, y)
			opstest.Close(t, h.Run("Pow", nil, x, y)[0], want, 1.5e-6)
		}
	}
}

func TestCastBetweenAllTypes(t *testing.T) {
	h := harness(t)
	dtypes := []dense.DType{
		dense.Float16, dense.Bfloat16, dense.Float32, dense.Float64, dense.Complex64, dense.Complex128, dense.Int8,
		dense.Int16, dense.Int32, dense.Int64, dense.Uint8, dense.Uint16, dense.Uint32, dense.Uint64,
	}
	for _, from := range dtypes {
		for _, to := range dtypes {
			opstest.Equal(t, h.Run("Cast", ops.Attrs{"DstT": to}, ramp(from, 0, 1100))[0], ramp(to, 0, 1100))
		}
		mask := ramp(dense.Bool, 0, 1100)
		numbers := h.Run("Cast", ops.Attrs{"DstT": from}, mask)[0]
		opstest.Equal(t, numbers, reference(numbers, func(v []float64) float64 { return v[0] }, mask))
		opstest.Equal(t, h.Run("Cast", ops.Attrs{"DstT": dense.Bool}, numbers)[0], mask)
	}
}
