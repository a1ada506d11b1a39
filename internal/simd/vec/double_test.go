package vec

import (
	"math"
	"testing"

	"github.com/tenon-ml/tenon/internal/simd/simdtest"
)

// doubleOperands go through every pair of some awkward numbers.
func doubleOperands(t *testing.T, n int) (a, b []float64) {
	values := []float64{math.Pi, 5e-324, -1e-310, math.MaxFloat64}
	for _, x := range specials() {
		values = append(values, float64(x))
	}
	a, b = simdtest.Guarded[float64](t, n), simdtest.Guarded[float64](t, n)
	for i := range n {
		a[i], b[i] = values[i%len(values)], values[i/len(values)%len(values)]
	}
	return a, b
}

func TestDoubles(t *testing.T) {
	unary := func(f func(dst, src []float64)) func(dst, a, b []float64) {
		return func(dst, a, _ []float64) { f(dst, a) }
	}
	cases := map[string]struct {
		kernel func(dst, a, b []float64)
		want   func(x, y float64) float64
	}{
		"add":                {Add.Doubles, func(x, y float64) float64 { return x + y }},
		"sub":                {Sub.Doubles, func(x, y float64) float64 { return x - y }},
		"mul":                {Mul.Doubles, func(x, y float64) float64 { return x * y }},
		"div":                {Div.Doubles, func(x, y float64) float64 { return x / y }},
		"max":                {Max.Doubles, func(x, y float64) float64 { return max(x, y) }},
		"min":                {Min.Doubles, func(x, y float64) float64 { return min(x, y) }},
		"squared difference": {SquaredDifference.Doubles, func(x, y float64) float64 { return (x - y) * (x - y) }},
		"square":             {unary(SquareDoubles), func(x, _ float64) float64 { return x * x }},
		"sqrt":               {unary(SqrtDoubles), func(x, _ float64) float64 { return math.Sqrt(x) }},
		"rsqrt":              {unary(RsqrtDoubles), func(x, _ float64) float64 { return 1 / math.Sqrt(x) }},
		"reciprocal":         {unary(ReciprocalDoubles), func(x, _ float64) float64 { return 1 / x }},
		"relu":               {unary(ReluDoubles), func(x, _ float64) float64 { return max(x, 0) }},
	}
	eachISA(t, func(t *testing.T) {
		for _, n := range []int{0, 1, 15, 16, 17, 48, 100, 1000, chunk + 19} {
			a, b := doubleOperands(t, n)
			dst := simdtest.Guarded[float64](t, n)
			for name, c := range cases {
				c.kernel(dst, a, b)
				for i, got := range dst {
					want := c.want(a[i], b[i])
					if math.Float64bits(got) != math.Float64bits(want) && (!math.IsNaN(got) || !math.IsNaN(want)) {
						t.Fatalf("%s of %g and %g, element %d of %d: got %g, want %g", name, a[i], b[i], i, n, got, want)
					}
				}
			}
		}
	})
}
