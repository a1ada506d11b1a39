package plan

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tenon-ml/tenon/internal/compile"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

func TestArithmeticOnInputsRoundsOpByOpAtAnyBatchSize(t *testing.T) {
	for name, form := range map[string]func(b *bench, x ref) ref{
		"min-max root": func(b *bench, x ref) ref { return b.Op("Sqrt", b.Op("RealDiv", b.Op("Sub", x, 3.0), 7.0)) },
		"buckets":      func(b *bench, x ref) ref { return b.Op("Floor", b.Op("RealDiv", b.Op("Sub", x, 1.0), 3.0)) },
		"pixel angle":  func(b *bench, x ref) ref { return b.Op("Acos", b.Op("Sub", b.Op("RealDiv", x, 127.5), 1.0)) },
		"clipped levels": func(b *bench, x ref) ref {
			return b.Op("Floor", b.Op("Relu", b.Op("Mul", b.Op("Sub", x, 5.0), 0.1)))
		},
	} {
		b := newBench(t)
		x := b.Input("x", dense.Float32)
		y, input := form(b, x), dense.Of(make([]float32, 8192), 4096, 2)
		for i := range input.Len() {
			input.SetFloat(i, float64(3+i%253))
		}
		got := b.run(b.compile([]ref{x}, y), input)[0]
		b.config.Off = compile.Optimisations()
		want := b.run(b.compile([]ref{x}, y), input)[0]
		for i := range want.Len() {
			if got.Float(i) != want.Float(i) {
				t.Errorf("%s: at %v got %v, want %v", name, input.Float(i), got.Float(i), want.Float(i))
				break
			}
		}
	}
}

func TestFusedStepsKeepWhatIsNotANumber(t *testing.T) {
	for _, first := range []string{"conv", "pointwise", "dense", "batch norm"} {
		for name, layer := range layers {
			b := newBench(t)
			n := network{b.builder, rand.New(rand.NewPCG(1, 4)), dense.Shape{1, 16, 16, 16}}
			x, input := b.Input("x", dense.Float32), normal(n.rng, n.shape...)
			input.SetFloat(1000, math.NaN())
			if b.compareWithout(compile.Optimisations(), x, input, layer(n, layers[first](n, x, x), x)); t.Failed() {
				t.Fatalf("%s after %s", name, first)
			}
		}
	}
}

func TestWeightsFromAnInnerLoopStayInTheOuterOne(t *testing.T) {
	b, rng, item := newBench(t), rand.New(rand.NewPCG(1, 7)), []int{1, 4}
	x := b.Input("x", dense.Float32)
	start := []ref{b.Op("TensorListFromTensor", x, item), b.Const(normal(rng, 4, 4)), b.Const(normal(rng, item...))}
	end := b.Repeat(b.Const(3), start, func(f *builder, i ref, s []ref) []ref {
		weights := f.Repeat(f.Const(2), s[1:2], func(f *builder, _ ref, s []ref) []ref { return []ref{f.Op("Sin", s)} })[0]
		row := f.Op("TensorListGetItem", s[0], i, item, floatItems)
		return []ref{s[0], weights, f.Op("AddV2", s[2], f.Op("MatMul", row, weights))}
	})
	b.compareWithout([]string{"hoist"}, x, normal(rng, 3, 1, 4), end[2])
}

func TestDeeplyNestedLoopsCompile(t *testing.T) {
	var nest func(f *builder, x ref, depth int) ref
	nest = func(f *builder, x ref, depth int) ref {
		if depth == 0 {
			return x
		}
		// Each loop's second variable grows, so its first assumptions never hold.
		end := f.Repeat(f.Const(1), []ref{x, f.Const([]int{1})}, func(f *builder, _ ref, s []ref) []ref {
			return []ref{f.Op("AddV2", nest(f, s[0], depth-1), f.Op("Size", s[1])), f.Op("Tile", s[1], []int{2})}
		})
		return end[0]
	}
	const depth = 24
	b := newBench(t)
	x := b.Input("x", dense.Int32)
	if got := b.run(b.compile([]ref{x}, nest(b.builder, x, depth)), dense.Scalar[int32](0))[0]; got.Int(0) != depth {
		t.Errorf("got %d", got.Int(0))
	}
}

func TestScalingOfPixelsForAConvolutionIsOneStep(t *testing.T) {
	b, rng := newBench(t), rand.New(rand.NewPCG(2, 7))
	x := b.Input("x", dense.Float32)
	y := b.Op("Conv2D", b.Op("Sub", b.Op("RealDiv", x, 127.5), 1.0), normal(rng, 3, 3, 3, 8), same)
	if steps := b.compareWithout(compile.Optimisations(), x, normal(rng, 1, 40, 40, 3), y); steps[0] != "ScaleShift" {
		t.Errorf("the steps are %v", steps)
	}
}

func TestCancellationLeavesNoVariableHalfUpdated(t *testing.T) {
	const size = 1 << 20
	b := newBench(t)
	v := b.Op("VarHandleOp", ops.Attrs{"dtype": dense.Float32, "shape": dense.Shape{size}, "shared_name": "v"})
	ones := dense.Vector(slices.Repeat([]float32{1}, size)...)
	b.run(b.compile(nil, b.Op("AssignVariableOp", v, ones)))
	step, read := b.compile(nil, b.Op("ResourceApplyGradientDescent", v, 1.0, ones, ops.Attrs{"T": dense.Float32})),
		b.compile(nil, b.Op("ReadVariableOp", v, ops.Attrs{"dtype": dense.Float32}))
	for range 10 {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Millisecond)
		for step.Run(ctx, nil, nil) == nil {
		}
		cancel()
		if got := dense.Data[float32](b.run(read)[0]); slices.Min(got) != slices.Max(got) {
			t.Fatalf("the elements are from %v to %v", slices.Min(got), slices.Max(got))
		}
	}
}

func TestUndeclaredAttributesChangeNothing(t *testing.T) {
	b, rng := newBench(t), rand.New(rand.NewPCG(1, 1))
	n, x := network{builder: b.builder, rng: rng}, b.Input("x", dense.Float32)
	weights, stray := n.weights(1, 4, 4), ops.Attrs{"strides": []int{1, 1, 1, 1}, "transpose_b": true}
	plain, odd := n.Op("BatchMatMulV2", x, weights), n.Op("BatchMatMulV2", x, weights, stray)
	got := b.run(b.compile([]ref{x}, n.Op("Relu", plain), n.Op("Relu", odd)), normal(rng, 3, 4))
	if !dense.Identical(got[0], got[1]) {
		t.Errorf("got %v, want %v", got[1], got[0])
	}
}
