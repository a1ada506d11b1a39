package grad_test

import (
	"context"
	"errors"
	"testing"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/grad"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/op/raw"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

// everyWay checks the results of a body when it runs directly, on an executor, and compiled.
func everyWay(t *testing.T, body eager.Body, arg eager.Operand, texts ...string) {
	t.Helper()
	s := eager.NewScope(t.Context())
	traced, err := eager.Trace(body).Call(s, arg)
	if err != nil {
		t.Fatal(err)
	}
	in := handles{s.Handle(arg)}
	for _, got := range []handles{body(s, in), body(s.WithExecutor(eager.NewExecutor(0)), in), traced} {
		for i, text := range texts {
			want(t, got[i], text)
		}
	}
}

func TestUnwatchedSourceGetsNoPartOfItsGradient(t *testing.T) {
	s, tape := grad.RecordPersistent(eager.NewScope(t.Context()))
	v, x := eager.NewVariable(s, "v", 3.0), s.Handle(2.0)
	got := must(tape.Gradient(op.Add(s, op.Mul(s, x, v), op.Square(s, x)), x, v))
	if want(t, got[1], "float32 [] {2}"); got[0] != nil {
		t.Errorf("got %v, which lacks the path that was not recorded", got[0])
	}
	want(t, must(tape.Gradient(x, x))[0], "float32 [] {1}")
}

func cubedRowsGradient(s *eager.Scope, table *eager.Variable, rows *eager.Handle) *eager.Handle {
	s, tape := grad.Record(s)
	return must(tape.Gradient(op.Pow(s, op.Gather(s, table, rows, 0), 3), table))[0]
}

func TestSparseGradientIsATargetAndASourceLikeAnyOther(t *testing.T) {
	table := eager.NewVariable(eager.NewScope(t.Context()), "table", []float32{1, 2, 3})
	everyWay(t, func(s *eager.Scope, in handles) handles {
		recorded, outer := grad.Record(s)
		g := cubedRowsGradient(recorded, table, in[0])
		second := must(outer.Gradient(g, table))[0]
		recorded, later := grad.Record(s)
		later.Watch(g)
		return handles{second, must(later.Gradient(op.Square(recorded, g), g))[0]}
	}, []int{2, 0, 2}, "float32 [3] {6 0 36}", "float32 [3] {6 0 108}")
}

func TestSparseGradientLivesAsLongAsADenseOne(t *testing.T) {
	base := eager.NewScope(t.Context())
	table, rows := eager.NewVariable(base, "table", []float32{1, 2, 3}), base.Handle([]int{1})
	ctx, cancel := context.WithCancel(t.Context())
	g := cubedRowsGradient(base.WithContext(ctx), table, rows)
	cancel()
	want(t, g, "float32 [3] {0 12 0}")

	wantError(t, base.Step(func(s *eager.Scope) error {
		g = cubedRowsGradient(s, table, rows)
		return g.Err()
	}), status.OK, "")
	wantError(t, g.Err(), status.FailedPrecondition, "step")
}

func TestSecondOrderThroughWhatALoopComputesFromConstants(t *testing.T) {
	x := eager.NewScope(t.Context()).Handle(2.0)
	everyWay(t, func(s *eager.Scope, in handles) handles {
		s, outer := grad.Record(s)
		s, inner := grad.Record(s)
		outer.Watch(x)
		inner.Watch(x)
		y := repeat(s, in[0], func(s *eager.Scope, _ *eager.Handle, v handles) handles {
			return handles{op.Mul(s, v[0], op.Square(s, x))}
		}, 1.0)[0]
		first := must(inner.Gradient(y, x))[0]
		return handles{first, must(outer.Gradient(first, x))[0]}
	}, 2, "float32 [] {32}", "float32 [] {48}")
}

func TestVariableIsKnownThroughLoopsBranchesAndArguments(t *testing.T) {
	base := eager.NewScope(t.Context())
	v := raw.VarHandleOp(base, tensor.Float32, tensor.Shape{}, raw.WithSharedName("passed on"))
	raw.AssignVariableOp(base, v, 3.0)
	read := func(s *eager.Scope, h *eager.Handle) *eager.Handle { return raw.ReadVariableOp(s, h, tensor.Float32) }
	everyWay(t, func(s *eager.Scope, in handles) handles {
		s, tape := grad.Record(s)
		last := repeat(s, in[0], func(s *eager.Scope, _ *eager.Handle, in handles) handles {
			return handles{raw.Identity(s, in[0]), op.Mul(s, in[1], read(s, in[0]))}
		}, v, read(s, v))
		same := func(*eager.Scope) handles { return last[:1] }
		chosen := must(s.If(op.Less(s, in[0], 1), same, same))[0]
		return must(tape.Gradient(op.Mul(s, last[1], read(s, chosen)), v))
	}, 2, "float32 [] {108}")
	everyWay(t, func(s *eager.Scope, in handles) handles {
		s, tape := grad.Record(s)
		return must(tape.Gradient(op.Square(s, read(s, in[0])), in[0]))
	}, v, "float32 [] {6}")

	other := raw.VarHandleOp(base, tensor.Float32, tensor.Shape{}, raw.WithSharedName("other"))
	raw.AssignVariableOp(base, other, 5.0)
	reader := eager.Trace(func(s *eager.Scope, in handles) handles { return handles{read(s, in[0])} })
	want(t, must(reader.Call(base, v))[0], "float32 [] {3}")
	want(t, must(reader.Call(base, other))[0], "float32 [] {5}")
	_, err := eager.Trace(func(s *eager.Scope, in handles) handles {
		_, err := s.If(in[0], func(*eager.Scope) handles { return handles{v} },
			func(*eager.Scope) handles { return handles{other} })
		return handles{eager.Poison(err)}
	}).Call(base, true)
	wantError(t, err, status.Unimplemented, "variable")
}

func TestTargetMustBelongWhereTheTapeIs(t *testing.T) {
	base := eager.NewScope(t.Context())
	v := eager.NewVariable(base, "v", 3.0)
	_, tape := grad.Record(base)
	must(eager.Trace(func(s *eager.Scope, _ handles) handles {
		_, err := tape.Gradient(op.Square(s, v), v)
		wantError(t, err, status.InvalidArgument, "outside")
		return nil
	}).Call(base))
}

func TestSpentTapeLeavesItsScope(t *testing.T) {
	s := eager.NewScope(t.Context())
	v, calls := eager.NewVariable(s, "v", 3.0), 0
	f := eager.Trace(func(*eager.Scope, handles) handles { calls++; return nil })
	for range 3 {
		var tape *grad.Tape
		s, tape = grad.Record(s)
		must(tape.Gradient(op.Square(s, v), v))
		must(f.Call(s))
	}
	if calls != 1 {
		t.Errorf("the body ran %d times, and not just to be traced", calls)
	}
}

func TestFailureOfARuleNamesTheUsersLine(t *testing.T) {
	s, tape := grad.Record(eager.NewScope(t.Context()))
	v := eager.NewVariable(s, "v", 3.0)
	_, err := tape.Gradient(raw.PreventGradient(s, v), v)
	wantError(t, err, status.NotFound, "source_test.go:")
	_, err = new(grad.Tape).Gradient(v.Read(s), v)
	wantError(t, err, status.FailedPrecondition, "Record")
	if own := errors.New("mine"); !errors.Is(eager.Poison(own).Err(), own) {
		t.Error("the cause is lost")
	}
}

func TestTwoHandlesOfAVariableCountItOnce(t *testing.T) {
	base := eager.NewScope(t.Context())
	handle := func(s *eager.Scope) *eager.Handle {
		return raw.VarHandleOp(s, tensor.Float32, nil, raw.WithSharedName("known twice"))
	}
	a, b := handle(base), handle(base)
	raw.AssignVariableOp(base, a, 3.0)
	everyWay(t, func(s *eager.Scope, in handles) handles {
		s, tape := grad.Record(s)
		inTrace := handle(s)
		cube := func(s *eager.Scope) handles {
			read := func(h *eager.Handle) *eager.Handle { return raw.ReadVariableOp(s, h, tensor.Float32) }
			return handles{op.Mul(s, op.Mul(s, read(a), read(b)), read(inTrace))}
		}
		looped := repeat(s, in[0], func(s *eager.Scope, _ *eager.Handle, v handles) handles {
			return must(s.If(op.Greater(s, in[0], 0), cube, cube))
		}, 0.0)
		return must(tape.Gradient(op.Add(s, looped[0], must(s.Case(in[0], cube))[0]), a))
	}, 1, "float32 [] {54}")
}
