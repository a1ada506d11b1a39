package elementwise

import (
	"math"
	"math/cmplx"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

func power(n *ops.Node) ops.Kernel {
	switch dtype := n.In[0]; {
	case dtype == dense.Float32:
		return power32()
	case dtype == dense.Float64:
		return broadcasting(costFunction, eachFloatPair[float64](math.Pow))
	case dtype.IsComplex():
		each := complexes(n, dtype, eachComplexPair[complex64], eachComplexPair[complex128])
		return broadcasting(costFunction, each(powComplex))
	}
	return ops.Choose(n, n.In[0], []dense.DType{dense.Int8, dense.Int16, dense.Int32, dense.Int64},
		integerPower[int8](), integerPower[int16](), integerPower[int32](), integerPower[int64]())
}

func eachFloatPair[T dense.Float](f func(x, y float64) float64) loop {
	return func(n int, out, x, y, _ window) {
		dst, right := elements[T](out, n), elements[T](y, n)
		for i, v := range elements[T](x, n) {
			dst[i] = T(f(float64(v), float64(right[i])))
		}
	}
}

func eachComplexPair[T dense.Complex](f func(x, y complex128) complex128) loop {
	return func(n int, out, x, y, _ window) {
		dst, right := elements[T](out, n), elements[T](y, n)
		for i, v := range elements[T](x, n) {
			dst[i] = T(f(complex128(v), complex128(right[i])))
		}
	}
}

// powComplex keeps a NaN exponent of zero from cmplx.Pow, which may panic on it.
func powComplex(x, y complex128) complex128 {
	if math.IsNaN(real(y)) || math.IsNaN(imag(y)) {
		return cmplx.NaN()
	}
	return cmplx.Pow(x, y)
}

func integerPower[T dense.Signed]() ops.Kernel {
	raise := func(n int, out, x, y, _ window) {
		dst, exponents := elements[T](out, n), elements[T](y, n)
		for i, base := range elements[T](x, n) {
			result := T(1)
			for exponent := exponents[i]; exponent > 0; exponent, base = exponent>>1, base*base {
				if exponent&1 != 0 {
					result *= base
				}
			}
			dst[i] = result
		}
	}
	return checked(4*costScalar, raise, func(c *ops.Call) error {
		for i, exponent := range dense.Data[T](c.In[1]) {
			if exponent < 0 {
				return ops.Invalidf("integers can't be raised to negative powers: element %d of y is %d", i, exponent)
			}
		}
		return nil
	})
}

// power32 looks at a single exponent on each run, since the usual ones need no logarithm.
func power32() ops.Kernel {
	byVectors := spread(costActivation, func(c *ops.Call, lo, hi int) {
		vectorPower(floats(c.In[1])[0])(floats(c.Out[0])[lo:hi], floats(c.In[0])[lo:hi])
	})
	return ops.Kernel{InPlace: true, Shape: func(s *ops.Shapes) error {
		shape, err := broadcastShape(s)
		switch {
		case err != nil:
			return err
		case s.Binding():
			general := stretch(2*costScalar, powVectors, shape, s.In(0), s.In(1))
			s.Bind(func(c *ops.Call) error {
				if y := floats(c.In[1]); len(y) == 1 && vectorPower(y[0]) != nil {
					return byVectors(c)
				}
				return general(c)
			})
		case isConstant(s, 1, 1):
			s.Alias(0, 0, 0)
		}
		return nil
	}}
}

// powVectors computes exp(y·log x), whose error grows with the argument of exp. Where that is large or isn't a
// number, it takes double precision instead.
func powVectors(n int, out, x, y, _ window) {
	const largest = 8
	var scratch [2][strip]float32
	dst, bases, exponents := elements[float32](out, n), elements[float32](x, n), elements[float32](y, n)
	for at := 0; at < n; at += strip {
		logs, powers := scratch[0][:min(strip, n-at)], scratch[1][:min(strip, n-at)]
		vec.Log(logs, bases[at:])
		vec.Mul.Vectors(logs, logs, exponents[at:])
		vec.Exp(powers, logs)
		if vec.Abs(logs, logs); !(vec.MaxOf(logs) <= largest) {
			for i, size := range logs {
				if !(size <= largest) {
					powers[i] = float32(powSingle(float64(bases[at+i]), float64(exponents[at+i])))
				}
			}
		}
		copy(dst[at:], powers)
	}
}

// powSingle is math.Pow with only the accuracy that a float32 result needs.
func powSingle(x, y float64) float64 {
	if x > 0 && x <= math.MaxFloat32 && math.Abs(y) <= math.MaxFloat32 {
		return math.Exp(y * math.Log(x))
	}
	return math.Pow(x, y)
}

// vectorPower returns the vector function that raises to a power, or nil.
func vectorPower(exponent float32) func(dst, src []float32) {
	switch exponent {
	case -1:
		return vec.Reciprocal
	case -0.5:
		return func(dst, src []float32) { root(dst, src, -0.5, vec.Rsqrt) }
	case 0.5:
		return func(dst, src []float32) { root(dst, src, 0.5, vec.Sqrt) }
	case 1:
		return func(dst, src []float32) { copy(dst, src) }
	case 2:
		return vec.Square
	case 3:
		return cube
	case 4:
		return func(dst, src []float32) {
			vec.Square(dst, src)
			vec.Square(dst, dst)
		}
	}
	return nil
}

// root raises to ±0.5 with f, which differs from the power only at -0 and -Inf.
func root(dst, src []float32, exponent float64, f func(dst, src []float32)) {
	if vec.MinOf(src) >= -math.MaxFloat32 {
		vec.Add.VectorScalar(dst, src, 0)
		f(dst, dst)
		return
	}
	for i, x := range src {
		dst[i] = float32(math.Pow(float64(x), exponent))
	}
}

func cube(dst, src []float32) {
	var scratch [strip]float32
	for at := 0; at < len(dst); at += strip {
		square := scratch[:min(strip, len(dst)-at)]
		vec.Square(square, src[at:])
		vec.Mul.Vectors(dst[at:][:len(square)], square, src[at:])
	}
}
