package resource

import (
	"sync"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/status"
)

func increment(t *dense.Tensor) error {
	dense.Data[int32](t)[0]++
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWhatWasReadNeverChanges(t *testing.T) {
	v, first := NewVariable("v", dense.Int32, nil), dense.Scalar[int32](1)
	must(t, v.Assign(first))
	must(t, v.Update(increment))
	var kept *dense.Tensor
	must(t, v.View(func(value *dense.Tensor) error {
		kept = value.Keep()
		return nil
	}))
	must(t, v.Update(increment))
	snapshot, version, err := v.Snapshot()
	must(t, err)
	must(t, v.Update(increment))
	a, b, c := first.Int(0), kept.Int(0), snapshot.Tensor().Int(0)
	if a != 1 || b != 2 || c != 3 || v.Version() == version {
		t.Errorf("the values were %d, %d and %d, and the versions %d and %d", a, b, c, version, v.Version())
	}
}

func TestViewLeavesUpdatesInPlace(t *testing.T) {
	v := NewVariable("v", dense.Int32, nil)
	must(t, v.Adopt(dense.Scalar[int32](0)))
	if n := testing.AllocsPerRun(100, func() {
		must(t, v.View(func(*dense.Tensor) error { return nil }))
		must(t, v.Update(increment))
	}); n != 0 {
		t.Errorf("a view and an update allocate %v times", n)
	}
}

func TestUpdateAllInAnyOrderLosesNothing(t *testing.T) {
	const rounds = 500
	a, b := NewVariable("a", dense.Int32, nil), NewVariable("b", dense.Int32, nil)
	err := UpdateAll([]*Variable{a}, make([]*dense.Tensor, 1), nil)
	if status.CodeOf(err) != status.FailedPrecondition {
		t.Errorf("an uninitialised variable gave %v", err)
	}
	must(t, a.Assign(dense.Scalar[int32](0)))
	must(t, b.Assign(dense.Scalar[int32](0)))
	var group sync.WaitGroup
	for _, variables := range [][]*Variable{{a, b}, {b, a}, {a, b, a}} {
		group.Go(func() {
			tensors := make([]*dense.Tensor, len(variables))
			for range rounds {
				if err := UpdateAll(variables, tensors, func() error { return increment(tensors[0]) }); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	if value, _, _ := a.Snapshot(); value.Tensor().Int(0) != 2*rounds {
		t.Errorf("a is %d after %d updates", value.Tensor().Int(0), 2*rounds)
	}
}

func TestFindKeepsKindsApart(t *testing.T) {
	var m Manager
	create := func() *Variable { return NewVariable("v", dense.Int32, nil) }
	first, _ := Find(&m, Name{Shared: "v"}, create)
	again, _ := Find(&m, Name{Shared: "v"}, create)
	other, _ := Find(&m, Name{"elsewhere", "v"}, create)
	_, err := Find(&m, Name{Shared: "v"}, func() *int { return nil })
	if first != again || first == other || status.CodeOf(err) != status.InvalidArgument {
		t.Errorf("got %p, %p, %p and %v", first, again, other, err)
	}
}
