package engine

import (
	"context"
	"unsafe"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/status"
)

// Handle refers to a value that is here, on a device, packed, pending, symbolic or deferred, or to the error that took
// its place. It never changes, as far as its users can tell.
type Handle struct {
	tensor dense.Tensor // Only the dtype is set unless the value is here.
	state  *state       // Nil for a value that is on the first CPU for good.
}

// state has at most one of the parts after the first two.
type state struct {
	place *place // Nil for the first CPU.
	lease *lease

	resident *resident
	staged   *staged
	parts    []*Handle
	err      error
	step     *step // The value is here until this has ended.
	pending  *pending
	symbol   *symbol
	deferred *Deferred
	literal  bool // The value is here, and no user has the handle, so that no tape can be watching it.
}

type pending struct {
	done    chan struct{}
	results []*Handle // Set, for all the outputs of the op, before done is closed.
	index   int
	step    *step // That of the op, if any.
	users   count // They share one reference to the result.
}

type symbol struct {
	info  ops.Info
	trace *Trace
	node  *Node // Nil for a parameter.
	// literal is set if it is computed from literals alone, so that no gradient can flow through it.
	literal bool
}

var literalState = &state{literal: true}

// Wrap returns a handle to a Heap tensor that nothing will change.
func Wrap(t *dense.Tensor) *Handle { return &Handle{tensor: *t} }

// Literal is Wrap for an operand that is made for one op.
func Literal(t *dense.Tensor) *Handle { return &Handle{tensor: *t, state: literalState} }

// Poisoned returns a handle that stands for an error.
func Poisoned(err error) *Handle { return &Handle{state: &state{err: err}} }

func newHandle(dtype dense.DType, st *state) *Handle {
	h := &Handle{state: st}
	h.tensor.Describe(dtype, nil)
	return h
}

// DType returns the type of the elements, or Invalid for a handle that was poisoned from the start.
func (h *Handle) DType() dense.DType {
	if h == nil {
		return dense.Invalid
	}
	return h.tensor.DType()
}

// Fault returns the error that h is known to stand for, without waiting.
func (h *Handle) Fault() error {
	switch {
	case h == nil || h.state == nil && h.tensor.DType() == dense.Invalid:
		return ops.Invalidf("a handle is nil")
	case h.state == nil:
		return nil
	case h.state.step != nil && h.state.step.ended.Load():
		return status.Errorf(status.FailedPrecondition,
			"a handle is used after the step that made it has ended; take its value inside the step")
	case h.state.lease != nil && h.state.lease.users.Load() == 0:
		return errReleased()
	case h.state.deferred != nil:
		return FirstFault(h.state.deferred.Parts)
	}
	return h.state.err
}

// Err is like Fault, but waits for a pending value.
func (h *Handle) Err() error {
	if h == nil || h.state == nil {
		return h.Fault()
	}
	if s := h.symbol(); s != nil && s.trace.root().closed {
		return errEscaped()
	}
	if d := h.Deferred(); d != nil {
		for _, part := range d.Parts {
			if err := part.Err(); err != nil {
				return err
			}
		}
	}
	return h.Wait(context.Background())
}

func errEscaped() error {
	return ops.Invalidf("a handle is used outside the function, branch or loop whose trace made it; return it from there")
}

// settled waits for a pending handle, and returns the one that it stands for.
func (h *Handle) settled() *Handle {
	if h == nil || h.state == nil || h.state.pending == nil {
		return h
	}
	p := h.state.pending
	<-p.done
	return p.results[p.index]
}

func (h *Handle) symbol() *symbol {
	if h == nil || h.state == nil {
		return nil
	}
	return h.state.symbol
}

// Symbolic reports whether h is part of a trace.
func (h *Handle) Symbolic() bool { return h.symbol() != nil }

// Pending reports whether h is the result of an op on an executor, or on a device that works in the background, so that
// asking for its shape may wait.
func (h *Handle) Pending() bool {
	if r := h.resident(); r != nil {
		_, pending := r.value.(device.Pending)
		return pending
	}
	return h != nil && h.state != nil && h.state.pending != nil
}

// Producer returns the node that made a symbolic handle, or nil.
func (h *Handle) Producer() *Node {
	if s := h.symbol(); s != nil {
		return s.node
	}
	return nil
}

