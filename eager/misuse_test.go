package eager_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

func TestFunctionThatCallsItself(t *testing.T) {
	base := eager.NewScope(t.Context())
	var f *eager.Function
	call := func(s *eager.Scope, x eager.Operand) *eager.Handle {
		results, err := f.Call(s, x)
		if err != nil {
			return eager.Poison(err)
		}
		return results[0]
	}
	wantError(t, call(base, 1).Err(), status.InvalidArgument, "nil")

	f = eager.Trace(func(s *eager.Scope, in handles) handles { return handles{do(s, "AddV2", call(s, in[0]), call(s, 1))} })
	wantError(t, call(base, 1).Err(), status.Unimplemented, "itself", "misuse_test.go")
	f = eager.Trace(func(*eager.Scope, handles) handles { return handles{call(base, 1)} })
	wantError(t, call(base, 1).Err(), status.Unimplemented, "itself")

	f = eager.Trace(func(s *eager.Scope, in handles) handles {
		if len(in[0].Shape()) == 0 {
			return in
		}
		return handles{do(s, "AddV2", in[0], call(base, 10))}
	})
	want(t, call(base, []int{1}), "int32 [1] {11}")
}

func TestTracingHoldsUpOnlyThoseWhoNeedATrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, open, traces := eager.NewContext(eager.Config{}).NewScope(t.Context()), make(chan struct{}), 0
		f := eager.Trace(func(_ *eager.Scope, in handles) handles {
			if traces++; traces > 1 {
				<-open
			}
			return in
		})
		must(f.Call(s, 1))
		var group sync.WaitGroup
		for range 3 {
			group.Go(func() { must(f.Call(s, 1.0)) })
		}
		synctest.Wait()
		want(t, must(f.Call(s, 2))[0], "int32 [] {2}")
		ctx, cancel := context.WithCancel(t.Context())
		go cancel()
		_, err := f.Call(s.WithContext(ctx), 1.0)
		wantError(t, err, status.Cancelled)
		close(open)
		if group.Wait(); traces != 2 {
			t.Errorf("traced %d times for two dtypes", traces)
		}
	})
}

func TestFailedUpdateIsReportedHoweverItRuns(t *testing.T) {
	s, e := eager.NewScope(t.Context()), eager.NewExecutor(0)
	v := eager.NewVariable(s, "v", []float32{1, 2})
	v.AssignAdd(s.WithExecutor(e), []float32{1, 2, 3})
	wantError(t, e.Wait(t.Context()), status.InvalidArgument)
	wantError(t, s.Err(), status.InvalidArgument, "AssignAddVariableOp at misuse_test.go")

	inner := eager.Trace(func(s *eager.Scope, _ handles) handles { v.Assign(s, 1); return nil })
	_, err := eager.Trace(func(s *eager.Scope, _ handles) handles {
		_, err := inner.Call(s)
		wantError(t, err, status.InvalidArgument, "shape")
		return nil
	}).Call(s)
	wantError(t, err, status.InvalidArgument, "shape")
	wantError(t, s.Step(nil), status.InvalidArgument, "nil")
}

func TestStepWaitsForOutsideOpsThatTakeItsHandles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		outside, release := heldUp(t, eager.NewExecutor(0))
		var total *eager.Handle
		go func() {
			synctest.Wait()
			release()
		}()
		wantError(t, outside.WithExecutor(nil).Step(func(s *eager.Scope) error {
			total = do(outside, "AddV2", do(outside, "Identity", do(s, "Neg", 2)), 10)
			return nil
		}), status.OK)
		want(t, total, "int32 [] {8}")
	})
}

func TestGoroutineThatOutlivesAStepSpoilsNothing(t *testing.T) {
	const size = 1 << 16
	base := eager.NewContext(eager.Config{Threads: 1}).NewScope(t.Context())
	var group sync.WaitGroup
	for i := range 200 {
		check := func(h *eager.Handle) error {
			values, err := eager.Data[int32](h)
			if err == nil && (int(values[0]) != -i || int(values[size-1]) != -i) {
				t.Errorf("step %d got %d and %d", i, values[0], values[size-1])
			}
			return err
		}
		wantError(t, base.Step(func(s *eager.Scope) error {
			x := do(s, "Fill", []int{size}, i)
			group.Go(func() {
				for check(do(s, "Neg", x)) == nil {
					_ = check(do(base, "Neg", x)) // It is either right or poisoned.
				}
			})
			return check(do(s, "Neg", x))
		}), status.OK)
	}
	group.Wait()
}

func TestPoisonBeginsWithTheLine(t *testing.T) {
	if got := status.Message(eager.Poison(errors.New("no")).Err()); !strings.HasPrefix(got, "misuse_test.go:") {
		t.Errorf("got %q", got)
	}
}

func TestResourcesAreSharedOnlyByName(t *testing.T) {
	s := eager.NewContext(eager.Config{}).NewScope(t.Context())
	attr := func(name string, value any) eager.Attr { return eager.Attr{Name: name, Value: value} }
	for _, c := range []struct {
		create, fill, inspect string
		attrs                 []eager.Attr
		content               []eager.Operand
	}{
		{
			"VarHandleOp", "AssignVariableOp", "VarIsInitializedOp",
			[]eager.Attr{attr("dtype", tensor.Int32), attr("shape", tensor.Shape{})},
			[]eager.Operand{1},
		},
		{
			"FIFOQueueV2", "QueueEnqueueV2", "QueueSizeV2",
			[]eager.Attr{attr("component_types", []tensor.DType{tensor.Int32})},
			[]eager.Operand{[]eager.Operand{1}},
		},
		{
			"MutableHashTableV2", "LookupTableInsertV2", "LookupTableSizeV2",
			[]eager.Attr{attr("key_dtype", tensor.Int32), attr("value_dtype", tensor.Int32)},
			[]eager.Operand{1, 2},
		},
	} {
		for name, seen := range map[string]string{"": "int32 [] {0}", c.create: "int32 [] {1}"} {
			create := func() *eager.Handle {
				return s.Execute(nil, c.create, nil, append(c.attrs, attr("shared_name", name))...)[0]
			}
			s.Execute(nil, c.fill, append([]eager.Operand{create()}, c.content...))
			want(t, do(s, "Cast", do(s, c.inspect, create()), attr("DstT", tensor.Int32)), seen)
		}
	}
	wantError(t, s.Err(), status.OK)
	want(t, eager.NewVariable(s, "v", []float32{1, 2}), `variable "v", float32 [2]`)
}
