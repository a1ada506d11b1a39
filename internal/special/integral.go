package special

import (
	"math"
	"math/cmplx"
)

const eulerGamma = 0.57721566490153286060651209008240243

// Dawson returns exp(-x²) times the integral of exp(t²) from 0 to x.
func Dawson(x float64) float64 {
	sum, term := 0.0, 1.0
	if math.Abs(x) < 6.5 {
		for k := 0.0; term > epsilon*sum; k++ {
			sum += term / (2*k + 1)
			term *= x * x / (k + 1)
		}
		return x * sum * math.Exp(-x*x)
	}
	for k := 1.0; term > epsilon; k++ {
		sum += term
		term *= (k - 0.5) / (x * x)
	}
	return sum / (2 * x)
}

// Expint returns the exponential integral Ei(x), for x ≥ 0.
func Expint(x float64) float64 {
	sum, term := 0.0, 1.0
	if x < 0 {
		return math.NaN()
	}
	if x < 45 {
		for k := 1.0; term > epsilon*sum; k++ {
			term *= x / k
			sum += term / k
		}
		return eulerGamma + math.Log(x) + sum
	}
	for k := 1.0; term > epsilon; k++ {
		sum += term
		term *= k / x
	}
	return timesExp(sum/x, x)
}

// Fresnel returns the integrals of cos(πt²/2) and sin(πt²/2) from 0 to x.
func Fresnel(x float64) (cos, sin float64) {
	var both complex128
	switch size, phase := math.Abs(x), complex(0, math.Pi/2*x*x); {
	case size < 1.5:
		term := complex(size, 0)
		for k := complex128(0); cmplx.Abs(term) > epsilon*epsilon*size; k++ {
			both += term / (2*k + 1)
			term *= phase / (k + 1)
		}
	case size > 1/epsilon:
		both = 0.5 + 0.5i
	default:
		both = 0.5 + 0.5i - complex(size/2, 0)*cmplx.Exp(phase)*upperGammaFraction(0.5, -phase)
	}
	return math.Copysign(real(both), x), math.Copysign(imag(both), x)
}

// Spence returns the dilogarithm of 1-x, for x ≥ 0.
func Spence(x float64) float64 {
	const atZero = math.Pi * math.Pi / 6
	switch {
	case x == 0:
		return atZero
	case !(x > 0):
		return math.NaN()
	case x > 1.5:
		return -Spence(1/x) - math.Log(x)*math.Log(x)/2
	case x < 0.5:
		return atZero - math.Log(x)*math.Log1p(-x) - dilogarithm(x)
	}
	return dilogarithm(1 - x)
}

// dilogarithm sums the series for |z| ≤ 1/2.
func dilogarithm(z float64) (sum float64) {
	for k, power := 1.0, z; math.Abs(power) > epsilon*math.Abs(sum); k, power = k+1, power*z {
		sum += power / (k * k)
	}
	return sum
}
