package worker

import (
	"context"
	"sync"
	"time"

	"github.com/tenon-ml/tenon/internal/ops"
)

// together does something for all items at once, and waits. The first error is the one returned: it goes to abort,
// which may be nil, and then cancels the others.
func together[T any](ctx context.Context, items []T, abort func(error), do func(context.Context, T) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var first error
	var failing sync.Once
	attempt := func(item T) {
		err := func() (err error) {
			defer ops.Recover(&err)
			return do(ctx, item)
		}()
		if err != nil {
			failing.Do(func() {
				if first = err; abort != nil {
					abort(err)
				}
				cancel()
			})
		}
	}
	var others sync.WaitGroup
	for i, item := range items {
		if i == len(items)-1 {
			attempt(item)
		} else {
			others.Go(func() { attempt(item) })
		}
	}
	others.Wait()
	return first
}

// tidy makes a call that frees something on another task, without waiting for it. If it fails, the task is gone, or
// frees that with the rest of its client's state.
func (w *Worker) tidy(call func(context.Context) error) {
	w.background.Go(func() {
		ctx, cancel := context.WithTimeout(w.life, time.Minute)
		defer cancel()
		if err := call(ctx); err != nil {
			w.config.Log.Debug("could not tidy up on another task", "error", err)
		}
	})
}
