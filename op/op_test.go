package op_test

import (
	"math"
	"testing"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/eagertest"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/tensor"
)

type (
	scope  = *eager.Scope
	handle = *eager.Handle
	vector = []float32
	matrix = [][]float32
)

// valueCase is a function of the matrix {{1, 2, 3}, {4, 5, 6}}, and its result.
type valueCase struct {
	f    func(s scope, x handle) handle
	want eager.Operand
}

func checkValues(t *testing.T, cases map[string]valueCase) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			eagertest.EachWay(t, func(t *testing.T, way eagertest.Way) {
				f := way(func(s scope, in []handle) []handle { return []handle{c.f(s, in[0])} })
				out, err := f(eager.NewScope(t.Context()), matrix{{1, 2, 3}, {4, 5, 6}})
				if err != nil {
					t.Fatal(err)
				}
				eagertest.Close(t, out[0], c.want, 1e-5)
			})
		})
	}
}

func TestFunctionsOfOneElement(t *testing.T) {
	sigmoid := func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }
	cases := map[string]struct {
		f    func(s scope, x eager.Operand) handle
		want func(float64) float64
	}{
		"Neg": {op.Neg, func(x float64) float64 { return -x }}, "Abs": {op.Abs, math.Abs},
		"Sign": {op.Sign, func(x float64) float64 { return math.Copysign(1, x) }}, "Sqrt": {op.Sqrt, math.Sqrt},
		"Square": {op.Square, func(x float64) float64 { return x * x }}, "Exp": {op.Exp, math.Exp},
		"Rsqrt": {op.Rsqrt, func(x float64) float64 { return 1 / math.Sqrt(x) }}, "Log": {op.Log, math.Log},
		"Log1p": {op.Log1p, math.Log1p}, "Sin": {op.Sin, math.Sin}, "Cos": {op.Cos, math.Cos},
		"Floor": {op.Floor, math.Floor}, "Ceil": {op.Ceil, math.Ceil}, "Round": {op.Round, math.RoundToEven},
		"Relu": {op.Relu, func(x float64) float64 { return max(x, 0) }}, "Tanh": {op.Tanh, math.Tanh},
		"Relu6": {op.Relu6, func(x float64) float64 { return min(max(x, 0), 6) }}, "Sigmoid": {op.Sigmoid, sigmoid},
		"Elu":      {op.Elu, func(x float64) float64 { return max(x, math.Expm1(min(x, 0))) }},
		"Softplus": {op.Softplus, func(x float64) float64 { return math.Log1p(math.Exp(x)) }},
		"Silu":     {op.Silu, func(x float64) float64 { return x * sigmoid(x) }},
		"Gelu":     {op.Gelu, func(x float64) float64 { return x * math.Erfc(-x/math.Sqrt2) / 2 }},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			for _, x := range []float64{-0.75, 2.5, 7.25} {
				eagertest.Close(t, c.f(eager.NewScope(t.Context()), x), c.want(x), 1e-5)
			}
		})
	}
}

func TestFunctionsOfTwoElements(t *testing.T) {
	cases := map[string]struct {
		f    func(s scope, x, y eager.Operand) handle
		want eager.Operand
	}{
		"Add": {op.Add, vector{-1, 4, 7}}, "Sub": {op.Sub, vector{-5, 0, 3}}, "Mul": {op.Mul, vector{-6, 4, 10}},
		"Div": {op.Div, vector{-1.5, 1, 2.5}}, "FloorDiv": {op.FloorDiv, vector{-2, 1, 2}},
		"Mod": {op.Mod, vector{1, 0, 1}}, "Pow": {op.Pow, vector{9, 4, 25}},
		"Maximum": {op.Maximum, vector{2, 2, 5}}, "Minimum": {op.Minimum, vector{-3, 2, 2}},
		"Equal": {op.Equal, []bool{false, true, false}}, "NotEqual": {op.NotEqual, []bool{true, false, true}},
		"Less": {op.Less, []bool{true, false, false}}, "LessEqual": {op.LessEqual, []bool{true, true, false}},
		"Greater":      {op.Greater, []bool{false, false, true}},
		"GreaterEqual": {op.GreaterEqual, []bool{false, true, true}},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			eagertest.Close(t, c.f(eager.NewScope(t.Context()), vector{-3, 2, 5}, 2), c.want, 1e-6)
		})
	}
}

