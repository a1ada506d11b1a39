// Package fanout runs the parts of a piece of work at once, where they may wait for one another.
package fanout

import (
	"context"
	"sync"

	"github.com/tenon-ml/tenon/internal/ops"
)

// Each does something for all items at once, and waits. The first error is the one returned: it goes to abort,
// which may be nil, and then cancels the others.
func Each[T any](ctx context.Context, items []T, abort func(error), do func(context.Context, T) error) error {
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
