package engine

import (
	"context"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/tensor"
)

// guest is a handle as another device than its own sees it.
type guest struct {
	handle   *Handle
	at       *place
	constant bool
}

func (s *Scope) guestOf(h *Handle, host *place) *guest {
	constant := h.state == literalState || h.place() == host && h.state.staged != nil
	return &guest{h, s.context.placeOf(h), constant}
}

// Guest waits for a pending handle, and returns it in the form that a device can give as a result.
func (c *Context) Guest(h *Handle) device.Guest {
	h = h.Whole().settled()
	return &guest{handle: h, at: c.placeOf(h)}
}

// HandleOf lends the handle of a guest, and returns nil for any other value.
func HandleOf(v device.Value) *Handle {
	if g, ok := v.(*guest); ok {
		return g.handle
	}
	return nil
}

func (g *guest) DType() tensor.DType  { return tensor.DType(g.handle.DType()) }
func (g *guest) Native() device.Value { return g.handle.Native() }
func (g *guest) Constant() bool       { return g.constant }
func (g *guest) Device() string       { return g.at.label.Load().text }

func (g *guest) Shape() (tensor.Shape, error) {
	shape, err := g.handle.AskShape()
	return PublicShape(shape), err
}

func (g *guest) Tensor(ctx context.Context) (*tensor.Tensor, error) {
	t, err := g.handle.Keep(ctx)
	return (*tensor.Tensor)(t), err
}

func (g *guest) Hold() (release func()) {
	if !g.handle.Retain() {
		return func() {}
	}
	return g.handle.Release
}
