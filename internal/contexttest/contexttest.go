// Package contexttest has contexts with which tests stop work at an exact point.
package contexttest

import "context"

// EndingAfter returns a context whose Err reports a cancellation once it has been asked so many times. Its Done stays
// that of ctx. It is for one goroutine.
func EndingAfter(ctx context.Context, questions int) context.Context { return &ending{ctx, questions} }

type ending struct {
	context.Context
	questions int
}

func (c *ending) Err() error {
	if c.questions--; c.questions < 0 {
		return context.Canceled
	}
	return nil
}
