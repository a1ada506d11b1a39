package vec

import (
	"fmt"
	"math"
	"slices"
	"testing"
)

type unaryCase struct {
	name        string
	kernel      func(dst, src []float32)
	want        func(float64) float64
	ulps, floor float64
}

func logistic(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

// piecewise returns slope·x for x ≥ 0, and below(x) elsewhere.
func piecewise(slope float64, below func(float64) float64) func(float64) float64 {
	return func(x float64) float64 {
		if x >= 0 {
			return slope * x
		}
		return below(x)
	}
}

func unaryCases() []unaryCase {
	return []unaryCase{
		{"Neg", Neg, func(x float64) float64 { return -x }, 0, 0},
		{"Abs", Abs, math.Abs, 0, 0},
		{"Square", Square, func(x float64) float64 { return x * x }, 0, 0},
		{"Sqrt", Sqrt, math.Sqrt, 0, 0},
		{"Rsqrt", Rsqrt, func(x float64) float64 { return 1 / math.Sqrt(x) }, 1, 0},
		{"Reciprocal", Reciprocal, func(x float64) float64 { return 1 / x }, 0, 0},
		{"Floor", Floor, math.Floor, 0, 0},
		{"Ceil", Ceil, math.Ceil, 0, 0},
		{"Round", Round, math.RoundToEven, 0, 0},
		{"Fill", func(dst, _ []float32) { Fill(dst, 7) }, func(float64) float64 { return 7 }, 0, 0},
		{"Relu", Relu, func(x float64) float64 { return max(x, 0) }, 0, 0},
		{"Relu6", Relu6, func(x float64) float64 { return min(max(x, 0), 6) }, 0, 0},
		{"LeakyRelu", func(dst, src []float32) { LeakyRelu(dst, src, 1.5) },
			piecewise(1, func(x float64) float64 { return 1.5 * x }), 0, 0},
		{"HardSwish", HardSwish, func(x float64) float64 { return x * min(max(x+3, 0), 6) / 6 }, 2, 0},
		{"Exp", Exp, math.Exp, 1, 0},
		{"Log", Log, math.Log, 1, 0},
		{"Tanh", Tanh, math.Tanh, 2, 0},
		{"Sigmoid", Sigmoid, logistic, 2, 0},
		{"Swish", Swish, func(x float64) float64 { return x * logistic(x) }, 3, 0.1},
		{"Softplus", Softplus, func(x float64) float64 {
			return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x)))
		}, 2.5, 0},
		{"Elu", Elu, piecewise(1, math.Expm1), 1.5, 0},
		{"Selu", Selu, piecewise(1.0507009873554805, func(x float64) float64 {
			return 1.7580993408473766 * math.Expm1(x)
		}), 2, 0},
		{"Erf", Erf, math.Erf, 2.5, 0},
		{"Erfc", Erfc, math.Erfc, 4, 0},
		{"Gelu", Gelu, func(x float64) float64 { return x / 2 * math.Erfc(-x/math.Sqrt2) }, 4, 1e-28},
		{"GeluTanh", GeluTanh, func(x float64) float64 {
			return x * logistic(2*math.Sqrt(2/math.Pi)*(x+0.044715*x*x*x))
		}, 3, 0.05},
		{"Sin", Sin, math.Sin, 1.5, 1e-4},
		{"Cos", Cos, math.Cos, 1.5, 1e-4},
	}
}

func TestUnaryAccuracy(t *testing.T) {
	x := slices.Concat(specials(), random(t, 20000, -1, 1), random(t, 30000, -12, 12), random(t, 20000, -90, 90))
	for bits := uint32(0x00800000); bits < 0x7f800000; bits += 100003 {
		x = append(x, math.Float32frombits(bits), -math.Float32frombits(bits))
	}
	got := make([]float32, len(x))
	eachISA(t, func(t *testing.T) {
		for _, c := range unaryCases() {
			c.kernel(got, x)
			worst, at := 0.0, 0
			for i, y := range got {
				if e := errorOf(y, c.want(float64(x[i])), c.floor); e > worst {
					worst, at = e, i
				}
			}
			if worst > c.ulps {
				t.Errorf("%s(%g) = %g, want %g (%.2f ulps)", c.name, x[at], got[at], c.want(float64(x[at])), worst)
			}
		}
	})
}

func TestOddFunctionsKeepTheSignOfZero(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		for i, kernel := range []func(dst, src []float32){Tanh, Erf, Sin, Sqrt, Round} {
			x := []float32{0, float32(math.Copysign(0, -1))}
			kernel(x, x)
			if math.Float32bits(x[0]) != 0 || math.Float32bits(x[1]) != 1<<31 {
				t.Errorf("kernel %d maps 0 and -0 to %v", i, x)
			}
		}
	})
}

func TestUnaryIgnoresPositionAndLength(t *testing.T) {
	x := random(t, slices.Max(lengths()), 0.1, 5)
	whole, out := output(t, len(x)), output(t, len(x))
	eachISA(t, func(t *testing.T) {
		for _, c := range unaryCases() {
			c.kernel(whole, x)
			for _, n := range lengths() {
				from := len(x) - n
				clear(out[max(from-1, 0):])
				c.kernel(out[from:], x[from:])
				if !slices.Equal(out[from:], whole[from:]) || from > 0 && out[from-1] != 0 {
					t.Fatalf("%s differs on the last %d elements alone", c.name, n)
				}
			}
		}
	})
}

func TestDenormalModeIsRestored(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		x := []float32{1e-20}
		Square(make([]float32, 1), x)
		if x[0]*x[0] == 0 {
			t.Error("Go code flushes denormals after a kernel")
		}
	})
}

func TestNothingEscapes(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		allocations := testing.AllocsPerRun(10, func() {
			var x, y [300]float32
			Exp(y[:], x[:])
			Add.MatrixRow(y[:], y[:], x[:3])
			Mul.VectorScalar(y[:], y[:], Sum(x[:]))
			Softmax(y[:], y[:], 10)
			LayerNorm(y[:], y[:], 10, nil, nil, 1)
			SumColumns(x[:10], y[:], 30, 10)
		})
		if allocations != 0 {
			t.Errorf("got %v allocations", allocations)
		}
	})
}

func BenchmarkUnary(b *testing.B) {
	for _, c := range unaryCases() {
		for _, n := range []int{10, 2048} {
			b.Run(fmt.Sprint(c.name, "/", n), func(b *testing.B) {
				x := random(b, n+64, 0.1, 5)[:n]
				measure(b, n, func(dst []float32) { c.kernel(dst, x) })
			})
		}
	}
}

// measure times a kernel that writes n elements, on every instruction set.
func measure(b *testing.B, n int, kernel func(dst []float32)) {
	b.Helper()
	dst := make([]float32, n+16)[:n]
	eachISA(b, func(b *testing.B) {
		b.SetBytes(int64(4 * n))
		for b.Loop() {
			kernel(dst)
		}
	})
}
