package sparse

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels/indexed"
	"github.com/tenon-ml/tenon/internal/ops"
)

// fillEmptyRows takes a ragged tensor's row numbers as the indices of a sparse vector.
func fillEmptyRows(n *ops.Node) ops.Kernel {
	ragged := n.Op() == "RaggedFillEmptyRows"
	return ops.Kernel{Run: runFillEmptyRows, Shape: func(s *ops.Shapes) error {
		indices, shape := s.In(0), s.In(2)
		if ragged {
			if err := s.Ranks(1, 1, 0); err != nil {
				return err
			}
			indices, shape = dense.Shape{indices[0], 1}, dense.Shape{1}
		}
		cells, rank, err := agreedSizes(indices, s.In(1), shape)
		switch {
		case err != nil:
			return err
		case rank == 0:
			return ops.Invalidf("a sparse scalar has no rows to fill")
		case ragged:
			s.SetDims(0, dense.Unknown)
		default:
			s.SetDims(0, dense.Unknown, rank)
		}
		s.SetDims(1, dense.Unknown)
		s.SetDims(2, dense.Unknown)
		if t := s.Peek(2); t != nil {
			s.SetDims(2, max(t.Int(0), dense.Unknown))
		}
		s.SetDims(3, cells)
		_, err = s.Dims(3, 0)
		return err
	}}
}

func runFillEmptyRows(c *ops.Call) error {
	t := cooAt(c, 0)
	rank := t.rank()
	next, err := counters(int(t.shape[0])) // First the cells of each row, and then where its next one goes.
	if err != nil {
		return err
	}
	for i := range t.cells {
		row := t.indices[i*rank]
		if row < 0 || row >= t.shape[0] {
			return t.outside(i)
		}
		next[row]++
	}
	flags, err := c.Alloc(2, len(next))
	if err != nil {
		return err
	}
	empty, total := dense.Data[bool](flags), 0
	for row, count := range next {
		empty[row], next[row] = count == 0, total
		total += max(count, 1)
	}
	indices, err := allocInt64s(c, 0, []int{total, rank}[:c.In[0].Rank()]...)
	if err != nil {
		return err
	}
	values, err := c.Alloc(1, total)
	if err != nil {
		return err
	}
	if total > t.cells {
		clear(indices)
		values.Fill(c.In[3], 0)
		for row, at := range next {
			indices[at*rank] = int64(row)
		}
	}
	places, reverse := make([]int, t.cells), dense.Data[int64](c.Out[3])
	for i := range places {
		index := t.at(i)
		at := next[index[0]]
		next[index[0]]++
		places[i], reverse[i] = at, int64(at)
		for d, coordinate := range index {
			indices[at*rank+d] = coordinate
		}
	}
	put(values, t.values, places)
	return nil
}

func fillEmptyRowsGrad(n *ops.Node) ops.Kernel {
	accumulate := folder(n, indexed.Add, n.Out[0])
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			s.Set(0, s.In(0))
			s.SetDims(1)
			return s.Ranks(1, 1)
		},
		Run: func(c *ops.Call) error {
			picks, grad := c.In[0].Ints(), c.In[1]
			given := make([]bool, grad.Len())
			for i, pick := range picks {
				if pick < 0 || pick >= len(given) {
					return ops.Invalidf("reverse_index_map[%d] = %d is not in [0, %d)", i, pick, len(given))
				}
				given[pick] = true
			}
			take(c.Out[0], grad, picks)
			var filled []int
			for i := range given {
				if !given[i] {
					filled = append(filled, i)
				}
			}
			c.Out[1].Zero()
			accumulate(c.Out[1], make([]int, len(filled)), taken(grad, filled))
			return nil
		},
	}
}
