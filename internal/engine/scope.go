// Package engine executes ops one at a time, or traces them into functions. The package eager is its public face.
//
// Nothing here returns an op's error where it has results: they are poisoned instead, and so is whatever is computed
// from them.
package engine

import (
	"context"
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/internal/collective"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/plan"
	"github.com/tenon-ml/tenon/internal/pool"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/status"
)

// Context owns devices, resources and a cache of kernels. It is safe for concurrent use.
type Context struct {
	shared  *resource.Manager // The first CPU's, if that outlives the context.
	config  plan.Config
	devices Devices

	cpus     []*place
	places   atomic.Pointer[[]*place] // The CPUs, and then the devices that were added.
	placesMu sync.Mutex               // Guards changes of places, and closed.
	closed   bool
	soft     atomic.Bool

	workers    sync.Pool // Of *worker.
	recyclers  sync.Pool // Of *recycler.
	operations operationCache
}

// worker is what one op at a time runs with.
type worker struct {
	env  ops.Env
	team *pool.Team
}

// Devices says what devices a context starts with.
type Devices struct {
	CPUs int // At least one is made.
	// Warn takes what device.Warn has to say, and may be nil.
	Warn func(text string)
}

// NewContext returns a context with one CPU.
func NewContext(config plan.Config) *Context { return NewContextWith(config, Devices{}) }

// NewContextWith returns a context. The first CPU has the configuration's resources, if there are any, and every other
// its own.
func NewContextWith(config plan.Config, devices Devices) *Context {
	shared := config.Env.Resources
	if shared == nil {
		config.Env.Resources = new(resource.Manager)
	}
	if config.Env.Collectives == nil {
		config.Env.Collectives = new(collective.Runtime)
	}
	config = config.WithCompiler()
	c := &Context{config: config, shared: shared, devices: devices}
	c.addCPUs(devices.CPUs)
	c.operations.seed = maphash.MakeSeed()
	c.workers.New = func() any { return &worker{config.Env, pool.NewTeam(config.Threads)} }
	c.recyclers.New = func() any { return new(recycler) }
	return c
}

// Config returns what ops and functions on the first CPU run in.
func (c *Context) Config() plan.Config { return c.cpus[0].config() }

// Recorder is told of ops as they run or are traced. A tape is one.
type Recorder interface {
	// Watches reports whether an op with these inputs is to be recorded. It must not keep the slice.
	Watches(inputs []*Handle) bool
	Record(n *Node)
	// Spent reports whether it has stopped recording for good.
	Spent() bool
}

// Scope says how ops are carried out. It never changes, and is safe for concurrent use unless it is tracing.
type Scope struct {
	context   *Context
	ctx       context.Context
	done      <-chan struct{}
	executor  *Executor // Nil to run each op in its call.
	on        *wish     // Nil if it names no device.
	policy    device.CopyPolicy
	relay     *relay
	trace     *Trace
	recorders []Recorder
	step      *step
	fault     *atomic.Pointer[error] // The first failure of an op without results.
}

// Scope returns a scope whose ops run at once, until ctx ends.
func (c *Context) Scope(ctx context.Context) *Scope {
	return &Scope{context: c, ctx: ctx, done: ctx.Done(), fault: new(atomic.Pointer[error])}
}

// Context returns the context that s belongs to.
func (s *Scope) Context() *Context { return s.context }

// Cancellation returns the context that stops s's ops.
func (s *Scope) Cancellation() context.Context { return s.ctx }

// Executor returns what runs s's ops, or nil if their callers do.
func (s *Scope) Executor() *Executor { return s.executor }

// Trace returns the trace that s adds ops to, or nil.
func (s *Scope) Trace() *Trace { return s.trace }

// Recording reports whether s has a recorder that is not spent.
func (s *Scope) Recording() bool {
	return slices.ContainsFunc(s.recorders, func(r Recorder) bool { return !r.Spent() })
}

// WithCancellation returns a scope whose ops stop when ctx ends.
func (s *Scope) WithCancellation(ctx context.Context) *Scope {
	derived := *s
	derived.ctx, derived.done = ctx, ctx.Done()
	return &derived
}

// WithExecutor returns a scope whose ops e runs, or for nil their callers.
func (s *Scope) WithExecutor(e *Executor) *Scope {
	derived := *s
	derived.executor = e
	return &derived
}

// WithRecorder returns a scope that has one more recorder, and none that is spent.
func (s *Scope) WithRecorder(r Recorder) *Scope {
	derived := *s
	derived.recorders = append(slices.DeleteFunc(slices.Clone(s.recorders), Recorder.Spent), r)
	return &derived
}

// WithoutRecorders returns a scope that records nothing.
func (s *Scope) WithoutRecorders() *Scope {
	derived := *s
	derived.recorders = nil
	return &derived
}

// WithOwnErr returns a scope that keeps the failures of its ops without results apart from those of s.
func (s *Scope) WithOwnErr() *Scope {
	derived := *s
	derived.fault = new(atomic.Pointer[error])
	return &derived
}

// Eagerly returns a scope that neither traces nor records, and whose results outlive any step.
func (s *Scope) Eagerly() *Scope {
	derived := *s
	derived.trace, derived.recorders, derived.step = nil, nil, nil
	return &derived
}

// Err returns the first failure of an op without results, in s or the scopes that share its origin.
func (s *Scope) Err() error {
	if err := s.fault.Load(); err != nil {
		return *err
	}
	return nil
}

// Fail makes err what Err returns, unless it is nil or there is an error already.
func (s *Scope) Fail(err error) {
	if err != nil {
		kept := err
		s.fault.CompareAndSwap(nil, &kept)
	}
}

func (s *Scope) stopped() error {
	if s.done == nil {
		return nil
	}
	select {
	case <-s.done:
		return status.Annotate(s.ctx.Err(), "the op was stopped")
	default:
		return nil
	}
}
