package grad_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/grad"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/op/raw"
	"github.com/tenon-ml/tenon/status"
)

type handles = []*eager.Handle

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func want(t *testing.T, got *eager.Handle, text string) {
	t.Helper()
	if got.String() != text {
		t.Errorf("got %v, want %s", got, text)
	}
}

var wantError = statustest.Want

func Example() {
	s := eager.NewScope(context.Background())
	x := eager.NewVariable(s, "x", 3.0)
	s, outer := grad.Record(s)
	s, inner := grad.Record(s)
	first, _ := inner.Gradient(op.Pow(s, x, 3), x)
	second, _ := outer.Gradient(first[0], x)
	fmt.Println(first[0], second[0])
	// Output: float32 [] {27} float32 [] {18}
}

func TestAbsentIsNotZero(t *testing.T) {
	s, tape := grad.RecordPersistent(eager.NewScope(t.Context()))
	x, unwatched, unused, count := s.Handle(2.0), s.Handle(5.0), s.Handle(1.0), eager.NewVariable(s, "count", 1)
	tape.Watch(x, unused)
	y := op.Mul(s, op.Mul(s, x, op.StopGradient(s, x)), op.Square(s, unwatched))
	got := must(tape.Gradient(y, handles{x, y}, unwatched, unused, count))
	want(t, got[0], "float32 [] {50}")
	want(t, got[1], "float32 [] {1}")
	if got[2] != nil || got[3] != nil || got[4] != nil {
		t.Errorf("got %v, want three absent gradients", got[2:])
	}
	pair := s.Execute(nil, "IdentityN", []eager.Operand{handles{x, unused}})
	upstream := s.Handle(7.0)
	if got := must(tape.Backward(pair[:1], handles{upstream}, x, unused)); got[0] != upstream || got[1] != nil {
		t.Errorf("IdentityN gave %v", got)
	}
}

func TestFaults(t *testing.T) {
	base := eager.NewScope(t.Context())
	v := eager.NewVariable(base, "v", []float32{1, 2})
	gradient := func(f func(s *eager.Scope) *eager.Handle, source grad.Source) error {
		s, tape := grad.Record(base)
		_, err := tape.Gradient(f(s), source)
		return err
	}
	wantError(t, gradient(func(s *eager.Scope) *eager.Handle { return op.Sum(s, op.Reshape(s, v, 3)) }, v),
		status.InvalidArgument, "Reshape at tape_test.go")
	wantError(t, gradient(func(s *eager.Scope) *eager.Handle { return op.ArgMax(s, v, 0) }, v), status.InvalidArgument, "int")
	wantError(t, gradient(v.Read, 1.0), status.InvalidArgument, "float64")
	wantError(t, gradient(v.Read, (*eager.Variable)(nil)), status.InvalidArgument, "nil")
	wantError(t, gradient(func(s *eager.Scope) *eager.Handle { return raw.PreventGradient(s, v) }, v), status.NotFound, "prevented")

	s, tape := grad.Record(base)
	y := op.Neg(s, v)
	_, err := tape.Backward(handles{y}, handles{s.Handle(1.0)}, v)
	wantError(t, err, status.InvalidArgument, "[2]")
	must(tape.Gradient(y, v))
	_, err = tape.Gradient(y, v)
	wantError(t, err, status.FailedPrecondition, "persistent")
	wantError(t, grad.Register("Neg", func(*eager.Scope, *grad.Forward, handles) handles { return nil }), status.AlreadyExists, "Neg")
}

func TestCustomRuleReplacesTheOps(t *testing.T) {
	base := eager.NewScope(t.Context())
	v := eager.NewVariable(base, "v", []float32{0.4, 1.6})
	straightThrough := func(s *eager.Scope, x eager.Operand) *eager.Handle {
		return grad.Custom(s,
			func(s *eager.Scope, in handles) handles { return handles{op.Round(s, op.Mul(s, in[0], 1))} },
			func(_ *eager.Scope, _ *grad.Forward, upstream handles) handles { return upstream }, x)[0]
	}
	body := func(s *eager.Scope, in handles) handles {
		s, tape := grad.Record(s)
		y := must(s.If(in[0],
			func(s *eager.Scope) handles { return handles{op.Square(s, straightThrough(s, v))} },
			func(s *eager.Scope) handles { return handles{v.Read(s)} }))[0]
		return must(tape.Gradient(y, v))
	}
	want(t, body(base, handles{base.Handle(true)})[0], "float32 [2] {0 4}")
	want(t, must(eager.Trace(body).Call(base, true))[0], "float32 [2] {0 4}")
}

func TestTapeSeesThroughAFunctionAndAnExecutor(t *testing.T) {
	base := eager.NewScope(t.Context()).WithExecutor(eager.NewExecutor(2))
	v := eager.NewVariable(base, "v", 3.0)
	f := eager.Trace(func(s *eager.Scope, in handles) handles { return handles{op.Mul(s, op.Square(s, in[0]), v)} })
	s, tape := grad.Record(base)
	x := s.Handle(2.0)
	tape.Watch(x)
	got := must(tape.Gradient(must(f.Call(s, x))[0], x, v))
	want(t, got[0], "float32 [] {12}")
	want(t, got[1], "float32 [] {4}")
}
