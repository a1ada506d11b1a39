package elementwise

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

func bitcast(n *ops.Node) ops.Kernel {
	from, to := n.In[0], n.Out[0]
	if from == to {
		return unchanged()
	}
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			shape := s.In(0)
			switch last := len(shape) - 1; {
			case from.Size() > to.Size():
				shape = slices.Concat(shape, dense.Shape{from.Size() / to.Size()})
			case from.Size() < to.Size():
				if parts := to.Size() / from.Size(); last < 0 || !dense.SizesAgree(shape[last], parts) {
					return ops.Invalidf("to read %v as %v, the last size must be %d, and the shape is %v",
						from, to, parts, shape)
				}
				shape = shape[:last:last]
			}
			s.Set(0, shape)
			return nil
		},
		Run: func(c *ops.Call) error {
			copy(c.Out[0].Bytes(), c.In[0].Bytes())
			return nil
		},
	}
}

// listedShapes returns the two shapes that the inputs list, padded with ones to one rank, and their broadcast.
func listedShapes(c *ops.Call) (x, y, both dense.Shape, err error) {
	x, y = c.In[0].Ints(), c.In[1].Ints()
	if slices.ContainsFunc(slices.Concat(x, y), func(size int) bool { return size < 0 }) {
		return nil, nil, nil, ops.Invalidf("sizes must not be negative, and are %d and %d", []int(x), []int(y))
	}
	both, ok := dense.Broadcast(x, y)
	if !ok {
		return nil, nil, nil, ops.Invalidf("the shapes must broadcast together, and are %v and %v", x, y)
	}
	pad := func(s dense.Shape) dense.Shape { return append(slices.Repeat(dense.Shape{1}, len(both)-len(s)), s...) }
	return pad(x), pad(y), both, nil
}

func broadcastArgs(*ops.Node) ops.Kernel {
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			if err := s.Ranks(1, 1); err != nil {
				return err
			}
			if x, y := s.In(0)[0], s.In(1)[0]; min(x, y) == dense.Unknown {
				s.SetDims(0, dense.Unknown)
			} else {
				s.SetDims(0, max(x, y))
			}
			return nil
		},
		Run: func(c *ops.Call) error {
			_, _, both, err := listedShapes(c)
			if err != nil {
				return err
			}
			return ops.SetInts(c, 0, both)
		},
	}
}

// broadcastGradientArgs gives the axes over which each operand's gradient is summed. Unless the shapes are alike,
// those include the axes on which both have the size 1.
func broadcastGradientArgs(*ops.Node) ops.Kernel {
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			s.SetDims(0, dense.Unknown)
			s.SetDims(1, dense.Unknown)
			return s.Ranks(1, 1)
		},
		Run: func(c *ops.Call) error {
			x, y, _, err := listedShapes(c)
			if err != nil {
				return err
			}
			alike := dense.Identical(c.In[0], c.In[1])
			for output, shape := range []dense.Shape{x, y} {
				var axes []int
				for axis, size := range shape {
					if size == 1 && !alike {
						axes = append(axes, axis)
					}
				}
				if err := ops.SetInts(c, output, axes); err != nil {
					return err
				}
			}
			return nil
		},
	}
}
