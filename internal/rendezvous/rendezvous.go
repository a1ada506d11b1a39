// Package rendezvous hands tensors from the _Send nodes of a step to its _Recv nodes, under TensorFlow's keys.
//
// A nil tensor is a dead one: the value of a branch that was not taken.
package rendezvous

import (
	"context"
	"slices"
	"sync"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/status"
)

// Rendezvous is where the transfers of one step meet. It is safe for concurrent use.
type Rendezvous interface {
	// Send never waits. It copies a tensor that is not a Heap one. Values under one key arrive in order.
	Send(key Key, t *dense.Tensor) error
	// Recv waits for a value, and takes it. If ctx ends first, the value is left for another call.
	Recv(ctx context.Context, key Key) (*dense.Tensor, error)
	// Abort drops all values, and fails all calls, now and later, with err. Only the first Abort counts.
	Abort(err error)
	// Context ends at Abort, whose error is its cause.
	Context() context.Context
}

// Local is a rendezvous within the process.
type Local struct {
	ctx   context.Context
	abort context.CancelCauseFunc

	mu      sync.Mutex
	values  map[Key][]*dense.Tensor
	waiters map[Key][]chan *dense.Tensor
}

// New returns an empty rendezvous. It needs no cleanup.
func New() *Local {
	l := &Local{values: map[Key][]*dense.Tensor{}, waiters: map[Key][]chan *dense.Tensor{}}
	l.ctx, l.abort = context.WithCancelCause(context.Background())
	return l
}

// Send implements [Rendezvous].
func (l *Local) Send(key Key, t *dense.Tensor) error {
	if t != nil {
		t = t.Keep()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := context.Cause(l.ctx); err != nil {
		return err
	}
	if waiter, ok := shift(l.waiters, key); ok {
		waiter <- t
	} else {
		l.values[key] = append(l.values[key], t)
	}
	return nil
}

// Recv implements [Rendezvous].
func (l *Local) Recv(ctx context.Context, key Key) (*dense.Tensor, error) {
	l.mu.Lock()
	if t, ok := shift(l.values, key); ok {
		l.mu.Unlock()
		return t, nil
	}
	waiter := make(chan *dense.Tensor, 1)
	l.waiters[key] = append(l.waiters[key], waiter)
	l.mu.Unlock()
	select {
	case t := <-waiter:
		return t, nil
	case <-ctx.Done():
	case <-l.ctx.Done():
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	at := slices.Index(l.waiters[key], waiter)
	if at < 0 {
		return <-waiter, nil // It came meanwhile.
	}
	if l.waiters[key] = slices.Delete(l.waiters[key], at, at+1); len(l.waiters[key]) == 0 {
		delete(l.waiters, key)
	}
	if err := context.Cause(l.ctx); err != nil {
		return nil, err
	}
	return nil, status.Annotate(ctx.Err(), "waiting for %q from %s", key.Name, key.Sender)
}

// Abort implements [Rendezvous].
func (l *Local) Abort(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.abort(err)
	clear(l.values)
}

// Context implements [Rendezvous].
func (l *Local) Context() context.Context { return l.ctx }

// shift takes the first item of a key's queue.
func shift[T any](queues map[Key][]T, key Key) (first T, ok bool) {
	queue := queues[key]
	if len(queue) == 0 {
		return first, false
	}
	first, queue[0] = queue[0], first
	if queues[key] = queue[1:]; len(queue) == 1 {
		delete(queues, key)
	}
	return first, true
}
