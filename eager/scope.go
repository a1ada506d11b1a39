package eager

import (
	"context"
	"log/slog"
	"slices"
	"sync"

	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/limits"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/plan"
	"github.com/tenon-ml/tenon/internal/sandbox"
)

// Context owns devices, named resources, the streams of seeded random ops, and a cache of kernels. Most programs need
// only the one behind [NewScope]. It is safe for concurrent use. Make one with [NewContext].
type Context engine.Context

// Config is how a [Context] runs its ops. The zero value is the default.
type Config struct {
	// Threads limits the threads that one op or function uses. Zero means GOMAXPROCS.
	Threads int
	// FileAccess lists the folders in which ops may read and write files. They may be URLs, and "*" stands for all.
	FileAccess []string
	// WithoutOptimizations names optimisations to switch off, as the option of that name in package tenon does.
	WithoutOptimizations []string
	// Logger takes what print ops print, and warnings. Without one they are silent.
	Logger *slog.Logger
	// CPUs is the number of CPU devices, which share the cores and have their own resources. Zero means one.
	CPUs int
	// SoftPlacement runs an op that asks for an absent device on a CPU. Without it, the op is INVALID_ARGUMENT.
	SoftPlacement bool
	// Limits bound each op and each function.
	Limits Limits
}

// NewContext returns a context that shares nothing with others.
func NewContext(config Config) *Context {
	env := ops.Env{Files: sandbox.New(nil, "", config.FileAccess), Limits: limits.Limits(config.Limits)}
	devices := engine.Devices{CPUs: config.CPUs}
	if config.Logger != nil {
		devices.Warn = func(text string) { config.Logger.Warn(text) }
		env.Print = func(text string) { config.Logger.Info(text) }
	}
	off := slices.Clone(config.WithoutOptimizations)
	c := engine.NewContextWith(plan.Config{Env: env, Threads: config.Threads, Off: off}, devices)
	c.SetSoftPlacement(config.SoftPlacement)
	return (*Context)(c)
}

// NewScope returns a scope whose ops run as they are called, and fail once ctx has ended.
func (c *Context) NewScope(ctx context.Context) *Scope {
	return (*Scope)((*engine.Context)(c).Scope(ctx))
}

var defaultContext = sync.OnceValue(func() *Context { return NewContext(Config{}) })

// NewScope returns a scope of the program's default [Context].
func NewScope(ctx context.Context) *Scope { return defaultContext().NewScope(ctx) }

// Scope says how ops are carried out: under which context, on which device, by which executor, on which tapes, and
// whether they run or are traced. It never changes; its methods derive others. It is safe for concurrent use, except
// in a trace. It comes from [NewScope] or [Context.NewScope]: as with a [context.Context], a nil one must not be
// passed.
type Scope engine.Scope

func (s *Scope) core() *engine.Scope { return (*engine.Scope)(s) }

// Context returns the context that stops s's ops.
func (s *Scope) Context() context.Context { return s.core().Cancellation() }

// WithContext returns a scope whose ops, even blocked ones, end with CANCELLED or DEADLINE_EXCEEDED when ctx does.
func (s *Scope) WithContext(ctx context.Context) *Scope {
	return (*Scope)(s.core().WithCancellation(ctx))
}

// WithExecutor returns a scope whose ops e runs in the background. With nil, each runs in its call again.
func (s *Scope) WithExecutor(e *Executor) *Scope {
	return (*Scope)(s.core().WithExecutor((*engine.Executor)(e)))
}

// Tracing reports whether s adds its ops to a function, so that their results have no values yet.
func (s *Scope) Tracing() bool { return s.core().Trace() != nil }

// Err returns the first failure of an op that has no result to poison, such as an assignment. Scopes that are derived
// from one another share it, except that a step and a trace each return their own. It doesn't wait for the ops
// on an executor.
func (s *Scope) Err() error { return s.core().Err() }

// Step calls body with a scope whose results are recycled when it returns, so that the next step allocates almost
// nothing. Its handles are poisoned from then on: read what you need inside it. Variables keep what they are assigned,
// and the result of an op on a scope from outside, such as Identity, stays too.
//
// Step waits for the ops on executors that are its own or take its handles, and returns body's error or else that of
// an op without results. Steps nest. Stacks and tensor arrays made in one are destroyed when the outermost ends.
func (s *Scope) Step(body func(s *Scope) error) error {
	if body == nil {
		return engine.Blame("Step", ops.Invalidf("the body is nil"))
	}
	return s.core().Step(func(s *engine.Scope) error { return body((*Scope)(s)) })
}

// Executor runs ops in the background, strictly in order. They return pending handles at once, and reading one waits.
//
// The first op that fails poisons the executor: those still queued are dropped, related or not, and new ones are
// refused, all with its error. An executor needs no Close, and is safe for concurrent use.
type Executor engine.Executor

// NewExecutor returns an executor. If inFlight is above 0, a call blocks while that many ops are unfinished, which
// bounds the memory that they hold.
func NewExecutor(inFlight int) *Executor { return (*Executor)(engine.NewExecutor(inFlight)) }

// Wait returns when the ops submitted so far have finished, with the error that has poisoned e, if any.
func (e *Executor) Wait(ctx context.Context) error { return (*engine.Executor)(e).Wait(ctx) }

// Clear lets a poisoned executor take ops again. The handles of those that it dropped stay poisoned.
func (e *Executor) Clear() { (*engine.Executor)(e).Clear() }
