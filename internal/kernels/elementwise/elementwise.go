// Package elementwise holds the ops that compute each element of a result from the same element of their operands:
// arithmetic, comparisons, activations, special functions, casts and selections.
//
// Float32 goes to package vec wherever that has the function. All else is a loop over operands of one length, and
// a stretched operand is laid out for it a tile at a time, so that an op costs one loop for each dtype.
package elementwise

import (
	"math/cmplx"

	"github.com/tenon-ml/tenon/internal/ops"
)

// Register adds the family's ops.
func Register(r *ops.Registry) {
	const half = ops.HalfViaFloat32

	r.Add("Sqrt Rsqrt Reciprocal Inv Exp Expm1 Log Log1p Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh "+
		"Sigmoid Erf Erfc Softplus Softsign Elu Selu LeakyRelu Floor Ceil Rint", function, half)
	r.Add("_UnaryOpsComposition", composition, half)
	r.Add("Round", round, half)
	r.Add("Abs", simple(opAbs), half)
	r.Add("Neg", simple(opNeg), half)
	r.Add("Square", simple(opSquare), half)
	r.Add("Sign", simple(opSign), half)
	r.Add("Relu", simple(opRelu), half)
	r.Add("Relu6", simple(opRelu6), half)
	r.Add("IsNan", classify(opIsNan), half)
	r.Add("IsInf", classify(opIsInf), half)
	r.Add("IsFinite", classify(opIsFinite), half)

	r.Add("Add AddV2", arithmetic(opAdd), half)
	r.Add("Sub", arithmetic(opSub), half)
	r.Add("Mul", arithmetic(opMul), half)
	r.Add("SquaredDifference", arithmetic(opSquaredDifference), half)
	r.Add("Maximum", arithmetic(opMaximum), half)
	r.Add("Minimum", arithmetic(opMinimum), half)
	r.Add("Div RealDiv", division(opDiv), half)
	r.Add("TruncateDiv", division(opTruncateDiv), half)
	r.Add("FloorDiv", division(opFloorDiv), half)
	r.Add("Mod TruncateMod", division(opTruncateMod), half)
	r.Add("FloorMod", division(opFloorMod), half)
	r.Add("DivNoNan", guarded(opDivNoNan), half)
	r.Add("MulNoNan", guarded(opMulNoNan), half)
	r.Add("Xdivy", guarded(opXdivy), half)
	r.Add("Pow", power, half)
	r.Add("AddN AccumulateNV2", addN, half)

	r.Add("Equal", equality(true), half)
	r.Add("NotEqual", equality(false), half)
	r.Add("Less", ordering(opLess), half)
	r.Add("LessEqual", ordering(opLessEqual), half)
	r.Add("Greater", ordering(opGreater), half)
	r.Add("GreaterEqual", ordering(opGreaterEqual), half)
	r.Add("ApproximateEqual", approximateEqual, half)

	r.Add("LogicalNot", logicalNot)
	r.Add("Invert", invert)
	r.Add("PopulationCount", populationCount)
	r.Add("LogicalAnd BitwiseAnd", bitwise(opAnd))
	r.Add("LogicalOr BitwiseOr", bitwise(opOr))
	r.Add("BitwiseXor", bitwise(opXor))
	r.Add("LeftShift", bitwise(opLeftShift))
	r.Add("RightShift", bitwise(opRightShift))

	r.Add("Select", selectRows)
	r.Add("SelectV2", selectBroadcast)
	r.Add("ClipByValue", clip, half)
	r.Add("Cast _HostCast", cast)
	r.Add("Bitcast", bitcast)
	r.Add("BroadcastArgs", broadcastArgs)
	r.Add("BroadcastGradientArgs", broadcastGradientArgs)

	r.Add("Complex", complexFromParts)
	r.Add("Real", complexPart(func(z complex128) float64 { return real(z) }))
	r.Add("Imag", complexPart(func(z complex128) float64 { return imag(z) }))
	r.Add("ComplexAbs", complexPart(cmplx.Abs))
	r.Add("Angle", complexPart(cmplx.Phase))
	r.Add("Conj", conjugate)
	registerSpecial(r)

	r.Add("SigmoidGrad", outputGradient(opSigmoidGrad), half)
	r.Add("TanhGrad", outputGradient(opTanhGrad), half)
	r.Add("SqrtGrad", outputGradient(opSqrtGrad), half)
	r.Add("RsqrtGrad", outputGradient(opRsqrtGrad), half)
	r.Add("ReciprocalGrad InvGrad", outputGradient(opReciprocalGrad), half)
	r.Add("ReluGrad", rectifierGradient(opRelu), half)
	r.Add("Relu6Grad", rectifierGradient(opRelu6), half)
	r.Add("LeakyReluGrad", activationGradient(opLeakyReluGrad), half)
	r.Add("EluGrad", activationGradient(opEluGrad), half)
	r.Add("SeluGrad", activationGradient(opSeluGrad), half)
	r.Add("SoftplusGrad", activationGradient(opSoftplusGrad), half)
	r.Add("SoftsignGrad", activationGradient(opSoftsignGrad), half)
}

// opcode chooses a loop in a function that holds several, which keeps the instances of generic code few.
type opcode uint8

const (
	opAbs opcode = iota
	opNeg
	opSquare
	opSign
	opRelu
	opRelu6
	opIsNan
	opIsInf
	opIsFinite

	opAdd
	opSub
	opMul
	opSquaredDifference
	opMaximum
	opMinimum
	opDiv
	opTruncateDiv
	opFloorDiv
	opTruncateMod
	opFloorMod
	opDivNoNan
	opMulNoNan
	opXdivy

	opLess
	opLessEqual
	opGreater
	opGreaterEqual

	opAnd
	opOr
	opXor
	opLeftShift
	opRightShift

	opSigmoidGrad
	opTanhGrad
	opSqrtGrad
	opRsqrtGrad
	opReciprocalGrad
	opLeakyReluGrad
	opEluGrad
	opSeluGrad
	opSoftplusGrad
	opSoftsignGrad
)
