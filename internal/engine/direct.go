package engine

import (
	"slices"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/internal/dense"
)

// Try is like Apply, for a scope that neither traces nor records, and returns the error instead of poisoned results.
// The caller holds a reference to each input until it returns.
func (s *Scope) Try(o *Operation, inputs, results []*Handle) ([]*Handle, error) {
	if s.executor == nil && s.on == nil && o.acceptsHeld(inputs) {
		results, err := s.run(s.context.cpus[0], o, inputs, results)
		return results, Blame(o.Node.Op(), err)
	}
	n := &Node{Type: o.Node.Op(), Op: o, Inputs: append([]*Handle(nil), inputs...)}
	err := s.Admit(n.Inputs)
	if err == nil {
		err = checkTypes(o.Node.In, n.Inputs)
	}
	if err == nil {
		err = s.execute(n)
	}
	return append(results, n.Outputs...), Blame(n.Type, err)
}

// acceptsHeld is like accepts, and takes foreign memory too.
func (o *Operation) acceptsHeld(inputs []*Handle) bool {
	if len(inputs) != len(o.Node.In) || o.kernel == nil {
		return false
	}
	for i, h := range inputs {
		if h.DType() != o.Node.In[i] || h.state != nil && (h.state.place != nil || h.tensor.Owner() != dense.Foreign) {
			return false
		}
	}
	return true
}

// Custom reports whether s names, or an input lies on, an added device that is not remote.
func (s *Scope) Custom(inputs []*Handle) bool {
	named, _ := s.named()
	custom := func(p *place) bool { return p != nil && !p.local() && !p.remote() }
	return custom(named) || named == nil && slices.ContainsFunc(inputs, func(h *Handle) bool { return custom(h.place()) })
}

// gift is a guest whose reference passes to whoever adopts it.
type gift struct{ *guest }

// Give is like Guest, and takes over the caller's reference to h. The device must return the result.
func (c *Context) Give(h *Handle) device.Value {
	defer h.Release()
	shared := h.Whole().settled().share()
	return gift{&guest{handle: shared, at: c.placeOf(shared)}}
}
