package rendezvous

import (
	"context"

	"github.com/tenon-ml/tenon/internal/dense"
)

// Remote is a step's rendezvous on one task of a cluster. What is sent stays here until its receiver pulls it.
type Remote struct {
	Rendezvous // This task's.
	// IsLocal reports whether a device belongs to this task.
	IsLocal func(device string) bool
	// Pull fetches a value from the task of the key's sender. It must return when ctx ends.
	Pull func(ctx context.Context, key Key) (*dense.Tensor, error)
}

// Recv implements [Rendezvous].
func (r Remote) Recv(ctx context.Context, key Key) (*dense.Tensor, error) {
	if r.IsLocal(key.Sender) {
		return r.Rendezvous.Recv(ctx, key)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.Context(), cancel)()
	t, err := r.Pull(ctx, key)
	if cause := context.Cause(r.Context()); cause != nil {
		return nil, cause
	}
	return t, err
}
