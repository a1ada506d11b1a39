package vec

import "math"

func infinity() float32 { return math.Float32frombits(0x7f800000) }

func unaryPortable(op unaryOp, dst, src []float32, p, q float32) {
	src = src[:len(dst)]
	switch op {
	case opNeg:
		each(dst, src, func(x float32) float32 { return -x })
	case opAbs:
		each(dst, src, func(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) })
	case opSquare:
		each(dst, src, func(x float32) float32 { return x * x })
	case opSqrt:
		each(dst, src, func(x float32) float32 { return float32(math.Sqrt(float64(x))) })
	case opRsqrt:
		each(dst, src, func(x float32) float32 { return 1 / float32(math.Sqrt(float64(x))) })
	case opReciprocal:
		each(dst, src, func(x float32) float32 { return 1 / x })
	case opFill:
		each(dst, src, func(float32) float32 { return p })
	case opClamp:
		each(dst, src, func(x float32) float32 { return min(max(x, p), q) })
	case opLeakyRelu:
		each(dst, src, func(x float32) float32 {
			if x > 0 {
				return x
			}
			return p * x
		})
	case opHardSwish:
		each(dst, src, func(x float32) float32 { return x * (min(max(x+3, 0), 6) * (1.0 / 6)) })
	case opElu:
		each(dst, src, func(x float32) float32 {
			if x < 0 {
				return q * float32(math.Expm1(float64(x)))
			}
			return p * x
		})
	default:
		f := inFloat64[op]
		each(dst, src, func(x float32) float32 { return float32(f(float64(x))) })
	}
}

// each is small enough to be inlined along with f.
func each(dst, src []float32, f func(float32) float32) {
	for i, x := range src {
		dst[i] = f(x)
	}
}

// inFloat64 holds the formulas that the portable code computes in double precision.
var inFloat64 = [...]func(float64) float64{
	opFloor:    math.Floor,
	opCeil:     math.Ceil,
	opRound:    math.RoundToEven,
	opExp:      math.Exp,
	opLog:      math.Log,
	opTanh:     math.Tanh,
	opSigmoid:  sigmoid,
	opSwish:    func(x float64) float64 { return x * sigmoid(x) },
	opSoftplus: func(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) },
	opErf:      math.Erf,
	opErfc:     math.Erfc,
	opGelu:     func(x float64) float64 { return x / 2 * math.Erfc(-x/math.Sqrt2) },
	opGeluTanh: func(x float64) float64 { return x * sigmoid(2*math.Sqrt2/math.SqrtPi*(x+0.044715*x*x*x)) },
	opSin:      math.Sin,
	opCos:      math.Cos,
}

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }
