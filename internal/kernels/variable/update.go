package variable

import (
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels/array"
	"github.com/tenon-ml/tenon/internal/kernels/indexed"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/resource"
)

// combination is what the name of an op that updates a variable says of how it does so.
func combination(op string) indexed.Combine {
	for suffix, how := range map[string]indexed.Combine{
		"Add": indexed.Add, "Sub": indexed.Sub, "Mul": indexed.Mul, "Div": indexed.Div,
		"Min": indexed.Min, "Max": indexed.Max,
	} {
		if strings.HasSuffix(strings.TrimSuffix(op, "VariableOp"), suffix) {
			return how
		}
	}
	return indexed.Assign
}

// updater returns the kernel of an op that changes a variable's elements by the values in its last input. Each
// binding has a change of its own, which may keep scratch memory.
func updater(n *ops.Node, newChange func() func(c *ops.Call, t *dense.Tensor) error) ops.Kernel {
	return ops.Kernel{State: ops.Effect, AnyRank: true, Shape: func(s *ops.Shapes) error {
		if s.Binding() {
			change := newChange()
			s.Bind(writer(n.In[len(n.In)-1], func(c *ops.Call, v *resource.Variable) error {
				return v.Update(func(t *dense.Tensor) error { return change(c, t) })
			}))
		}
		return ops.Scalars(s)
	}}
}

func accumulate(n *ops.Node) ops.Kernel {
	scatter := indexed.NewScatter(n, n.In[1], combination(n.Op()))
	change := func(c *ops.Call, t *dense.Tensor) error {
		if !t.Shape().Equal(c.In[1].Shape()) {
			return ops.Invalidf("the variable has the shape %v, and the value has %v", t.Shape(), c.In[1].Shape())
		}
		scatter.Whole(t, c.In[1])
		return nil
	}
	return updater(n, func() func(*ops.Call, *dense.Tensor) error { return change })
}

func scatter(n *ops.Node) ops.Kernel {
	apply, shared := (*indexed.Scatter).Indexed, indexed.NewScatter(n, n.In[2], combination(n.Op()))
	if strings.Contains(n.Op(), "ScatterNd") {
		apply = (*indexed.Scatter).Nd
	}
	return updater(n, func() func(*ops.Call, *dense.Tensor) error {
		own := shared
		return func(c *ops.Call, t *dense.Tensor) error { return apply(&own, t, c.In[1], c.In[2]) }
	})
}

func assignSlice(n *ops.Node) ops.Kernel {
	spec := array.NewSliceSpec(n)
	change := func(c *ops.Call, t *dense.Tensor) error { return spec.Assign(c, t, c.In[1], c.In[2], c.In[3], c.In[4]) }
	return updater(n, func() func(*ops.Call, *dense.Tensor) error { return change })
}
