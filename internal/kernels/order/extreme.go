package order

import (
	"math"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// finder sets positions[i] to the place of the first extreme in sequence first+i of a tensor seen as
// [outer, n, inner]. NaN is never the extreme, unless there is nothing else.
type finder func(positions []int, src *dense.Tensor, first, n, inner int, largest bool)

func argExtreme(n *ops.Node) ops.Kernel {
	dtype, outType, largest := n.In[0], n.Out[0], n.Op() == "ArgMax"
	if dtype == dense.Bool {
		dtype = dense.Uint8
	}
	find := ops.Reals[finder](n, dtype, findFloat32, findIn[float64], findIn[int8], findIn[int16], findIn[int32],
		findIn[int64], findIn[uint8], findIn[uint16], findIn[uint32], findIn[uint64])
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		in := s.In(0)
		if _, err := s.Dims(1, 0); err != nil {
			return err
		}
		axis, known := s.Int(1)
		axis, err := ops.Axis(axis, len(in))
		switch {
		case err != nil:
			return err
		case !known:
			s.Set(0, dense.OfRank(len(in)-1))
			return nil
		case in[axis] == 0:
			return ops.Invalidf("axis %d of the shape %v is empty", axis, in)
		}
		out := slices.Concat(in[:axis], in[axis+1:])
		s.Set(0, out)
		if s.Binding() {
			length, inner, positions := in[axis], in[axis+1:].Len(), make([]int, out.Len())
			s.Bind(ops.Parallel(out.Len(), 4*length, func(c *ops.Call, lo, hi int) {
				find(positions[lo:hi], c.In[0], lo, length, inner, largest)
				store(c.Out[0], lo, positions[lo:hi])
			}))
		}
		return checkPositions(outType, in[axis])
	}}
}

func findIn[T dense.Real](positions []int, src *dense.Tensor, first, n, inner int, largest bool) {
	data := dense.Data[T](src)
	outer, column := first/inner, first%inner
	for i := range positions {
		positions[i] = firstExtreme(data[outer*n*inner+column:], n, inner, largest)
		if column++; column == inner {
			outer, column = outer+1, 0
		}
	}
}

func firstExtreme[T dense.Real](x []T, n, stride int, largest bool) int {
	at := 0
	for at < n && math.IsNaN(float64(x[at*stride])) {
		at++
	}
	if at == n {
		return 0
	}
	best := x[at*stride]
	for k := at + 1; k < n; k++ {
		if v := x[k*stride]; largest && v > best || !largest && v < best {
			best, at = v, k
		}
	}
	return at
}

// findFloat32 finds the extreme of each block of a row with the vector kernels, and then searches only the best block.
func findFloat32(positions []int, src *dense.Tensor, first, n, inner int, largest bool) {
	const block = 256
	if inner > 1 || n < 32 {
		findIn[float32](positions, src, first, n, inner, largest)
		return
	}
	extremeOf := vec.MinOf
	if largest {
		extremeOf = vec.MaxOf
	}
	for i := range positions {
		row := dense.Data[float32](src)[(first+i)*n:][:n]
		best, start := extremeOf(row[:min(block, n)]), 0
		for at := block; at < n; at += block {
			v := extremeOf(row[at:min(at+block, n)])
			if largest && v > best || !largest && v < best || math.IsNaN(float64(v)) {
				best, start = v, at
			}
		}
		if at := slices.Index(row[start:], best); at >= 0 {
			positions[i] = start + at
		} else {
			positions[i] = firstExtreme(row, n, 1, largest)
		}
	}
}
