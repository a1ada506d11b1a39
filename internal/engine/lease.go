package engine

import (
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

// count is a number of references, which stays at 0 once it gets there.
type count struct{ atomic.Int64 }

// change reports the new count, or -1 if it was 0.
func (c *count) change(by int64) int64 {
	for {
		old := c.Load()
		if old == 0 {
			return -1
		}
		if c.CompareAndSwap(old, old+by) {
			return old + by
		}
	}
}

// lease is a handle's hold on memory that the collector doesn't manage. It ends once: at the last Release, or else
// when no handle refers to it.
type lease struct {
	users   count
	end     func()
	cleanup runtime.Cleanup
}

func newLease(free func()) *lease {
	l := &lease{end: sync.OnceFunc(free)}
	l.users.Store(1)
	l.cleanup = runtime.AddCleanup(l, func(end func()) { end() }, l.end)
	return l
}

func errReleased() error {
	return status.Errorf(status.FailedPrecondition,
		"a handle is used after its memory was released, as at the end of its step; take its value before that")
}

// Retain adds a reference to h, and reports whether there was still one. Whoever gets a handle from an op or a
// constructor has one reference to it. Only foreign memory and the values of devices need the count, and if it never
// falls to zero, the collector frees them.
func (h *Handle) Retain() bool {
	switch {
	case h == nil || h.state == nil:
	case h.state.lease != nil:
		return h.state.lease.users.change(1) > 0
	case h.state.pending != nil:
		return h.state.pending.users.change(1) > 0
	}
	return true
}

// Release drops a reference. If that is the last, what h holds is freed before it returns.
func (h *Handle) Release() {
	if h == nil || h.state == nil {
		return
	}
	if l := h.state.lease; l != nil && l.users.change(-1) == 0 {
		l.cleanup.Stop()
		l.end()
	}
	if p := h.state.pending; p != nil && p.users.change(-1) == 0 {
		p.results[p.index].Release()
	}
}

// Counted reports whether h may hold something that Release frees.
func (h *Handle) Counted() bool {
	if p := h.place(); p != nil && !p.local() && h.state.pending != nil {
		return true
	}
	return h != nil && h.state != nil && h.state.lease != nil
}

// RetainAll retains all the handles, or none.
func RetainAll(handles []*Handle) error {
	for i, h := range handles {
		if !h.Retain() {
			ReleaseAll(handles[:i])
			return errReleased()
		}
	}
	return nil
}

// ReleaseAll releases each of the handles.
func ReleaseAll(handles []*Handle) {
	for _, h := range handles {
		h.Release()
	}
}

// share returns another handle to what h refers to, with a reference of its own. Tapes tell the two apart.
func (h *Handle) share() *Handle {
	if !h.Retain() {
		return Poisoned(errReleased())
	}
	if h.state == literalState {
		return Wrap(&h.tensor)
	}
	return &Handle{h.tensor, h.state}
}

// Foreign returns a handle on the first CPU that takes over one reference to a tensor of dense.NewForeign. Ops read
// the memory in place and never write it, and whatever keeps the value past the handle's life copies it.
func Foreign(t *dense.Tensor) *Handle {
	header := *t
	return &Handle{header, &state{lease: newLease(header.Release)}}
}

// Foreign is like the function, for the CPU of a name. It takes over the reference even if it fails.
func (c *Context) Foreign(name string, t *dense.Tensor) (*Handle, error) {
	p, err := c.lookUp(name)
	if err == nil && !p.local() {
		err = ops.Invalidf("the host's memory can't be a tensor on %s, which is not a CPU of this process", p.text)
	}
	if err != nil {
		t.Release()
		return nil, err
	}
	h := Foreign(t)
	h.state.place = p.unlessFirst()
	return h, nil
}

// Memory waits for a handle on a CPU, and returns the address and the size of its elements, which must not be written.
// They are valid while h is retained, or if it is part of a step, until that ends.
func (h *Handle) Memory() (data unsafe.Pointer, size int, err error) {
	if h = h.Whole().settled(); h.Fault() == nil && (h.resident() != nil || h.Parts() != nil) {
		return nil, 0, ops.Invalidf("the handle is on %s, and has no address in this process", h.Device())
	}
	t, err := h.Tensor()
	if err != nil {
		return nil, 0, err
	}
	if !t.DType().IsPlain() {
		return nil, 0, ops.Invalidf("the elements of a %v tensor have no plain layout in memory", t.DType())
	}
	return unsafe.Pointer(unsafe.SliceData(t.Bytes())), len(t.Bytes()), nil
}
