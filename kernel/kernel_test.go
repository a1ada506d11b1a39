package kernel_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/grad"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/kernel"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

type (
	tensors = []*tensor.Tensor
	handles = []*eager.Handle
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var wantFailure = statustest.Want

func wantData[T tensor.Element](t *testing.T, h *eager.Handle, want ...T) {
	t.Helper()
	if got, err := eager.Data[T](h); err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

var defined atomic.Int32

// define gives an op a name that no run of a test has used.
func define(t *testing.T, o kernel.Op) string {
	o.Name = fmt.Sprintf("Custom%d", defined.Add(1))
	check(t, kernel.Define(o))
	return o.Name
}

var unary = kernel.Op{
	Inputs: []string{"x: T"}, Outputs: []string{"y: T"}, Shape: kernel.SameShape,
	Attrs: []string{"T: {float, double, int32}", "by: int >= 1 = 2"},
}

func scale[T float32 | int32](n *kernel.Node) (kernel.Func, error) {
	by := T(n.Attr("by").(int))
	return func(_ context.Context, in tensors) (tensors, error) {
		x, err := tensor.Data[T](in[0])
		if err != nil {
			return nil, err
		}
		y := slices.Clone(x)
		for i := range y {
			y[i] *= by
		}
		out, _ := tensor.FromSlice(y)
		out, err = out.Reshape(in[0].Shape()...)
		return tensors{out}, err
	}, nil
}

func defineScale(t *testing.T) string {
	name := define(t, unary)
	check(t, kernel.Register(name, kernel.Types{"T": tensor.Float32}, scale[float32]))
	check(t, kernel.Register(name, kernel.Types{"T": tensor.Int32}, scale[int32]))
	return name
}

func apply(s *eager.Scope, name string, x eager.Operand, attrs ...eager.Attr) *eager.Handle {
	return s.Execute(nil, name, []eager.Operand{x}, attrs...)[0]
}

func TestKernelsAreChosenByType(t *testing.T) {
	s, name := eager.NewScope(t.Context()), defineScale(t)
	wantData[float32](t, apply(s, name, []float32{1, 2}), 2, 4)
	wantData[int32](t, apply(s, name, []int32{1, 2}, eager.Attr{Name: "by", Value: 5}), 5, 10)
	wantFailure(t, apply(s, name, tensor.Scalar(1.5)).Err(), status.NotFound, "no kernel for map[T:float64]")
	wantFailure(t, apply(s, name, []int8{1}).Err(), status.InvalidArgument, "int8")
	wantFailure(t, apply(s, name, 1, eager.Attr{Name: "by", Value: 0}).Err(), status.InvalidArgument, "by")
}

func TestACustomOpIsTracedDifferentiatedSavedAndLoaded(t *testing.T) {
	s, name, dir := eager.NewScope(t.Context()), defineScale(t), t.TempDir()
	check(t, grad.Register(name, func(s *eager.Scope, f *grad.Forward, up handles) handles {
		return handles{op.Mul(s, up[0], f.Attr("by"))}
	}))
	body := func(s *eager.Scope, in handles) handles {
		s, tape := grad.Record(s)
		tape.Watch(in[0])
		y := apply(s, name, op.Square(s, in[0]))
		if len(y.Shape()) != 1 {
			t.Errorf("the trace knows the shape %v", y.Shape())
		}
		gradients, err := tape.Gradient(y, in[0])
		check(t, err)
		return handles{op.Add(s, y, gradients[0])}
	}
	results, err := eager.Trace(body).Call(s, []float32{1, 3})
	check(t, err)
	wantData[float32](t, results[0], 6, 30)
	inputs := []tenon.Spec{{Key: "x", DType: tensor.Float32, Shape: tensor.Shape{-1}}}
	check(t, tenon.Save(t.Context(), dir, tenon.Endpoint{Inputs: inputs, Outputs: []string{"y"}, Body: body}))
	model, err := tenon.Load(t.Context(), dir)
	check(t, err)
	x, _ := tensor.From([]float32{1, 2, 3})
	out, err := model.Run(t.Context(), tenon.Tensors{"x": x})
	check(t, err)
	wantData[float32](t, eager.Wrap(out["y"]), 6, 16, 30)
}

func TestFaultsOfTheUsersCodeReachTheCaller(t *testing.T) {
	type builder = func(*kernel.Node) (kernel.Func, error)
	refusal := status.Errorf(status.Aborted, "no")
	giving := func(err error, out ...*tensor.Tensor) builder {
		return func(*kernel.Node) (kernel.Func, error) {
			return func(context.Context, tensors) (tensors, error) { return out, err }, nil
		}
	}
	for _, c := range []struct {
		build builder
		code  status.Code
		text  string
	}{
		{func(*kernel.Node) (kernel.Func, error) { return nil, refusal }, status.Aborted, "no"},
		{func(*kernel.Node) (kernel.Func, error) { return nil, nil }, status.InvalidArgument, "no function"},
		{func(*kernel.Node) (kernel.Func, error) { panic("early") }, status.Internal, "builder panicked: early"},
		{func(*kernel.Node) (kernel.Func, error) {
			return func(context.Context, tensors) (tensors, error) { panic("late") }, nil
		}, status.Internal, "kernel panicked: late"},
		{giving(refusal), status.Aborted, "no"},
		{giving(nil), status.InvalidArgument, "0 results"},
		{giving(nil, nil), status.InvalidArgument, "must be float32"},
		{giving(nil, tensor.Scalar[float32](1)), status.InvalidArgument, "must have the shape [2]"},
	} {
		s, name, x := eager.NewScope(t.Context()), define(t, unary), []float32{1, 2}
		check(t, kernel.Register(name, nil, c.build))
		wantFailure(t, apply(s, name, x).Err(), c.code, c.text)
		_, err := eager.Trace(func(s *eager.Scope, in handles) handles { return handles{apply(s, name, in[0])} }).Call(s, x)
		wantFailure(t, err, c.code, c.text)
	}
	picky := unary
	picky.Shape = func(*kernel.Node, []tensor.Shape) ([]tensor.Shape, error) { return nil, refusal }
	name := define(t, picky)
	check(t, kernel.Register(name, nil, scale[float32]))
	wantFailure(t, apply(eager.NewScope(t.Context()), name, 1.0).Err(), status.Aborted, "no")
}

func TestAStatefulOpRunsAtEveryCall(t *testing.T) {
	s, name := eager.NewScope(t.Context()), define(t, kernel.Op{Outputs: []string{"n: int32"}, Stateful: true})
	counts := []int32{0}
	check(t, kernel.Register(name, nil, func(*kernel.Node) (kernel.Func, error) {
		return func(context.Context, tensors) (tensors, error) {
			counts[0]++
			out, err := tensor.FromSlice(counts, 1)
			return tensors{out}, err
		}, nil
	}))
	f := eager.Trace(func(s *eager.Scope, _ handles) handles { return s.Execute(nil, name, nil) })
	first, _ := f.Call(s)
	second, err := f.Call(s)
	check(t, err)
	wantData[int32](t, first[0], 1)
	wantData[int32](t, second[0], 2)
}

func TestBadRegistrations(t *testing.T) {
	name, build := defineScale(t), scale[float32]
	wantFailure(t, kernel.Define(kernel.Op{Name: name}), status.AlreadyExists, name)
	wantFailure(t, kernel.Define(kernel.Op{Name: "MatMul"}), status.AlreadyExists, "MatMul")
	wantFailure(t, kernel.Define(kernel.Op{Name: "lower"}), status.InvalidArgument, "capital")
	wantFailure(t, kernel.Define(kernel.Op{Name: "Odd", Inputs: []string{"x: T"}}), status.InvalidArgument, "x: T")
	wantFailure(t, kernel.Define(kernel.Op{Name: "Odd", Inputs: []string{"x: bool", "x: bool"}}),
		status.InvalidArgument, "twice")
	wantFailure(t, kernel.Register("Odd", nil, build), status.NotFound, "define it")
	wantFailure(t, kernel.Register("MatMul", nil, build), status.AlreadyExists, "built in")
	wantFailure(t, kernel.Register("While", nil, build), status.AlreadyExists, "built in")
	wantFailure(t, kernel.Register(name, nil, build), status.AlreadyExists, "already has")
	wantFailure(t, kernel.Register(name, kernel.Types{"T": tensor.Int32}, build), status.AlreadyExists, "already has")
	wantFailure(t, kernel.Register(name, kernel.Types{"T": tensor.Bool}, build), status.InvalidArgument,
		"can't be bool")
	wantFailure(t, kernel.Register(name, kernel.Types{"by": tensor.Bool}, build),
		status.InvalidArgument, "no type attribute")
	wantFailure(t, kernel.Register(name, nil, nil), status.InvalidArgument, "nil")
}

var registerMissing = sync.OnceValue(func() error {
	return kernel.Register("TPUOrdinalSelector", nil, func(*kernel.Node) (kernel.Func, error) {
		return func(context.Context, tensors) (tensors, error) { return tensors{tensor.Scalar[int32](7)}, nil }, nil
	})
})

func TestAKernelForAnOpThatTenonLacks(t *testing.T) {
	check(t, registerMissing())
	wantData[int32](t, eager.NewScope(t.Context()).Execute(nil, "TPUOrdinalSelector", nil)[0], 7)
}

func TestRegisteringWhileOpsRun(t *testing.T) {
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			s := eager.NewContext(eager.Config{}).NewScope(t.Context())
			for range 10 {
				wantData[float32](t, op.Neg(s, apply(s, defineScale(t), 1.5)), -3)
			}
		})
	}
	group.Wait()
}

