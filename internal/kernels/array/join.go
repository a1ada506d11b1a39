package array

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels/strided"
	"github.com/tenon-ml/tenon/internal/ops"
)

func concat(n *ops.Node) ops.Kernel {
	first, end, axisAt := 0, len(n.In)-1, len(n.In)-1
	if n.Op() == "Concat" {
		first, end, axisAt = 1, len(n.In), 0
	}
	return ops.Kernel{AnyRank: true, Shape: func(s *ops.Shapes) error {
		rank := dense.Unknown
		for i := first; i < end; i++ {
			rank = max(rank, s.In(i).Rank())
		}
		if rank == dense.Unknown {
			return nil
		}
		axis, err := axisInput(s, axisAt, rank)
		if err != nil || axis == dense.Unknown {
			s.Set(0, dense.OfRank(rank))
			return err
		}
		return join(n, s, first, end, rank, axis)
	}}
}

func parallelConcat(n *ops.Node) ops.Kernel {
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		for i := range s.NumIn() {
			if part := s.In(i); len(part) == 0 || !dense.SizesAgree(part[0], 1) {
				return ops.Invalidf("each value must have the size 1 on its first axis, and one has the shape %v", part)
			}
		}
		return join(n, s, 0, s.NumIn(), len(s.In(0)), 0)
	}}
}

// join is the rule that concatenates the inputs in [first, end).
func join(n *ops.Node, s *ops.Shapes, first, end, rank, axis int) error {
	out, total := dense.OfRank(rank), 0
	for i := first; i < end; i++ {
		part, err := s.Dims(i, rank)
		if err != nil {
			return err
		}
		for d, size := range part {
			if d != axis && !dense.SizesAgree(size, out[d]) {
				return ops.Invalidf("values may differ only along axis %d, but value %d has the shape %v, "+
					"and those before it %v", axis, i-first, part, resized(out, axis, dense.Unknown))
			}
			out[d] = max(out[d], size)
		}
		total = dense.AddSizes(total, part[axis])
	}
	out[axis] = total
	return planMoves(n, s, func(m *mover) {
		dst := strided.Whole(out)
		for i := first; i < end; i++ {
			m.add(s.In(i), 0, dst, i, strided.Whole(s.In(i)))
			dst = dst.Shifted(axis, s.In(i)[axis])
		}
	}, out)
}

func concatOffset(*ops.Node) ops.Kernel {
	return ops.Kernel{
		State: ops.Pure,
		Shape: func(s *ops.Shapes) error {
			for i := range s.NumOut() {
				if len(s.In(i+1)) != 1 || !s.In(i+1).Compatible(s.In(1)) {
					return ops.Invalidf("each shape must be a vector of the same length, and two are %v and %v",
						s.In(1), s.In(i+1))
				}
				s.Set(i, s.In(i+1))
			}
			if err := s.Ranks(0); err != nil || !s.In(1).Known() {
				return err
			}
			_, err := axisInput(s, 0, s.In(1)[0])
			return err
		},
		Run: func(c *ops.Call) error {
			first, offset := c.In[1], 0
			axis := (c.In[0].Int(0) + first.Len()) % first.Len()
			for i, shape := range c.In[1:] {
				for d := range shape.Len() {
					if d != axis && shape.Int(d) != first.Int(d) {
						return ops.Invalidf("the shapes %v and %v may differ only along axis %d",
							first.Ints(), shape.Ints(), axis)
					}
				}
				c.Out[i].Zero()
				c.Out[i].SetInt(axis, offset)
				offset += shape.Int(axis)
			}
			return nil
		},
	}
}

func pack(n *ops.Node) ops.Kernel {
	given := n.Int("axis")
	return ops.Kernel{AnyRank: true, Shape: func(s *ops.Shapes) error {
		part := dense.AnyShape()
		for i := range s.NumIn() {
			merged, ok := part.Merge(s.In(i))
			if !ok {
				return ops.Invalidf("all values must have one shape, but value %d has %v, and those before it %v",
					i, s.In(i), part)
			}
			part = merged
		}
		if !part.HasRank() {
			return nil
		}
		axis, err := ops.Axis(given, len(part)+1)
		if err != nil {
			return err
		}
		out := slices.Concat(part[:axis], dense.Shape{s.NumIn()}, part[axis:])
		return planMoves(n, s, func(m *mover) {
			box := resized(out, axis, 1)
			dst, src := strided.Whole(out), strided.Whole(box)
			for i := range s.NumIn() {
				m.add(box, 0, dst.Shifted(axis, i), i, src)
			}
		}, out)
	}}
}
