package engine

import (
	"cmp"
	"slices"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

// Parts lends the parts of a packed handle, and returns nil for any other.
func (h *Handle) Parts() []*Handle {
	if h == nil || h.state == nil {
		return nil
	}
	return h.state.parts
}

// Pack joins handles of one dtype, so that each op sees the part on its own device. If a part is on a custom device,
// the first such device does the packing. It waits for pending parts.
func (s *Scope) Pack(parts []*Handle) *Handle {
	h, err := s.pack(slices.Clone(parts))
	if err != nil {
		return Poisoned(Blame("packing", err))
	}
	return h
}

func (s *Scope) pack(parts []*Handle) (*Handle, error) {
	if len(parts) == 0 {
		return nil, ops.Invalidf("there are no parts")
	}
	for i, h := range parts {
		h = h.Whole().settled()
		switch parts[i] = h; {
		case h.Fault() != nil:
			return nil, h.Fault()
		case h.Symbolic() || h.Parts() != nil:
			return nil, ops.Invalidf("part %d is traced, or packed itself; pack plain handles before the trace", i)
		case h.DType() != parts[0].DType():
			return nil, ops.Invalidf("part 0 is %v, and part %d is %v", parts[0].DType(), i, h.DType())
		}
	}
	if err := RetainAll(parts); err != nil {
		return nil, err
	}
	st := &state{parts: parts, place: parts[0].place()}
	for _, h := range parts {
		if p := s.context.placeOf(h); !p.local() && !p.remote() {
			defer ReleaseAll(parts)
			return s.packOn(p, parts)
		}
		if h.place() != st.place {
			st.place = nil
		}
	}
	st.lease = newLease(func() { ReleaseAll(parts) })
	return newHandle(parts[0].DType(), st), nil
}

func (s *Scope) packOn(p *place, parts []*Handle) (*Handle, error) {
	packer, ok := p.device.(device.Packer)
	if !ok {
		return nil, status.Errorf(status.Unimplemented, "a part is on %s, which can't pack", p.text)
	}
	values := make([]device.Value, len(parts))
	for i, h := range parts {
		values[i] = s.valueOf(h, p)
	}
	var packed device.Value
	if err := p.ask(func() (err error) {
		packed, err = packer.Pack(s.ctx, values)
		return err
	}); err != nil {
		return nil, err
	}
	return p.adopt(packed)
}

// partOn returns the part of a packed handle that lies on p, and any other handle itself.
func (s *Scope) partOn(h *Handle, p *place) (*Handle, error) {
	if h.Parts() == nil {
		return h, nil
	}
	for _, part := range h.Parts() {
		if s.context.placeOf(part) == p {
			return part, part.Fault()
		}
	}
	return nil, ops.Invalidf("a packed handle has no part on %s; place the op on the device of one, such as %s",
		p.text, h.Parts()[0].Device())
}

// sharedShape returns what the shapes of some handles have in common.
func sharedShape(handles []*Handle) dense.Shape {
	shape := handles[0].Shape()
	for _, h := range handles[1:] {
		shape = shape.Relax(h.Shape())
	}
	return shape
}

func (h *Handle) errPacked() error {
	return cmp.Or(h.Fault(), ops.Invalidf("a packed handle has no single value; copy it to the device of a part"))
}
