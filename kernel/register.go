package kernel

import (
	"context"

	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/custom"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

// Func computes an op's outputs from its inputs, both with lists flattened. It must not write the inputs, must be
// safe for concurrent use, and if it may take long should stop when ctx ends. Its results are copied.
//
// Its error reaches the op's caller, with the code that status.CodeOf gives it. A panic does so as INTERNAL.
type Func func(ctx context.Context, in []*tensor.Tensor) ([]*tensor.Tensor, error)

// Types limits a kernel to certain values of type attributes. One that it doesn't name may have any.
type Types map[string]tensor.DType

// Register adds a kernel for an op that [Define] has added, or for an op of TensorFlow's that Tenon lacks. build is
// called before a node first runs, maybe more than once, and its error is that of the node. A node whose dtypes fit
// no kernel is NOT_FOUND.
//
// It is ALREADY_EXISTS if the op is built in, or if a node could fit both this kernel and an earlier one.
func Register(op string, types Types, build func(n *Node) (Func, error)) error {
	k := custom.Kernel{Op: op}
	if build != nil {
		k.Build = func(n *ops.Node) (custom.Func, error) {
			run, err := build(&Node{n})
			return run.internal(), err
		}
	}
	return register(k, types)
}

// RegisterLasting is [Register] for a kernel that has state, or holds more than memory. create is called just before
// a node first runs in a session, a model or an eager context, and what it returns serves every later run there.
// destroy, which may be nil, is called once that has been closed or collected, and no run is left.
//
// Eager ops with the same attributes count as one node. Such a kernel never runs ahead of time.
func RegisterLasting(op string, types Types, create func(n *Node) (run Func, destroy func(), err error)) error {
	k := custom.Kernel{Op: op}
	if create != nil {
		k.Create = func(n *ops.Node) (custom.Func, func(), error) {
			run, destroy, err := create(&Node{n})
			return run.internal(), destroy, err
		}
	}
	return register(k, types)
}

func register(k custom.Kernel, types Types) error {
	switch _, known := catalog.Lookup(k.Op); {
	case !known:
		return status.Errorf(status.NotFound, "there is no op %q; define it first", k.Op)
	case k.Build == nil && k.Create == nil:
		return ops.Invalidf("the builder of a kernel for %s is nil", k.Op)
	}
	k.Device, k.Types = custom.CPU, map[string]dense.DType{}
	for name, dtype := range types {
		k.Types[name] = dense.DType(dtype)
	}
	return custom.Register(k)
}

func (f Func) internal() custom.Func {
	if f == nil {
		return nil
	}
	return func(c *ops.Call, deliver func([]*dense.Tensor) error) error {
		in := make([]*tensor.Tensor, len(c.In))
		for i, t := range c.In {
			in[i] = (*tensor.Tensor)(t.Keep())
		}
		results, err := f(c.Env.Context, in)
		if err != nil {
			return err
		}
		out := make([]*dense.Tensor, len(results))
		for i, t := range results {
			out[i] = (*dense.Tensor)(t)
		}
		return deliver(out)
	}
}
