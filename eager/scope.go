package eager

import (
	"context"

	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/ops"
)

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
