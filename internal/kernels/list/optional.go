package list

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/variant"
)

func optional(*ops.Node) ops.Kernel {
	return ops.Kernel{State: ops.Pure, AnyRank: true, Shape: ops.Scalars, Run: func(c *ops.Call) error {
		box := new(variant.Optional)
		for _, t := range c.In {
			box.Values = append(box.Values, t.Keep())
		}
		dense.Data[any](c.Out[0])[0] = box
		return nil
	}}
}

func optionalOperand(c *ops.Call) (*variant.Optional, error) {
	box, ok := c.In[0].Boxed().(*variant.Optional)
	if !ok || c.In[0].Rank() != 0 {
		return nil, ops.Invalidf("the input must be a scalar that holds an optional")
	}
	return box, nil
}

func optionalHasValue(*ops.Node) ops.Kernel {
	return ops.Kernel{AnyRank: true, Shape: ops.Scalars, Run: func(c *ops.Call) error {
		box, err := optionalOperand(c)
		dense.Data[bool](c.Out[0])[0] = err == nil && box.Values != nil
		return err
	}}
}

func optionalValue(n *ops.Node) ops.Kernel {
	shapes := n.Shapes("output_shapes")
	if len(shapes) != len(n.Out) {
		n.Invalidf("there are %d output_types and %d output_shapes", len(n.Out), len(shapes))
	}
	return ops.Kernel{
		AnyRank: true,
		Shape: func(s *ops.Shapes) error {
			for i := 0; i < len(shapes) && !s.Binding(); i++ {
				s.Set(i, shapes[i])
			}
			return nil
		},
		Run: func(c *ops.Call) error {
			box, err := optionalOperand(c)
			if err != nil {
				return err
			}
			if len(box.Values) != len(shapes) {
				return ops.Invalidf("want an optional with %d values, got one with %d", len(shapes), len(box.Values))
			}
			for i, t := range box.Values {
				if !shapes[i].Compatible(t.Shape()) {
					return ops.Invalidf("want the shape %v for value %d, got %v", shapes[i], i, t.Shape())
				}
				if err := c.Set(i, t); err != nil {
					return err
				}
			}
			return nil
		},
	}
}
