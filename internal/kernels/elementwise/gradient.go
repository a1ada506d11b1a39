package elementwise

import (
	"math"
	"math/cmplx"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// outputGradient builds the gradients that take a function's result y, and then dy.
func outputGradient(op opcode) ops.Builder {
	return func(n *ops.Node) ops.Kernel {
		return alike(costScalar, ops.Inexact(n, n.In[0], loop2(op, fromOutput[float32]), loop2(op, fromOutput[float64]),
			loop2(op, fromComplexOutput[complex64]), loop2(op, fromComplexOutput[complex128])))
	}
}

func fromOutput[T dense.Float | dense.Complex](op opcode, dst, y, dy []T) {
	y, dy = y[:len(dst)], dy[:len(dst)]
	switch op {
	case opSigmoidGrad:
		for i, v := range y {
			dst[i] = dy[i] * v * (1 - v)
		}
	case opTanhGrad:
		for i, v := range y {
			dst[i] = dy[i] * (1 - v*v)
		}
	case opSqrtGrad:
		for i, v := range y {
			dst[i] = passed(dy[i], 0.5*dy[i]/v)
		}
	case opRsqrtGrad:
		for i, v := range y {
			dst[i] = passed(dy[i], -0.5*(dy[i]*v)*(v*v))
		}
	case opReciprocalGrad:
		for i, v := range y {
			dst[i] = passed(dy[i], -v*v*dy[i])
		}
	}
}

// passed returns dx, or zero if dy is, even where the slope is infinite.
func passed[T dense.Float | dense.Complex](dy, dx T) T {
	if dy == 0 {
		return 0
	}
	return dx
}

// fromComplexOutput conjugates y, except for the two ops whose callers do that.
func fromComplexOutput[T dense.Complex](op opcode, dst, y, dy []T) {
	for i, v := range y {
		if op != opSigmoidGrad && op != opTanhGrad {
			v = T(cmplx.Conj(complex128(v)))
		}
		fromOutput(op, dst[i:i+1], []T{v}, dy[i:])
	}
}

// rectifierGradient builds the gradient of Relu or Relu6, which takes dy and then the features.
func rectifierGradient(op opcode) ops.Builder {
	return func(n *ops.Node) ops.Kernel {
		if n.In[0] == dense.Float32 {
			return alike(costActivation, loop2(op, gateVectors))
		}
		return alike(costScalar, ops.Reals(n, n.In[0], loop2(op, gate[float32]), loop2(op, gate[float64]),
			loop2(op, gate[int8]), loop2(op, gate[int16]), loop2(op, gate[int32]), loop2(op, gate[int64]),
			loop2(op, gate[uint8]), loop2(op, gate[uint16]), loop2(op, gate[uint32]), loop2(op, gate[uint64])))
	}
}

func gateVectors(op opcode, dst, dy, x []float32) {
	limit := float32(6)
	if op == opRelu {
		limit = float32(math.NaN())
	}
	vec.Gate(dst, dy, x, limit)
}

func gate[T dense.Real](op opcode, dst, dy, x []T) {
	dy, dst = dy[:len(x)], dst[:len(x)]
	factors, unbounded := [2]T{0, 1}, bit(op == opRelu)
	for i, v := range x {
		dst[i] = dy[i] * factors[bit(v > 0)&(bit(v < 6)|unbounded)&1]
	}
}

// activationGradient builds the gradients that take dy, and then the features or, for Elu and Selu, the result.
func activationGradient(op opcode) ops.Builder {
	return func(n *ops.Node) ops.Kernel {
		var alpha float32
		if op == opLeakyReluGrad {
			alpha = n.Float("alpha")
		}
		return alike(2*costScalar, ops.Floats(n, n.In[0], slopes[float32], slopes[float64])(op, alpha))
	}
}

func slopes[T dense.Float](op opcode, alpha float32) loop {
	return func(n int, out, gradients, features, _ window) {
		dst, dy := elements[T](out, n), elements[T](gradients, n)
		for i, v := range elements[T](features, n) {
			switch op {
			case opLeakyReluGrad:
				dst[i] = dy[i] * [2]T{T(alpha), 1}[bit(v > 0)]
			case opEluGrad:
				dst[i] = dy[i] * [2]T{1, v + 1}[bit(v < 0)]
			case opSeluGrad:
				dst[i] = dy[i] * [2]T{seluScale, v + seluScaleAlpha}[bit(v < 0)]
			case opSoftplusGrad:
				dst[i] = dy[i] * T(sigmoid(float64(v)))
			case opSoftsignGrad:
				divisor := 1 + T(math.Abs(float64(v)))
				dst[i] = dy[i] / (divisor * divisor)
			}
		}
	}
}
