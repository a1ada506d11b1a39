package array

import (
	"slices"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/internal/variant"
	"github.com/tenon-ml/tenon/status"
)

// column is the masks of x[:, t].
var column = ops.Attrs{"begin_mask": 1, "end_mask": 1, "shrink_axis_mask": 2}

// infer runs a shape rule. An operand is a constant, an Info, or the shape of a float32 tensor.
func infer(t *testing.T, op string, attrs ops.Attrs, given ...any) ([]ops.Info, []ops.Alias) {
	t.Helper()
	infos, in := make([]ops.Info, len(given)), make(operands, len(given))
	for i, operand := range given {
		switch operand := operand.(type) {
		case dense.Shape:
			infos[i] = ops.Info{DType: dense.Float32, Shape: operand}
		case ops.Info:
			infos[i] = operand
		case *dense.Tensor:
			infos[i] = ops.ConstInfo(dense.Share(operand))
		}
		in[i] = zeroOf(infos[i].DType)
	}
	k, err := opstest.New(t, Register).Build(op, attrs, in...)
	if err != nil {
		t.Fatal(err)
	}
	out, aliases, err := k.Infer(infos)
	if err != nil {
		t.Fatal(err)
	}
	return out, aliases
}

func TestPartialShapesKeepWhatIsCertain(t *testing.T) {
	type shape = dense.Shape
	pair := ops.Info{DType: dense.Int32, Shape: shape{2}}
	for _, test := range []struct {
		op    string
		attrs ops.Attrs
		in    []any
		want  shape
	}{
		{"StridedSlice", column, []any{shape{4, -1, 8}, pair, pair, ints(1, 1)}, shape{4, 8}},
		{"Slice", nil, []any{shape{-1, 9}, pair, ints(2, -1)}, shape{2, -1}},
		{"ConcatV2", nil, []any{shape{-1, 2}, shape{5, 3}, one(1)}, shape{5, 5}},
		{"Pack", nil, []any{dense.AnyShape(), shape{-1, 3}}, shape{2, -1, 3}},
		{"Transpose", nil, []any{dense.AnyShape(), ints(1, 0)}, shape{-1, -1}},
		{"Pad", nil, []any{shape{-1, 3}, pairs(0, 0, 1, 2)}, shape{-1, 6}},
		{"SpaceToBatchND", nil, []any{shape{2, -1, 7}, ints(3), pairs(0, 0)}, shape{6, -1, 7}},
	} {
		if out, _ := infer(t, test.op, test.attrs, test.in...); !out[0].Shape.Equal(test.want) {
			t.Errorf("%s: got %v, want %v", test.op, out[0].Shape, test.want)
		}
	}
}

func TestRunsOfAnInputAreAliases(t *testing.T) {
	type shape = dense.Shape
	halves, whole := ops.Attrs{"num_split": 2}, []ops.Alias{{}}
	for _, test := range []struct {
		op    string
		attrs ops.Attrs
		in    []any
		want  []ops.Alias
	}{
		{"Split", halves, []any{one(1), shape{1, 6}}, []ops.Alias{{In: 1}, {Out: 1, In: 1, Start: 3}}},
		{"Split", halves, []any{one(1), shape{2, 6}}, nil},
		{"StridedSlice", column, []any{shape{1, 5, 8}, ints(0, 2), ints(0, 3), ints(1, 1)}, []ops.Alias{{Start: 16}}},
		{"Transpose", nil, []any{shape{1, 50_000, 3}, ints(1, 0, 2)}, whole},
		{"Tile", nil, []any{shape{2, 3}, ints(1, 1)}, whole},
		{"Pad", nil, []any{shape{2}, pairs(0, 0)}, whole},
		{"ConcatV2", nil, []any{shape{2, 0}, shape{2, 3}, one(1)}, []ops.Alias{{In: 1}}},
		{"ConjugateTranspose", nil, []any{dense.Vector(1i), ints(0)}, nil},
	} {
		if _, got := infer(t, test.op, test.attrs, test.in...); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v, want %v", test.op, got, test.want)
		}
	}
}

func TestIndexingInALoopPlansOnce(t *testing.T) {
	h, begin := opstest.New(t, Register), ints(0, 0)
	in := operands{count(2, 3), begin, begin, ints(1, 1)}
	k, err := h.Build("StridedSlice", column, in...)
	if err != nil {
		t.Fatal(err)
	}
	infos, outputs := make([]ops.Info, len(in)), ops.HeapOutputs(k.Node.Out)
	for i, operand := range in {
		infos[i] = ops.Info{DType: operand.DType(), Shape: operand.Shape()}
	}
	outputs[0].Home = new(dense.Buffer)
	step, index := ops.NewStep(k, infos, in, outputs), -3
	allocations := testing.AllocsPerRun(100, func() {
		begin.SetInt(1, index)
		if err := step.Run(h.Env, h.Team); err != nil {
			t.Fatal(err)
		}
		if got, want := outputs[0].Tensor.Float(1), float64(4+(index+3)%3); got != want {
			t.Errorf("x[1, %d] is %v, want %v", index, got, want)
		}
		index = (index+4)%6 - 3
	})
	if allocations > 0 {
		t.Errorf("a step allocates %v times", allocations)
	}
	begin.SetInt(1, 3)
	if err := step.Run(h.Env, h.Team); status.CodeOf(err) != status.InvalidArgument {
		t.Errorf("an index past the end gives %v", err)
	}
}

func TestZerosLikeAList(t *testing.T) {
	list, err := variant.Unstack(count(2, 3), dense.AnyShape())
	if err == nil {
		list, err = list.Resize(3)
	}
	if err != nil {
		t.Fatal(err)
	}
	zeros := opstest.New(t, Register).Run("ZerosLike", nil, dense.Box(dense.Variant, list))[0].Boxed().(*variant.List)
	item, _ := zeros.Item(1)
	opstest.Equal(t, &item, dense.Vector[float32](0, 0, 0))
	if _, set := zeros.Item(2); set || zeros.Len() != 3 {
		t.Errorf("got %d items, of which the last is set: %v", zeros.Len(), set)
	}
}
