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

func slice(*ops.Node) ops.Kernel {
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			_, rank, err := cooSizes(s, 0, 1, 2)
			if want := (dense.Shape{rank}); err == nil && (!want.Compatible(s.In(3)) || !want.Compatible(s.In(4))) {
				return ops.Invalidf("start and size must have the shape %v, and have %v and %v", want, s.In(3), s.In(4))
			}
			setSizes(s, dense.Unknown, rank)
			return err
		},
		Run: func(c *ops.Call) error {
			t, start, size := cooAt(c, 0), int64s(c.In[3]), int64s(c.In[4])
			shape := dense.Data[int64](c.Out[2])
			for d := range shape {
				if shape[d] = min(size[d], max(t.shape[d]-start[d], 0)); shape[d] < 0 || t.shape[d] < 0 {
					return ops.Invalidf("the shape %v has no slice of the size %v", t.shape, size)
				}
			}
			var picks []int
			for i := range t.cells {
				inside := true
				for d, index := range t.at(i) {
					inside = inside && index >= start[d] && index-start[d] < size[d]
				}
				if inside {
					picks = append(picks, i)
				}
			}
			indices, err := t.emit(c, 0, 1, picks)
			for i := range indices {
				indices[i] -= start[i%len(start)]
			}
			return err
		},
	}
}

func sliceGrad(*ops.Node) ops.Kernel {
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			if err := s.Ranks(1, 2, 1, 2); err != nil {
				return err
			}
			s.Set(0, s.In(1)[:1])
			if _, _, err := agreedSizes(s.In(1), s.In(1)[:1], s.In(2)); err != nil {
				return err
			}
			_, _, err := cooSizes(s, 3, 0, 2)
			return err
		},
		Run: func(c *ops.Call) error {
			whole, part := cooOf(c.In[1], nil, c.In[2]), cooOf(c.In[3], nil, c.In[2])
			start := part.shape
			part.indices = slices.Clone(part.indices)
			for i := range part.indices {
				part.indices[i] += start[i%len(start)]
			}
			picks, matched := make([]int, whole.cells), 0
			for i := range picks {
				if picks[i] = absent; matched < part.cells && slices.Equal(whole.at(i), part.at(matched)) {
					picks[i] = matched
					matched++
				}
			}
			if matched < part.cells {
				return ops.Invalidf("output_indices[%d] is not among input_indices", matched)
			}
			take(c.Out[0], c.In[0], picks)
			return nil
		},
	}
}

func split(n *ops.Node) ops.Kernel {
	count := n.Int("num_split")
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			_, rank, err := cooSizes(s, 1, 2, 3)
			if err != nil {
				return err
			}
			for i := range count {
				s.SetDims(i, dense.Unknown, rank)
				s.SetDims(count+i, dense.Unknown)
				s.SetDims(2*count+i, rank)
			}
			return s.Ranks(0)
		},
		Run: func(c *ops.Call) error {
			t := cooAt(c, 1)
			axis, err := ops.Axis(c.In[0].Int(0), t.rank())
			if err != nil {
				return err
			}
			if int64(count) > t.shape[axis] {
				return ops.Invalidf("axis %d of the shape %v can't be split %d ways", axis, t.shape, count)
			}
			return t.split(c, axis, count)
		},
	}
}

// split makes the outputs of SparseSplit. The first parts are one longer if the axis doesn't divide evenly.
func (t coo) split(c *ops.Call, axis, count int) error {
	starts, picks := make([]int64, count+1), make([][]int, count)
	for i := range starts {
		starts[i] = int64(i)*(t.shape[axis]/int64(count)) + min(int64(i), t.shape[axis]%int64(count))
	}
	for i := range t.cells {
		index := t.at(i)[axis]
		if index < 0 || index >= t.shape[axis] {
			return t.outside(i)
		}
		after, _ := slices.BinarySearch(starts, index+1)
		picks[after-1] = append(picks[after-1], i)
	}
	for part := range count {
		indices, err := t.emit(c, part, count+part, picks[part])
		if err != nil {
			return err
		}
		for i := axis; i < len(indices); i += t.rank() {
			indices[i] -= starts[part]
		}
		shape := dense.Data[int64](c.Out[2*count+part])
		copy(shape, t.shape)
		shape[axis] = starts[part+1] - starts[part]
	}
	return nil
}
