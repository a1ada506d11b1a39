// Package special holds the special functions that package math lacks, in double precision.
//
// No function panics or runs long. Outside its domain, each gives what TensorFlow does, which is mostly NaN.
package special

import (
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/mathext"
)

const (
	epsilon = 0x1p-53
	// maxTerms bounds every series and continued fraction.
	maxTerms = 5000
)

func isInteger(x float64) bool { return x == math.Floor(x) }

// Lgamma returns log|Γ(x)|.
func Lgamma(x float64) float64 {
	value, _ := math.Lgamma(math.Abs(x))
	if x < 0 && !math.IsInf(x, 0) {
		value, _ = math.Lgamma(x)
	}
	return value
}

// Digamma returns the derivative of Lgamma.
func Digamma(x float64) float64 {
	sum := 0.0
	if x <= 0 {
		if isInteger(x) {
			return math.NaN()
		}
		x, sum = 1-x, -math.Pi/math.Tan(math.Pi*(x-math.Round(x)))
	}
	for ; x < 12; x++ {
		sum -= 1 / x
	}
	z := 1 / (x * x) // The asymptotic series has the coefficients B₂ₖ/2k.
	tail := z * (1.0/12 - z*(1.0/120-z*(1.0/252-z*(1.0/240-z*(1.0/132-z*(691.0/32760-z/12))))))
	return sum + math.Log(x) - 0.5/x - tail
}

// Polygamma returns the n-th derivative of Digamma.
func Polygamma(n, x float64) float64 {
	switch {
	case n < 0 || !isInteger(n):
		return math.NaN()
	case n == 0:
		return Digamma(x)
	}
	return math.Pow(-1, n+1) * math.Gamma(n+1) * Zeta(n+1, x)
}

// Zeta returns Hurwitz's function, the sum of (q+k)⁻ˣ over k ≥ 0.
func Zeta(x, q float64) float64 {
	switch {
	case x == 1:
		return math.Inf(1)
	case !(x > 1) || math.IsNaN(q):
		return math.NaN()
	case q > 1 && math.IsInf(x, 0):
		return 0
	case q > 0:
		return mathext.Zeta(x, q)
	case isInteger(q) && isInteger(x/2):
		return math.Inf(1)
	case isInteger(q) || !isInteger(x):
		return math.NaN()
	}
	fraction := q - math.Floor(q) // The terms with q+k < 0 are the difference of two more such sums.
	sign := math.Pow(-1, x)
	return Zeta(x, fraction) + sign*Zeta(x, math.Ceil(q)-q) - sign*Zeta(x, 1-q)
}

// Igamma returns P(a, x), the regularised lower incomplete gamma function.
func Igamma(a, x float64) float64 {
	switch {
	case x == 0:
		return 0
	case !(x > 0 && a > 0):
		return math.NaN()
	case math.IsInf(a, 0):
		return 0
	case math.IsInf(x, 0):
		return 1
	}
	return mathext.GammaIncReg(a, x)
}

// Igammac returns 1-P(a, x).
func Igammac(a, x float64) float64 {
	switch {
	case !(x >= 0 && a > 0):
		return math.NaN()
	case math.IsInf(x, 0):
		return 0
	case math.IsInf(a, 0):
		return 1
	}
	return mathext.GammaIncRegComp(a, x)
}

// IgammaGradA returns the derivative of P(a, x) by a.
func IgammaGradA(a, x float64) float64 {
	slope := relativeGammaSlope(a, x)
	if slope == 0 {
		return 0
	}
	return slope * math.Exp(a*math.Log(x)-x-Lgamma(a))
}

// GammaSampleGrad returns the derivative by a of a sample x from the gamma distribution of shape a.
func GammaSampleGrad(a, x float64) float64 {
	return -min(x, math.MaxFloat64) * relativeGammaSlope(a, x)
}

// relativeGammaSlope returns the derivative of P(a, x) by a, divided by xᵃe⁻ˣ/Γ(a). It sums P's expansion at an a
// with a tiny imaginary part, which leaves the expansion's derivative in that of the sum.
func relativeGammaSlope(a, x float64) float64 {
	const step = 1e-30
	switch {
	case x == 0, x > 0 && a > 0 && math.IsInf(max(a, x), 1):
		return 0
	case !(x > 0 && a > 0):
		return math.NaN()
	}
	var sum complex128
	if s, z := complex(a, step), complex(x, 0); x <= max(a, 1) {
		term := 1 / s
		for k := 1; k < maxTerms && cmplx.Abs(term) > epsilon*epsilon*cmplx.Abs(sum); k++ {
			sum += term
			term *= z / (s + complex(float64(k), 0))
		}
	} else {
		sum = -upperGammaFraction(s, z)
	}
	return real(sum)*(math.Log(x)-Digamma(a)) + imag(sum)/step
}

// upperGammaFraction returns Γ(a, z)·eᶻ/zᵃ by Legendre's continued fraction, for |z| ≥ 1 off the negative axis.
func upperGammaFraction(a, z complex128) complex128 {
	var tail complex128
	depth := 150 + 4*math.Sqrt(cmplx.Abs(a))
	if !(depth < maxTerms) {
		depth = maxTerms
	}
	for k := complex(math.Floor(depth), 0); real(k) > 0; k-- {
		tail = k * (k - a) / (z + 2*k + 1 - a - tail)
	}
	return 1 / (z + 1 - a - tail)
}

// Betainc returns the regularised incomplete beta function.
func Betainc(a, b, x float64) float64 {
	switch {
	case a <= 0 || b <= 0:
		return math.NaN()
	case x == 0 || x == 1:
		return x
	case !(x > 0 && x < 1 && a+b <= math.MaxFloat64):
		return math.NaN()
	}
	return mathext.RegIncBeta(a, b, x)
}

// Ndtri returns the quantile of the standard normal distribution.
func Ndtri(p float64) float64 {
	if !(p >= 0 && p <= 1) {
		return math.NaN()
	}
	return mathext.NormalQuantile(p)
}
