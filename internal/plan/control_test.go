package plan

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/graphtest"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/status"
)

func TestLoopVariablesChangeAllAtOnce(t *testing.T) {
	b := newBench(t)
	n, x, y := b.Input("n", dense.Int32), b.Input("x", dense.Int32), b.Input("y", dense.Int32)
	fibonacci := b.Repeat(n, []ref{x, y}, func(f *builder, _ ref, s []ref) []ref { return []ref{s[1], f.Op("AddV2", s)} })
	swapped := b.Repeat(n, []ref{x, y}, func(f *builder, _ ref, s []ref) []ref {
		return []ref{f.Op("Reshape", s[1], []int{1}), f.Op("Reshape", s[0], []int{1})}
	})
	f := b.compile([]ref{n, x, y}, fibonacci[0], swapped[0], swapped[1])
	for times, want := range map[int32][3]int32{0: {0, 0, 1}, 1: {1, 1, 0}, 10: {55, 0, 1}, 11: {89, 1, 0}} {
		for i, got := range b.run(f, dense.Scalar(times), dense.Vector[int32](0), dense.Vector[int32](1)) {
			opstest.Equal(t, got, dense.Vector(want[i]))
		}
	}
}

func TestLoopVariableMayGrow(t *testing.T) {
	b := newBench(t)
	n, x := b.Input("n", dense.Int32), b.Input("x", dense.String)
	doubled := b.Repeat(n, []ref{x}, func(f *builder, _ ref, s []ref) []ref { return []ref{f.Op("ConcatV2", s, s, 0)} })
	f := b.compile([]ref{n, x}, doubled[0], b.Op("Size", doubled[0]))
	for _, times := range []int32{3, 0, 2} {
		got := b.run(f, dense.Scalar(times), dense.Vector("a", "b"))
		opstest.Equal(t, got[0], dense.Vector(strings.Split(strings.Repeat("ab", 1<<times), "")...))
		opstest.Equal(t, got[1], dense.Scalar[int32](2<<times))
	}
}

func TestValueFromOutsideOutlivesNestedLoops(t *testing.T) {
	b := newBench(t)
	x := b.Input("x", dense.Float32)
	outside := b.Op("Mul", x, 2.0)
	sum := b.Repeat(b.Const(4), []ref{x, outside}, func(f *builder, i ref, s []ref) []ref {
		return f.Repeat(i, s, func(f *builder, _ ref, s []ref) []ref {
			return []ref{f.Op("Sub", s[0], f.Op("Neg", f.Op("Relu", s[1]))), s[1]}
		})
	})
	got := b.run(b.compile([]ref{x}, sum[0]), dense.Vector[float32](1, 2))
	opstest.Equal(t, got[0], dense.Vector[float32](13, 26))
}

func TestOnlyTheTakenBranchCanFail(t *testing.T) {
	b := newBench(t)
	p, x := b.Input("p", dense.Bool), b.Input("x", dense.Float32)
	y := b.If(p, []ref{x},
		func(f *builder, a []ref) ref { return f.Op("Reshape", a[0], []int{3}, graphtest.Named("three")) },
		func(f *builder, a []ref) ref { return f.Op("Sum", a[0], 0) })
	f := b.compile([]ref{p, x}, b.Op("Neg", y))
	opstest.Equal(t, b.run(f, dense.Scalar(false), dense.Vector[float32](1, 2))[0], dense.Scalar[float32](-3))
	opstest.Equal(t, b.run(f, dense.Scalar(true), dense.Vector[float32](1, 2, 3))[0], dense.Vector[float32](-1, -2, -3))
	opstest.Equal(t, b.run(f, dense.Scalar(false), dense.Vector[float32](1, 2, 3))[0], dense.Scalar[float32](-6))
	_, err := b.try(f, dense.Scalar(true), dense.Vector[float32](1, 2))
	if status.CodeOf(err) != status.InvalidArgument || !strings.Contains(err.Error(), `/three" (Reshape)`) {
		t.Errorf("got %v, want an error that names the node", err)
	}
}

func TestSwitchesThatDoNotNest(t *testing.T) {
	b := newBench(t)
	p, q, x := b.Input("p", dense.Bool), b.Input("q", dense.Bool), b.Input("x", dense.Int32)
	byP, byQ := b.Ops("Switch", x, p), b.Ops("Switch", b.Op("Mul", x, 10), q)
	both := b.Op("AddV2", byP[1], byQ[1])
	merged := b.Ops("Merge", both, b.Op("AddV2", byP[0], byQ[0]))
	f := b.compile([]ref{p, q, x}, b.Op("Neg", merged[0]), merged[1])
	for index, flag := range []bool{true, false} {
		got := b.run(f, dense.Scalar(flag), dense.Scalar(flag), dense.Scalar[int32](2))
		opstest.Equal(t, got[0], dense.Scalar[int32](-22))
		opstest.Equal(t, got[1], dense.Scalar(int32(index)))
		_, err := b.try(f, dense.Scalar(flag), dense.Scalar(!flag), dense.Scalar[int32](2))
		if status.CodeOf(err) != status.InvalidArgument {
			t.Errorf("a dead result gave %v", err)
		}
	}
}

func TestFrameInsideABranch(t *testing.T) {
	b := newBench(t)
	p, x := b.Input("p", dense.Bool), b.Input("x", dense.Int32)
	branch := b.Ops("Switch", x, p)
	entered := b.Op("Enter", branch[1], ops.Attrs{"frame_name": "loop"})
	limit := b.Op("Enter", b.Const(100), ops.Attrs{"frame_name": "loop", "is_constant": true})
	head := b.Op("Merge", entered, ref{Name: "back", DType: dense.Int32})
	ways := b.Ops("Switch", head, b.Op("LoopCond", b.Op("Less", head, limit)))
	b.Op("NextIteration", b.Op("AddV2", ways[1], ways[1]), graphtest.Named("back"))
	f := b.compile([]ref{p, x}, b.Op("Merge", b.Op("Exit", ways[0]), b.Op("Neg", branch[0])))
	opstest.Equal(t, b.run(f, dense.Scalar(true), dense.Scalar[int32](3))[0], dense.Scalar[int32](192))
	opstest.Equal(t, b.run(f, dense.Scalar(false), dense.Scalar[int32](3))[0], dense.Scalar[int32](-3))
	opstest.Equal(t, b.run(f, dense.Scalar(true), dense.Scalar[int32](100))[0], dense.Scalar[int32](100))
}

func TestCancellationEndsALoopAndLeavesTheFunctionUsable(t *testing.T) {
	b := newBench(t)
	n := b.Input("n", dense.Int32)
	count := b.Repeat(n, []ref{b.Const(0)}, func(f *builder, _ ref, s []ref) []ref { return []ref{f.Op("AddV2", s[0], 2)} })
	f := b.compile([]ref{n}, count[0])
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	steps := 0
	ctx = Observe(ctx, func(*ir.Node, time.Time, time.Duration) {
		if steps++; steps == 50 {
			cancel()
		}
	})
	err := f.Run(ctx, []*dense.Tensor{dense.Scalar[int32](1 << 30)}, make([]*dense.Tensor, 1))
	if status.CodeOf(err) != status.Cancelled || steps != 50 {
		t.Errorf("got %v after %d steps, want CANCELLED after 50", err, steps)
	}
	opstest.Equal(t, b.run(f, dense.Scalar[int32](3))[0], dense.Scalar[int32](6))
}
