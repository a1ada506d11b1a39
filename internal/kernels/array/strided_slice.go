package array

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels/strided"
	"github.com/tenon-ml/tenon/internal/ops"
)

func stridedSlice(n *ops.Node) ops.Kernel {
	spec := NewSliceSpec(n)
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		if s.Binding() && s.Peek(1) == nil && bindIndexing(n, s, spec) {
			return nil
		}
		sel, exact, err := spec.selectFor(s, s.In(0), s.Value)
		if err != nil || !exact {
			s.Set(0, sel.shape)
			return err
		}
		return planMoves(n, s, func(m *mover) { m.take(sel.shape, 0, 0, sel.view) }, sel.shape)
	}}
}

// bindIndexing serves slices such as x[:, t], in which begin only moves the source. A loop over t then plans once.
// It reports whether the slice is of that kind.
func bindIndexing(n *ops.Node, s *ops.Shapes, spec SliceSpec) bool {
	sel, _, err := spec.selectFor(s, s.In(0), func(i int) *dense.Tensor {
		if i == 3 {
			return s.Value(i)
		}
		return nil
	})
	if err != nil || sel.loose || sel.shape.Len() == 0 {
		return false
	}
	s.Set(0, sel.shape)
	plan := strided.Plan(n.Out[0], sel.shape, strided.Whole(sel.shape), sel.view)
	s.Bind(func(c *ops.Call) error {
		from := sel.view.Offset
		for _, p := range sel.picks {
			offset, err := p.offset(c.In[1].Int(p.entry))
			if err != nil {
				return err
			}
			from += offset
		}
		plan.RunFrom(c, c.Out[0], c.In[0], from)
		return nil
	})
	return true
}

func stridedSliceGrad(n *ops.Node) ops.Kernel {
	spec := NewSliceSpec(n)
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		out, err := s.ShapeFrom(0)
		if err != nil {
			return err
		}
		sel, exact, err := spec.selectFor(s, out, s.Value)
		if s.Set(0, out); err != nil || !exact {
			return err
		}
		if !sel.shape.Compatible(s.In(4)) {
			return ops.Invalidf("dy must have the slice's shape %v, and has %v", sel.shape, s.In(4))
		}
		return planMoves(n, s, func(m *mover) {
			if sel.shape.Len() < out.Len() {
				m.take(out, 0, fromZero, strided.View{})
			}
			m.add(sel.shape, 0, sel.view, 4, strided.Whole(sel.shape))
		}, out)
	}}
}

func stridedSliceUpdate(n *ops.Node) ops.Kernel {
	spec := NewSliceSpec(n)
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		in := s.In(0)
		sel, exact, err := spec.selectFor(s, in, s.Value)
		if s.Set(0, in); err != nil || !exact || !in.Known() || !s.In(4).Known() {
			return err
		}
		src, err := sel.spread(s.In(4))
		if err != nil && sel.shape.Len() > 0 {
			return err
		}
		return planMoves(n, s, func(m *mover) {
			m.take(in, 0, 0, strided.Whole(in))
			m.add(sel.shape, 0, sel.view, 4, src)
		}, in)
	}}
}
