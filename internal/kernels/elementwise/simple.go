package elementwise

import (
	"math"
	"math/cmplx"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// simple builds the cheap ops of one operand, which take integers too.
func simple(op opcode) ops.Builder {
	return func(n *ops.Node) ops.Kernel {
		if f, ok := Activation(n); ok {
			return Unary(f)
		}
		if k, ok := doubleUnary(n); ok {
			return k
		}
		if dtype := n.In[0]; dtype.IsComplex() {
			each := complexes(n, dtype, eachComplex[complex64], eachComplex[complex128])
			return mapping(costScalar, each(simpleComplex(op)))
		}
		return mapping(costScalar, ops.Reals(n, n.In[0], loop1(op, simpleReal[float32]), loop1(op, simpleReal[float64]),
			loop1(op, simpleReal[int8]), loop1(op, simpleReal[int16]), loop1(op, simpleReal[int32]),
			loop1(op, simpleReal[int64]), loop1(op, simpleReal[uint8]), loop1(op, simpleReal[uint16]),
			loop1(op, simpleReal[uint32]), loop1(op, simpleReal[uint64])))
	}
}

func simpleReal[T dense.Real](op opcode, dst, x []T) {
	dst = dst[:len(x)]
	switch op {
	case opAbs:
		for i, v := range x {
			dst[i] = max(v, -v) // Unlike a test for v < 0, this clears the sign of -0.
		}
	case opNeg:
		for i, v := range x {
			dst[i] = -v
		}
	case opSquare:
		for i, v := range x {
			dst[i] = v * v
		}
	case opSign:
		for i, v := range x {
			if !math.IsNaN(float64(v)) {
				v = T(bit(v > 0)) - T(bit(v < 0))
			}
			dst[i] = v
		}
	case opRelu:
		for i, v := range x {
			dst[i] = max(v, 0)
		}
	case opRelu6:
		for i, v := range x {
			dst[i] = min(max(v, 0), 6)
		}
	}
}

// bit compiles to no branch.
func bit(b bool) uint8 {
	if b {
		return 1
	}
	return 0
}

func simpleComplex(op opcode) func(complex128) complex128 {
	switch op {
	case opNeg:
		return func(z complex128) complex128 { return -z }
	case opSquare:
		return func(z complex128) complex128 { return z * z }
	}
	return func(z complex128) complex128 {
		if z == 0 {
			return 0
		}
		length := cmplx.Abs(z)
		return complex(real(z)/length, imag(z)/length)
	}
}

func classify(op opcode) ops.Builder {
	return func(n *ops.Node) ops.Kernel {
		return mapping(costScalar, ops.Floats(n, n.In[0], loop1(op, classes[float32]), loop1(op, classes[float64])))
	}
}

func classes[T dense.Float](op opcode, dst []bool, x []T) {
	dst = dst[:len(x)]
	switch op {
	case opIsNan:
		for i, v := range x {
			dst[i] = math.IsNaN(float64(v))
		}
	case opIsInf:
		for i, v := range x {
			dst[i] = math.Abs(float64(v)) > math.MaxFloat64
		}
	case opIsFinite:
		for i, v := range x {
			dst[i] = math.Abs(float64(v)) <= math.MaxFloat64
		}
	}
}