func TestCreation(t *testing.T) {
	checkValues(t, map[string]valueCase{
		"Const": {func(s scope, _ handle) handle { return op.Const(s, []float64{1, 2}) }, vector{1, 2}},
		"Zeros": {func(s scope, x handle) handle {
			return op.Zeros(s, tensor.Int64, op.Dim(s, x, 0))
		}, []int64{0, 0}},
		"Zeros text":  {func(s scope, _ handle) handle { return op.Zeros(s, tensor.String, 1) }, []string{""}},
		"Ones scalar": {func(s scope, _ handle) handle { return op.Ones(s, tensor.Bool) }, true},
		"Fill": {
			func(s scope, x handle) handle { return op.Fill(s, 7, 1, op.Shape(s, x), tensor.Shape{1}) },
			[][][][]int32{{{{7}, {7}, {7}}, {{7}, {7}, {7}}}},
		},
		"Like": {
			func(s scope, x handle) handle { return op.Sub(s, op.ZerosLike(s, x), op.OnesLike(s, x)) },
			matrix{{-1, -1, -1}, {-1, -1, -1}},
		},
		"Range":        {func(s scope, x handle) handle { return op.Range(s, 1, op.Size(s, x), 2) }, []int32{1, 3, 5}},
		"Range floats": {func(s scope, _ handle) handle { return op.Range(s, 0, 1, 0.5) }, vector{0, 0.5}},
		"OneHot": {func(s scope, _ handle) handle {
			return op.OneHot(s, []int{1, 2}, 2)
		}, matrix{{0, 1}, {0, 0}}},
		"Cast":         {func(s scope, x handle) handle { return op.Cast(s, op.Mean(s, x), tensor.Uint8) }, uint8(3)},
		"Cast literal": {func(s scope, _ handle) handle { return op.Cast(s, -2.7, tensor.Int32) }, int32(-2)},
	})
}

func TestSelection(t *testing.T) {
	checkValues(t, map[string]valueCase{
		"Clip": {func(s scope, x handle) handle { return op.Clip(s, x, 2, 4.5) }, matrix{{2, 2, 3}, {4, 4.5, 4.5}}},
		"Where": {func(s scope, x handle) handle {
			middle := op.And(s, op.Greater(s, x, 2), op.Not(s, op.Greater(s, x, 4)))
			return op.Where(s, op.Or(s, middle, op.Equal(s, x, 6)), x, 0)
		}, matrix{{0, 0, 3}, {4, 0, 6}}},
		"LeakyRelu": {func(s scope, _ handle) handle { return op.LeakyRelu(s, vector{-2, 2}, 0.25) }, vector{-0.5, 2}},
	})
}

func TestReductions(t *testing.T) {
	checkValues(t, map[string]valueCase{
		"Sum":       {func(s scope, x handle) handle { return op.Sum(s, x) }, 21.0},
		"Sum kept":  {func(s scope, x handle) handle { return op.Sum(s, x, op.KeepDims) }, matrix{{21}}},
		"Mean kept": {func(s scope, x handle) handle { return op.Mean(s, x, -1, op.KeepDims) }, matrix{{2}, {5}}},
		"Prod":      {func(s scope, x handle) handle { return op.Prod(s, x, 0) }, vector{4, 10, 18}},
		"Max":       {func(s scope, x handle) handle { return op.Max(s, x, 0, 1) }, 6.0},
		"Min":       {func(s scope, x handle) handle { return op.Min(s, x, 1) }, vector{1, 4}},
		"All":       {func(s scope, x handle) handle { return op.All(s, op.Greater(s, x, 2), 1) }, []bool{false, true}},
		"Any":       {func(s scope, x handle) handle { return op.Any(s, op.Less(s, x, 2), 1) }, []bool{true, false}},
		"ArgMax":    {func(s scope, x handle) handle { return op.ArgMax(s, x, -1) }, []int32{2, 2}},
		"ArgMin":    {func(s scope, x handle) handle { return op.ArgMin(s, x, 0) }, []int32{0, 0, 0}},
		"Cumsum":    {func(s scope, x handle) handle { return op.Cumsum(s, x, 1) }, matrix{{1, 3, 6}, {4, 9, 15}}},
		"TopK": {func(s scope, x handle) handle {
			values, _ := op.TopK(s, x, 2)
			return values
		}, matrix{{3, 2}, {6, 5}}},
		"LogSumExp": {func(s scope, x handle) handle {
			return op.LogSumExp(s, op.Mul(s, x, 100), 1)
		}, vector{300, 600}},
		"LogSumExp of nothing": {
			func(s scope, x handle) handle { return op.LogSumExp(s, op.Mul(s, x, math.Inf(-1))) }, math.Inf(-1),
		},
		"Softmax": {
			func(s scope, x handle) handle { return op.Softmax(s, op.LogSoftmax(s, op.Log(s, x))) },
			matrix{{1. / 6, 2. / 6, 3. / 6}, {4. / 15, 5. / 15, 6. / 15}},
		},
	})
}

