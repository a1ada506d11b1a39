package eager_test

import (
	"context"
	"log/slog"
	"testing"
	"testing/synctest"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/status"
)

// gate is a log handler that holds up each print op until it is let through.
type gate struct {
	slog.Handler
	open chan struct{}
}

func (g gate) Enabled(context.Context, slog.Level) bool { return true }

func (g gate) Handle(context.Context, slog.Record) error {
	<-g.open
	return nil
}

// heldUp returns a scope whose executor is stuck in its first op until release is called.
func heldUp(t *testing.T, e *eager.Executor) (s *eager.Scope, release func()) {
	g := gate{open: make(chan struct{})}
	s = eager.NewContext(eager.Config{Logger: slog.New(g)}).NewScope(t.Context()).WithExecutor(e)
	s.Execute(nil, "PrintV2", []eager.Operand{"wait"})
	return s, func() { close(g.open) }
}

func TestExecutorKeepsOrder(t *testing.T) {
	e := eager.NewExecutor(0)
	s, release := heldUp(t, e)
	v := eager.NewVariable(s, "v", 1)
	for i := range 4 {
		v.Assign(s, do(s, "AddV2", do(s, "Mul", v, 10), i))
	}
	last := v.Read(s)
	want(t, v.Read(s.WithExecutor(nil)), "int32 [] {1}")
	want(t, last.DType(), "int32")
	release()
	want(t, do(s.WithExecutor(eager.NewExecutor(1)), "Neg", last), "int32 [] {-10123}")
	wantError(t, e.Wait(t.Context()), status.OK)
}

func TestFirstErrorPoisonsTheExecutorUntilItIsCleared(t *testing.T) {
	e := eager.NewExecutor(0)
	s, release := heldUp(t, e)
	before := do(s, "Neg", 1)
	do(s, "Reshape", 1, []int{2})
	unrelated := do(s, "Neg", 2)
	release()
	for _, err := range []error{e.Wait(t.Context()), e.Wait(t.Context()), unrelated.Err(), do(s, "Neg", 3).Err()} {
		wantError(t, err, status.InvalidArgument, "Reshape at execute_test.go")
	}
	e.Clear()
	want(t, do(s, "Neg", before), "int32 [] {1}")
	wantError(t, unrelated.Err(), status.InvalidArgument)
	wantError(t, e.Wait(t.Context()), status.OK)
}

func TestInFlightLimitBlocksTheSubmitter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := eager.NewExecutor(2)
		s, release := heldUp(t, e)
		do(s, "Neg", 1)
		ctx, cancel := context.WithCancel(t.Context())
		results := make(chan *eager.Handle, 2)
		go func() { results <- do(s.WithContext(ctx), "Neg", 2) }()
		go func() { results <- do(s, "Neg", 3) }()
		if synctest.Wait(); len(results) > 0 {
			t.Error("a third op was let in")
		}
		cancel()
		wantError(t, (<-results).Err(), status.Cancelled)
		wantError(t, e.Wait(ctx), status.Cancelled)
		release()
		want(t, <-results, "int32 [] {-3}")
	})
}
