package basic

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

func constant(n *ops.Node) ops.Kernel {
	value := n.Tensor("value")
	if value != nil && value.DType() != n.Out[0] {
		n.Invalidf("the value is %v, and dtype says %v", value.DType(), n.Out[0])
	}
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			s.SetValue(0, value)
			return nil
		},
		Run: func(c *ops.Call) error { return c.Set(0, value) },
	}
}

func noOp(*ops.Node) ops.Kernel { return ops.Kernel{Run: func(*ops.Call) error { return nil }} }

func identity(*ops.Node) ops.Kernel {
	return ops.Kernel{Shape: ops.SameShape, View: true, AnyRank: true, State: ops.Pure}
}

func identityN(*ops.Node) ops.Kernel {
	return ops.Kernel{
		AnyRank: true,
		State:   ops.Pure,
		Shape: func(s *ops.Shapes) error {
			for i := range s.NumIn() {
				s.Set(i, s.In(i))
				s.Alias(i, i, 0)
			}
			return nil
		},
		Run: func(c *ops.Call) error {
			for i, t := range c.In {
				if err := c.Set(i, t); err != nil {
					return err
				}
			}
			return nil
		},
	}
}

func ensureShape(n *ops.Node) ops.Kernel {
	want := n.Shape("shape")
	return ops.Kernel{View: true, AnyRank: true, Shape: func(s *ops.Shapes) error {
		merged, ok := s.In(0).Merge(want)
		if !ok {
			return ops.Invalidf("want the shape %v, got %v", want, s.In(0))
		}
		s.Set(0, merged)
		return nil
	}}
}

func fill(*ops.Node) ops.Kernel {
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			// Old graphs give a scalar for a vector of one size, and a vector of one element for the value.
			if value := s.In(1); len(value) > 1 || !dense.SizesAgree(value.Len(), 1) {
				return ops.Invalidf("value must be a scalar, and has the shape %v", value)
			}
			if len(s.In(0)) == 0 {
				size, ok := s.Int(0)
				if !ok {
					size = dense.Unknown
				} else if size < 0 {
					return ops.Invalidf("dims must not be negative, and is %d", size)
				}
				s.SetDims(0, size)
				return nil
			}
			shape, err := s.ShapeFrom(0)
			s.Set(0, shape)
			return err
		},
		Run: func(c *ops.Call) error {
			c.Out[0].Fill(c.In[1], 0)
			return nil
		},
	}
}
