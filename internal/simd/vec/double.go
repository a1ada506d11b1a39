package vec

import "math"

// The float64 functions keep denormals, and give the results of Go's own arithmetic on every instruction set.

// Doubles computes dst[i] = a[i] op b[i].
func (op Binary) Doubles(dst, a, b []float64) {
	need(b, len(dst))
	whole := wholeBlocks(len(dst), a)
	for at := 0; at < whole; at += chunk {
		binary64Kernel(op, dst[at:min(at+chunk, whole)], a[at:], b[at:])
	}
	binaryRow(op, dst[whole:], a[whole:], b[whole:], 1)
}

// SqrtDoubles computes √x.
func SqrtDoubles(dst, src []float64) { unary64(opSqrt, dst, src, 0) }

// RsqrtDoubles computes 1/√x.
func RsqrtDoubles(dst, src []float64) { unary64(opRsqrt, dst, src, 1) }

// ReciprocalDoubles computes 1/x.
func ReciprocalDoubles(dst, src []float64) { unary64(opReciprocal, dst, src, 1) }

// ReluDoubles computes max(x, 0). NaN stays NaN.
func ReluDoubles(dst, src []float64) { unary64(opClamp, dst, src, 0) }

// SquareDoubles computes x².
func SquareDoubles(dst, src []float64) { Mul.Doubles(dst, src, src) }

// unary64 applies a formula whose numerator or lower bound is p.
func unary64(op unaryOp, dst, src []float64, p float64) {
	const step = chunk / 4 // Roots and quotients are slow.
	whole := wholeBlocks(len(dst), src)
	for at := 0; at < whole; at += step {
		unary64Kernel(op, dst[at:min(at+step, whole)], src[at:], p)
	}
	unary64Portable(op, dst[whole:], src[whole:], p)
}

func unary64Portable(op unaryOp, dst, src []float64, p float64) {
	for i, x := range src[:len(dst)] {
		switch op {
		case opSqrt:
			dst[i] = math.Sqrt(x)
		case opRsqrt:
			dst[i] = p / math.Sqrt(x)
		case opReciprocal:
			dst[i] = p / x
		case opClamp:
			dst[i] = max(x, p)
		}
	}
}
