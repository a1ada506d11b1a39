package sparse

import (
	"math"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

func reorder(*ops.Node) ops.Kernel {
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			cells, rank, err := cooSizes(s, 0, 1, 2)
			s.SetDims(0, cells, rank)
			s.SetDims(1, cells)
			return err
		},
		Run: func(c *ops.Call) error {
			t := cooAt(c, 0)
			_, err := t.emit(c, 0, 1, t.sorted())
			return err
		},
	}
}

func reshape(*ops.Node) ops.Kernel {
	return ops.Kernel{Run: runReshape, Shape: func(s *ops.Shapes) error {
		if err := s.Ranks(2, 1, 1); err != nil {
			return err
		}
		cells, _, err := agreedSizes(s.In(0), s.In(0)[:1], s.In(1))
		s.SetDims(0, cells, s.In(2)[0])
		s.Set(1, s.In(2))
		return err
	}}
}

func runReshape(c *ops.Call) error {
	t := cooOf(c.In[0], nil, c.In[1])
	from, err := t.sizes()
	if err != nil {
		return err
	}
	shape, indices := dense.Data[int64](c.Out[1]), dense.Data[int64](c.Out[0])
	copy(shape, dense.Data[int64](c.In[2]))
	if !complete(shape, from.Len()) {
		return ops.Invalidf("a sparse tensor of the shape %v can't be reshaped to %v", from, dense.Data[int64](c.In[2]))
	}
	switch {
	case t.cells > 0 && from.Len() == 0:
		return t.outside(0)
	case slices.Equal(shape, t.shape):
		copy(indices, t.indices)
	case len(shape) > 0:
		for i := range t.cells {
			var offset int64
			for d, index := range t.at(i) {
				offset = offset*t.shape[d] + index
			}
			index := indices[i*len(shape):][:len(shape)]
			for d := len(shape) - 1; d > 0; d-- {
				offset, index[d] = offset/shape[d], offset%shape[d]
			}
			index[0] = offset
		}
	}
	return nil
}

// complete replaces a size of -1, and reports whether the shape then has the given number of elements.
func complete(shape []int64, elements int) bool {
	open, product := slices.Index(shape, dense.Unknown), 1
	for d, size := range shape {
		if d == open {
			continue
		}
		if size < 0 {
			return false
		}
		product = dense.MulSizes(product, int(size))
	}
	if open < 0 || product == 0 {
		return open < 0 && product == elements
	}
	shape[open] = int64(elements / product)
	return elements%product == 0
}

func concat(n *ops.Node) ops.Kernel {
	count, dim := n.Int("N"), n.Int("concat_dim")
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			total, common := 0, dense.Unknown
			for i := range count {
				cells, rank, err := cooSizes(s, i, count+i, 2*count+i)
				if err != nil {
					return err
				}
				if !dense.SizesAgree(rank, common) {
					return ops.Invalidf("the tensors must have one rank, and have %d and %d", common, rank)
				}
				total, common = dense.AddSizes(total, cells), max(common, rank)
			}
			setSizes(s, total, common)
			return nil
		},
		Run: func(c *ops.Call) error {
			axis, err := ops.Axis(dim, c.Out[2].Len())
			if err != nil {
				return err
			}
			all := coo{values: dense.Like(c.Out[1]), shape: dense.Data[int64](c.Out[2])}
			all.indices = make([]int64, 0, c.Out[0].Len())
			copy(all.shape, int64s(c.In[2*count]))
			all.shape[axis] = 0
			for i := range count {
				if err := all.extend(cooOf(c.In[i], c.In[count+i], c.In[2*count+i]), axis); err != nil {
					return err
				}
			}
			_, err = all.emit(c, 0, 1, all.sorted())
			return err
		},
	}
}

// extend adds part's cells beyond the end of an axis. t's values have room for them.
func (t *coo) extend(part coo, axis int) error {
	for d, size := range part.shape {
		if size < 0 || d != axis && size != t.shape[d] || d == axis && size > math.MaxInt64-t.shape[d] {
			return ops.Invalidf("the shapes %v and %v can't be joined along axis %d", t.shape, part.shape, axis)
		}
	}
	t.indices = append(t.indices, part.indices...)
	dense.Copy(t.values, t.cells, part.values, 0, part.cells)
	for range part.cells {
		t.at(t.cells)[axis] += t.shape[axis]
		t.cells++
	}
	t.shape[axis] += part.shape[axis]
	return nil
}
