package flow

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/leaktest"
	"github.com/tenon-ml/tenon/internal/serve/config"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
)

func TestMain(m *testing.M) { os.Exit(leaktest.Run(m)) }

// rig is a batcher that waits for full batches, and notes the shape of each run's first input.
type rig struct {
	*Batcher
	t    *testing.T
	runs []string
}

func newRig(t *testing.T, limits config.Batching, compute func(x *dense.Tensor) *dense.Tensor) *rig {
	r := &rig{t: t}
	limits.Wait = time.Hour
	gate := NewGate(1, 9, 0)
	r.Batcher = NewBatcher(limits, gate, func(_ context.Context, in []*dense.Tensor) ([]*dense.Tensor, error) {
		r.runs = append(r.runs, in[0].Shape().String())
		return []*dense.Tensor{compute(in[0])}, nil
	})
	return r
}

// ask sends the tensors at once, and checks the answers against runs alone.
func (r *rig) ask(ctx context.Context, compute func(*dense.Tensor) *dense.Tensor, requests ...*dense.Tensor) {
	var all sync.WaitGroup
	for _, x := range requests {
		all.Go(func() {
			if out, err := r.Run(ctx, []*dense.Tensor{x, nil}); err != nil || !dense.Identical(out[0], compute(x)) {
				r.t.Errorf("%v gave %v, %v", x, out, err)
			}
		})
	}
	all.Wait()
}

func (r *rig) wantRuns(want string) {
	r.t.Helper()
	if slices.Sort(r.runs); fmt.Sprint(r.runs) != want {
		r.t.Errorf("the runs were %v, want %s", r.runs, want)
	}
	r.runs = nil
}

func TestRequestsOfOneKindAreMerged(t *testing.T) {
	same := (*dense.Tensor).Clone
	r := newRig(t, config.Batching{MaxRows: 3}, same)
	r.ask(t.Context(), same, dense.Vector[int32](1, 2, 3, 4), dense.Scalar[int32](1), dense.Vector[int32]())
	r.wantRuns("[[0] [4] []]")
	r.ask(t.Context(), same, dense.Vector[int32](1), dense.Vector[int32](2, 3),
		dense.Of([]string{"a", "b"}, 1, 2), dense.Of([]string{"c", "d", "e", "f"}, 2, 2),
		dense.Of([]string{"g"}, 1, 1), dense.Of([]string{"h", "i"}, 2, 1))
	r.wantRuns("[[3,1] [3,2] [3]]")
}

func TestAnOutputWithoutRowsIsNeverSplit(t *testing.T) {
	constant := func(*dense.Tensor) *dense.Tensor { return dense.Vector("yes", "no") }
	r := newRig(t, config.Batching{MaxRows: 2}, constant)
	r.ask(t.Context(), constant, dense.Vector[int32](1), dense.Vector[int32](2))
	r.wantRuns("[[1] [1] [2]]")
	r.ask(t.Context(), constant, dense.Vector[int32](1))
	r.wantRuns("[[1]]")
}

func TestTheMembersOfABatchThatPanicsRunAlone(t *testing.T) {
	r := newRig(t, config.Batching{MaxRows: 2}, func(x *dense.Tensor) *dense.Tensor {
		if x.Len() > 1 {
			panic("a defect")
		}
		return x
	})
	r.ask(t.Context(), (*dense.Tensor).Clone, dense.Vector[int32](1), dense.Vector[int32](2))
	r.wantRuns("[[1] [1] [2]]")
}

func TestTheWaitEndsForADeadlineOrACrowd(t *testing.T) {
	same := (*dense.Tensor).Clone
	r := newRig(t, config.Batching{Sizes: []int{8, 4}}, same)
	soon, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	r.ask(soon, same, dense.Vector[int32](1))
	r.wantRuns("[[1]]")

	var first sync.WaitGroup
	first.Go(func() { r.ask(t.Context(), same, dense.Vector[int32](1, 2)) })
	for open := 0; open == 0; time.Sleep(time.Millisecond) {
		r.mu.Lock()
		open = len(r.open)
		r.mu.Unlock()
	}
	for range 6 {
		statustest.Want(t, r.gate.Enter(), status.OK)
	}
	r.ask(t.Context(), same, dense.Vector[int32](3))
	first.Wait()
	r.wantRuns("[[4]]")
}

func TestAnAbandonedBatchNeverRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, config.Batching{}, (*dense.Tensor).Clone)
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := r.Run(ctx, []*dense.Tensor{dense.Vector[int32](1)})
		statustest.Want(t, err, status.Cancelled)
		time.Sleep(2 * time.Hour)
		r.wantRuns("[]")
	})
}
