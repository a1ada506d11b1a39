package variable

import (
	"cmp"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/status"
)

func handle(n *ops.Node) ops.Kernel {
	dtype, shape, construct := n.Type("dtype"), n.Shape("shape"), resource.NewReference
	if !dtype.Valid() {
		n.Fail(status.Errorf(status.Unimplemented, "variables of %v are not supported", dtype))
	}
	name := resource.Name{Shared: resource.Anonymous}
	if n.Has("shared_name") {
		name = resource.Name{Container: n.String("container"), Shared: cmp.Or(n.String("shared_name"), n.Name)}
	}
	switch {
	case n.Op() == "VarHandleOp":
		construct = resource.NewVariable
	case n.Op() == "Variable" && len(shape) == 0: // The first version can't tell a scalar from an unknown shape.
		shape = dense.AnyShape()
	}
	if name.Shared == resource.Anonymous {
		return ops.Kernel{State: ops.Effect, Shape: ops.Scalars, Run: func(c *ops.Call) error {
			dense.Data[any](c.Out[0])[0] = construct(n.Name, dtype, shape)
			return nil
		}}
	}
	create := func() *resource.Variable { return construct(name.Shared, dtype, shape) }
	return ops.Kernel{State: ops.Handle, Shape: ops.Scalars, Run: func(c *ops.Call) error {
		v, err := resource.Find(c.Env.Resources, name, create)
		dense.Data[any](c.Out[0])[0] = v
		return err
	}}
}

func isInitialized(*ops.Node) ops.Kernel {
	return ops.Kernel{State: ops.ReadOnly, AnyRank: true, Shape: ops.Scalars, Run: func(c *ops.Call) error {
		v, ok := c.In[0].Boxed().(*resource.Variable)
		dense.Data[bool](c.Out[0])[0] = ok && v.Initialized()
		return nil
	}}
}

func destroy(n *ops.Node) ops.Kernel {
	lenient := n.Bool("ignore_lookup_error")
	return ops.Kernel{Run: func(c *ops.Call) error {
		if r, ok := c.In[0].Boxed().(resource.Resetter); ok && !r.Reset() && !lenient {
			return status.Errorf(status.NotFound, "the resource to destroy does not exist")
		}
		return nil
	}}
}

// disableCopyOnRead only checks its operand: a read never makes a variable copy more than it must.
func disableCopyOnRead(*ops.Node) ops.Kernel {
	return ops.Kernel{State: ops.ReadOnly, Run: func(c *ops.Call) error {
		_, err := operand(c, 0)
		return err
	}}
}
