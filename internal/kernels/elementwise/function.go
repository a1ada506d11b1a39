package elementwise

import (
	"math"
	"math/cmplx"
	"sync"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/special"
)

// function builds the ops that apply a mathematical function. Without a vector form, that is computed in double
// precision and rounded.
func function(n *ops.Node) ops.Kernel {
	if f, ok := Activation(n); ok {
		return Unary(f)
	}
	if k, ok := doubleUnary(n); ok {
		return k
	}
	f := scalarFunctions()[n.Op()]
	if n.Op() == "LeakyRelu" {
		f.real = leakyRelu(float64(n.Float("alpha")))
	}
	if n.In[0].IsComplex() && f.complex != nil {
		return mapping(costFunction, complexes(n, n.In[0], eachComplex[complex64], eachComplex[complex128])(f.complex))
	}
	return mapping(costFunction, eachReal(n, f.real))
}

func round(n *ops.Node) ops.Kernel {
	if n.In[0].IsInteger() {
		return unchanged()
	}
	return function(n)
}

// complexes is like ops.Floats, over dense.Complex.
func complexes[F any](n *ops.Node, dtype dense.DType, c64, c128 F) F {
	ops.Choose(n, dtype, []dense.DType{dense.Complex64, dense.Complex128}, true, true)
	if dtype == dense.Complex64 {
		return c64
	}
	return c128
}

// eachReal returns the loop that applies f to the floats of n's operand.
func eachReal(n *ops.Node, f func(float64) float64) loop {
	return ops.Floats(n, n.In[0], eachFloat[float32](f), eachFloat[float64](f))
}

func eachFloat[T dense.Float](f func(float64) float64) loop {
	return func(n int, out, x, _, _ window) {
		dst := elements[T](out, n)
		for i, v := range elements[T](x, n) {
			dst[i] = T(f(float64(v)))
		}
	}
}

func eachComplex[T dense.Complex](f func(complex128) complex128) loop {
	return func(n int, out, x, _, _ window) {
		dst := elements[T](out, n)
		for i, v := range elements[T](x, n) {
			dst[i] = T(f(complex128(v)))
		}
	}
}

type scalarFunction struct {
	real    func(float64) float64
	complex func(complex128) complex128 // Nil if the op takes no complex numbers.
}

var scalarFunctions = sync.OnceValue(func() map[string]scalarFunction {
	return map[string]scalarFunction{
		"Sqrt": {math.Sqrt, cmplx.Sqrt},
		"Rsqrt": {
			func(x float64) float64 { return 1 / math.Sqrt(x) },
			func(z complex128) complex128 { return 1 / cmplx.Sqrt(z) },
		},
		"Reciprocal": {reciprocal[float64], reciprocal[complex128]},
		"Inv":        {reciprocal[float64], reciprocal[complex128]},
		"Exp":        {special.Exp, cmplx.Exp},
		"Expm1":      {math.Expm1, expm1Complex},
		"Log":        {math.Log, cmplx.Log},
		"Log1p":      {math.Log1p, log1pComplex},
		"Sin":        {math.Sin, cmplx.Sin},
		"Cos":        {math.Cos, cmplx.Cos},
		"Tan":        {math.Tan, cmplx.Tan},
		"Asin":       {math.Asin, cmplx.Asin},
		"Acos":       {math.Acos, cmplx.Acos},
		"Atan":       {math.Atan, cmplx.Atan},
		"Sinh":       {special.Sinh, cmplx.Sinh},
		"Cosh":       {special.Cosh, cmplx.Cosh},
		"Tanh":       {math.Tanh, tanhComplex},
		"Asinh":      {math.Asinh, cmplx.Asinh},
		"Acosh":      {math.Acosh, cmplx.Acosh},
		"Atanh":      {math.Atanh, cmplx.Atanh},
		"Sigmoid":    {sigmoid, func(z complex128) complex128 { return 1 / (1 + cmplx.Exp(-z)) }},
		"Erf":        {real: math.Erf},
		"Erfc":       {real: math.Erfc},
		"Softplus":   {real: func(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) }},
		"Softsign":   {real: func(x float64) float64 { return x / (1 + math.Abs(x)) }},
		"Elu":        {real: exponentialUnit(1, 1)},
		"Selu":       {real: exponentialUnit(seluScale, seluScaleAlpha)},
		"Floor":      {real: math.Floor},
		"Ceil":       {real: math.Ceil},
		"Round":      {real: math.RoundToEven},
		"Rint":       {real: math.RoundToEven},
	}
})

// The constants of SELU, from Klambauer et al., "Self-Normalizing Neural Networks".
const (
	seluScale      = 1.0507009873554804934193349852946
	seluScaleAlpha = 1.7580993408473768599402175208123
)

func reciprocal[T float64 | complex128](x T) T { return 1 / x }

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

func exponentialUnit(above, below float64) func(float64) float64 {
	return func(x float64) float64 {
		if x < 0 {
			return below * math.Expm1(x)
		}
		return above * x
	}
}

func leakyRelu(alpha float64) func(float64) float64 {
	return func(x float64) float64 {
		if x > 0 {
			return x
		}
		return alpha * x
	}
}

func expm1Complex(z complex128) complex128 {
	grown, halfSine := math.Expm1(real(z)), math.Sin(imag(z)/2)
	sin, cos := math.Sincos(imag(z))
	return complex(grown*cos-2*halfSine*halfSine, (grown+1)*sin)
}

func log1pComplex(z complex128) complex128 {
	x, y := real(z), imag(z)
	if cmplx.Abs(z) < 0.5 {
		return complex(math.Log1p(x*(2+x)+y*y)/2, math.Atan2(y, 1+x))
	}
	return cmplx.Log(1 + z)
}

// tanhComplex avoids the overflow of cmplx.Tanh far from the imaginary axis.
func tanhComplex(z complex128) complex128 {
	if x := real(z); math.Abs(x) > 40 {
		return complex(math.Copysign(1, x), 2*math.Sin(2*imag(z))*math.Exp(-2*math.Abs(x)))
	}
	return cmplx.Tanh(z)
}
