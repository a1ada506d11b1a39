package special

import "math"

// BesselJ1 returns the Bessel function of the first kind of order 1. math.J1 loses the sign of a tiny argument.
func BesselJ1(x float64) float64 { return math.Copysign(1, x) * math.J1(math.Abs(x)) }

// BesselY returns the Bessel function of the second kind, of order 0 or 1.
func BesselY(order int, x float64) float64 { return math.Yn(order, max(x, 0)) }

// BesselI returns the modified Bessel function of the first kind, of order 0 or 1.
func BesselI(order, x float64) float64 { return timesExp(ScaledBesselI(order, x), math.Abs(x)) }

// BesselK returns the modified Bessel function of the second kind, of order 0 or 1.
func BesselK(order, x float64) float64 { return timesExp(ScaledBesselK(order, x), -x) }

// ScaledBesselI returns e^-|x| times the modified Bessel function of the first kind, of order 0 or 1.
func ScaledBesselI(order, x float64) float64 {
	size, sum, term := math.Abs(x), 0.0, 1.0
	if size < 25 {
		for k := 1.0; term > epsilon*sum; k++ {
			sum += term
			term *= x * x / (4 * k * (k + order))
		}
		return sum * math.Pow(x/2, order) * math.Exp(-size)
	}
	for k := 1.0; math.Abs(term) > epsilon; k++ {
		sum += term
		term *= ((2*k-1)*(2*k-1) - 4*order) / (8 * k * size)
	}
	return sum * math.Pow(math.Copysign(1, x), order) / math.Sqrt(2*math.Pi*size)
}

// ScaledBesselK returns eˣ times the modified Bessel function of the second kind, of order 0 or 1.
func ScaledBesselK(order, x float64) float64 {
	switch {
	case x <= 0:
		return math.Inf(1)
	case math.IsInf(x, 0):
		return 0
	case x < 1e-20 && order == 0:
		return math.Ln2 - math.Log(x) - eulerGamma
	case x < 1e-20:
		return 1 / x
	}
	// The trapezoidal rule converges geometrically on the integral of exp(-x·(cosh t - 1))·cosh(order·t).
	step, sum := min(0.2, 0.5/math.Sqrt(x)), 0.5
	for k, term := 1.0, 1.0; term > epsilon*sum; k++ {
		half := math.Sinh(k * step / 2)
		term = math.Exp(-2*half*x*half) * math.Cosh(order*k*step)
		sum += term
	}
	return sum * step
}
