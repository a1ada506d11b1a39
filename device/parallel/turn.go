package parallel

import (
	"context"
	"sync/atomic"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

// reservation is a turn that lasts until it is collected. The ops under its context take turns among themselves.
type reservation struct {
	ctx         context.Context
	outer, turn chan struct{}
	ended       atomic.Bool
}

type reservationKey struct{ device *Device }

// takeTurn waits until no other op is uncollected. The caller ends its turn by receiving from the result.
func (d *Device) takeTurn(ctx context.Context) (chan struct{}, error) {
	turn := d.turn
	if r, ok := ctx.Value(reservationKey{d}).(*reservation); ok && !r.ended.Load() {
		turn = r.turn
	}
	select {
	case turn <- struct{}{}:
		return turn, nil
	case <-ctx.Done():
		return nil, errStopped(ctx)
	case <-d.crew.closed:
		return nil, errClosed()
	}
}

func (d *Device) reserve(s *eager.Scope, hasBody bool) (*reservation, error) {
	if !hasBody || s.Tracing() {
		return nil, ops.Invalidf("it needs a body, and a scope that is not tracing")
	}
	// What is queued may need the device, and the body may need its results.
	if e := (*engine.Scope)(s).Executor(); e != nil {
		if err := e.Wait(s.Context()); err != nil {
			return nil, err
		}
	}
	outer, err := d.takeTurn(s.Context())
	if err != nil {
		return nil, err
	}
	r := &reservation{outer: outer, turn: make(chan struct{}, 1)}
	r.ctx = context.WithValue(s.Context(), reservationKey{d}, r)
	return r, nil
}

func (r *reservation) end() {
	r.ended.Store(true)
	<-r.outer
}

func errStopped(ctx context.Context) error {
	return status.Annotate(ctx.Err(), "the op on the parallel device was stopped")
}

func errClosed() error {
	return ops.Invalidf("the parallel device has been removed from its context")
}
