package variable

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/status"
)

func assign(n *ops.Node) ops.Kernel {
	write := (*resource.Variable).Assign
	if n.Bool("validate_shape") {
		write = (*resource.Variable).Overwrite
	}
	run := writer(n.In[1], func(c *ops.Call, v *resource.Variable) error { return write(v, c.In[1]) })
	return ops.Kernel{State: ops.Effect, AnyRank: true, Shape: ops.Scalars, Run: run}
}

func countUpTo(n *ops.Node) ops.Kernel {
	limit := n.Int("limit")
	return ops.Kernel{State: ops.Effect, AnyRank: true, Shape: ops.Scalars, Run: func(c *ops.Call) error {
		v, err := typedOperand(c, 0, n.Out[0])
		if err != nil {
			return err
		}
		return v.Update(func(t *dense.Tensor) error {
			if t.Rank() != 0 {
				return ops.Invalidf("the counter must be a scalar, and has the shape %v", t.Shape())
			}
			count := t.Int(0)
			if count >= limit {
				return status.Errorf(status.OutOfRange, "the counter has reached its limit of %d", limit)
			}
			c.Out[0].SetInt(0, count)
			t.SetInt(0, count+1)
			return nil
		})
	}}
}
