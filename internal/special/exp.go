package special

import "math"

// nearOverflow is an argument above which math.Exp may overflow although its result wouldn't.
const nearOverflow = 709

// timesExp returns factor·eˣ.
func timesExp(factor, x float64) float64 {
	if x > nearOverflow {
		root := math.Exp(x / 2)
		return factor * root * root
	}
	return factor * math.Exp(x)
}

// Exp is math.Exp, right up to the largest float64.
func Exp(x float64) float64 { return timesExp(1, x) }

// Sinh is math.Sinh, right up to the largest float64.
func Sinh(x float64) float64 {
	if math.Abs(x) > nearOverflow {
		return timesExp(math.Copysign(0.5, x), math.Abs(x))
	}
	return math.Sinh(x)
}

// Cosh is math.Cosh, right up to the largest float64.
func Cosh(x float64) float64 {
	if math.Abs(x) > nearOverflow {
		return timesExp(0.5, math.Abs(x))
	}
	return math.Cosh(x)
}
