package parallel_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/device/parallel"
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/op/raw"
	"github.com/tenon-ml/tenon/status"
)

// gate makes accelerator i wait before each Neg, until the result is closed or the op is cancelled.
func (r *rig) gate(i int) chan struct{} {
	gate := make(chan struct{})
	r.gpus[i].Before = func(ctx context.Context, op *device.Op) error {
		if op.Type() != "Neg" {
			return nil
		}
		select {
		case <-gate:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return gate
}

func TestAFailedComponentFreesThoseInACollective(t *testing.T) {
	eachMode(t, "CPU:0 CPU:1", func(t *testing.T, r *rig) {
		checked := eager.Trace(func(s *eager.Scope, in []*eager.Handle) []*eager.Handle {
			x := s.Execute(nil, "CheckNumerics", []eager.Operand{op.Log(s, in[0])}, eager.Attr{Name: "message", Value: "log"})
			return []*eager.Handle{s.Execute(nil, "CollectiveReduceV2", []eager.Operand{x[0], 2, 1, in[1], []*eager.Handle{}},
				eager.Attr{Name: "merge_op", Value: "Add"}, eager.Attr{Name: "final_op", Value: "Id"})[0]}
		})
		for round, x := range [][]eager.Operand{{1.0, -1.0}, {-1.0, 1.0}} {
			results, err := checked.Call(r.s, r.Pack(r.s, x...), 2*round)
			if err == nil {
				err = results[0].Err()
			}
			statustest.Want(t, err, status.InvalidArgument, "NaN", []string{"component 1", "component 0"}[round])
			results, err = checked.Call(r.s, r.Pack(r.s, 1.0, 1.0), 2*round+1)
			statustest.Want(t, err, status.OK)
			r.holds(results[0], 0.0, 0.0)
		}
		statustest.Want(t, r.context.Sync(t.Context()), status.OK)
	})
}

func TestTheErrorIsTheFirstThatIsNotCancelled(t *testing.T) {
	r := newRig(t, parallel.Config{}, "GPU:0", "GPU:1")
	x, begun := r.Indices(r.s), make(chan struct{})
	r.gpus[0].Before = func(context.Context, *device.Op) error {
		<-begun
		return context.Canceled
	}
	r.gpus[1].Before = func(ctx context.Context, _ *device.Op) error {
		close(begun)
		<-ctx.Done()
		return status.Errorf(status.DataLoss, "a bit has flipped")
	}
	statustest.Want(t, op.Neg(r.s, x).Err(), status.DataLoss, "component 1", "flipped")
}

func TestAnAsyncFailureIsReportedOnce(t *testing.T) {
	for way, learn := range map[string]func(r *rig, dropped *eager.Handle) error{
		"result":  func(_ *rig, dropped *eager.Handle) error { return dropped.Err() },
		"sync":    func(r *rig, _ *eager.Handle) error { return r.context.Sync(r.t.Context()) },
		"next op": func(r *rig, _ *eager.Handle) error { synctest.Wait(); return r.Indices(r.s).Err() },
	} {
		t.Run(way, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, parallel.Config{Async: true}, "GPU:0", "GPU:1")
				first, second := r.gate(0), r.gate(1)
				x := r.Pack(r.s, 1, 2)
				earlier := op.Neg(r.s, x)
				bad := raw.FloorDiv(r.s, x, r.Pack(r.s, 0, 1))
				dropped := op.Square(r.s, x)
				close(first)
				synctest.Wait() // Component 0 has failed, and component 1 is still at the op before.
				close(second)
				statustest.Want(t, learn(r, dropped), status.InvalidArgument, "component 0")
				r.holds(op.Square(r.s, earlier), 1, 4)
				statustest.Want(t, r.context.Sync(t.Context()), status.OK)
				for _, h := range []*eager.Handle{bad, dropped, op.Neg(r.s, dropped), r.Unpack(r.s, bad)[1]} {
					statustest.Want(t, h.Err(), status.InvalidArgument, "component 0")
				}
			})
		})
	}
}

func TestTheInFlightLimitBlocksTheCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, parallel.Config{Async: true, InFlight: 3}, "GPU:0", "GPU:1")
		gate, x := r.gate(1), r.Indices(r.s)
		var submitted atomic.Int32
		last := make(chan *eager.Handle)
		go func() {
			for range 9 {
				x = op.Neg(r.s, x)
				submitted.Add(1)
			}
			last <- x
		}()
		synctest.Wait()
		journal := r.gpus[0].Journal()
		if submitted.Load() != 3 || !slices.Equal(journal, []string{"in", "Neg", "Neg", "Neg"}) {
			t.Errorf("%d ops were submitted, and the free component has done %v", submitted.Load(), journal)
		}
		close(gate)
		r.holds(<-last, 0, -1)
	})
}

func TestStartAndCollect(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, parallel.Config{}, "GPU:0", "GPU:1")
		gate, x := r.gate(0), r.Pack(r.s, 1, 2)
		negate := func(s *eager.Scope) []*eager.Handle { return []*eager.Handle{op.Neg(s, op.Square(s, x))} }

		ctx, cancel := context.WithCancel(t.Context())
		cancelled := r.Start(r.plain.WithContext(ctx), negate)
		synctest.Wait()
		cancel()
		_, err := cancelled.Collect()
		statustest.Want(t, err, status.Cancelled)

		started, next := r.Start(r.plain, negate), make(chan *eager.Handle, 1)
		go func() { next <- op.Square(r.s, x) }()
		close(gate)
		if synctest.Wait(); len(next) > 0 {
			t.Error("an op ran before the one ahead of it was collected")
		}
		statustest.Want(t, op.Square(r.s.WithContext(ctx), x).Err(), status.Cancelled)
		for range 2 {
			results, err := started.Collect()
			statustest.Want(t, err, status.OK)
			r.holds(results[0], -1, -4)
		}
		r.holds(<-next, 1, 4)
		_, err = r.Start(r.plain, nil).Collect()
		statustest.Want(t, err, status.InvalidArgument)
	})
}

func TestClosingCancelsWhatIsInFlight(t *testing.T) {
	for _, async := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, parallel.Config{Async: async, InFlight: 1}, "GPU:0", "GPU:1")
			r.gate(0)
			x, errs := r.Indices(r.s), make(chan error)
			for range 3 {
				go func() { errs <- op.Neg(r.s, x).Err() }()
			}
			synctest.Wait()
			statustest.Want(t, r.context.RemoveDevice(name), status.OK)
			for range 3 {
				if err := <-errs; status.CodeOf(err) != status.Cancelled {
					statustest.Want(t, err, status.InvalidArgument, "removed")
				}
			}
		})
	}
}

func TestARemovedComponentFailsTheOps(t *testing.T) {
	eachMode(t, "CPU:0 GPU:1", func(t *testing.T, r *rig) {
		statustest.Want(t, r.context.RemoveDevice(r.Components()[1]), status.OK)
		statustest.Want(t, r.Indices(r.s).Err(), status.InvalidArgument, "component 1", "no device")
	})
}
