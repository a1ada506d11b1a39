package tfe

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/internal/engine"
)

// Thread stands for one of the caller's threads. The zero value is ready to use, and nil is a thread that has changed
// no setting.
type Thread struct {
	contexts sync.Map // Those in which it has settings, as keys.
}

// End drops the thread's settings in all contexts.
func (t *Thread) End() {
	for c := range t.contexts.Range {
		c.(*Context).threads.Delete(t)
	}
}

func (c *Context) forgetThreads() {
	for t := range c.threads.Range {
		t.(*Thread).contexts.Delete(c)
	}
}

// settings say how a thread's ops run. Only the cache changes.
type settings struct {
	executor *engine.Executor // Nil runs each op in its call.
	policy   device.CopyPolicy
	scope    *engine.Scope
	placed   atomic.Pointer[placedScope] // The one for the device that was last named.
}

type placedScope struct {
	device string
	scope  *engine.Scope
}

func (c *Context) newSettings(executor *engine.Executor, policy device.CopyPolicy) *settings {
	scope := c.Engine.Scope(context.Background()).WithExecutor(executor).WithCopyPolicy(policy)
	return &settings{executor: executor, policy: policy, scope: scope}
}

func (c *Context) settingsOf(t *Thread) *settings {
	if t != nil {
		if own, ok := c.threads.Load(t); ok {
			return own.(*settings)
		}
	}
	return c.defaults
}

func (c *Context) configure(t *Thread, executor *engine.Executor, policy device.CopyPolicy) {
	t.contexts.Store(c, nil)
	c.threads.Store(t, c.newSettings(executor, policy))
}

// Executor returns a thread's executor, which is nil if ops run in their calls.
func (c *Context) Executor(t *Thread) *engine.Executor { return c.settingsOf(t).executor }

// SetExecutor changes the executor of a thread, which is not nil.
func (c *Context) SetExecutor(t *Thread, e *engine.Executor) { c.configure(t, e, c.Policy(t)) }

// Policy returns how a thread's ops treat inputs on other devices.
func (c *Context) Policy(t *Thread) device.CopyPolicy { return c.settingsOf(t).policy }

// SetPolicy changes the policy of a thread, which is not nil.
func (c *Context) SetPolicy(t *Thread, p device.CopyPolicy) { c.configure(t, c.Executor(t), p) }

// executors returns the asynchronous ones that are in use.
func (c *Context) executors() (all []*engine.Executor) {
	if e := c.defaults.executor; e != nil {
		all = append(all, e)
	}
	for _, own := range c.threads.Range {
		if e := own.(*settings).executor; e != nil {
			all = append(all, e)
		}
	}
	return all
}

// scope returns the scope of a thread's op, and whether its caller waits for the results.
func (c *Context) scope(t *Thread, on string, inputs []*engine.Handle) (s *engine.Scope, waits bool) {
	own := c.settingsOf(t)
	if s = own.scope; on != "" {
		placed := own.placed.Load()
		if placed == nil || placed.device != on {
			placed = &placedScope{on, s.On(on)}
			own.placed.Store(placed)
		}
		s = placed.scope
	}
	// A custom device is called on the caller's thread, so that the ops which it runs can go to that one's executor.
	if own.executor != nil && c.hasCustom.Load() && s.Custom(inputs) {
		return s.WithExecutor(nil), true
	}
	return s, own.executor == nil
}
