package order

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// bound counts the elements of a sorted table that lie before v: with upper, those equal to it too, and all if
// it is NaN.
func bound[T dense.Real](table []T, v T, upper bool) int {
	first, n := 0, len(table)
	for n > 0 {
		half := n / 2
		x := table[first+half]
		if beyond := v < x; x < v || upper && !beyond {
			first, n = first+half+1, n-half-1
		} else {
			n = half
		}
	}
	return first
}

func bucketize(n *ops.Node) ops.Kernel {
	boundaries := n.Floats("boundaries")
	for i := 1; i < len(boundaries); i++ {
		if boundaries[i] < boundaries[i-1] {
			n.Invalidf("boundaries must be sorted, and %v follows %v", boundaries[i], boundaries[i-1])
		}
	}
	// TensorFlow compares integers with the boundaries as float32.
	body := ops.Choose(n, n.In[0], []dense.DType{dense.Float32, dense.Float64, dense.Int32, dense.Int64},
		buckets[float32, float32], buckets[float64, float64], buckets[int32, float32], buckets[int64, float32],
	)(boundaries)
	return ops.Kernel{Shape: ops.SameShape, AnyRank: true, Run: func(c *ops.Call) error {
		c.For(c.In[0].Len(), 32, body)
		return nil
	}}
}

func buckets[T dense.Real, F dense.Float](boundaries []float32) func(c *ops.Call, lo, hi int) {
	table := make([]F, len(boundaries))
	for i, boundary := range boundaries {
		table[i] = F(boundary)
	}
	return func(c *ops.Call, lo, hi int) {
		out := dense.Data[int32](c.Out[0])[lo:hi]
		for i, v := range dense.Data[T](c.In[0])[lo:hi] {
			out[i] = int32(bound(table, F(v), true))
		}
	}
}

func searchSorted(n *ops.Node) ops.Kernel {
	search := ops.Reals(n, n.In[0], bounds[float32], bounds[float64], bounds[int8], bounds[int16], bounds[int32],
		bounds[int64], bounds[uint8], bounds[uint16], bounds[uint32], bounds[uint64])
	upper := n.Op() == "UpperBound"
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		if err := s.Ranks(2, 2); err != nil {
			return err
		}
		tables, values := s.In(0), s.In(1)
		if !dense.SizesAgree(tables[0], values[0]) {
			return ops.Invalidf("sorted_inputs %v and values %v must have as many rows", tables, values)
		}
		s.SetDims(0, max(tables[0], values[0]), values[1])
		if s.Binding() {
			positions := make([]int, values.Len())
			s.Bind(ops.Parallel(len(positions), 64, func(c *ops.Call, lo, hi int) {
				search(positions[lo:hi], c.In[0], c.In[1], lo, upper)
				store(c.Out[0], lo, positions[lo:hi])
			}))
		}
		return checkPositions(n.Out[0], tables[1]+1)
	}}
}

func bounds[T dense.Real](positions []int, tables, values *dense.Tensor, first int, upper bool) {
	all, length, width := dense.Data[T](tables), tables.Shape()[1], values.Shape()[1]
	for i, v := range dense.Data[T](values)[first:][:len(positions)] {
		positions[i] = bound(all[(first+i)/width*length:][:length], v, upper)
	}
}

func where(n *ops.Node) ops.Kernel {
	dtype := n.In[0]
	if dtype == dense.Bool {
		dtype = dense.Uint8
	}
	find := ops.Numbers(n, dtype, nonZero[float32], nonZero[float64],
		nonZero[uint8], nonZero[uint16], nonZero[uint32], nonZero[uint64],
		nonZero[uint8], nonZero[uint16], nonZero[uint32], nonZero[uint64], nonZero[complex64], nonZero[complex128])
	return ops.Kernel{AnyRank: true, Shape: func(s *ops.Shapes) error {
		s.SetDims(0, dense.Unknown, s.In(0).Rank())
		if s.Binding() {
			var found []int
			s.Bind(func(c *ops.Call) error {
				found = find(found[:0], c.In[0])
				out, err := c.Alloc(0, len(found), c.In[0].Rank())
				if err == nil {
					unravel(dense.Data[int64](out), found, c.In[0].Shape())
				}
				return err
			})
		}
		return nil
	}}
}

func nonZero[T dense.Number](found []int, src *dense.Tensor) []int {
	for i, v := range dense.Data[T](src) {
		if v != 0 {
			found = append(found, i)
		}
	}
	return found
}

// unravel writes the coordinates of ascending offsets. It divides only where they enter another row.
func unravel(dst []int64, offsets []int, shape dense.Shape) {
	if len(shape) == 0 {
		return
	}
	last, rowEnd := len(shape)-1, 0
	for i, offset := range offsets {
		at := dst[i*len(shape):][:len(shape)]
		if offset < rowEnd {
			for axis := range last {
				at[axis] = dst[(i-1)*len(shape)+axis]
			}
		} else {
			row := offset / shape[last]
			rowEnd = (row + 1) * shape[last]
			for axis := last - 1; axis >= 0; axis-- {
				row, at[axis] = row/shape[axis], int64(row%shape[axis])
			}
		}
		at[last] = int64(offset - rowEnd + shape[last])
	}
}
