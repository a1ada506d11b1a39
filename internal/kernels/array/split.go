package array

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels/strided"
	"github.com/tenon-ml/tenon/internal/ops"
)

func unpack(n *ops.Node) ops.Kernel {
	given, count := n.Int("axis"), len(n.Out)
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		in := s.In(0)
		axis, err := ops.Axis(given, len(in))
		if err != nil {
			return err
		}
		if !dense.SizesAgree(in[axis], count) {
			return ops.Invalidf("axis %d of %v must have the size %d, as num says", axis, in, count)
		}
		part := slices.Concat(in[:axis], in[axis+1:])
		return planMoves(n, s, func(m *mover) {
			box := resized(in, axis, 1)
			dst, src := strided.Whole(box), strided.Whole(in)
			for i := range count {
				m.add(box, i, dst, 0, src.Shifted(axis, i))
			}
		}, slices.Repeat([]dense.Shape{part}, count)...)
	}}
}

func split(n *ops.Node) ops.Kernel {
	count := len(n.Out)
	return splitter(n, 1, 0, func(_ *ops.Shapes, total int) ([]int, error) {
		size, even := divided(total, count)
		if !even {
			return nil, ops.Invalidf("an axis of size %d can't be split evenly in %d", total, count)
		}
		return slices.Repeat([]int{size}, count), nil
	})
}

func splitV(n *ops.Node) ops.Kernel {
	count := len(n.Out)
	return splitter(n, 0, 2, func(s *ops.Shapes, total int) ([]int, error) {
		if !s.In(1).Compatible(dense.Shape{count}) {
			return nil, ops.Invalidf("size_splits must be a vector of %d sizes, and has the shape %v", count, s.In(1))
		}
		sizes, known := s.Ints(1)
		if !known {
			return slices.Repeat([]int{dense.Unknown}, count), nil
		}
		open, sum := slices.Index(sizes, -1), 0
		for i, size := range sizes {
			if i != open {
				sum = dense.AddSizes(sum, size)
			}
		}
		switch {
		case sum < 0:
			return nil, ops.Invalidf("size_splits may have one size of -1, and no other negative one, but is %v", sizes)
		case total == dense.Unknown:
		case sum > total || open < 0 && sum < total:
			return nil, ops.Invalidf("size_splits is %v, and must add up to the axis's size of %d", sizes, total)
		case open >= 0:
			sizes[open] = total - sum
		}
		return sizes, nil
	})
}

// splitter returns the kernel that cuts an input along an axis into the sizes that cut makes of that axis's size.
func splitter(n *ops.Node, valueAt, axisAt int, cut func(s *ops.Shapes, total int) ([]int, error)) ops.Kernel {
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		in := s.In(valueAt)
		axis, err := axisInput(s, axisAt, len(in))
		if err != nil || axis == dense.Unknown {
			for i := range s.NumOut() {
				s.Set(i, dense.OfRank(len(in)))
			}
			return err
		}
		sizes, err := cut(s, in[axis])
		if err != nil {
			return err
		}
		parts := make([]dense.Shape, len(sizes))
		for i, size := range sizes {
			parts[i] = resized(in, axis, size)
		}
		return planMoves(n, s, func(m *mover) {
			src := strided.Whole(in)
			for i, part := range parts {
				m.take(part, i, valueAt, src)
				src = src.Shifted(axis, part[axis])
			}
		}, parts...)
	}}
}

func slice(n *ops.Node) ops.Kernel {
	return ops.Kernel{AnyRank: true, Shape: func(s *ops.Shapes) error {
		in := ranked(s.In(0), s.In(2))
		begin, placed, err := perAxis(s, 1, in)
		if err != nil {
			return err
		}
		sizes, sized, err := perAxis(s, 2, in)
		if !sized || !in.HasRank() {
			s.Set(0, dense.OfRank(in.Rank()))
			return err
		}
		out := slices.Clone(sizes)
		if !placed {
			if slices.ContainsFunc(out, func(size int) bool { return size < -1 }) {
				return ops.Invalidf("size must have no value below -1, and is %v", sizes)
			}
			s.Set(0, out)
			return nil
		}
		for d, size := range in {
			if begin[d] < 0 || out[d] < -1 || size != dense.Unknown && max(out[d], 0) > size-begin[d] {
				return ops.Invalidf("a slice of size %v that begins at %v is not inside the shape %v", sizes, begin, in)
			}
			if out[d] == -1 && size != dense.Unknown {
				out[d] = size - begin[d]
			}
		}
		return planMoves(n, s, func(m *mover) {
			src := strided.Whole(in)
			for d, start := range begin {
				src = src.Shifted(d, start)
			}
			m.take(out, 0, 0, src)
		}, out)
	}}
}
