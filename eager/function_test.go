package eager_test

import (
	"testing"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/status"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// everyWay calls a body directly, compiled, compiled on an executor, and inside another trace.
func everyWay(t *testing.T, body eager.Body, check func(call func(args ...eager.Operand) *eager.Handle)) {
	s, f := eager.NewScope(t.Context()), eager.Trace(body)
	outer := eager.Trace(func(s *eager.Scope, in handles) handles { return must(f.Call(s, operands(in)...)) })
	check(func(args ...eager.Operand) *eager.Handle {
		var in handles
		for _, arg := range args {
			in = append(in, s.Handle(arg))
		}
		return body(s, in)[0]
	})
	check(func(args ...eager.Operand) *eager.Handle { return must(f.Call(s, args...))[0] })
	check(func(args ...eager.Operand) *eager.Handle {
		return must(f.Call(s.WithExecutor(eager.NewExecutor(0)), args...))[0]
	})
	check(func(args ...eager.Operand) *eager.Handle { return must(outer.Call(s, args...))[0] })
}

func operands(in handles) (list []eager.Operand) {
	for _, h := range in {
		list = append(list, h)
	}
	return list
}

func TestLoopWithABranchAndAGrowingVariable(t *testing.T) {
	collatz := func(s *eager.Scope, in handles) handles {
		return must(s.While(
			func(s *eager.Scope, v handles) *eager.Handle { return do(s, "Greater", v[0], 1) },
			func(s *eager.Scope, v handles) handles {
				next := must(s.If(do(s, "Equal", do(s, "FloorMod", v[0], 2), 0),
					func(s *eager.Scope) handles { return handles{do(s, "FloorDiv", v[0], 2)} },
					func(s *eager.Scope) handles { return handles{do(s, "AddV2", do(s, "Mul", v[0], in[1]), 1)} }))[0]
				return handles{next, do(s, "ConcatV2", handles{v[1], do(s, "Reshape", next, []int{1})}, 0)}
			}, in[0], []int{}))[1:]
	}
	everyWay(t, collatz, func(call func(...eager.Operand) *eager.Handle) {
		want(t, call(3, 3), "int32 [7] {10 5 16 8 4 2 1}")
		want(t, call(1, 3), "int32 [0] {}")
		want(t, call(3, 1), "int32 [3] {4 2 1}")
	})
}

func TestStatefulOpsKeepTheirOrder(t *testing.T) {
	v := eager.NewVariable(eager.NewScope(t.Context()), "v", 0)
	body := func(s *eager.Scope, in handles) handles {
		v.Assign(s, 1)
		first := v.Read(s)
		must(s.Case(in[0],
			func(s *eager.Scope) handles { v.AssignAdd(s, 10); return nil },
			func(s *eager.Scope) handles { v.AssignAdd(s, 20); return nil }))
		second := v.Read(s)
		v.Assign(s, 7)
		return handles{do(s, "Pack", handles{second, first})}
	}
	everyWay(t, body, func(call func(...eager.Operand) *eager.Handle) {
		want(t, call(0), "int32 [2] {11 1}")
		want(t, call(-5), "int32 [2] {21 1}")
		want(t, v.Read(eager.NewScope(t.Context())), "int32 [] {7}")
	})
}

func TestTraceCapturesHandlesByValueAndVariablesByReference(t *testing.T) {
	s := eager.NewScope(t.Context())
	h, v, traces := s.Handle(1.0), eager.NewVariable(s, "v", 10.0), 0
	f := eager.Trace(func(s *eager.Scope, in handles) handles {
		traces++
		return handles{do(s, "AddV2", do(s, "AddV2", in[0], h), v)}
	})
	want(t, must(f.Call(s, 100.0))[0], "float32 [] {111}")
	h = s.Handle(2.0)
	v.Assign(s, 20)
	want(t, must(f.Call(s, 200.0))[0], "float32 [] {221}")
	want(t, must(f.Call(s, []float32{0}))[0], "float32 [1] {22}")
	if traces != 2 {
		t.Errorf("traced %d times for two shapes", traces)
	}
}

func TestFaultsOfTraces(t *testing.T) {
	s := eager.NewScope(t.Context())
	call := func(body eager.Body) error {
		_, err := eager.Trace(body).Call(s, []int{5})
		return err
	}
	var escaped *eager.Handle
	wantError(t, call(func(s *eager.Scope, in handles) handles {
		escaped = do(s, "Neg", in[0])
		return nil
	}), status.OK)
	wantError(t, escaped.Err(), status.InvalidArgument, "outside")
	wantError(t, do(s, "Neg", escaped).Err(), status.InvalidArgument, "outside")
	wantError(t, call(func(*eager.Scope, handles) handles { return handles{escaped} }), status.InvalidArgument, "outside")
	wantError(t, call(func(s *eager.Scope, in handles) handles {
		branch := func(s *eager.Scope) handles { escaped = do(s, "Neg", in[0]); return nil }
		must(s.Case(do(s, "Sum", in[0], 0), branch, branch))
		return handles{escaped}
	}), status.InvalidArgument, "outside")
	wantError(t, call(func(s *eager.Scope, in handles) handles {
		return handles{do(s, "Reshape", in[0], []int{2})}
	}), status.InvalidArgument, "Reshape at execute_test.go")
	wantError(t, call(func(s *eager.Scope, in handles) handles {
		return handles{do(s, "GatherV2", in[0], in[0], 0)}
	}), status.InvalidArgument, "at execute_test.go line", "(GatherV2)")
	wantError(t, call(func(s *eager.Scope, in handles) handles {
		_, err := in[0].Value()
		return handles{eager.Poison(err)}
	}), status.FailedPrecondition, "traced")
	wantError(t, call(func(s *eager.Scope, _ handles) handles {
		eager.NewVariable(s, "v", 1).Assign(s, 2)
		return nil
	}), status.FailedPrecondition, "beforehand")
	wantError(t, call(nil), status.InvalidArgument, "nil")
}
