package engine

import (
	"cmp"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// wish is the device that a scope asks for.
type wish struct {
	name  device.Name
	text  string
	err   error // The name is malformed.
	found atomic.Pointer[finding]
}

// finding is what a name matched in one edition of a context's devices.
type finding struct {
	among *[]*place
	place *place
}

// On returns a scope whose ops ask for a device. The parts that the name leaves open are those of s's, and "" asks for
// none. If it is malformed, the ops fail.
func (s *Scope) On(text string) *Scope {
	derived := *s
	name, err := device.ParseName(text)
	if s.on != nil {
		name, err = s.on.name.Merge(name), cmp.Or(err, s.on.err)
	}
	if derived.on = (&wish{name: name, text: name.String(), err: err}); text == "" {
		derived.on = nil
	}
	return &derived
}

// at is On for a device that has been found.
func (s *Scope) at(p *place) *Scope {
	derived := *s
	derived.on = &wish{name: p.name, text: p.text}
	return &derived
}

// Requested returns the name of the device that s asks for, or "".
func (s *Scope) Requested() string {
	if s.on == nil {
		return ""
	}
	return s.on.text
}

// WithCopyPolicy returns a scope that treats inputs on other devices as a policy says.
func (s *Scope) WithCopyPolicy(policy device.CopyPolicy) *Scope {
	derived := *s
	derived.policy = policy
	return &derived
}

// named returns the device that s asks for, or nil if it asks for none.
func (s *Scope) named() (*place, error) {
	w, c := s.on, s.context
	if w == nil {
		return nil, nil
	}
	if w.err != nil {
		return nil, w.err
	}
	f := w.found.Load()
	if among := c.places.Load(); f == nil || f.among != among {
		f = &finding{among, c.find(w.name)}
		w.found.Store(f)
	}
	switch {
	case f.place == nil && c.soft.Load():
		return c.substitute(w.name)
	case f.place == nil:
		return nil, c.errNoDevice(w.name)
	case s.relay != nil && f.place == s.relay.from:
		return s.relay.to, nil
	}
	return f.place, nil
}

// Abroad reports whether s names a device that is not a CPU of its context.
func (s *Scope) Abroad() bool {
	p, _ := s.named()
	return p != nil && !p.local()
}

// substitute returns the first CPU of the process that a name asks for. Soft placement never leaves that process.
func (c *Context) substitute(name device.Name) (*place, error) {
	cpu, _ := device.ParseName("CPU")
	if p := c.find(name.Process().Merge(cpu)); p != nil {
		return p, nil
	}
	return nil, c.errNoDevice(name)
}

// place returns where h lies or is expected to, and nil for the first CPU.
func (h *Handle) place() *place {
	if h == nil || h.state == nil {
		return nil
	}
	return h.state.place
}

func (c *Context) placeOf(h *Handle) *place { return cmp.Or(h.place(), c.cpus[0]) }

// Device returns the full name of the device that h lies on, and waits for a pending handle. For a symbolic one it is
// the name that its op asked for, and for a poisoned one "".
func (h *Handle) Device() string {
	switch h = h.Whole().settled(); {
	case h.Fault() != nil:
		return ""
	case h.Producer() != nil:
		return h.Producer().Device
	case h.Symbolic():
		return ""
	case h.place() != nil:
		return h.place().text
	case h.Parts() != nil && !atHome(h.Parts()):
		return Composite
	}
	return FirstCPU
}

// Whereabouts is like Device, but doesn't wait, and gives "" for a handle that nothing has placed.
func (h *Handle) Whereabouts() string {
	if n := h.Producer(); n != nil {
		return n.Device
	}
	if p := h.place(); p != nil {
		return p.text
	}
	return ""
}

// atHome reports whether all the handles are plainly on the first CPU.
func atHome(handles []*Handle) bool {
	return !slices.ContainsFunc(handles, func(h *Handle) bool { return h.place() != nil || h.Parts() != nil })
}

// candidate returns the device that s names, else the custom device of an input, else that of a resource, else the
// first CPU.
func (s *Scope) candidate(op *device.Op, inputs []*Handle) (*place, error) {
	if p, err := s.named(); p != nil || err != nil {
		return p, err
	}
	var custom, holder *place
	for _, h := range inputs {
		p := s.context.placeOf(h)
		if isResource(h) && (holder == nil || holder.local() && !p.local()) {
			holder = p
		}
		if p == custom || !p.attracts(op) {
			continue
		}
		if custom != nil {
			return nil, ops.Invalidf("the inputs are on two custom devices, %s and %s; copy them to one", custom.text, p.text)
		}
		custom = p
	}
	return cmp.Or(custom, holder, s.context.cpus[0]), nil
}

// choose returns where an op runs: on the candidate, unless that can't reach one of its resources.
func (s *Scope) choose(op *device.Op, inputs []*Handle) (*place, error) {
	p, err := s.candidate(op, inputs)
	if err != nil {
		return nil, err
	}
	for _, h := range inputs {
		if isResource(h) && !s.reaches(p, op, h) {
			p = s.context.placeOf(h)
			break
		}
	}
	return p, p.gone()
}

func isResource(h *Handle) bool { return h.DType() == dense.Resource && h.Parts() == nil }

func (p *place) attracts(op *device.Op) bool {
	if decliner, ok := p.device.(device.Decliner); ok && decliner.Declines(op) {
		return false
	}
	return !p.local() && !p.remote()
}

// reaches reports whether an op on p can use a resource.
func (s *Scope) reaches(p *place, op *device.Op, h *Handle) bool {
	at := s.context.placeOf(h)
	return at.sharesMemory(p) || s.hosts(p, op, h)
}

// hosts reports whether p takes an input of an op where that lies.
func (s *Scope) hosts(p *place, op *device.Op, h *Handle) bool {
	if remote, ok := p.device.(device.Remote); ok && op.Function() != nil && isResource(h) {
		return remote.Reaches(s.context.placeOf(h).label.Load().text)
	}
	host, ok := p.device.(device.Host)
	return ok && host.Hosts(op, s.guestOf(h, p))
}

// allowCopy applies the policy to input i, which lies on another device than p.
func (s *Scope) allowCopy(i int, h *Handle, p *place) error {
	from := s.context.placeOf(h)
	switch {
	case h.DType() == dense.Resource && !from.sharesMemory(p):
		return ops.Invalidf("input %d is a resource of %s, which can't be used on %s", i, from.text, p.text)
	case h.DType() == dense.Resource, h.state == literalState, s.policy == device.Silent:
	case s.policy == device.SilentForInt32 && h.DType() == dense.Int32:
	case s.policy != device.Warn:
		return ops.Invalidf("input %d is on %s and the op on %s, and the policy forbids silent copies; copy it first",
			i, from.text, p.text)
	case s.context.devices.Warn != nil:
		s.context.devices.Warn(fmt.Sprintf("input %d of an op is copied from %s to %s", i, from.text, p.text))
	}
	return nil
}
