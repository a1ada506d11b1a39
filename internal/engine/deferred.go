package engine

import (
	"context"
	"sync"

	"github.com/tenon-ml/tenon/internal/dense"
)

// Deferred is a value that is kept in another form, such as a sparse gradient, until an op or a reader needs it.
type Deferred struct {
	Form    any
	Parts   []*Handle // What it is computed from. It is poisoned if one of them is.
	Shape   dense.Shape
	Origin  *Scope // Its trace, tapes and step are those of the computation, whoever asks for that.
	Compute func(s *Scope) *Handle

	mu    sync.Mutex
	whole *Handle
}

// Defer returns a handle to a deferred value, which leaves its parts to the collector.
func Defer(dtype dense.DType, d *Deferred) *Handle {
	if err := RetainAll(d.Parts); err != nil {
		return Poisoned(err)
	}
	return newHandle(dtype, &state{deferred: d})
}

// Deferred returns the form of a deferred handle, or nil.
func (h *Handle) Deferred() *Deferred {
	if h == nil || h.state == nil {
		return nil
	}
	return h.state.deferred
}

// Whole returns the handle that ops take in place of h, which is h unless that is deferred. It is always the same one,
// so that tapes can know it.
func (h *Handle) Whole() *Handle { return h.wholeOn(nil) }

func (h *Handle) wholeOn(e *Executor) *Handle {
	d := h.Deferred()
	if d == nil {
		return h
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.whole == nil || d.whole.Fault() != nil {
		d.whole = d.Compute(d.Origin.WithCancellation(context.WithoutCancel(d.Origin.ctx)).WithExecutor(e))
	}
	return d.whole
}
