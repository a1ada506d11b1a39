package resource

import "context"

// Turns lets the runs that write some state do so one at a time. Make it with a capacity of 1.
type Turns chan struct{}

// Turn is one run's hold on a Turns. It is for one goroutine at a time, and a nil Turn holds nothing.
type Turn struct {
	turns Turns
	held  bool
}

type turnKey struct{}

// Take waits for a turn, and returns it with a context in which TurnOf finds it.
func (t Turns) Take(ctx context.Context) (context.Context, *Turn, error) {
	turn := &Turn{turns: t}
	return context.WithValue(ctx, turnKey{}, turn), turn, turn.Resume(ctx)
}

// TurnOf returns the turn of the run that has a context, or nil. An op that blocks yields it meanwhile, since
// the run that would unblock the op may need one.
func TurnOf(ctx context.Context) *Turn {
	turn, _ := ctx.Value(turnKey{}).(*Turn)
	return turn
}

// Yield lets another run have the turn.
func (t *Turn) Yield() {
	if t != nil && t.held {
		t.held = false
		<-t.turns
	}
}

// Resume waits to have the turn again, or for ctx to end.
func (t *Turn) Resume(ctx context.Context) error {
	if t == nil || t.held {
		return nil
	}
	select {
	case t.turns <- struct{}{}:
		t.held = true
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
