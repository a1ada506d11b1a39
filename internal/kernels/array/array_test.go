package array

import (
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/status"
)

type operands = []*dense.Tensor

// count returns a float32 tensor whose elements are 1, 2, 3 and so on.
func count(shape ...int) *dense.Tensor {
	values := make([]float32, dense.Shape(shape).Len())
	for i := range values {
		values[i] = float32(i + 1)
	}
	return dense.Of(values, shape...)
}

func floats(shape dense.Shape, values ...float32) *dense.Tensor { return dense.Of(values, shape...) }

func ints(values ...int32) *dense.Tensor { return dense.Vector(values...) }

func pairs(values ...int32) *dense.Tensor { return dense.Of(values, len(values)/2, 2) }

func one(value int32) *dense.Tensor { return dense.Scalar(value) }

func TestResultsWorkedByHand(t *testing.T) {
	type shape = dense.Shape
	x, reflect := count(2, 3), ops.Attrs{"mode": "REFLECT"}
	for _, test := range []struct {
		op    string
		attrs ops.Attrs
		in    operands
		want  *dense.Tensor // The last output.
	}{
		{"ExpandDims", nil, operands{x, one(-1)}, count(2, 3, 1)},
		{"Squeeze", nil, operands{count(1, 2, 1)}, count(2)},
		{"Transpose", nil, operands{x, ints(1, 0)}, floats(shape{3, 2}, 1, 4, 2, 5, 3, 6)},
		{"ConjugateTranspose", nil, operands{dense.Vector(1 + 2i), ints(0)}, dense.Vector(1 - 2i)},
		{"InvertPermutation", nil, operands{ints(2, 0, 1)}, ints(1, 2, 0)},
		{"ConcatV2", nil, operands{x, count(2, 1), one(-1)}, floats(shape{2, 4}, 1, 2, 3, 1, 4, 5, 6, 2)},
		{"Concat", nil, operands{one(0), count(0, 3), x}, x},
		{"ConcatOffset", nil, operands{one(-1), ints(2, 3), ints(2, 5)}, ints(0, 3)},
		{"ParallelConcat", ops.Attrs{"shape": shape{2}}, operands{count(1), count(1)}, floats(shape{2}, 1, 1)},
		{"Pack", ops.Attrs{"axis": 1}, operands{count(2), count(2)}, floats(shape{2, 2}, 1, 1, 2, 2)},
		{"Unpack", ops.Attrs{"num": 3, "axis": 1}, operands{x}, floats(shape{2}, 3, 6)},
		{"Split", ops.Attrs{"num_split": 2}, operands{one(0), x}, floats(shape{1, 3}, 4, 5, 6)},
		{"SplitV", ops.Attrs{"num_split": 2}, operands{x, ints(1, -1), one(1)}, floats(shape{2, 2}, 2, 3, 5, 6)},
		{"Slice", nil, operands{x, ints(1, 1), ints(1, -1)}, floats(shape{1, 2}, 5, 6)},
		{"StridedSlice", ops.Attrs{"ellipsis_mask": 1, "begin_mask": 2, "end_mask": 2, "new_axis_mask": 4},
			operands{x, ints(0, 0, 0), ints(0, 0, 0), ints(1, -2, 1)}, floats(shape{2, 2, 1}, 3, 1, 6, 4)},
		{"StridedSlice", ops.Attrs{"shrink_axis_mask": 1}, operands{x, ints(-1), ints(0), ints(1)},
			floats(shape{3}, 4, 5, 6)},
		{"StridedSliceGrad", nil, operands{ints(4), ints(3), ints(0), ints(-2), count(2)},
			floats(shape{4}, 0, 2, 0, 1)},
		{"TensorStridedSliceUpdate", nil, operands{x, ints(1), ints(2), ints(1), count()},
			floats(shape{2, 3}, 1, 2, 3, 1, 1, 1)},
		{"Tile", nil, operands{count(2, 1), ints(2, 2)}, floats(shape{4, 2}, 1, 1, 2, 2, 1, 1, 2, 2)},
		{"BroadcastTo", nil, operands{count(2), ints(2, 2)}, floats(shape{2, 2}, 1, 2, 1, 2)},
		{"Pad", nil, operands{count(1, 2), pairs(1, 0, 0, 1)}, floats(shape{2, 3}, 0, 0, 0, 1, 2, 0)},
		{"PadV2", nil, operands{count(0), pairs(1, 1), count()}, floats(shape{2}, 1, 1)},
		{"MirrorPad", reflect, operands{count(2, 2), pairs(1, 0, 0, 1)},
			floats(shape{3, 3}, 3, 4, 3, 1, 2, 1, 3, 4, 3)},
		{"MirrorPad", ops.Attrs{"mode": "SYMMETRIC"}, operands{count(2), pairs(2, 1)}, floats(shape{5}, 2, 1, 1, 2, 2)},
		{"ReverseV2", nil, operands{x, ints(-1)}, floats(shape{2, 3}, 3, 2, 1, 6, 5, 4)},
		{"Reverse", nil, operands{x, dense.Vector(true, false)}, floats(shape{2, 3}, 4, 5, 6, 1, 2, 3)},
		{"ReverseSequence", ops.Attrs{"seq_dim": 1}, operands{x, ints(2, 3)}, floats(shape{2, 3}, 2, 1, 3, 6, 5, 4)},
		{"Roll", nil, operands{x, ints(1, -4), ints(0, -1)}, floats(shape{2, 3}, 5, 6, 4, 2, 3, 1)},
		{"SpaceToDepth", ops.Attrs{"block_size": 2}, operands{count(1, 2, 4, 1)},
			floats(shape{1, 1, 2, 4}, 1, 2, 5, 6, 3, 4, 7, 8)},
		{"DepthToSpace", ops.Attrs{"block_size": 2, "data_format": "NCHW"}, operands{count(1, 4, 1, 2)},
			floats(shape{1, 1, 2, 4}, 1, 3, 2, 4, 5, 7, 6, 8)},
		{"SpaceToBatchND", nil, operands{count(1, 4), ints(2), pairs(1, 1)}, floats(shape{2, 3}, 0, 2, 4, 1, 3, 0)},
		{"BatchToSpace", ops.Attrs{"block_size": 2}, operands{count(4, 1, 1, 1), pairs(0, 0, 1, 0)},
			floats(shape{1, 2, 1, 1}, 2, 4)},
		{"MatrixBandPart", nil, operands{x, one(0), one(1)}, floats(shape{2, 3}, 1, 2, 0, 0, 5, 6)},
		{"MirrorPadGrad", reflect, operands{count(6), pairs(2, 1)}, floats(shape{3}, 3, 12, 6)},
		{"TileGrad", nil, operands{count(2, 4), ints(1, 2)}, floats(shape{2, 2}, 4, 6, 12, 14)},
		{"MatrixDiag", nil, operands{count(2)}, floats(shape{2, 2}, 1, 0, 0, 2)},
		{"MatrixDiagV3", nil, operands{count(2, 2), ints(0, 1), one(-1), one(-1), floats(nil, 9)},
			floats(shape{2, 2}, 3, 2, 9, 4)},
		{"MatrixDiagPartV2", nil, operands{x, ints(1, 2), floats(nil, 9)}, floats(shape{2, 2}, 3, 9, 2, 6)},
		{"MatrixSetDiagV3", nil, operands{x, floats(shape{1}, 9), one(-1)}, floats(shape{2, 3}, 1, 2, 3, 9, 5, 6)},
		{"Diag", nil, operands{count(2, 1)}, floats(shape{2, 1, 2, 1}, 1, 0, 0, 2)},
		{"DiagPart", nil, operands{count(2, 2)}, floats(shape{2}, 1, 4)},
		{"ZerosLike", nil, operands{dense.Vector("a")}, dense.Vector("")},
		{"OnesLike", nil, operands{dense.Vector(false)}, dense.Vector(true)},
		{"Empty", ops.Attrs{"dtype": dense.Int32}, operands{ints(2)}, ints(0, 0)},
		{"Range", nil, operands{one(5), one(-2), one(-3)}, ints(5, 2, -1)},
		{"Range", nil, operands{floats(nil, .1), floats(nil, .75), floats(nil, .1)},
			floats(shape{7}, .1, .2, .3, .4, .5, .6, .7)},
		{"LinSpace", nil, operands{count(), floats(nil, 3), one(3)}, count(3)},
	} {
		t.Run(test.op, func(t *testing.T) {
			out := opstest.New(t, Register).Run(test.op, test.attrs, test.in...)
			opstest.Equal(t, out[len(out)-1], test.want)
		})
	}
}

