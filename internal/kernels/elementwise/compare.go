package elementwise

import (
	"math"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

func ordering(op opcode) ops.Builder {
	return func(n *ops.Node) ops.Kernel {
		switch n.In[0] {
		case dense.Float32:
			return broadcasting(costVector, loop2(op, orderVectors))
		case dense.Int32:
			return counting(op, order[int32])
		}
		return broadcasting(costScalar, ops.Reals(n, n.In[0], nil, loop2(op, order[float64]),
			loop2(op, order[int8]), loop2(op, order[int16]), loop2(op, order[int32]), loop2(op, order[int64]),
			loop2(op, order[uint8]), loop2(op, order[uint16]), loop2(op, order[uint32]), loop2(op, order[uint64])))
	}
}

func orderVectors(op opcode, dst []uint8, x, y []float32) {
	if op == opGreater || op == opGreaterEqual {
		x, y = y, x
	}
	if op == opLess || op == opGreater {
		vec.Less.Vectors(dst, x, y)
	} else {
		vec.LessEqual.Vectors(dst, x, y)
	}
}

func order[T dense.Real](op opcode, dst []bool, x, y []T) {
	if op == opGreater || op == opGreaterEqual {
		x, y = y, x
	}
	x, y = x[:len(dst)], y[:len(dst)]
	if op == opLess || op == opGreater {
		for i := range dst {
			dst[i] = x[i] < y[i]
		}
		return
	}
	for i := range dst {
		dst[i] = x[i] <= y[i]
	}
}

// equality builds the op whose result for equal elements is want.
func equality(want bool) ops.Builder {
	return func(n *ops.Node) ops.Kernel {
		var l loop
		switch dtype := n.In[0]; {
		case dtype.IsFloat() || dtype.IsComplex():
			l = ops.Inexact(n, dtype, equalVectors, equal[float64], equal[complex64], equal[complex128])(want)
		case dtype.IsPlain() || dtype == dense.String:
			l = ops.BySize(dtype, equal[uint8], equal[uint16], equal[uint32], equal[uint64], nil,
				equal[string], nil)(want)
		default:
			n.Unsupported(dtype)
		}
		k := broadcasting(costScalar, l)
		if !n.Bool("incompatible_shape_error") {
			k.Shape = orScalar(k.Shape, !want)
		}
		return k
	}
}

func equalVectors(want bool) loop {
	test := vec.NotEqual
	if want {
		test = vec.Equal
	}
	return func(n int, out, x, y, _ window) {
		test.Vectors(elements[uint8](out, n), elements[float32](x, n), elements[float32](y, n))
	}
}

func equal[T comparable](want bool) loop {
	return func(n int, out, x, y, _ window) {
		dst, left, right := elements[bool](out, n), elements[T](x, n), elements[T](y, n)
		for i := range dst {
			dst[i] = (left[i] == right[i]) == want
		}
	}
}

// orScalar returns a rule under which operands that don't broadcast give one value rather than an error.
func orScalar(rule func(*ops.Shapes) error, value bool) func(*ops.Shapes) error {
	return func(s *ops.Shapes) error {
		x, y := s.In(0), s.In(1)
		if _, ok := dense.Broadcast(x, y); !ok {
			s.SetDims(0)
			if s.Binding() {
				s.Bind(func(c *ops.Call) error {
					dense.Data[bool](c.Out[0])[0] = value
					return nil
				})
			}
			return nil
		}
		for back := 1; back <= min(len(x), len(y)); back++ {
			if a, b := x[len(x)-back], y[len(y)-back]; min(a, b) == dense.Unknown && max(a, b) != 1 {
				return nil // Even the rank depends on sizes that aren't known.
			}
		}
		return rule(s)
	}
}

func approximateEqual(n *ops.Node) ops.Kernel {
	tolerance := float64(n.Float("tolerance"))
	l := ops.Floats(n, n.In[0], within[float32](tolerance), within[float64](tolerance))
	return alike(costScalar, l)
}

func within[T dense.Float](tolerance float64) loop {
	return func(n int, out, x, y, _ window) {
		dst, left, right := elements[bool](out, n), elements[T](x, n), elements[T](y, n)
		for i := range dst {
			dst[i] = math.Abs(float64(left[i]-right[i])) <= tolerance
		}
	}
}
