package elementwise_test

import (
	"math"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels/elementwise"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/status"
)

var (
	nan, inf     = float32(math.NaN()), float32(math.Inf(1))
	negativeZero = float32(math.Copysign(0, -1))

	f32, f64 = dense.Vector[float32], dense.Vector[float64]
	i32, i8  = dense.Vector[int32], dense.Vector[int8]
	scalar   = dense.Scalar[float32]
	bf16     = dense.Vector[dense.BF16]
	bools    = dense.Vector[bool]
	c64      = dense.Vector[complex64]
)

type tensors = []*dense.Tensor

func TestEdgeValues(t *testing.T) {
	h := harness(t)
	chain := ops.Attrs{"op_names": []string{"Reciprocal", "Relu"}}
	lenient := ops.Attrs{"incompatible_shape_error": false}
	for _, c := range []struct {
		op    string
		attrs ops.Attrs
		in    tensors
		want  *dense.Tensor
	}{
		{"FloorDiv", nil, tensors{i8(7, -7, 7, -7, -128), i8(2, 2, -2, -2, -1)}, i8(3, -4, -4, 3, -128)},
		{"Abs", nil, tensors{i8(-128, -3, 3)}, i8(-128, 3, 3)},
		{"_UnaryOpsComposition", chain, tensors{f32(-3, 2)}, f32(0, 0.5)},
		{"_UnaryOpsComposition", chain, tensors{f64(-3, 2)}, f64(0, 0.5)},
		{"FloorMod", nil, tensors{i32(7, -7, 7, -6), i32(2, 2, -2, 2)}, i32(1, 1, -1, 0)},
		{"FloorMod", nil, tensors{f32(5.5, -5.5, 1), f32(2, 2, 0)}, f32(1.5, 0.5, nan)},
		{"Mod", nil, tensors{i32(7, -7), i32(-2, 2)}, i32(1, -1)},
		{"TruncateDiv", nil, tensors{f32(7, -7), f32(2)}, f32(3, -3)},
		{"DivNoNan", nil, tensors{f32(nan, 1, 1), f32(0, negativeZero, 2)}, f32(0, 0, 0.5)},
		{"MulNoNan", nil, tensors{f32(inf, 0, 2), f32(0, inf, 2)}, f32(0, nan, 4)},
		{"Xdivy", nil, tensors{f32(0, 1), f32(0)}, f32(0, inf)},
		{"Maximum", nil, tensors{f64(1, math.NaN()), f64(math.NaN(), 1)}, f64(math.NaN(), math.NaN())},
		{"Pow", nil, tensors{i8(2, -3, 0, 2), i8(7, 3, 0, 8)}, i8(-128, -27, 1, 0)},
		{"Add", nil, tensors{dense.Vector("a", ""), dense.Scalar("z")}, dense.Vector("az", "z")},
		{"SquaredDifference", nil, tensors{c64(4 + 4i), c64(1)}, c64(25)},
		{"Sign", nil, tensors{f32(-3, 0, nan, inf)}, f32(-1, 0, nan, 1)},
		{"Sign", nil, tensors{c64(3+4i, 0)}, c64(0.6+0.8i, 0)},
		{"Round", nil, tensors{f64(0.5, 1.5, -2.5)}, f64(0, 2, -2)},
		{"Softsign", nil, tensors{f32(-3, 1)}, f32(-0.75, 0.5)},
		{"Softplus", nil, tensors{f64(800, -800, 0)}, f64(800, 0, math.Ln2)},
		{"LeakyRelu", ops.Attrs{"alpha": 1.5}, tensors{f32(-2, 2)}, f32(-3, 2)},
		{"Relu6", nil, tensors{i8(-1, 3, 7)}, i8(0, 3, 6)},
		{"IsFinite", nil, tensors{f32(nan, -inf, math.MaxFloat32)}, bools(false, false, true)},
		{"LeftShift", nil, tensors{i8(1), i8(-1, 2, 100)}, i8(1, 4, -128)},
		{"RightShift", nil, tensors{i8(-128), i8(-1, 2, 100)}, i8(-128, -32, -1)},
		{"Invert", nil, tensors{i32(0, 5)}, i32(-1, -6)},
		{"PopulationCount", nil, tensors{i8(-1, 5)}, dense.Vector[uint8](8, 2)},
		{"LogicalNot", nil, tensors{bools(true, false)}, bools(false, true)},
		{"LogicalOr", nil, tensors{bools(true, false, false), bools(true, true, false)}, bools(true, true, false)},
		{"NotEqual", nil, tensors{f32(nan, 0), f32(nan, negativeZero)}, bools(true, false)},
		{"GreaterEqual", nil, tensors{f32(nan, 1, 0), f32(1)}, bools(false, true, false)},
		{"Equal", lenient, tensors{i32(1, 2), i32(1, 2, 3)}, dense.Scalar(false)},
		{"NotEqual", lenient, tensors{i32(1, 2), i32(1, 2, 3)}, dense.Scalar(true)},
		{"Equal", lenient, tensors{dense.Vector("a", "b"), dense.Scalar("b")}, bools(false, true)},
		{"ApproximateEqual", ops.Attrs{"tolerance": 0.5}, tensors{f32(1, 1), f32(1.25, 2)}, bools(true, false)},
		{"ClipByValue", nil, tensors{f32(-5, nan, 5), scalar(0), scalar(1)}, f32(0, nan, 1)},
		{"ClipByValue", nil, tensors{f32(-5, 5), scalar(2), scalar(1)}, f32(2, 2)},
		{"Select", nil, tensors{dense.Scalar(false), dense.Vector("a"), dense.Vector("b")}, dense.Vector("b")},
		{"Cast", ops.Attrs{"DstT": dense.Int32}, tensors{f32(-1.9, 1.9)}, i32(-1, 1)},
		{"Cast", ops.Attrs{"DstT": dense.Bool}, tensors{f32(nan, negativeZero)}, bools(true, false)},
		{"Cast", ops.Attrs{"DstT": dense.Bfloat16}, tensors{f32(1.999)}, bf16(0x4000)},
		{"Cast", ops.Attrs{"DstT": dense.Bfloat16, "Truncate": true}, tensors{f32(1.999)}, bf16(0x3fff)},
		{"Bitcast", ops.Attrs{"type": dense.Int32}, tensors{i8(1, 2, 0, 0)}, dense.Scalar[int32](513)},
		{"BroadcastArgs", nil, tensors{i32(2, 1, 3), i32(0, 1)}, i32(2, 0, 3)},
		{"BroadcastGradientArgs", nil, tensors{i32(1, 3), i32(2, 1, 3)}, i32(0, 1)},
		{"BroadcastGradientArgs", nil, tensors{i32(3), i32(1, 3)}, i32(0)},
		{"BroadcastGradientArgs", nil, tensors{i32(1, 3), i32(1, 3)}, i32()},
		{"ClipByValue", nil, tensors{c64(-5 + 5i), c64(0), c64(1 + 2i)}, c64(2i)},
		{"Complex", nil, tensors{f32(1, 2), f32(3)}, c64(1+3i, 2+3i)},
		{"ComplexAbs", nil, tensors{c64(3 - 4i)}, f32(5)},
		{"Imag", nil, tensors{c64(3 - 4i)}, f32(-4)},
		{"Xlogy", nil, tensors{f64(0, 2), f64(0, math.E)}, f64(0, 2)},
		{"NextAfter", nil, tensors{f32(1), f32(0, 1)}, f32(1-0x1p-24, 1)},
		{"Betainc", nil, tensors{f64(2, 2), dense.Scalar(1.0), f64(0.5, 2)}, f64(0.25, math.NaN())},
		{"ReluGrad", nil, tensors{f32(3, 3, inf), f32(1, 0, -1)}, f32(3, 0, nan)},
		{"Relu6Grad", nil, tensors{f32(3, 3, 3), f32(0, 5, 6)}, f32(0, 3, 0)},
		{"EluGrad", nil, tensors{f32(4, 4), f32(-0.25, 2)}, f32(3, 4)},
		{"SqrtGrad", nil, tensors{f32(0, 2), f32(0, 8)}, f32(0, 2)},
		{"ReciprocalGrad", nil, tensors{c64(1 + 1i), c64(1)}, c64(2i)},
	} {
		t.Run(c.op, func(t *testing.T) { opstest.Close(t, h.Run(c.op, c.attrs, c.in...)[0], c.want, 1e-7) })
	}
}

