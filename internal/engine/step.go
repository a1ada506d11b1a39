package engine

import (
	"cmp"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/resource"
)

// recycler holds a step's buffers in the order of their use. The next step is likely to do the same again, so each
// buffer soon has the right size.
type recycler struct{ buffers []*dense.Buffer }

// step is a span of ops whose buffers are used again afterwards.
type step struct {
	state            *state // That of its handles.
	outer, outermost *step
	ended            atomic.Bool
	users            atomic.Int64 // The ops and readers that are at its buffers right now.

	mu        sync.Mutex
	recycler  *recycler // Nil once the step has ended.
	used      int
	last      map[*Executor]chan struct{} // The end of the last op on each executor.
	resources []resource.Resetter
	held      []*Handle // Its results on devices.
}

// Step calls body with a scope whose results are recycled when it returns, and returns the first error: body's, or
// that of an op without results. Stacks and tensor arrays made in it are destroyed when the outermost step ends.
func (s *Scope) Step(body func(s *Scope) error) (err error) {
	st := &step{outer: s.step, recycler: s.context.recyclers.Get().(*recycler)}
	st.state = &state{step: st}
	if st.outermost = st; s.step != nil {
		st.outermost = s.step.outermost
	}
	inner := *s
	inner.step, inner.fault = st, new(atomic.Pointer[error])
	defer func() { err = cmp.Or(err, inner.Err(), st.end(s.context)) }()
	return body(&inner)
}

// within reports whether st, which may be nil, is another step or is nested in it.
func (st *step) within(other *step) bool {
	for st != nil && st != other {
		st = st.outer
	}
	return st != nil
}

// step returns the step whose buffer h has, or is likely to get, or nil.
func (h *Handle) step() *step {
	switch {
	case h == nil || h.state == nil:
		return nil
	case h.state.pending != nil:
		return h.state.pending.step
	}
	return h.state.step
}

// hold keeps the buffers of a step, which may be nil, and those of some handles from being recycled until letGo is
// called, even if their steps end. It returns an error if it is too late. letGo must be called then too.
func hold(own *step, handles []*Handle) error {
	countUsers(own, handles, 1)
	return FirstFault(handles)
}

func letGo(own *step, handles []*Handle) { countUsers(own, handles, -1) }

func countUsers(own *step, handles []*Handle, change int64) {
	if own != nil {
		own.users.Add(change)
	}
	for _, h := range handles {
		if st := h.step(); st != nil {
			st.users.Add(change)
		}
	}
}

func (st *step) lend(outputs []ops.Output) {
	st.mu.Lock()
	defer st.mu.Unlock()
	for i := range outputs {
		if r := st.recycler; r != nil && outputs[i].DType.IsPlain() {
			if st.used == len(r.buffers) {
				r.buffers = append(r.buffers, new(dense.Buffer))
			}
			outputs[i].Home = r.buffers[st.used]
			st.used++
		}
	}
}

// await has st, which may be nil, wait for an op on an executor before it ends.
func (st *step) await(e *Executor, done chan struct{}) {
	if st == nil || st.ended.Load() {
		return
	}
	st.mu.Lock()
	defer st.mu.Unlock()
	if st.last == nil {
		st.last = map[*Executor]chan struct{}{}
	}
	st.last[e] = done
}

// adopt notes a resource that an op has made, if it is one that lives for a step.
func (st *step) adopt(o *Operation, h *Handle) {
	r, ok := h.tensor.Boxed().(resource.Resetter)
	if op := o.Node.Op(); ok && (strings.HasPrefix(op, "Stack") || strings.HasPrefix(op, "TensorArray")) {
		st.outermost.mu.Lock()
		defer st.outermost.mu.Unlock()
		st.outermost.resources = append(st.outermost.resources, r)
	}
}

// own has st, which may be nil, release at its end those of some results that hold a device's memory.
func (st *step) own(results ...*Handle) {
	if st == nil {
		return
	}
	st.mu.Lock()
	defer st.mu.Unlock()
	for _, h := range results {
		if h.Counted() && h.resident() != nil && h.DType() != dense.Resource && !st.ended.Load() {
			st.held = append(st.held, h)
		}
	}
}

func (st *step) end(c *Context) (err error) {
	defer func() { // Without the lock, since a device may call back.
		ReleaseAll(st.held)
		st.held = nil
	}()
	st.mu.Lock()
	last := st.last
	st.last = nil
	st.mu.Unlock()
	for e, done := range last {
		<-done
		err = cmp.Or(err, e.poison())
	}
	st.mu.Lock()
	defer st.mu.Unlock()
	st.ended.Store(true)
	for _, r := range st.resources {
		r.Reset()
	}
	r := st.recycler
	clear(r.buffers[st.used:])
	r.buffers, st.recycler, st.resources = r.buffers[:st.used], nil, nil
	if st.users.Load() == 0 { // Or else a goroutine has outlived the step.
		c.recyclers.Put(r)
	}
	return err
}
