package elementwise

import (
	"math/bits"
	"unsafe"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// bitwise builds the ops on the bits of integers. They serve bools too, which are bytes of 0 or 1.
func bitwise(op opcode) ops.Builder {
	return func(n *ops.Node) ops.Kernel {
		dtype := n.In[0]
		if dtype == dense.Bool {
			dtype = dense.Uint8
		}
		return broadcasting(costScalar, ops.Integers(n, dtype, loop2(op, combineBits[int8]),
			loop2(op, combineBits[int16]), loop2(op, combineBits[int32]), loop2(op, combineBits[int64]),
			loop2(op, combineBits[uint8]), loop2(op, combineBits[uint16]), loop2(op, combineBits[uint32]),
			loop2(op, combineBits[uint64])))
	}
}

func combineBits[T dense.Integer](op opcode, dst, x, y []T) {
	x, y = x[:len(dst)], y[:len(dst)]
	longest := T(8*unsafe.Sizeof(T(0)) - 1) // TensorFlow clamps a shift to the type's width.
	switch op {
	case opAnd:
		for i := range dst {
			dst[i] = x[i] & y[i]
		}
	case opOr:
		for i := range dst {
			dst[i] = x[i] | y[i]
		}
	case opXor:
		for i := range dst {
			dst[i] = x[i] ^ y[i]
		}
	case opLeftShift:
		for i := range dst {
			dst[i] = x[i] << min(max(y[i], 0), longest)
		}
	case opRightShift:
		for i := range dst {
			dst[i] = x[i] >> min(max(y[i], 0), longest)
		}
	}
}

func logicalNot(*ops.Node) ops.Kernel { return mapping(costScalar, flip(1)) }

func invert(n *ops.Node) ops.Kernel {
	size := n.In[0].Size()
	bytes := flip(0xff)
	return mapping(costScalar*size, func(n int, out, x, _, _ window) {
		bytes(n*size, window{out.t, out.at * size}, window{x.t, x.at * size}, window{}, window{})
	})
}

// flip returns the loop that toggles some bits of each byte. Its windows count bytes.
func flip(mask byte) loop {
	return func(n int, out, x, _, _ window) {
		dst := out.t.Bytes()[out.at:][:n]
		for i, v := range x.t.Bytes()[x.at:][:n] {
			dst[i] = v ^ mask
		}
	}
}

func populationCount(n *ops.Node) ops.Kernel {
	return mapping(costScalar, ops.BySize[loop](n.In[0], countBits[uint8], countBits[uint16], countBits[uint32],
		countBits[uint64], nil, nil, nil))
}

func countBits[T dense.Unsigned](n int, out, x, _, _ window) {
	dst := elements[uint8](out, n)
	for i, v := range elements[T](x, n) {
		dst[i] = uint8(bits.OnesCount64(uint64(v)))
	}
}