func TestBadOperands(t *testing.T) {
	h := harness(t)
	two, three := f32(1, 2), f32(1, 2, 3)
	h.Fails(status.InvalidArgument, "AddV2", nil, two, three)
	h.Fails(status.InvalidArgument, "Equal", nil, two, three)
	h.Fails(status.InvalidArgument, "AddN", nil, two, two, f32(1))
	h.Fails(status.InvalidArgument, "FloorMod", nil, i32(1, 2), i32(1, 0))
	h.Fails(status.InvalidArgument, "Pow", nil, i32(1, 2), i32(1, -1))
	h.Fails(status.InvalidArgument, "ClipByValue", nil, two, f32(1), two)
	h.Fails(status.InvalidArgument, "Select", nil, bools(true), two, two)
	h.Fails(status.InvalidArgument, "Bitcast", ops.Attrs{"type": dense.Int64}, three)
	h.Fails(status.InvalidArgument, "BroadcastArgs", nil, i32(-1), i32(1))
	h.Fails(status.InvalidArgument, "Betainc", nil, two, f32(1), two)
	h.Fails(status.InvalidArgument, "Real", ops.Attrs{"Tout": dense.Float64}, c64(1))
	h.Fails(status.InvalidArgument, "ReluGrad", nil, two, three)
	h.Fails(status.InvalidArgument, "_UnaryOpsComposition", ops.Attrs{"op_names": []string{"Add"}}, two)
	h.Fails(status.Unimplemented, "Cast", ops.Attrs{"DstT": dense.String}, two)
}

