package golden

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
)

// fading is a context that is cancelled once it has been asked so often whether it has ended.
type fading struct {
	context.Context
	cancel context.CancelFunc
	left   atomic.Int64
}

func (c *fading) Err() error {
	if c.left.Add(-1) < 0 {
		c.cancel()
	}
	return c.Context.Err()
}

func TestStoppedImportsLeaveAModelRight(t *testing.T) {
	for name, path := range archives(t, "models") {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			files, calls := readModel(t, path)
			model, err := tenon.LoadFS(t.Context(), files, rootOf(files), tenon.WithSignatures())
			must(t, err)
			for _, call := range calls {
				for chances := int64(0); ; chances += 1 + chances/8 {
					ctx := new(fading)
					ctx.Context, ctx.cancel = context.WithCancel(t.Context())
					ctx.left.Store(chances)
					_, err := model.Signature(ctx, call.Name)
					if ctx.cancel(); err == nil {
						break
					}
					if statustest.Want(t, err, status.Cancelled); t.Failed() {
						return
					}
				}
			}
			checkCalls(t, model, calls)
		})
	}
}
