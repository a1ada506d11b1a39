package op_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/eagertest"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

func TestBadArgumentsPoison(t *testing.T) {
	s := eager.NewScope(t.Context())
	x := op.Const(s, matrix{{1, 2, 3}, {4, 5, 6}})
	for _, c := range []struct {
		got  handle
		text string
	}{
		{op.Add(s, x, vector{1, 2}), "AddV2"},
		{op.Add(s, x, nil), "AddV2"},
		{op.Sum(s, x, 2), "Sum"},
		{op.Dim(s, x, -3), "no axis -3"},
		{op.Zeros(s, tensor.Float32, -2), "Fill"},
		{op.Zeros(s, tensor.Float32, 1.5), "integer scalars or vectors"},
		{op.Zeros(s, tensor.Float32, [][]int{{1}}), "integer scalars or vectors"},
		{op.Zeros(s, tensor.Float32, tensor.Shape(nil)), "unknown rank"},
		{op.Reshape(s, x, 4, -1), "Reshape"},
		{op.Range(s, []handle{x, x}, 1, 1), "three scalars"},
		{op.Concat(s, 0), "ConcatV2"},
		{op.Stack(s, 0), "Pack"},
		{op.Split(s, x, 1, 2)[1], "Split"},
		{op.Split(s, x, 1, 0)[0], "Split"},
		{op.Split(s, x, 1, -1)[0], "Split"},
		{op.Split(s, x, 1, math.MaxInt)[0], "Split"},
		{op.SplitSizes(s, x, 1, 1, 1)[1], "SplitV"},
		{op.Unstack(s, x, 0, 3)[2], "Unpack"},
		{op.Pad(s, x, [2]int{1, 1}), "Pad"},
		{op.MatMul(s, x, x), "MatMul"},
		{op.MatMul(s, x, vector{1, 2, 3}), "MatMul"},
		{op.Conv2D(s, x, x, 1, "same"), "Conv2D"},
		{op.Gather(s, (*eager.Variable)(nil), 0, 0), "nil"},
		{op.Slice(s, x, ""), "want an integer"},
		{op.Slice(s, x, "1:2:3:4"), "want an integer"},
		{op.Slice(s, x, "i"), `got "i"`},
		{op.Slice(s, x, "?"), "want 1 arguments, got 0"},
		{op.Slice(s, x, "?", []int{0, 1}), "one integer"},
		{op.Slice(s, x, strings.Repeat("None,", 70)+":"), "at most"},
		{op.Slice(s, x, "2"), "StridedSlice"},
		{op.Slice(s, x, "::0"), "StridedSlice"},
		{op.NewRandom(s, "random", 1).Ints(s, 0, 2), "Uniform"},
		{(*op.Random)(nil).Normal(s, tensor.Float32), "nil"},
	} {
		eagertest.Fails(t, c.got.Err(), status.InvalidArgument, c.text)
	}
}

func TestPoisonIsPassedOn(t *testing.T) {
	s, cause := eager.NewScope(t.Context()), errors.New("the cause")
	bad, r := eager.Poison(cause), op.NewRandom(s, "random", 1)
	for i, h := range []handle{
		op.Shape(s, bad), op.Dim(s, bad, 0), op.Size(s, bad), op.Cast(s, bad, 0), op.Cast(s, bad, tensor.Int32),
		op.Fill(s, 1, 2, bad), op.Tile(s, 1, bad), op.Slice(s, vector{1}, "?", bad), op.Slice(s, bad, "0"),
		op.Mean(s, bad), op.LogSumExp(s, bad), op.Transpose(s, bad), op.Concat(s, 0, 1, bad), op.MatMul(s, bad, 1),
		op.Split(s, bad, 0, 2)[1], op.Gelu(s, bad), r.Shuffle(s, bad), r.Categorical(s, bad), r.Ints(s, bad),
	} {
		if !errors.Is(h.Err(), cause) {
			t.Errorf("result %d has the error %v", i, h.Err())
		}
	}
}

func TestTracesKeepTheSizesThatAreKnown(t *testing.T) {
	_, err := eager.Trace(func(s scope, in []handle) []handle {
		y := op.Reshape(s, op.Zeros(s, tensor.Float32, in[0], 6), in[0], 2, 3)
		if want := (tensor.Shape{-1, 2, 3}); !slices.Equal(y.Shape(), want) {
			t.Errorf("the shape is %v, want %v", y.Shape(), want)
		}
		if size, err := eager.Item[int32](op.Dim(s, y, -1)); size != 3 {
			t.Errorf("the last size is %d, with the error %v", size, err)
		}
		return []handle{y}
	}).Call(eager.NewScope(t.Context()), 4)
	if err != nil {
		t.Fatal(err)
	}
}
