// Package flow bounds the requests that a model has in hand, and merges them into batches.
package flow

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/status"
)

// Run computes a signature's outputs. An input that is left out is nil.
type Run func(ctx context.Context, inputs []*dense.Tensor) ([]*dense.Tensor, error)

// Gate is the queue of one model.
type Gate struct {
	turns           chan struct{}
	requests, bytes atomic.Int64
	mostRequests    int64
	mostBytes       int64

	mu      sync.Mutex
	uploads *Upload // The first of those that are still arriving. A map would pass more lines between cores.
}

// NewGate returns a gate that lets so many run at once and so many more wait, with so many bytes between them.
func NewGate(running, waiting int, bytes int64) *Gate {
	return &Gate{turns: make(chan struct{}, running), mostRequests: int64(running) + int64(waiting), mostBytes: bytes}
}

// Enter admits a request, which must Leave, or refuses it at once.
func (g *Gate) Enter() error {
	if !g.take(&g.requests, 1, g.mostRequests) {
		return status.Errorf(status.ResourceExhausted,
			"the model is overloaded, with %d requests in hand; try again later", g.mostRequests)
	}
	return nil
}

// take adds to a count unless that would pass its limit even without the uploads that lag.
func (g *Gate) take(count *atomic.Int64, more, most int64) bool {
	for {
		if now := count.Load(); more > most-now {
			if !g.dropLaggard() && count.Load() == now {
				return false
			}
		} else if count.CompareAndSwap(now, now+more) {
			return true
		}
	}
}

// Leave ends a request that was admitted.
func (g *Gate) Leave() { g.requests.Add(-1) }

// Reserve counts bytes that a request holds until Free, or refuses them at once.
func (g *Gate) Reserve(bytes int) error {
	if !g.take(&g.bytes, int64(bytes), g.mostBytes) {
		return status.Errorf(status.ResourceExhausted,
			"the model is overloaded, with nearly %d bytes of requests in hand; try again later", g.mostBytes)
	}
	return nil
}

// Hold is Reserve for a request that may be larger than the limit, and then runs if it is alone. It returns how many
// bytes to free.
func (g *Gate) Hold(bytes int) (held int, err error) {
	held = int(min(int64(bytes), g.mostBytes))
	return held, g.Reserve(held)
}

// Free undoes Reserve.
func (g *Gate) Free(bytes int) { g.bytes.Add(-int64(bytes)) }

// Limit returns a function that waits for its turn, and calls run.
func (g *Gate) Limit(run Run) Run {
	return func(ctx context.Context, inputs []*dense.Tensor) ([]*dense.Tensor, error) {
		if err := g.takeTurn(ctx); err != nil {
			return nil, err
		}
		defer g.endTurn()
		return run(ctx, inputs)
	}
}

func (g *Gate) takeTurn(ctx context.Context) error {
	select {
	case g.turns <- struct{}{}:
		return nil
	default:
	}
	select {
	case g.turns <- struct{}{}:
		return nil
	case <-ctx.Done():
		return stopped(ctx)
	}
}

func (g *Gate) endTurn() { <-g.turns }

func (g *Gate) isCrowded() bool { return 2*g.requests.Load() > g.mostRequests }

func stopped(ctx context.Context) error {
	return status.Annotate(ctx.Err(), "the request was stopped while it waited for the model")
}
