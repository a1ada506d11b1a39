package elementwise

import (
	"math"
	"math/cmplx"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/special"
)

func registerSpecial(r *ops.Registry) {
	for name, f := range map[string]func(float64) float64{
		"Erfinv": math.Erfinv, "Ndtri": special.Ndtri, "Lgamma": special.Lgamma, "Digamma": special.Digamma,
		"Dawsn": special.Dawson, "Expint": special.Expint, "Spence": special.Spence,
		"BesselJ0": math.J0, "BesselJ1": special.BesselJ1,
		"BesselY0":   func(x float64) float64 { return special.BesselY(0, x) },
		"BesselY1":   func(x float64) float64 { return special.BesselY(1, x) },
		"BesselI0e":  func(x float64) float64 { return special.ScaledBesselI(0, x) },
		"BesselI1e":  func(x float64) float64 { return special.ScaledBesselI(1, x) },
		"BesselK0e":  func(x float64) float64 { return special.ScaledBesselK(0, x) },
		"BesselK1e":  func(x float64) float64 { return special.ScaledBesselK(1, x) },
		"BesselI0":   func(x float64) float64 { return special.BesselI(0, x) },
		"BesselI1":   func(x float64) float64 { return special.BesselI(1, x) },
		"BesselK0":   func(x float64) float64 { return special.BesselK(0, x) },
		"BesselK1":   func(x float64) float64 { return special.BesselK(1, x) },
		"FresnelCos": func(x float64) float64 { cos, _ := special.Fresnel(x); return cos },
		"FresnelSin": func(x float64) float64 { _, sin := special.Fresnel(x); return sin },
	} {
		r.Add(name, func(n *ops.Node) ops.Kernel { return mapping(costFunction, eachReal(n, f)) }, ops.HalfViaFloat32)
	}
	for name, f := range map[string]func(x, y float64) float64{
		"Atan2": math.Atan2, "Zeta": special.Zeta, "Polygamma": special.Polygamma, "Igamma": special.Igamma,
		"Igammac": special.Igammac, "IgammaGradA": special.IgammaGradA, "RandomGammaGrad": special.GammaSampleGrad,
	} {
		r.Add(name, func(n *ops.Node) ops.Kernel { return ofTwo(n, f, nil) }, ops.HalfViaFloat32)
	}
	r.Add("Xlogy", timesLogarithm(math.Log, cmplx.Log), ops.HalfViaFloat32)
	r.Add("Xlog1py", timesLogarithm(math.Log1p, log1pComplex), ops.HalfViaFloat32)
	r.Add("NextAfter", nextAfter)
	r.Add("Betainc", betainc)
}

// ofTwo returns the kernel of a function of two numbers. g is nil if the op's signature allows no complex ones.
func ofTwo(n *ops.Node, f func(x, y float64) float64, g func(x, y complex128) complex128) ops.Kernel {
	return broadcasting(costFunction, ops.Inexact(n, n.In[0], eachFloatPair[float32](f), eachFloatPair[float64](f),
		eachComplexPair[complex64](g), eachComplexPair[complex128](g)))
}

func timesLogarithm(log func(float64) float64, complexLog func(complex128) complex128) ops.Builder {
	return func(n *ops.Node) ops.Kernel { return ofTwo(n, unlessZero(log), unlessZero(complexLog)) }
}

// unlessZero returns the function x·f(y), which is zero wherever x is.
func unlessZero[T float64 | complex128](f func(T) T) func(x, y T) T {
	return func(x, y T) T {
		if x == 0 {
			return 0
		}
		return x * f(y)
	}
}

func nextAfter(n *ops.Node) ops.Kernel {
	return ofTwo(n, func(x, y float64) float64 {
		switch {
		case x == y:
			return y
		case n.In[0] == dense.Float32:
			return float64(math.Nextafter32(float32(x), float32(y)))
		}
		return math.Nextafter(x, y)
	}, nil)
}

func betainc(n *ops.Node) ops.Kernel {
	k := broadcasting(4*costFunction, ops.Floats[loop](n, n.In[0], eachBeta[float32], eachBeta[float64]))
	rule := k.Shape
	k.Shape = func(s *ops.Shapes) error {
		for i := range 3 {
			if x, y := s.In(i), s.In((i+1)%3); len(x) > 0 && len(y) > 0 && !x.Compatible(y) {
				return ops.Invalidf("a, b and x must be scalars or have one shape, and have %v", inputShapes(s))
			}
		}
		return rule(s)
	}
	return k
}

func eachBeta[T dense.Float](n int, out, a, b, x window) {
	dst, as, bs := elements[T](out, n), elements[T](a, n), elements[T](b, n)
	for i, v := range elements[T](x, n) {
		dst[i] = T(special.Betainc(float64(as[i]), float64(bs[i]), float64(v)))
	}
}
