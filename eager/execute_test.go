package eager_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

type handles = []*eager.Handle

// do carries out an op with one result. Attributes may follow the operands.
func do(s *eager.Scope, op string, args ...any) *eager.Handle {
	var attrs []eager.Attr
	operands := slices.DeleteFunc(args, func(arg any) bool {
		attr, ok := arg.(eager.Attr)
		if ok {
			attrs = append(attrs, attr)
		}
		return ok
	})
	return s.Execute(nil, op, operands, attrs...)[0]
}

func want(t *testing.T, got fmt.Stringer, text string) {
	t.Helper()
	if got.String() != text {
		t.Errorf("got %v, want %s", got, text)
	}
}

var wantError = statustest.Want

func TestGoValuesFollowTheOtherOperands(t *testing.T) {
	s := eager.NewScope(t.Context())
	want(t, do(s, "Mul", 2, s.Handle([]float32{1.5})), "float32 [1] {3}")
	want(t, do(s, "Mul", s.HandleAs(3, tensor.Float64), 0.1), "float64 [] {0.30000000000000004}")
	want(t, do(s, "AddV2", []int64{1 << 40}, 1.0), "int64 [1] {1099511627777}")
	want(t, do(s, "AddV2", 1, 2), "int32 [] {3}")
	want(t, do(s, "AddV2", 1, 0.5), "float32 [] {1.5}")
	want(t, do(s, "Sqrt", 4), "float32 [] {2}")
	want(t, do(s, "Pack", []eager.Operand{1, tensor.Scalar[uint8](2)}), "uint8 [2] {1 2}")
	want(t, s.Handle(1<<40), "int64 [] {1099511627776}")
	wantError(t, do(s, "Mul", []int32{1}, 0.5).Err(), status.InvalidArgument, "0.5 is no int32")
	wantError(t, do(s, "Mul", [1]uint8{1}, -1).Err(), status.InvalidArgument, "-1 is no uint8")
	wantError(t, do(s, "Mul", []uint64{1}, -1).Err(), status.InvalidArgument, "-1 is no uint64")
	wantError(t, do(s, "Mul", []int32{1}, []float32{1}).Err(), status.InvalidArgument, "must be int32, and is float32")
}

func TestOperandsAndValuesAreCopied(t *testing.T) {
	s, data := eager.NewScope(t.Context()), []float32{1}
	x, _ := tensor.FromSlice(data)
	h := do(s, "Identity", x)
	data[0] = 2
	read, _ := eager.Data[float32](h)
	read[0] = 3
	want(t, h, "float32 [1] {1}")
}

func TestErrorNamesTheFirstFailedCall(t *testing.T) {
	s := eager.NewScope(t.Context())
	_, _, line, _ := runtime.Caller(0)
	bad := s.Execute(nil, "MatMul", []eager.Operand{[][]float32{{1, 2}}, [][]float32{{1, 2}}})[0]
	parts := s.Execute(nil, "Split", []eager.Operand{0, do(s, "Neg", bad)}, eager.Attr{Name: "num_split", Value: 3})
	_, err := eager.Item[float32](parts[2])
	wantError(t, err, status.InvalidArgument, "[1,2]")
	if start := fmt.Sprintf("MatMul at execute_test.go:%d: ", line+1); !strings.HasPrefix(status.Message(err), start) {
		t.Errorf("%v doesn't begin with %q", err, start)
	}
	if s.Err() != nil {
		t.Errorf("the scope has the error %v of an op with results", s.Err())
	}
}

func TestMisuseIsAnError(t *testing.T) {
	s := eager.NewScope(t.Context())
	wantError(t, do(s, "Nothing").Err(), status.NotFound, "Nothing")
	for says, h := range map[string]*eager.Handle{
		"want 1 operands":   do(s, "Neg", 1, 2),
		"nil handle":        do(s, "Neg", (*eager.Handle)(nil)),
		"variable is nil":   do(s, "Neg", (*eager.Variable)(nil)),
		"tensor is nil":     do(s, "Neg", (*tensor.Tensor)(nil)),
		"from nil":          do(s, "Neg", nil),
		"handle is nil":     do(s, "Neg", new(eager.Handle)),
		"must be a list":    do(s, "AddN", 1),
		"must be one":       do(s, "Neg", handles{s.Handle(1)}),
		"no attribute":      do(s, "Neg", 1, eager.Attr{Name: "axis", Value: 1}),
		"must be of kind":   do(s, "Pack", handles{s.Handle(1)}, eager.Attr{Name: "axis", Value: struct{}{}}),
		`"DstT" is missing`: do(s, "Cast", 1),
	} {
		wantError(t, h.Err(), status.InvalidArgument, says)
	}
}

func TestVariables(t *testing.T) {
	s := eager.NewScope(t.Context())
	v := eager.NewVariable(s, "v", []float32{1, 2})
	before := v.Read(s)
	v.AssignAdd(s, []int{1, 1})
	v.Assign(s, do(s, "Mul", v, v))
	want(t, before, "float32 [2] {1 2}")
	want(t, v.Read(s), "float32 [2] {4 9}")
	v.Assign(s, 1)
	wantError(t, s.Err(), status.InvalidArgument, `"v" has the shape [2]`)
	want(t, v.Read(s), "float32 [2] {4 9}")
	wantError(t, eager.NewVariable(s, "bad", struct{}{}).Read(s).Err(), status.InvalidArgument, "struct")
}

