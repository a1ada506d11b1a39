package custom

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

// shielded calls the user's code, and turns its panic into an error.
func shielded(what string, call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = status.Errorf(status.Internal, "the custom %s panicked: %v", what, cause)
		}
	}()
	return call()
}

func noFunction() error { return ops.Invalidf("the custom kernel's builder returned no function") }

func (f *family) build(n *ops.Node) ops.Kernel {
	chosen, shape, err := f.choose(n)
	k := ops.Kernel{AnyRank: true}
	var compute Func
	switch {
	case err != nil:
	case chosen.Build != nil:
		err = shielded("kernel's builder", func() (err error) {
			compute, err = chosen.Build(n)
			return err
		})
	default:
		// Folding it would create it outside its session.
		if compute = lasting(chosen, n); !n.Def.GetIsStateful() {
			k.State = ops.ReadOnly
		}
	}
	if n.Fail(err); compute == nil {
		n.Fail(noFunction())
	}
	k.Run = func(c *ops.Call) error { return run(c, n, compute, nil) }
	if shape != nil {
		k.Shape = func(s *ops.Shapes) error {
			promised, err := infer(shape, s, n)
			if s.Binding() {
				s.Bind(func(c *ops.Call) error { return run(c, n, compute, promised) })
			}
			return err
		}
	}
	return k
}

// ShapeOnly returns a kernel that can infer a node's shapes and can't run, or nil if its op has no shape function.
func ShapeOnly(n *ops.Node) *ops.Kernel {
	registering.RLock()
	defer registering.RUnlock()
	f := families[n.Op()]
	if f == nil || f.shape == nil {
		return nil
	}
	rule := f.shape
	return &ops.Kernel{Node: n, AnyRank: true, State: ops.ReadOnly, Shape: func(s *ops.Shapes) error {
		_, err := infer(rule, s, n)
		return err
	}}
}

func infer(rule ShapeFunc, s *ops.Shapes, n *ops.Node) (out []dense.Shape, err error) {
	in := make([]dense.Shape, s.NumIn())
	for i := range in {
		in[i] = s.In(i).Clone()
	}
	err = shielded("shape function", func() (err error) {
		out, err = rule(n, in)
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(out) != s.NumOut() {
		return nil, ops.Invalidf("the custom shape function gave %d shapes for %d outputs", len(out), s.NumOut())
	}
	for i, shape := range out {
		if !shape.HasRank() {
			continue
		}
		if err := CheckShape(shape); err != nil {
			return nil, status.Annotate(err, "output %d", i)
		}
		s.Set(i, shape)
	}
	return out, nil
}

// CheckShape returns an error unless a shape function may give these sizes.
func CheckShape(sizes []int) error {
	if len(sizes) > dense.MaxRank || slices.ContainsFunc(sizes, func(size int) bool { return size < dense.Unknown }) {
		return ops.Invalidf("the custom shape function gave the shape %v", sizes)
	}
	return nil
}

// run calls a kernel, and checks its results against the promised shapes, if there are any.
func run(c *ops.Call, n *ops.Node, compute Func, promised []dense.Shape) error {
	return shielded("kernel", func() error {
		return compute(c, func(out []*dense.Tensor) error { return deliver(c, n, out, promised) })
	})
}

func deliver(c *ops.Call, n *ops.Node, out []*dense.Tensor, promised []dense.Shape) (err error) {
	if len(out) != len(n.Out) {
		return ops.Invalidf("the custom kernel gave %d results for %d outputs", len(out), len(n.Out))
	}
	for i, t := range out {
		place := c.Out[i]
		switch {
		case t == nil:
			return ops.Invalidf("output %d must be %v, and the custom kernel gave none", i, n.Out[i])
		case t.DType() != n.Out[i]:
			return ops.Invalidf("output %d must be %v, and the custom kernel gave %v", i, n.Out[i], t.DType())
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
