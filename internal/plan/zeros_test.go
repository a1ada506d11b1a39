package plan

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

func TestPassingOverZerosKeepsEveryResult(t *testing.T) {
	const channels = 64
	same := ops.Attrs{"strides": []int{1, 2, 2, 1}, "padding": "SAME"}
	for name, layer := range map[string]struct {
		input, weights []int
		apply          func(n network, x, w ref) ref
	}{
		"dense": {[]int{9, channels}, []int{channels, 96}, func(n network, x, w ref) ref { return n.Op("MatMul", x, w) }},
		"dense layers": {[]int{9, channels}, []int{channels, 96}, func(n network, x, w ref) ref {
			return n.Op("MatMul", n.Op("MatMul", x, w), n.weights(1, 96, 5))
		}},
		"convolution": {[]int{1, 7, 7, channels}, []int{3, 3, channels, 80}, func(n network, x, w ref) ref {
			return n.Op("Conv2D", x, w, same)
		}},
	} {
		for _, odd := range []float64{1, math.Inf(1), math.NaN()} {
			b, rng := newBench(t), rand.New(rand.NewPCG(1, 2))
			n, x := network{builder: b.builder, rng: rng}, b.Input("x", dense.Float32)
			input, weights := normal(rng, layer.input...), normal(rng, layer.weights...)
			dense.Data[float32](weights)[3] = float32(odd)
			y := layer.apply(n, n.Op("Relu", x), n.Const(weights))
			got := dense.Data[float32](b.run(b.compile([]ref{x}, y), input)[0])
			b.config.Off = []string{"zeros"}
			for i, want := range dense.Data[float32](b.run(b.compile([]ref{x}, y), input)[0]) {
				if got[i] != want && !(math.IsNaN(float64(got[i])) && math.IsNaN(float64(want))) {
					t.Fatalf("%s with a weight of %v: element %d is %v, want %v", name, odd, i, got[i], want)
				}
			}
		}
	}
}

func TestAWeightThatTurnsInfiniteIsMultipliedByZeros(t *testing.T) {
	const depth, columns = 64, 96
	b, shape := newBench(t), dense.Shape{depth, columns}
	v := b.Op("VarHandleOp", ops.Attrs{"dtype": dense.Float32, "shape": shape, "shared_name": "v"})
	x, change := b.Input("x", dense.Float32), b.Input("change", dense.Float32)
	product := b.compile([]ref{x}, b.Op("MatMul", x, b.Op("ReadVariableOp", v, ops.Attrs{"dtype": dense.Float32})))
	for i, step := range []struct {
		op     string
		weight float64
	}{
		{"AssignVariableOp", 1}, {"AssignAddVariableOp", math.Inf(1)}, {"AssignVariableOp", 1},
		{"AssignVariableOp", math.Inf(-1)},
	} {
		weights := dense.Of(make([]float32, shape.Len()), shape...)
		dense.Data[float32](weights)[0] = float32(step.weight)
		b.run(b.compile([]ref{change}, b.Op(step.op, v, change)), weights)
		got := b.run(product, dense.Of(make([]float32, 2*depth), 2, depth))[0].Float(0)
		if math.IsNaN(got) != math.IsInf(step.weight, 0) {
			t.Errorf("after step %d, zero times %v is %v", i, step.weight, got)
		}
	}
}
