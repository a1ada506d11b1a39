package elementwise

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

var vectorOps = [...]vec.Binary{
	opAdd: vec.Add, opSub: vec.Sub, opMul: vec.Mul, opSquaredDifference: vec.SquaredDifference,
	opMaximum: vec.Max, opMinimum: vec.Min,
}

func arithmetic(op opcode) ops.Builder {
	return func(n *ops.Node) ops.Kernel {
		switch n.In[0] {
		case dense.Float32:
			return vectorBinary(vectorOps[op])
		case dense.Float64:
			return broadcasting(costDouble, arithmeticLoop(n, op))
		case dense.Int32:
			return counting(op, combine[int32])
		case dense.String:
			return broadcasting(costFunction, loop2(op, concatenate))
		}
		return broadcasting(costScalar, arithmeticLoop(n, op))
	}
}

func arithmeticLoop(n *ops.Node, op opcode) loop {
	if n.In[0].IsComplex() {
		return complexes(n, n.In[0], loop2(op, combineComplex[complex64]), loop2(op, combineComplex[complex128]))
	}
	return ops.Reals(n, n.In[0], loop2(op, combine[float32]), doubleLoop(vectorOps[op]),
		loop2(op, combine[int8]), loop2(op, combine[int16]), loop2(op, combine[int32]), loop2(op, combine[int64]),
		loop2(op, combine[uint8]), loop2(op, combine[uint16]), loop2(op, combine[uint32]), loop2(op, combine[uint64]))
}

func combine[T dense.Real](op opcode, dst, x, y []T) {
	x, y = x[:len(dst)], y[:len(dst)]
	switch op {
	case opAdd:
		for i := range dst {
			dst[i] = x[i] + y[i]
		}
	case opSub:
		for i := range dst {
			dst[i] = x[i] - y[i]
		}
	case opMul:
		for i := range dst {
			dst[i] = x[i] * y[i]
		}
	case opSquaredDifference:
		for i := range dst {
			dst[i] = (x[i] - y[i]) * (x[i] - y[i])
		}
	case opMaximum:
		for i := range dst {
			dst[i] = max(x[i], y[i])
		}
	case opMinimum:
		for i := range dst {
			dst[i] = min(x[i], y[i])
		}
	}
}

func combineComplex[T dense.Complex](op opcode, dst, x, y []T) {
	for i := range dst {
		switch op {
		case opAdd:
			dst[i] = x[i] + y[i]
		case opSub:
			dst[i] = x[i] - y[i]
		case opMul:
			dst[i] = x[i] * y[i]
		case opDiv:
			dst[i] = x[i] / y[i]
		case opSquaredDifference:
			d := complex128(x[i] - y[i])
			dst[i] = T(complex(real(d)*real(d)+imag(d)*imag(d), 0))
		}
	}
}

func concatenate(_ opcode, dst, x, y []string) {
	for i := range dst {
		dst[i] = x[i] + y[i]
	}
}

func addN(n *ops.Node) ops.Kernel {
	if len(n.In) == 1 {
		return unchanged()
	}
	if n.In[0] == dense.Variant {
		return ops.Kernel{AnyRank: true, Shape: ops.SameShape, Run: addVariants}
	}
	add, cost := arithmeticLoop(n, opAdd), costScalar
	if n.In[0] == dense.Float32 {
		add, cost = loop2(opAdd, func(_ opcode, dst, x, y []float32) { vec.Add.Vectors(dst, x, y) }), costVector
	}
	if len(n.In) == 2 {
		return alike(cost, add)
	}
	return ops.Kernel{AnyRank: true, InPlace: true, Shape: func(s *ops.Shapes) error {
		if s.Binding() {
			s.Bind(sumRunner(add, cost*len(n.In)))
		}
		return sameShapes(s)
	}}
}

// sumRunner adds three or more operands. The result may lie in any of them, so partial sums stay in a tile.
func sumRunner(add loop, cost int) ops.Runner {
	var partial tiles
	run := spread(cost, func(c *ops.Call, lo, hi int) {
		scratch := partial.get(c, c.Out[0].DType())
		for at := lo; at < hi; at += tile {
			sum := window{c.In[0], at}
			for i := 1; i < len(c.In); i++ {
				to := scratch
				if i == len(c.In)-1 {
					to = window{c.Out[0], at}
				}
				add(min(tile, hi-at), to, sum, window{c.In[i], at}, window{})
				sum = to
			}
		}
	})
	return func(c *ops.Call) error {
		partial.prepare(c)
		return run(c)
	}
}
