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
	inOrder, previous := true, int64(0)
	for at, from := 0, t.indices; at < len(from); at += rank {
		row := from[at]
		if uint64(row) >= uint64(len(next)) {
			return t.outside(at / rank)
		}
		next[row]++
		inOrder, previous = inOrder && row >= previous, row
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
	if reverse := dense.Data[int64](c.Out[3]); inOrder {
		t.spread(indices, values, reverse, empty, next)
	} else {
		t.sortByRow(indices, values, reverse, next)
	}
	return nil
}

// spread copies cells whose rows are in order, a run at a time, to the places at which their rows start.
func (t coo) spread(indices []int64, values *dense.Tensor, reverse []int64, empty []bool, starts []int) {
	from, to := 0, 0
	copyUpTo := func(end int) {
		copy(indices[to*t.rank():end*t.rank()], t.indices[from*t.rank():])
		dense.Copy(values, to, t.values, from, end-to)
		for i := range end - to {
			reverse[from+i] = int64(to + i)
		}
		from, to = from+end-to, end+1
	}
	for row, start := range starts {
		if empty[row] {
			copyUpTo(start)
		}
	}
	copyUpTo(values.Len())
}

// sortByRow is like spread for any order. It uses up next.
func (t coo) sortByRow(indices []int64, values *dense.Tensor, reverse []int64, next []int) {
	places := make([]int, t.cells)
	for i := range places {
		index := t.at(i)
		at := next[index[0]]
		next[index[0]]++
		places[i], reverse[i] = at, int64(at)
		copy(indices[at*len(index):], index)
	}
	put(values, t.values, places)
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
