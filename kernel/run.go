package kernel

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

// shielded calls the user's code, and turns its panic into an error.
func shielded[T any](what string, call func() (T, error)) (result T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = status.Errorf(status.Internal, "the custom %s panicked: %v", what, cause)
		}
	}()
	return call()
}

func (f *family) build(n *ops.Node) ops.Kernel {
	var compute Func
	m, err := f.choose(n)
	if err == nil {
		compute, err = shielded("kernel's builder", func() (Func, error) { return m.build((*Node)(n)) })
	}
	if n.Fail(err); compute == nil {
		n.Invalidf("the custom kernel's builder returned no function")
	}
	k := ops.Kernel{AnyRank: true, Run: func(c *ops.Call) error { return run(c, n, compute, nil) }}
	if f.shape != nil {
		k.Shape = func(s *ops.Shapes) error {
			promised, err := f.infer(s, n)
			if s.Binding() {
				s.Bind(func(c *ops.Call) error { return run(c, n, compute, promised) })
			}
			return err
		}
	}
	return k
}

func (f *family) infer(s *ops.Shapes, n *ops.Node) ([]dense.Shape, error) {
	in := make([]tensor.Shape, s.NumIn())
	for i := range in {
		in[i] = engine.PublicShape(s.In(i))
	}
	out, err := shielded("shape function", func() ([]tensor.Shape, error) { return f.shape((*Node)(n), in) })
	if err != nil {
		return nil, err
	}
	if len(out) != s.NumOut() {
		return nil, ops.Invalidf("the custom shape function gave %d shapes for %d outputs", len(out), s.NumOut())
	}
	promised := make([]dense.Shape, len(out))
	for i, shape := range out {
		if len(shape) > dense.MaxRank || slices.ContainsFunc(shape, func(size int) bool { return size < dense.Unknown }) {
			return nil, ops.Invalidf("the custom shape function gave output %d the shape %v", i, []int(shape))
		}
		if promised[i] = dense.AnyShape(); shape != nil {
			promised[i] = dense.Shape(slices.Clone(shape))
			s.Set(i, promised[i])
		}
	}
	return promised, nil
}

// run calls a kernel, and checks its results against the promised shapes, if there are any.
func run(c *ops.Call, n *ops.Node, compute Func, promised []dense.Shape) error {
	in := make([]*tensor.Tensor, len(c.In))
	for i, t := range c.In {
		in[i] = (*tensor.Tensor)(t.Keep())
	}
	out, err := shielded("kernel", func() ([]*tensor.Tensor, error) { return compute(c.Env.Context, in) })
	if err != nil {
		return err
	}
	if len(out) != len(n.Out) {
		return ops.Invalidf("the custom kernel gave %d results for %d outputs", len(out), len(n.Out))
	}
	for i, public := range out {
		if dense.DType(public.DType()) != n.Out[i] {
			return ops.Invalidf("output %d must be %v, and the custom kernel gave %v", i, n.Out[i], public.DType())
		}
		t, place := (*dense.Tensor)(public), c.Out[i]
		switch {
		case promised != nil && !promised[i].Compatible(t.Shape()):
			return ops.Invalidf("output %d must have the shape %v, and the custom kernel gave %v", i, promised[i],
				t.Shape())
		case promised == nil || !promised[i].Known():
			if place, err = c.Alloc(i, t.Shape().Clone()...); err != nil {
				return err
			}
		}
		place.CopyFrom(t)
	}
	return nil
}