// Shape returns as much as is known of the shape. It waits for a pending value.
func (h *Handle) Shape() dense.Shape {
	switch h = h.settled(); {
	case h.Fault() != nil:
		return dense.AnyShape()
	case h.Symbolic():
		return h.state.symbol.info.Shape
	case h.Deferred() != nil:
		return h.state.deferred.Shape
	case h.Parts() != nil:
		return sharedShape(h.Parts())
	case h.resident() != nil:
		shape, _ := h.AskShape()
		return shape
	}
	return h.tensor.Shape()
}

// Tensor waits for the value, and lends it: it must not be written, and be kept only through Keep. A symbolic handle
// has one if its trace knows it to be a constant.
func (h *Handle) Tensor() (*dense.Tensor, error) { return h.Lend(context.Background()) }

// Lend is like Tensor, and gives up when ctx ends. It copies a value on a device to the host.
func (h *Handle) Lend(ctx context.Context) (*dense.Tensor, error) {
	h = h.Whole()
	if err := h.arrive(ctx); err != nil {
		return nil, err
	}
	h = h.settled()
	switch s := h.symbol(); {
	case h.resident() != nil:
		return h.copyOut(ctx)
	case h.Parts() != nil:
		return nil, h.errPacked()
	case s == nil:
		return &h.tensor, nil
	case s.trace.root().closed:
		return nil, errEscaped()
	case s.info.Const != nil:
		return s.info.Const.Tensor(), nil
	}
	return nil, status.Errorf(status.FailedPrecondition,
		"a handle has no value while it is being traced; use Cond or While to act on it, or return it")
}

// Copy is like Tensor, and returns a copy for the caller to keep.
func (h *Handle) Copy() (*dense.Tensor, error) {
	return h.take(context.Background(), (*dense.Tensor).Clone)
}

// Keep is like Lend, and returns a Heap tensor that the caller may keep but not write.
func (h *Handle) Keep(ctx context.Context) (*dense.Tensor, error) {
	return h.take(ctx, (*dense.Tensor).Keep)
}

func (h *Handle) take(ctx context.Context, keep func(*dense.Tensor) *dense.Tensor) (*dense.Tensor, error) {
	h = h.Whole()
	if err := h.arrive(ctx); err != nil {
		return nil, err
	}
	held := []*Handle{h.settled()}
	defer letGo(nil, held)
	if err := hold(nil, held); err != nil {
		return nil, err
	}
	if err := RetainAll(held); err != nil {
		return nil, err
	}
	defer ReleaseAll(held)
	t, err := held[0].Lend(ctx)
	if err != nil || held[0].resident() != nil { // That is a copy already.
		return t, err
	}
	return keep(t), nil
}

// Known returns the value if it can be had without running or waiting for anything, and otherwise nil.
func (h *Handle) Known() *dense.Tensor {
	if h.Fault() != nil || h.resident() != nil || h.Pending() || h.Deferred() != nil {
		return nil
	}
	t, _ := h.Tensor()
	return t
}

// Variable returns the variable that a resource handle is known to refer to, or nil.
func (h *Handle) Variable() *resource.Variable {
	if h.DType() != dense.Resource {
		return nil
	}
	h = h.settled()
	t := h.Known()
	if r := h.resident(); r != nil && r.proxy {
		t = &h.tensor
	}
	if t == nil {
		return nil
	}
	v, _ := t.Boxed().(*resource.Variable)
	return v
}

// info describes a handle that is neither poisoned nor deferred.
func (h *Handle) info() ops.Info {
	if s := h.symbol(); s != nil {
		return s.info
	}
	if h = h.settled(); h.Parts() != nil || h.resident() != nil && !h.resident().proxy {
		return ops.Info{DType: h.DType(), Shape: h.Shape()}
	}
	return ops.ConstInfo(dense.Share(&h.tensor))
}

// FirstFault returns the first error that one of the handles is known to stand for.
func FirstFault(handles []*Handle) error {
	for _, h := range handles {
		if err := h.Fault(); err != nil {
			return err
		}
	}
	return nil
}

// Handles is Handle and the types that are defined as it, such as the public one.
type Handles interface {
	~struct {
		tensor dense.Tensor
		state  *state
	}
}

// Convert returns a new slice of the same handles under another of their types.
func Convert[To, From Handles](handles []*From) []*To {
	if handles == nil {
		return nil
	}
	converted := make([]*To, len(handles))
	for i, h := range handles {
		converted[i] = (*To)(unsafe.Pointer(h))
	}
	return converted
}
