package faults

import (
	"context"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/checkpoint"
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

// cancelling calls work many times, with contexts that end at random moments. The span of those follows how long work
// takes, so that on any machine about half of the calls are cut short. No outcome depends on the moment.
func cancelling(t *testing.T, rounds int, work func(ctx context.Context) error) {
	start := time.Now()
	statustest.Want(t, work(t.Context()), status.OK)
	rng, span, stopped := random(0), time.Since(start), 0
	rounds *= *scale
	for range rounds {
		var err error
		wantClosed(t, func() {
			ctx, stop := endingWithin(t, rng, span)
			defer stop()
			err = work(ctx)
		})
		if err == nil {
			span -= span / 4
			continue
		}
		stopped, span = stopped+1, span+span/3+time.Microsecond
		statustest.Want(t, err, status.Cancelled)
	}
	statustest.Want(t, work(t.Context()), status.OK)
	t.Logf("%d of %d calls were stopped", stopped, rounds)
}

// wantRuns runs a model under ctx, and then again without it. Each gives the right answer, or the first its error.
func wantRuns(ctx context.Context, t *testing.T, model *tenon.Model, in, want tenon.Tensors) error {
	got, err := model.Run(ctx, in)
	if err == nil && !allSame(got, want) {
		t.Fatal("a run gave a wrong answer")
	}
	if got, later := model.Run(t.Context(), in); !allSame(got, want) {
		t.Fatalf("after %v, the next run gave %v or a wrong answer", err, later)
	}
	return err
}

func TestACancelledLoadOrRunIsRightOrAnError(t *testing.T) {
	for _, c := range append(subjects(), subject{"network", newNetwork(0).saved(t), batch(24), false}) {
		want := must(must(tenon.Load(t.Context(), c.path)).Run(t.Context(), c.inputs))
		t.Run("load/"+c.name, func(t *testing.T) {
			watchLeaks(t)
			cancelling(t, 8, func(ctx context.Context) error {
				model, err := tenon.Load(ctx, c.path)
				if err == nil && !allSame(must(model.Run(t.Context(), c.inputs)), want) {
					t.Fatal("the model gives a wrong answer")
				}
				return err
			})
		})
		if c.changes {
			continue
		}
		t.Run("first run/"+c.name, func(t *testing.T) { // It compiles, restores, folds and packs.
			watchLeaks(t)
			cancelling(t, 8, func(ctx context.Context) error {
				return wantRuns(ctx, t, must(tenon.Load(t.Context(), c.path, tenon.WithSignatures())), c.inputs, want)
			})
		})
		t.Run("run/"+c.name, func(t *testing.T) {
			watchLeaks(t)
			model := must(tenon.Load(t.Context(), c.path))
			cancelling(t, 16, func(ctx context.Context) error { return wantRuns(ctx, t, model, c.inputs, want) })
		})
	}
}

func TestCancelledEagerOpsAreRightOrAnError(t *testing.T) {
	n, x := newNetwork(0), eager.Wrap(batch(24)["x"])
	executor := eager.NewExecutor(4)
	traced := func(f *eager.Function, s *eager.Scope) *eager.Handle {
		out, err := f.Call(s, x)
		if err != nil {
			return eager.Poison(err)
		}
		return out[0]
	}
	kept := eager.Trace(n.apply)
	for name, way := range map[string]func(s *eager.Scope) *eager.Handle{
		"at once": func(s *eager.Scope) *eager.Handle { return n.apply(s, []*eager.Handle{x})[0] },
		"on an executor": func(s *eager.Scope) *eager.Handle {
			defer executor.Clear()
			defer executor.Wait(t.Context()) //nolint:errcheck // The result has the error.
			return n.apply(s.WithExecutor(executor), []*eager.Handle{x})[0]
		},
		"traced": func(s *eager.Scope) *eager.Handle { return traced(kept, s) },
		"traced anew": func(s *eager.Scope) *eager.Handle {
			kept = eager.Trace(n.apply)
			return traced(kept, s)
		},
	} {
		t.Run(name, func(t *testing.T) {
			watchLeaks(t)
			calm := eager.NewScope(t.Context())
			want := must(way(calm).Value())
			cancelling(t, 16, func(ctx context.Context) error {
				err := eager.NewScope(ctx).Step(func(s *eager.Scope) error {
					got, err := way(s).Value()
					if err == nil && !same(got, want) {
						t.Error("the answer is wrong")
					}
					return err
				})
				if name == "traced anew" && !same(must(traced(kept, calm).Value()), want) {
					t.Fatalf("after %v, the function gives a wrong answer", err)
				}
				return err
			})
		})
	}
}

func TestACancelledSaveLosesNothing(t *testing.T) {
	for name, k := range keepings {
		t.Run(name, func(t *testing.T) {
			watchLeaks(t)
			s := newShelf(t, k, t.TempDir())
			cancelling(t, 12, s.replace)
			s.wantTidy()
		})
	}
}

func TestACancelledRestoreChangesAllOrNothing(t *testing.T) {
	watchLeaks(t)
	values := func(n network) (all []*tensor.Tensor) {
		for _, key := range slices.Sorted(maps.Keys(n.variables)) {
			all = append(all, must(n.variables[key].Read(eager.NewScope(t.Context())).Value()))
		}
		return all
	}
	versions, dir, target, held := [2]network{newNetwork(0), newNetwork(1)}, t.TempDir(), newNetwork(0), 0
	prefixes := [2]string{dir + "/0", dir + "/1"}
	for i, n := range versions {
		must(0, checkpoint.Save(t.Context(), prefixes[i], n.variables))
	}
	cancelling(t, 16, func(ctx context.Context) error {
		err := checkpoint.Restore(ctx, prefixes[1-held], target.variables)
		if err == nil {
			held = 1 - held
		}
		if !slices.EqualFunc(values(target), values(versions[held]), same) {
			t.Fatalf("the restore gave %v, and the variables are not those of version %d", err, held)
		}
		return err
	})
}
