package engine

import (
	"context"
	"slices"
	"sync"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/status"
)

// Executor runs ops in the background, strictly in order. It has a goroutine only while it has work, and is safe for
// concurrent use.
type Executor struct {
	slots chan struct{} // Holds a token for each unfinished op, and is nil if there is no limit.

	mu    sync.Mutex
	queue []*task // The first is running.
	err   error
}

type task struct {
	scope   *Scope
	what    string
	site    site
	work    func() ([]*Handle, error)
	done    chan struct{}
	results []*Handle
	held    []*Handle // The inputs and the pending outputs, to which it has references.
}

// NewExecutor returns an executor that blocks submitters while limit ops are unfinished, or never if that is 0.
func NewExecutor(limit int) *Executor {
	e := new(Executor)
	if limit > 0 {
		e.slots = make(chan struct{}, limit)
	}
	return e
}

func (e *Executor) submit(s *Scope, what string, p *place, inputs []*Handle, out []dense.DType,
	work func() ([]*Handle, error),
) ([]*Handle, error) {
	if e.slots != nil {
		select {
		case e.slots <- struct{}{}:
		case <-s.done:
			return nil, s.stopped()
		}
	}
	t := &task{
		scope: s, what: what, site: here(), work: work, done: make(chan struct{}), results: make([]*Handle, len(out)),
	}
	handles := make([]*Handle, len(out))
	for i, dtype := range out {
		result := &pending{done: t.done, results: t.results, index: i, step: s.step}
		result.users.Store(2)
		handles[i] = newHandle(dtype, &state{pending: result, place: p.unlessFirst()})
	}
	t.held = slices.Concat(inputs, handles)
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.err != nil {
		e.release()
		return nil, e.err
	}
	if e.queue = append(e.queue, t); len(e.queue) == 1 {
		go e.serve(t)
	}
	s.step.await(e, t.done)
	for _, h := range inputs {
		if st := h.step(); st != s.step {
			st.await(e, t.done)
		}
	}
	return handles, nil
}

func (e *Executor) release() {
	if e.slots != nil {
		<-e.slots
	}
}

func (e *Executor) serve(t *task) {
	for t != nil {
		results, err := t.work()
		if err == nil {
			copy(t.results, results)
		}
		t = e.finish(t.site.blame(t.what, err))
	}
}

// finish ends the running task, and after an error all the others too. It returns the next one, or nil.
func (e *Executor) finish(err error) *task {
	e.mu.Lock()
	ended := e.queue[:1]
	if err != nil {
		e.err, ended = err, e.queue
	}
	e.mu.Unlock()
	for _, t := range ended {
		for i := 0; i < len(t.results) && err != nil; i++ {
			t.results[i] = Poisoned(err)
		}
		ReleaseAll(t.held) // Without the lock, since a deallocator may call back.
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	ended = e.queue[:len(ended)]
	for _, t := range ended {
		if len(t.results) == 0 {
			t.scope.Fail(err)
		}
		close(t.done)
		e.release()
	}
	clear(ended)
	if e.queue = e.queue[len(ended):]; len(e.queue) == 0 {
		return nil
	}
	return e.queue[0]
}

// Wait returns when the ops submitted so far have finished, with the error that has poisoned e, if any.
func (e *Executor) Wait(ctx context.Context) error {
	var last chan struct{}
	e.mu.Lock()
	if len(e.queue) > 0 {
		last = e.queue[len(e.queue)-1].done
	}
	e.mu.Unlock()
	if last != nil {
		select {
		case <-last:
		case <-ctx.Done():
			return status.Annotate(ctx.Err(), "the wait was stopped")
		}
	}
	return e.poison()
}

func (e *Executor) poison() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.err
}

// Clear lets a poisoned executor take ops again. The handles of those that it dropped stay poisoned.
func (e *Executor) Clear() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.err = nil
}
