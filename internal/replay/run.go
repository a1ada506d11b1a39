package replay

import (
	"cmp"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/engine"
)

// values holds the handle in each slot during one run.
type values []*engine.Handle

func (v values) get(slots []slot) []*engine.Handle {
	handles := make([]*engine.Handle, len(slots))
	for i, at := range slots {
		handles[i] = v[at]
	}
	return handles
}

func (v values) set(slots []slot, handles []*engine.Handle) {
	for i, at := range slots {
		v[at] = handles[i]
	}
}

func (v values) run(s *engine.Scope, b *block) ([]*engine.Handle, error) {
	s = s.WithOwnErr()
	for _, st := range b.steps {
		out, err := v.apply(s, st)
		if err = cmp.Or(err, engine.FirstFault(out), s.Err()); err != nil {
			return nil, st.blame(err)
		}
		v.set(st.out, out)
	}
	return v.get(b.results), nil
}

func (v values) apply(s *engine.Scope, st *step) ([]*engine.Handle, error) {
	in := v.get(st.in)
	if st.device != "" {
		s = s.On(st.device)
	}
	switch st.kind {
	case compute:
		return s.Apply(st.operation, in, nil), nil
	case branches:
		bodies := make([]engine.Body, len(st.blocks))
		for i, b := range st.blocks {
			bodies[i] = v.body(b, nil)
		}
		if st.byTruth {
			in[0] = truth(s, in[0])
		}
		return s.Case(in[0], bodies...)
	case loop:
		test := v.body(st.blocks[0], st.out)
		return s.While(func(s *engine.Scope, in []*engine.Handle) []*engine.Handle {
			return []*engine.Handle{truth(s, test(s, in)[0])}
		}, v.body(st.blocks[1], st.out), in)
	case failure:
	}
	return nil, st.err
}

func (v values) body(b *block, params []slot) engine.Body {
	return func(s *engine.Scope, in []*engine.Handle) []*engine.Handle {
		v.set(params, in)
		results, err := v.run(s, b)
		if err != nil {
			return []*engine.Handle{engine.Poisoned(err)}
		}
		return results
	}
}

// truth returns a condition as a bool scalar: a scalar is true unless it is zero or empty, and any other tensor
// if it has elements.
func truth(s *engine.Scope, h *engine.Handle) *engine.Handle {
	s = s.WithoutRecorders()
	if h.Shape().Rank() > 0 {
		h = s.Op("Size", nil, h)[0]
	}
	if h.DType() == dense.Bool {
		return h
	}
	return s.Op("NotEqual", nil, h, s.Op("ZerosLike", nil, h)[0])[0]
}
