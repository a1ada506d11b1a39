package engine

import (
	"cmp"
	"errors"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/tensor"
)

// Copy returns a copy of h on the device that s names, or else on the first CPU. Tapes and traces see an Identity.
func (s *Scope) Copy(h *Handle) *Handle {
	const what = "a copy"
	inputs := []*Handle{h}
	if err := s.Admit(inputs); err != nil {
		return Poisoned(Blame(what, err))
	}
	if s.trace != nil {
		return s.Op("Identity", nil, inputs...)[0]
	}
	p, err := s.named()
	if err != nil {
		return Poisoned(Blame(what, err))
	}
	p = cmp.Or(p, s.context.cpus[0])
	results, err := s.dispatch(what, p, inputs, dtypesOf(inputs), func(inputs []*Handle) ([]*Handle, error) {
		copied, err := s.transfer(inputs[0], p)
		s.step.own(copied)
		return []*Handle{copied}, err
	})
	if err != nil {
		return Poisoned(Blame(what, err))
	}
	if len(s.recorders) > 0 {
		o, err := InferOperation("Identity", nil, inputs)
		if err != nil {
			return Poisoned(Blame(what, err))
		}
		s.record(&Node{Type: o.Node.Op(), Op: o, Inputs: inputs, Outputs: results})
	}
	return results[0]
}

// transfer returns a new handle on p with the value of h, which is not pending.
func (s *Scope) transfer(h *Handle, p *place) (*Handle, error) {
	h, err := s.partOn(h, p)
	if err = cmp.Or(err, s.stopped(), p.gone()); err != nil {
		return nil, err
	}
	from := s.context.placeOf(h)
	switch {
	case from == p && h.step() == nil:
		return h.share(), nil
	case h.DType() == dense.Resource && !from.sharesMemory(p):
		return nil, ops.Invalidf("a resource of %s can't be copied to %s; copy its value", from.text, p.text)
	case !p.local():
		return s.copyIn(h, p)
	}
	t, err := h.Keep(s.ctx)
	if err != nil {
		return nil, err
	}
	return &Handle{*t, p.state}, nil
}

func (s *Scope) copyIn(h *Handle, p *place) (*Handle, error) {
	var v device.Value
	err := p.ask(func() (err error) {
		if importer, ok := p.device.(device.Importer); ok {
			if v, err = importer.Import(s.ctx, s.guestOf(h, p)); !errors.Is(err, errors.ErrUnsupported) {
				return err
			}
		}
		t, err := h.Keep(s.ctx)
		if err == nil {
			v, err = p.device.CopyIn(s.ctx, (*tensor.Tensor)(t))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	copies, err := p.adoptAll([]device.Value{v}, []dense.DType{h.DType()})
	if err != nil {
		return nil, err
	}
	return copies[0], nil
}

// onHost returns the inputs of an op on a CPU as handles whose tensors are here. It may return the same slice.
func (s *Scope) onHost(inputs []*Handle, p *place) ([]*Handle, error) {
	if p.state == nil && atHome(inputs) {
		return inputs, nil
	}
	here := make([]*Handle, len(inputs))
	for i, h := range inputs {
		h, err := s.partOn(h, p)
		if err == nil && s.context.placeOf(h) != p {
			err = s.allowCopy(i, h, p)
		}
		if err == nil && h.resident() != nil {
			h, err = s.transfer(h, p)
		}
		if here[i] = h; err != nil {
			return nil, err
		}
	}
	return here, nil
}

// onDevice returns input i of an op as p takes it, and the copy that was made for that, if any, for the caller to
// release.
func (s *Scope) onDevice(op *device.Op, i int, h *Handle, p *place) (v device.Value, copied *Handle, err error) {
	if h, err = s.partOn(h, p); err != nil {
		return nil, nil, err
	}
	own := h.place() == p
	switch {
	case own && h.resident() != nil:
		return h.resident().value, nil, nil
	case s.hosts(p, op, h):
		return s.guestOf(h, p), nil, s.context.placeOf(h).gone()
	case own:
		copied, err = s.unstage(h)
	default:
		if err = s.allowCopy(i, h, p); err == nil {
			copied, err = s.copyIn(h, p)
		}
	}
	if err != nil {
		return nil, nil, err
	}
	return s.valueOf(copied, p), copied, nil
}

// valueOf returns a handle as p sees it.
func (s *Scope) valueOf(h *Handle, p *place) device.Value {
	if h.place() == p && h.resident() != nil {
		return h.resident().value
	}
	return s.guestOf(h, p)
}

// unstage returns a reference to the copy of a staged constant on its device.
func (s *Scope) unstage(h *Handle) (*Handle, error) {
	st := h.state.staged
	old := st.copied.Load()
	if old != nil && old.Retain() {
		return old, nil
	}
	copied, err := s.copyIn(h, h.place())
	if err == nil && st.copied.CompareAndSwap(old, copied) {
		copied.Retain()
		st.step.own(copied)
	}
	return copied, err
}
