package eager

import (
	"context"

	"github.com/tenon-ml/tenon/internal/engine"
)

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