func TestEveryCallOfAKernelHasItsOwnContext(t *testing.T) {
	type key struct{}
	name := define(t, unary)
	check(t, kernel.Register(name, nil, func(*kernel.Node) (kernel.Func, error) {
		return func(ctx context.Context, _ tensors) (tensors, error) {
			result, err := tensor.From(ctx.Value(key{}))
			return tensors{result}, err
		}, nil
	}))
	for i := range int32(3) {
		s := eager.NewScope(context.WithValue(t.Context(), key{}, i))
		wantData(t, s.Execute(nil, name, []eager.Operand{0})[0], i)
	}
}

func TestAnOpOnConstantsRunsOnceUnlessFoldingIsOff(t *testing.T) {
	var runs atomic.Int32
	name := define(t, unary)
	check(t, kernel.Register(name, nil, func(*kernel.Node) (kernel.Func, error) {
		return func(_ context.Context, in tensors) (tensors, error) {
			runs.Add(1)
			return in, nil
		}, nil
	}))
	for want, off := range map[int32][]string{0: nil, 1: {"fold"}} {
		s := eager.NewContext(eager.Config{WithoutOptimizations: off}).NewScope(t.Context())
		f := eager.Trace(func(s *eager.Scope, in []*eager.Handle) []*eager.Handle {
			return handles{op.Add(s, in[0], apply(s, name, []float32{1}))}
		})
		for range 2 {
			runs.Store(0)
			out, err := f.Call(s, []float32{2})
			check(t, err)
			wantData[float32](t, out[0], 3)
		}
		if got := runs.Load(); got != want {
			t.Errorf("without %q, a second call runs the kernel %d times, want %d", off, got, want)
		}
	}
}
