package text

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

func join(n *ops.Node) ops.Kernel {
	separator := n.String("separator")
	return ops.Kernel{Shape: joinShape, Run: func(c *ops.Call) error {
		out, size := texts(c.Out[0]), 0
		for _, part := range c.In {
			each := dense.AddSizes(totalLen(texts(part)), dense.MulSizes(part.Len(), len(separator)))
			size = dense.AddSizes(size, dense.MulSizes(each, len(out)/part.Len()))
		}
		if err := c.Spend(size); err != nil {
			return err
		}
		memory := slab{hint: size}
		for i := range out {
			built := memory.open()
			for j, part := range c.In {
				if j > 0 {
					built = append(built, separator...)
				}
				built = append(built, texts(part)[min(i, part.Len()-1)]...)
			}
			out[i] = memory.seal(built)
		}
		return nil
	}}
}

func joinShape(s *ops.Shapes) error {
	var shape dense.Shape
	for i := range s.NumIn() {
		merged, ok := shape.Merge(s.In(i))
		switch {
		case len(shape) == 0:
			shape = s.In(i)
		case ok:
			shape = merged
		case len(s.In(i)) > 0:
			return ops.Invalidf("the inputs that aren't scalars must have one shape, and have %v and %v",
				shape, s.In(i))
		}
	}
	s.Set(0, shape)
	return nil
}

func reduceJoin(n *ops.Node) ops.Kernel {
	separator, keep := n.String("separator"), n.Bool("keep_dims")
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		in := s.In(0)
		axes, ok := s.Ints(1)
		if !ok {
			if keep {
				s.Set(0, dense.OfRank(len(in)))
			}
			return nil
		}
		for i, axis := range axes {
			if axis < -len(in) || axis >= len(in) {
				return status.Errorf(status.OutOfRange, "the axis %d is out of range for the shape %v", axis, in)
			}
			if axes[i] = (axis + len(in)) % len(in); slices.Contains(axes[:i], axes[i]) {
				return ops.Invalidf("the axis %d is listed twice", axes[i])
			}
		}
		var out dense.Shape
		var kept []int
		for axis, size := range in {
			if !slices.Contains(axes, axis) {
				out, kept = append(out, size), append(kept, axis)
			} else if keep {
				out = append(out, 1)
			}
		}
		s.Set(0, out)
		if s.Binding() {
			slices.Reverse(kept)
			s.Bind(joinAt(offsets(in, kept), offsets(in, axes), separator))
		}
		return nil
	}}
}

// offsets lists the positions that some axes reach, with the first axis varying fastest.
func offsets(shape dense.Shape, axes []int) []int {
	if shape.Len() == 0 {
		return nil
	}
	list, strides := []int{0}, shape.Strides()
	for _, axis := range axes {
		inner := list
		for i := 1; i < shape[axis]; i++ {
			for _, offset := range inner {
				list = append(list, offset+i*strides[axis])
			}
		}
	}
	return list
}

func joinedSize(in []string, separator string) int {
	return dense.AddSizes(totalLen(in), dense.MulSizes(len(in), len(separator)))
}

// joinAt returns the runner that joins, for each start, the strings at the steps from it.
func joinAt(starts, steps []int, separator string) ops.Runner {
	return func(c *ops.Call) error {
		in, out := texts(c.In[0]), texts(c.Out[0])
		clear(out[len(starts):])
		memory := slab{hint: joinedSize(in, separator)}
		if err := c.Spend(memory.hint); err != nil {
			return err
		}
		for i, start := range starts {
			built := append(memory.open(), in[start]...)
			for _, step := range steps[1:] {
				built = append(append(built, separator...), in[start+step]...)
			}
			out[i] = memory.seal(built)
		}
		return nil
	}
}

func segmentJoin(n *ops.Node) ops.Kernel {
	separator := n.String("separator")
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		in, ids := s.In(0), s.In(1)
		if len(ids) == 0 || len(ids) > len(in) || !ids.Compatible(in[:len(ids)]) {
			return ops.Invalidf("the shape %v of inputs must begin with the shape %v of segment_ids", in, ids)
		}
		if _, err := s.Dims(2, 0); err != nil {
			return err
		}
		count, known := s.Int(2)
		if !known {
			count = dense.Unknown
		} else if count < 0 {
			return ops.Invalidf("num_segments must not be negative, and is %d", count)
		}
		s.Set(0, slices.Concat(dense.Shape{count}, in[len(ids):]))
		return nil
	}, Run: func(c *ops.Call) error { return joinSegments(c, separator) }}
}

// joinSegments, like TensorFlow, puts no separator after what is still empty.
func joinSegments(c *ops.Call, separator string) error {
	in, out, ids := texts(c.In[0]), texts(c.Out[0]), c.In[1].Ints()
	count := c.Out[0].Shape()[0]
	first, next := slices.Repeat([]int{-1}, count), make([]int, len(ids))
	for row, id := range slices.Backward(ids) {
		if id < 0 || id >= count {
			return ops.Invalidf("segment id %d is %d, and must be in [0, %d)", row, id, count)
		}
		first[id], next[row] = row, first[id]
	}
	memory, width := slab{hint: joinedSize(in, separator)}, len(out)/count
	if err := c.Spend(memory.hint); err != nil {
		return err
	}
	for i := range out {
		built := memory.open()
		for row := first[i/width]; row >= 0; row = next[row] {
			if len(built) > 0 {
				built = append(built, separator...)
			}
			built = append(built, in[row*width+i%width]...)
		}
		out[i] = memory.seal(built)
	}
	return nil
}
