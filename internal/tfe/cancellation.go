package tfe

import (
	"context"
	"sync"
	"sync/atomic"
)

// Cancellation stops the ops that carry it, and runs callbacks, once and for good. It is safe for concurrent use.
type Cancellation struct {
	ctx    context.Context
	cancel context.CancelFunc
	tokens atomic.Int64
	done   chan struct{} // Closed when the callbacks have run.

	mu        sync.Mutex
	callbacks map[int64]func() // Nil once it has begun.
}

// NewCancellation returns one that has not fired.
func NewCancellation() *Cancellation {
	c := &Cancellation{done: make(chan struct{}), callbacks: map[int64]func(){}}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	return c
}

// Token returns a new key for a callback.
func (c *Cancellation) Token() int64 { return c.tokens.Add(1) - 1 }

// Register adds a callback, and reports false if that is too late.
func (c *Cancellation) Register(token int64, callback func()) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.callbacks != nil {
		c.callbacks[token] = callback
	}
	return c.callbacks != nil
}

// TryWithdraw removes a callback, and reports false if that is too late.
func (c *Cancellation) TryWithdraw(token int64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.callbacks, token)
	return c.callbacks != nil
}

// Withdraw is like TryWithdraw, but if it is too late it waits for the callbacks, so none of them may call it.
func (c *Cancellation) Withdraw(token int64) bool {
	if c.TryWithdraw(token) {
		return true
	}
	<-c.done
	return false
}

// Cancel stops the ops and runs the callbacks, unless that has begun already.
func (c *Cancellation) Cancel() {
	c.mu.Lock()
	callbacks := c.callbacks
	c.callbacks = nil
	c.cancel()
	c.mu.Unlock()
	if callbacks == nil {
		return
	}
	defer close(c.done)
	for _, callback := range callbacks {
		callback()
	}
}

// Abandon runs the callbacks that are still waiting, since nothing else could.
func (c *Cancellation) Abandon() {
	c.mu.Lock()
	waiting := len(c.callbacks) > 0
	c.mu.Unlock()
	if waiting {
		c.Cancel()
	}
}

// Cancelled reports whether Cancel has finished.
func (c *Cancellation) Cancelled() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// Cancelling reports whether Cancel is running the callbacks.
func (c *Cancellation) Cancelling() bool { return c.ctx.Err() != nil && !c.Cancelled() }