func TestBadOperands(t *testing.T) {
	h, x := opstest.New(t, Register), count(2, 3)
	invalid := func(op string, attrs ops.Attrs, in ...*dense.Tensor) {
		t.Helper()
		h.Fails(status.InvalidArgument, op, attrs, in...)
	}
	invalid("Squeeze", ops.Attrs{"squeeze_dims": []int{0}}, x)
	invalid("Transpose", nil, x, ints(0, 0))
	invalid("ConcatV2", nil, x, count(3, 3), one(1))
	invalid("ConcatV2", nil, count(), count(), one(0))
	invalid("Split", ops.Attrs{"num_split": 2}, one(1), x)
	invalid("SplitV", ops.Attrs{"num_split": 2}, x, ints(-1, -1), one(1))
	invalid("Slice", nil, x, ints(3, 0), ints(-1, -1))
	invalid("StridedSlice", ops.Attrs{"shrink_axis_mask": 1}, x, ints(2), ints(3), ints(1))
	invalid("StridedSlice", nil, x, ints(0, 0, 0), ints(1, 1, 1), ints(1, 1, 1))
	invalid("MirrorPad", ops.Attrs{"mode": "REFLECT"}, x, pairs(2, 0, 0, 0))
	invalid("ReverseV2", nil, x, ints(1, -1))
	invalid("ReverseSequence", ops.Attrs{"seq_dim": 1}, x, ints(0, 4))
	invalid("SpaceToBatchND", nil, x, ints(0), pairs(0, 0))
	invalid("Range", nil, one(0), one(1), one(0))
	h.Fails(status.ResourceExhausted, "Tile", nil, x, ints(1<<25, 1<<25))
}
