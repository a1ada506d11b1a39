package basic

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// toBool tells whether a scalar is other than zero or empty, or whether any other tensor has elements.
func toBool(*ops.Node) ops.Kernel {
	return ops.Kernel{Shape: ops.Scalars, AnyRank: true, Run: func(c *ops.Call) (err error) {
		dense.Data[bool](c.Out[0])[0], err = ops.Truth(c.In[0])
		return err
	}}
}

// deviceIndex selects, among a function's forms for several kinds of device, the CPU's or else the default.
func deviceIndex(n *ops.Node) ops.Kernel {
	index := dense.Scalar(int32(slices.Index(append(n.Strings("device_names"), "CPU"), "CPU")))
	return ops.Kernel{State: ops.Pure, Run: func(c *ops.Call) error { return c.Set(0, index) }}
}

// regroup changes only how a signature lists some tensors.
func regroup(n *ops.Node) ops.Kernel {
	if !slices.Equal(n.In, n.Out) {
		n.Invalidf("the inputs are %v, and the outputs %v", n.In, n.Out)
	}
	return identityN(n)
}
