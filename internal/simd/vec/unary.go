package vec

// unaryOp selects a formula.
type unaryOp int

const (
	opNeg unaryOp = iota
	opAbs
	opSquare
	opSqrt
	opRsqrt
	opReciprocal
	opFloor
	opCeil
	opRound
	opFill
	opClamp
	opLeakyRelu
	opHardSwish
	opExp
	opLog
	opTanh
	opSigmoid
	opSwish
	opSoftplus
	opElu
	opErf
	opErfc
	opGelu
	opGeluTanh
	opSin
	opCos
)

// unary applies a formula, whose parameters are p and q if it has any.
func unary(op unaryOp, dst, src []float32, p, q float32) {
	need(src, len(dst))
	for len(dst) > chunk {
		unaryKernel(op, dst[:chunk], src, p, q)
		dst, src = dst[chunk:], src[chunk:]
	}
	if len(dst) > 0 {
		unaryKernel(op, dst, src, p, q)
	}
}

// Neg computes -x.
func Neg(dst, src []float32) { unary(opNeg, dst, src, 0, 0) }

// Abs computes |x|.
func Abs(dst, src []float32) { unary(opAbs, dst, src, 0, 0) }

// Square computes x².
func Square(dst, src []float32) { unary(opSquare, dst, src, 0, 0) }

// Sqrt computes √x.
func Sqrt(dst, src []float32) { unary(opSqrt, dst, src, 0, 0) }

// Rsqrt computes 1/√x.
func Rsqrt(dst, src []float32) { unary(opRsqrt, dst, src, 0, 0) }

// Reciprocal computes 1/x.
func Reciprocal(dst, src []float32) { unary(opReciprocal, dst, src, 0, 0) }

// Floor rounds down.
func Floor(dst, src []float32) { unary(opFloor, dst, src, 0, 0) }

// Ceil rounds up.
func Ceil(dst, src []float32) { unary(opCeil, dst, src, 0, 0) }

// Round rounds to the nearest integer, and halves to the even one.
func Round(dst, src []float32) { unary(opRound, dst, src, 0, 0) }

// Fill sets every element to value.
func Fill(dst []float32, value float32) { unary(opFill, dst, dst, value, 0) }

// Clamp computes min(max(x, low), high). NaN stays NaN. Neither bound may be NaN.
func Clamp(dst, src []float32, low, high float32) { unary(opClamp, dst, src, low, high) }

// Relu computes max(x, 0). NaN stays NaN.
func Relu(dst, src []float32) { unary(opClamp, dst, src, 0, infinity()) }

// Relu6 computes min(max(x, 0), 6). NaN stays NaN.
func Relu6(dst, src []float32) { unary(opClamp, dst, src, 0, 6) }

// LeakyRelu computes x where it is positive, and alpha·x elsewhere.
func LeakyRelu(dst, src []float32, alpha float32) { unary(opLeakyRelu, dst, src, alpha, 0) }

// HardSwish computes x·relu6(x+3)/6.
func HardSwish(dst, src []float32) { unary(opHardSwish, dst, src, 0, 0) }

// Exp computes eˣ. A result below the smallest normal number may be flushed to zero, here and in all that follow.
func Exp(dst, src []float32) { unary(opExp, dst, src, 0, 0) }

// Log computes the natural logarithm.
func Log(dst, src []float32) { unary(opLog, dst, src, 0, 0) }

// Tanh computes the hyperbolic tangent.
func Tanh(dst, src []float32) { unary(opTanh, dst, src, 0, 0) }

// Sigmoid computes 1/(1+e⁻ˣ).
func Sigmoid(dst, src []float32) { unary(opSigmoid, dst, src, 0, 0) }

// Swish computes x·sigmoid(x).
func Swish(dst, src []float32) { unary(opSwish, dst, src, 0, 0) }

// Softplus computes log(1+eˣ).
func Softplus(dst, src []float32) { unary(opSoftplus, dst, src, 0, 0) }

// Elu computes eˣ-1 where x is negative, and x elsewhere.
func Elu(dst, src []float32) { unary(opElu, dst, src, 1, 1) }

// Selu computes the self-normalising multiple of [Elu].
func Selu(dst, src []float32) {
	const scale, alpha = 1.0507009873554805, 1.6732632423543772
	unary(opElu, dst, src, scale, scale*alpha)
}

// Erf computes the error function.
func Erf(dst, src []float32) { unary(opErf, dst, src, 0, 0) }

// Erfc computes 1-erf(x), and keeps its relative accuracy for large x.
func Erfc(dst, src []float32) { unary(opErfc, dst, src, 0, 0) }

// Gelu computes x·(1+erf(x/√2))/2.
func Gelu(dst, src []float32) { unary(opGelu, dst, src, 0, 0) }

// GeluTanh computes x·(1+tanh(√(2/π)·(x+0.044715x³)))/2.
func GeluTanh(dst, src []float32) { unary(opGeluTanh, dst, src, 0, 0) }

// Sin computes the sine.
func Sin(dst, src []float32) { periodic(opSin, dst, src) }

// Cos computes the cosine.
func Cos(dst, src []float32) { periodic(opCos, dst, src) }

// reducible bounds the angles that the assembly reduces accurately.
const reducible = 1 << 15

// periodic applies Sin or Cos, and leaves the rare huge angle to the portable code.
func periodic(op unaryOp, dst, src []float32) {
	const block = 1024
	need(src, len(dst))
	for at := 0; at < len(dst); at += block {
		end := min(at+block, len(dst))
		out, in := dst[at:end], src[at:end]
		if MaxOf(in) <= reducible && MinOf(in) >= -reducible {
			unaryKernel(op, out, in, 0, 0)
			continue
		}
		for i, x := range in {
			if -reducible <= x && x <= reducible {
				unaryKernel(op, out[i:i+1], in[i:], 0, 0)
			} else {
				unaryPortable(op, out[i:i+1], in[i:], 0, 0)
			}
		}
	}
}