func TestArrangement(t *testing.T) {
	checkValues(t, map[string]valueCase{
		"Reshape": {
			func(s scope, x handle) handle { return op.Reshape(s, x, op.Dim(s, x, -1), -1) },
			matrix{{1, 2}, {3, 4}, {5, 6}},
		},
		"Transpose": {func(s scope, x handle) handle { return op.Transpose(s, x) }, matrix{{1, 4}, {2, 5}, {3, 6}}},
		"Transpose by": {
			func(s scope, x handle) handle {
				return op.Squeeze(s, op.Transpose(s, op.ExpandDims(s, x, -1), -1, 1, 0))
			},
			matrix{{1, 4}, {2, 5}, {3, 6}},
		},
		"BroadcastTo": {func(s scope, x handle) handle {
			return op.BroadcastTo(s, 1.0, op.Dim(s, x, 0))
		}, vector{1, 1}},
		"Concat": {
			func(s scope, x handle) handle { return op.Concat(s, 1, [][]int{{0}, {0}}, op.Split(s, x, 1, 3)[1:]) },
			matrix{{0, 2, 3}, {0, 5, 6}},
		},
		"Concat one": {func(s scope, x handle) handle {
			return op.Concat(s, 0, op.SplitSizes(s, x, 1, -1, 1)[1])
		}, matrix{{3}, {6}}},
		"Stack": {
			func(s scope, x handle) handle { return op.Stack(s, 1, op.Unstack(s, x, 0, 2)) },
			matrix{{1, 4}, {2, 5}, {3, 6}},
		},
		"Tile":   {func(s scope, x handle) handle { return op.Tile(s, []int{1}, op.Dim(s, x, 1)) }, []int32{1, 1, 1}},
		"Gather": {func(s scope, x handle) handle { return op.Gather(s, x, []int{2, 0}, -1) }, matrix{{3, 1}, {6, 4}}},
		"Pad": {
			func(s scope, x handle) handle { return op.Pad(s, x, [2]int{0, 0}, [2]int{1, 0}) },
			matrix{{0, 1, 2, 3}, {0, 4, 5, 6}},
		},
		"Pad scalar": {func(s scope, x handle) handle { return op.Pad(s, op.Sum(s, x)) }, 21.0},
	})
}

func TestSlice(t *testing.T) {
	cases := map[string]valueCase{
		"arguments": {func(s scope, x handle) handle {
			return op.Slice(s, x, "?, ?:?", int64(1), op.Sub(s, op.Dim(s, x, 0), 1), 3)
		}, vector{5, 6}},
		"huge stop": {func(s scope, x handle) handle { return op.Slice(s, x, "0, 1:?", math.MaxInt) }, vector{2, 3}},
	}
	for index, want := range map[string]eager.Operand{
		"0": vector{1, 2, 3}, "-1, -1": 6.0, ":, 1:-1": matrix{{2}, {5}}, "..., ::-1": matrix{{3, 2, 1}, {6, 5, 4}},
		"None, 1, ::2": matrix{{4, 6}}, "1:, :2": matrix{{4, 5}}, " 0 , 2 : 0 : -1 ": vector{3, 2}, "0, 5:": vector{},
	} {
		cases[index] = valueCase{func(s scope, x handle) handle { return op.Slice(s, x, index) }, want}
	}
	checkValues(t, cases)
}

func TestProductsAndWindows(t *testing.T) {
	image := func(s scope, x handle) handle { return op.Slice(s, x, "None, ..., None") }
	flat := func(s scope, x handle) handle { return op.Reshape(s, x, -1) }
	checkValues(t, map[string]valueCase{
		"MatMul": {func(s scope, x handle) handle { return op.MatMul(s, [][]int{{1, 1}}, x) }, matrix{{5, 7, 9}}},
		"MatMul of a batch": {
			func(s scope, x handle) handle { return op.MatMul(s, op.ExpandDims(s, x, 1), matrix{{1}, {0}, {1}}) },
			[]matrix{{{4}}, {{10}}},
		},
		"MatMul by a batch": {
			func(s scope, x handle) handle { return op.MatMul(s, x, op.ExpandDims(s, x, 2)) },
			[]matrix{{{14}, {32}}, {{32}, {77}}},
		},
		"Einsum": {func(s scope, x handle) handle { return op.Einsum(s, "ij,j->i", x, []int{1, 0, 1}) }, vector{4, 10}},
		"Conv2D": {func(s scope, x handle) handle {
			return flat(s, op.Conv2D(s, image(s, x), op.Ones(s, tensor.Float32, 2, 2, 1, 1), 2, op.Same))
		}, vector{12, 9}},
		"DepthwiseConv2D": {func(s scope, x handle) handle {
			return flat(s, op.DepthwiseConv2D(s, image(s, x), op.Ones(s, tensor.Float32, 2, 2, 1, 2), 1, op.Valid))
		}, vector{12, 12, 16, 16}},
		"MaxPool2D": {func(s scope, x handle) handle {
			return flat(s, op.MaxPool2D(s, image(s, x), 2, 1, op.Valid))
		}, vector{5, 6}},
		"AvgPool2D": {func(s scope, x handle) handle {
			return flat(s, op.AvgPool2D(s, image(s, x), 2, 2, op.Same))
		}, vector{3, 4.5}},
	})
}