func TestSeededStreamsBelongToTheContextAndSurviveItsCache(t *testing.T) {
	draw := func(s *eager.Scope) string {
		return do(s, "RandomUniform", []int{2}, eager.Attr{Name: "dtype", Value: tensor.Float32},
			eager.Attr{Name: "seed", Value: 1}).String()
	}
	a, b := eager.NewContext(eager.Config{}).NewScope(t.Context()), eager.NewContext(eager.Config{}).NewScope(t.Context())
	first := draw(a)
	if draw(b) != first {
		t.Error("two contexts share a stream")
	}
	for i := range 5000 {
		do(a, "LeakyRelu", 1.0, eager.Attr{Name: "alpha", Value: float32(i)})
	}
	if second := draw(a); second == first || second != draw(b) {
		t.Errorf("the stream went from %s to %s", first, second)
	}
}

func TestStepRecyclesItsHandles(t *testing.T) {
	s := eager.NewScope(t.Context())
	x, v := s.Handle(make([]float32, 1<<16)), eager.NewVariable(s, "v", make([]float32, 1<<16))
	var inner, view, kept, outerView *eager.Handle
	step := func(scope *eager.Scope) error {
		inner = do(scope, "AddV2", do(scope, "AddV2", x, 1), v)
		kept = do(s, "Reshape", inner, []int{2, -1})
		view, outerView = do(scope, "Reshape", inner, []int{2, -1}), do(scope, "Reshape", x, []int{2, -1})
		v.Assign(scope, inner)
		return nil
	}
	for range 3 {
		if err := s.Step(step); err != nil {
			t.Fatal(err)
		}
	}
	want(t, do(s, "Max", v, 0), "float32 [] {3}")
	want(t, do(s, "Max", kept, []int{0, 1}), "float32 [] {3}")
	want(t, do(s, "Max", outerView, []int{0, 1}), "float32 [] {0}")
	for _, h := range (handles{inner, view, do(s, "Neg", inner)}) {
		wantError(t, h.Err(), status.FailedPrecondition, "step")
	}
	err := s.Step(func(s *eager.Scope) error {
		v.AssignAdd(s, 1)
		return nil
	})
	if wantError(t, err, status.InvalidArgument); s.Err() != nil {
		t.Errorf("the step's error reached the scope: %v", s.Err())
	}
}

func TestStackEndsWithTheOutermostStep(t *testing.T) {
	s := eager.NewScope(t.Context())
	floats := eager.Attr{Name: "elem_type", Value: tensor.Float32}
	var stack *eager.Handle
	err := s.Step(func(s *eager.Scope) error {
		if err := s.Step(func(s *eager.Scope) error {
			stack = do(s, "StackV2", -1, floats)
			do(s, "StackPushV2", stack, 1.0)
			return do(s, "StackPushV2", stack, 2.0).Err()
		}); err != nil {
			return err
		}
		want(t, do(s, "StackPopV2", stack, floats), "float32 [] {2}")
		return nil
	})
	wantError(t, err, status.OK)
	wantError(t, do(s, "StackPopV2", stack, floats).Err(), status.NotFound)
}

func TestEndedContextStopsOps(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	s := eager.NewScope(ctx)
	x := do(s, "Neg", 1)
	cancel()
	wantError(t, do(s, "Neg", x).Err(), status.Cancelled)
	want(t, do(s.WithContext(t.Context()), "Neg", x), "int32 [] {1}")
}

func TestOneScopeServesManyGoroutines(t *testing.T) {
	s := eager.NewScope(t.Context())
	v := eager.NewVariable(s, "count", 0)
	var group sync.WaitGroup
	for n := range 8 {
		group.Go(func() {
			for range 200 {
				v.AssignAdd(s, do(s, "Sum", do(s, "Fill", []int{n}, 1), 0))
			}
		})
	}
	group.Wait()
	want(t, v.Read(s), "int32 [] {5600}")
}

func BenchmarkScalarAdd(b *testing.B) {
	s := eager.NewScope(context.Background())
	x := s.Handle(1.0)
	var space [1]*eager.Handle
	b.ReportAllocs()
	for b.Loop() {
		s.Execute(space[:0], "AddV2", []eager.Operand{x, x})
	}
}

func TestSmallResultsOfOneOpStayApart(t *testing.T) {
	s := eager.NewScope(t.Context())
	var sums, ranges handles
	for i := range 4 {
		sums, ranges = append(sums, do(s, "AddV2", []int{i, -i}, 1)), append(ranges, do(s, "Range", 0, 1+100*(i/3), 1))
	}
	want(t, do(s, "Pack", sums), "int32 [4,2] {1 1 2 0 3 -1 4 -2}")
	want(t, do(s, "Size", ranges[3]), "int32 [] {101}")
	do(s, "FloorDiv", 1, 1)
	wantError(t, do(s, "FloorDiv", 1, 0).Err(), status.InvalidArgument, "FloorDiv at")
}
