package engine

import (
	"context"
	"sync/atomic"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

// resident is a value in the memory of a device that is not a CPU.
type resident struct {
	value device.Value
	// proxy says that the handle's tensor holds a stand-in for the variable that the value refers to.
	proxy bool
}

// staged marks a constant that was given in a device's scope. It stays on the host too, where shapes can be computed
// from it, and is copied in when the device first needs it.
type staged struct {
	copied atomic.Pointer[Handle]
	step   *step // Releases the copy, unless it is nil.
}

func (h *Handle) resident() *resident {
	if h == nil || h.state == nil {
		return nil
	}
	return h.state.resident
}

// Native waits for a pending handle, and returns its value as its device knows it, or nil if it is on the host.
func (h *Handle) Native() device.Value {
	if r := h.Whole().settled().resident(); r != nil {
		return r.value
	}
	return nil
}

// Constant returns a handle on s's device to a Heap tensor that nothing will change.
func (s *Scope) Constant(t *dense.Tensor) *Handle {
	if s.on == nil || s.trace != nil {
		return Wrap(t)
	}
	p, err := s.named()
	switch {
	case err != nil:
		return Poisoned(Blame("", err))
	case p.local():
		return &Handle{*t, p.state}
	}
	return &Handle{*t, &state{place: p, staged: &staged{step: s.step}}}
}

// Adopt returns a handle that takes over a value of the added device of a name, even if it fails.
func (c *Context) Adopt(name string, v device.Value) (*Handle, error) {
	p, err := c.lookUp(name)
	if err != nil {
		discard(v)
		return nil, err
	}
	return p.adopt(v)
}

// adopt returns a handle that takes over a value which p has returned, even if it fails.
func (p *place) adopt(v device.Value) (h *Handle, err error) {
	switch v := v.(type) {
	case nil:
		return nil, status.Errorf(status.Internal, "the device %s gave a nil value", p.text)
	case *guest:
		return v.handle.share(), nil
	case gift:
		return v.handle, nil
	case device.Placed:
		if name := v.Device(); name != p.text {
			p, err = p.context.lookUp(name)
		}
	}
	if err == nil && p.local() {
		err = ops.Invalidf("a device's value can't lie on %s, which is a CPU", p.text)
	}
	if err != nil {
		discard(v)
		return nil, err
	}
	st := &state{place: p, resident: &resident{value: v}}
	if releaser, ok := v.(device.Releaser); ok {
		st.lease = newLease(releaser.Release)
	}
	return newHandle(dense.DType(v.DType()), st), nil
}

func discard(v device.Value) {
	if releaser, ok := v.(device.Releaser); ok {
		releaser.Release()
	}
}

// ask calls a method of p's device, and turns a panic there into an error.
func (p *place) ask(method func() error) (err error) {
	if err := p.gone(); err != nil {
		return err
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = status.Errorf(status.Internal, "the device %s panicked: %v", p.text, cause)
		}
	}()
	return method()
}

// use calls a method of a resident handle's value, which it keeps alive meanwhile.
func (h *Handle) use(method func(v device.Value) error) error {
	if !h.Retain() {
		return errReleased()
	}
	defer h.Release()
	return h.state.place.ask(func() error { return method(h.state.resident.value) })
}

// arrive waits for the executor that computes h, if any, and returns the error that h is then known to stand for.
func (h *Handle) arrive(ctx context.Context) error {
	if h != nil && h.state != nil && h.state.pending != nil {
		select {
		case <-h.state.pending.done:
		case <-ctx.Done():
			return status.Annotate(ctx.Err(), "the wait was stopped")
		}
	}
	return h.settled().Fault()
}

// Wait waits for h's executor and its device, or until ctx ends, and returns the error that h stands for.
func (h *Handle) Wait(ctx context.Context) error {
	if err := h.arrive(ctx); err != nil {
		return err
	}
	if h = h.settled(); h.resident() == nil {
		return nil
	}
	return h.use(func(v device.Value) error {
		if pending, ok := v.(device.Pending); ok {
			return pending.Wait(ctx)
		}
		return nil
	})
}

// AskShape is like Shape, and says why if nothing is known.
func (h *Handle) AskShape() (dense.Shape, error) {
	if h = h.settled(); h.Fault() != nil || h.resident() == nil {
		return h.Shape(), h.Fault()
	}
	var shape tensor.Shape
	err := h.use(func(v device.Value) (err error) {
		shape, err = v.Shape()
		return err
	})
	if err != nil {
		return dense.AnyShape(), err
	}
	return InternalShape(shape), nil
}

// copyOut returns the value of a resident handle.
func (h *Handle) copyOut(ctx context.Context) (*dense.Tensor, error) {
	var t *tensor.Tensor
	err := h.use(func(v device.Value) (err error) {
		t, err = h.state.place.device.CopyOut(ctx, v)
		return err
	})
	if err != nil {
		return nil, err
	}
	if dense.DType(t.DType()) != h.DType() {
		return nil, status.Errorf(status.Internal, "the device %s copied out a %v value as %v", h.Device(), h.DType(),
			t.DType())
	}
	return (*dense.Tensor)(t).Keep(), nil
}