func TestActivation(t *testing.T) {
	for _, c := range []struct {
		op    string
		attrs ops.Attrs
		x     *dense.Tensor
		want  *dense.Tensor // Nil if the node has no vector function.
	}{
		{"LeakyRelu", ops.Attrs{"alpha": 0.5}, f32(-2, 2), f32(-1, 2)},
		{"Relu6", nil, f32(-2, 7), f32(0, 6)},
		{"Relu", nil, f64(1), nil},
		{"IsNan", nil, f32(1), nil},
	} {
		n, err := opstest.Node(c.op, c.attrs, c.x)
		if err != nil {
			t.Fatal(err)
		}
		f, ok := elementwise.Activation(n)
		if ok != (c.want != nil) {
			t.Fatalf("%s of %v has a vector function: %v", c.op, c.x, ok)
		}
		if ok {
			k, err := elementwise.Unary(f).For(n)
			if err != nil {
				t.Fatal(err)
			}
			opstest.Equal(t, harness(t).RunKernel(k, c.x)[0], c.want)
		}
	}
}

func TestNeutralOperandsAlias(t *testing.T) {
	h := harness(t)
	for _, c := range []struct {
		op      string
		operand float32
		aliased bool
	}{
		{"Mul", 1, true}, {"RealDiv", 1, true}, {"Pow", 1, true}, {"Sub", 0, true},
		{"Sub", negativeZero, false}, {"AddV2", 0, false}, {"Mul", 2, false},
	} {
		y := dense.Scalar(c.operand)
		k, err := h.Build(c.op, nil, y, y)
		if err != nil {
			t.Fatal(err)
		}
		x := ops.Info{DType: dense.Float32, Shape: dense.Shape{2, 3}}
		_, aliases, err := k.Infer([]ops.Info{x, ops.ConstInfo(dense.Share(y))})
		if err != nil || (aliases != nil) != c.aliased {
			t.Errorf("%s with %v: aliases %v, error %v", c.op, c.operand, aliases, err)
		}
	}
}
