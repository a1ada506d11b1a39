package sparse

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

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
