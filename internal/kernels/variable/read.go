package variable

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

func read(n *ops.Node) ops.Kernel {
	if len(n.In) != len(n.Out) {
		n.Invalidf("there are %d variables and %d dtypes", len(n.In), len(n.Out))
	}
	return ops.Kernel{
		State:   ops.ReadOnly,
		AnyRank: true,
		Shape: func(s *ops.Shapes) error {
			for i := range s.NumIn() {
				s.Set(i, declaredShape(s, i))
			}
			return nil
		},
		Run: func(c *ops.Call) error {
			for i, dtype := range n.Out {
				v, err := typedOperand(c, i, dtype)
				if err == nil {
					err = v.View(func(t *dense.Tensor) error { return c.Set(i, t) })
				}
				if err != nil {
					return err
				}
			}
			return nil
		},
	}
}

func destroyTemporary(n *ops.Node) ops.Kernel {
	return ops.Kernel{State: ops.Effect, Run: func(c *ops.Call) error {
		v, err := typedOperand(c, 0, n.Out[0])
		if err != nil {
			return err
		}
		value, _, err := v.Snapshot()
		if err != nil {
			return err
		}
		v.Reset()
		return c.Set(0, value.Tensor())
	}}
}

func variableShape(*ops.Node) ops.Kernel {
	return ops.Kernel{
		State:   ops.ReadOnly,
		AnyRank: true,
		Shape: func(s *ops.Shapes) error {
			s.SetDims(0, declaredShape(s, 0).Rank())
			return nil
		},
		Run: func(c *ops.Call) error {
			v, err := operand(c, 0)
			if err != nil {
				return err
			}
			shape, err := v.ValueShape()
			if err != nil {
				return err
			}
			out, err := c.Alloc(0, len(shape))
			if err != nil {
				return err
			}
			for i, size := range shape {
				out.SetInt(i, size)
			}
			return nil
		},
	}
}
