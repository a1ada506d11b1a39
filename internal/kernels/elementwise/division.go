package elementwise

import (
	"math"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

func division(op opcode) ops.Builder {
	return func(n *ops.Node) ops.Kernel {
		switch dtype := n.In[0]; {
		case dtype == dense.Float32 && op == opDiv:
			return vectorBinary(vec.Div)
		case dtype == dense.Float64 && op == opDiv:
			return broadcasting(costDouble, doubleLoop(vec.Div))
		case dtype.IsComplex() && op == opDiv:
			return broadcasting(costScalar, arithmeticLoop(n, op))
		case dtype.IsInteger() && n.Op() != "RealDiv":
			return ops.Integers(n, dtype, integerDivision[int8], integerDivision[int16], integerDivision[int32],
				integerDivision[int64], integerDivision[uint8], integerDivision[uint16], integerDivision[uint32],
				integerDivision[uint64])(op)
		}
		return broadcasting(2*costScalar,
			ops.Floats(n, n.In[0], loop2(op, divideFloats[float32]), loop2(op, divideFloats[float64])))
	}
}

func integerDivision[T dense.Integer](op opcode) ops.Kernel {
	return checked(4*costScalar, loop2(op, divideIntegers[T]), func(c *ops.Call) error {
		if i := slices.Index(dense.Data[T](c.In[1]), 0); i >= 0 {
			return ops.Invalidf("integer division by zero: element %d of y is 0", i)
		}
		return nil
	})
}

func divideIntegers[T dense.Integer](op opcode, dst, x, y []T) {
	for i := range dst {
		quotient, remainder := x[i]/y[i], x[i]%y[i]
		if (op == opFloorDiv || op == opFloorMod) && remainder != 0 && (remainder < 0) != (y[i] < 0) {
			quotient, remainder = quotient-1, remainder+y[i]
		}
		if op == opFloorMod || op == opTruncateMod {
			dst[i] = remainder
		} else {
			dst[i] = quotient
		}
	}
}

func divideFloats[T dense.Float](op opcode, dst, x, y []T) {
	x, y = x[:len(dst)], y[:len(dst)]
	switch op {
	case opDiv:
		for i := range dst {
			dst[i] = x[i] / y[i]
		}
	case opFloorDiv:
		for i := range dst {
			dst[i] = T(math.Floor(float64(x[i] / y[i])))
		}
	case opTruncateDiv:
		for i := range dst {
			dst[i] = T(math.Trunc(float64(x[i] / y[i])))
		}
	case opTruncateMod, opFloorMod:
		for i := range dst {
			remainder := T(math.Mod(float64(x[i]), float64(y[i])))
			if op == opFloorMod && remainder != 0 && (remainder < 0) != (y[i] < 0) {
				remainder += y[i]
			}
			dst[i] = remainder
		}
	}
}

// guarded builds the products and quotients that are zero wherever one operand is, whatever the other holds.
func guarded(op opcode) ops.Builder {
	return func(n *ops.Node) ops.Kernel {
		return broadcasting(2*costScalar, ops.Inexact(n, n.In[0], loop2(op, guardVectors), loop2(op, guard[float64]),
			loop2(op, guard[complex64]), loop2(op, guard[complex128])))
	}
}

func guardVectors(op opcode, dst, x, y []float32) {
	var isZero [strip]uint8
	binary, decider := vec.Div, y
	switch op {
	case opMulNoNan:
		binary = vec.Mul
	case opXdivy:
		decider = x
	}
	for at := 0; at < len(dst); at += strip {
		part := dst[at:min(at+strip, len(dst))]
		vec.Equal.Vectors(isZero[:len(part)], decider[at:], zeros[:])
		binary.Vectors(part, x[at:], y[at:])
		vec.Select(part, isZero[:], zeros[:], part)
	}
}

func guard[T float64 | dense.Complex](op opcode, dst, x, y []T) {
	x, y = x[:len(dst)], y[:len(dst)]
	decider := y
	if op == opXdivy {
		decider = x
	}
	for i := range dst {
		switch {
		case decider[i] == 0:
			dst[i] = 0
		case op == opMulNoNan:
			dst[i] = x[i] * y[i]
		default:
			dst[i] = x[i] / y[i]
		}
	}
}
