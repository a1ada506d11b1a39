package queue

import (
	"context"
	"slices"
	"sync"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/status"
)

// item has a Heap tensor for each component.
type item []*dense.Tensor

// declaration is what a node's attributes say of a queue.
type declaration struct {
	name     string
	dtypes   []dense.DType
	shapes   []dense.Shape // Empty if items may have any.
	capacity int
	pads     bool
}

// queue is first in, first out, and serves the ops that wait for it in the order of their arrival.
//
// A dequeue takes its items all at once, so one that is cancelled has taken none. Meanwhile those that it waits for
// count neither towards the size nor the capacity, as if it had taken them.
type queue struct {
	declaration

	mu                 sync.Mutex
	items              []item
	enqueues, dequeues []*waiter
	closed, aborted    bool          // Once it is aborted, even the enqueues that were waiting fail.
	changed            chan struct{} // Closed at the next change, or nil if nobody waits for that.
}

// waiter is an op's place in line.
type waiter struct{ wanted int }

func (q *queue) wake() {
	if q.changed != nil {
		close(q.changed)
		q.changed = nil
	}
}

// await puts an op in a line, and calls attempt with q.mu held whenever the op is first, until it is done or fails.
func (q *queue) await(ctx context.Context, line *[]*waiter, w *waiter, attempt func() (done bool, err error)) error {
	*line = append(*line, w)
	q.wake()
	defer func() {
		*line = slices.DeleteFunc(*line, func(other *waiter) bool { return other == w })
		q.wake()
	}()
	for turn := resource.TurnOf(ctx); ctx.Err() == nil; {
		if (*line)[0] == w {
			if done, err := attempt(); done || err != nil {
				return err
			}
		}
		if q.changed == nil {
			q.changed = make(chan struct{})
		}
		changed := q.changed
		q.mu.Unlock()
		turn.Yield()
		select {
		case <-changed:
			_ = turn.Resume(ctx) // It fails only when ctx has ended.
		case <-ctx.Done():
		}
		q.mu.Lock()
	}
	return status.Annotate(ctx.Err(), "the wait for queue %q was stopped", q.name)
}

// unclaimed returns the number of items that no waiting dequeue has a claim on, or less than 0 if they want more.
func (q *queue) unclaimed() int {
	n := len(q.items)
	for _, w := range q.dequeues {
		n -= w.wanted
	}
	return n
}

// enqueue adds the items as there is room. If it fails, those that it has added stay.
func (q *queue) enqueue(ctx context.Context, items []item) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	refusal := func() error { return status.Errorf(status.Cancelled, "queue %q is closed", q.name) }
	if q.closed {
		return refusal()
	}
	if len(items) == 0 {
		return nil
	}
	return q.await(ctx, &q.enqueues, new(waiter), func() (bool, error) {
		if q.aborted {
			return false, refusal()
		}
		for ; len(items) > 0 && q.unclaimed() < q.capacity; items = items[1:] {
			q.items = append(q.items, items[0])
			q.wake()
		}
		return len(items) == 0, nil
	})
}

// dequeue gives n items to take, or if fewer will do and no more can come, those that are left. They leave the queue
// unless take fails.
func (q *queue) dequeue(ctx context.Context, n int, fewer bool, take func(items []item) error) error {
	if n == 0 {
		return take(nil)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.await(ctx, &q.dequeues, &waiter{n}, func() (bool, error) {
		switch have := len(q.items); {
		case have >= n:
		case !q.closed || len(q.enqueues) > 0:
			return false, nil
		case fewer && have > 0:
			n = have
		default:
			return false, status.Errorf(status.OutOfRange,
				"queue %q is closed, and has %d of the %d items that are wanted",
				q.name, have, n)
		}
		if err := take(q.items[:n]); err != nil {
			return false, err
		}
		clear(q.items[:n])
		q.items = q.items[n:]
		return true, nil
	})
}

func (q *queue) close(abort bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed, q.aborted = true, q.aborted || abort
	q.wake()
}

func (q *queue) state() (size int, closed bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return max(q.unclaimed(), 0), q.closed
}
