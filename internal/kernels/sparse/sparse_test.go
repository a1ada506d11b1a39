package sparse

import (
	"math"
	"slices"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/status"
)

type tensors = []*dense.Tensor

func longs(values ...int64) *dense.Tensor { return dense.Vector(values...) }

func pairs(values ...int64) *dense.Tensor { return dense.Of(values, len(values)/2, 2) }

func floats(values ...float32) *dense.Tensor { return dense.Vector(values...) }

// matrix is [[1 0 2] [0 0 0] [0 3 0]].
func matrix(more ...*dense.Tensor) tensors {
	return append(tensors{pairs(0, 0, 0, 2, 2, 1), floats(1, 2, 3), longs(3, 3)}, more...)
}

type example struct {
	op       string
	attrs    ops.Attrs
	in, want tensors
}

func sparseExamples() []example {
	m, zero := matrix(), dense.Scalar[float32](0)
	return []example{
		{"SparseToDense", nil, tensors{m[0], m[2], m[1], zero},
			tensors{dense.Of([]float32{1, 0, 2, 0, 0, 0, 0, 3, 0}, 3, 3)}},
		{"SparseToDense", nil, tensors{longs(1), longs(2), dense.Scalar("a"), dense.Scalar("-")},
			tensors{dense.Vector("-", "a")}},
		{"SparseReorder", nil, tensors{pairs(2, 1, 0, 2, 0, 0), floats(3, 2, 1), m[2]}, m[:2]},
		{"SparseReshape", nil, tensors{m[0], m[2], longs(1, -1)}, tensors{pairs(0, 0, 0, 2, 0, 7), longs(1, 9)}},
		{"SparseFillEmptyRows", nil, tensors{pairs(2, 1, 0, 2), floats(3, 2), m[2], zero},
			tensors{pairs(0, 2, 1, 0, 2, 1), floats(2, 0, 3), dense.Vector(false, true, false), longs(2, 0)}},
		{"SparseFillEmptyRows", nil, matrix(zero),
			tensors{pairs(0, 0, 0, 2, 1, 0, 2, 1), floats(1, 2, 0, 3), dense.Vector(false, true, false),
				longs(0, 1, 3)}},
		{"RaggedFillEmptyRows", nil, tensors{longs(1), floats(3), dense.Scalar[int64](2), zero},
			tensors{longs(0, 1), floats(0, 3)}},
		{"SparseFillEmptyRowsGrad", nil, tensors{longs(2), floats(1, 2, 4)},
			tensors{floats(4), dense.Scalar[float32](3)}},
		{"SparseConcat", ops.Attrs{"concat_dim": -1}, tensors{m[0], pairs(1, 0), m[1], floats(9), m[2], longs(3, 1)},
			tensors{pairs(0, 0, 0, 2, 1, 3, 2, 1), floats(1, 2, 9, 3), longs(3, 4)}},
		{"SparseSlice", nil, matrix(longs(0, 1), longs(9, 1)), tensors{pairs(2, 0), floats(3), longs(3, 1)}},
		{"SparseSliceGrad", nil, tensors{floats(5), m[0], longs(0, 1), pairs(2, 0)}, tensors{floats(0, 0, 5)}},
		{"SparseSplit", ops.Attrs{"num_split": 2}, append(tensors{dense.Scalar[int64](1)}, m...),
			tensors{pairs(0, 0, 2, 1), pairs(0, 0), floats(1, 3), floats(2), longs(3, 2), longs(3, 1)}},
		{"SparseTensorDenseMatMul", nil, matrix(dense.Of([]float32{1, 10, 100}, 3, 1)),
			tensors{dense.Of([]float32{201, 0, 30}, 3, 1)}},
		{"SparseTensorDenseAdd", nil, tensors{pairs(0, 1), floats(2), longs(1, 2), dense.Of([]float32{1, 1}, 1, 2)},
			tensors{dense.Of([]float32{1, 3}, 1, 2)}},
		{"SparseDenseCwiseMul", nil, matrix(floats(10, 20, 30)), tensors{floats(10, 60, 60)}},
		{"SparseAdd", nil, matrix(pairs(0, 2, 1, 1), floats(-2, 0.25), m[2], dense.Scalar[float32](0.5)),
			tensors{pairs(0, 0, 1, 1, 2, 1), floats(1, 0.25, 3)}},
		{"SparseAddGrad", nil, tensors{floats(7, 8), m[0], pairs(1, 1), pairs(1, 1, 2, 1)},
			tensors{floats(0, 0, 8), floats(7)}},
		{"SparseSparseMinimum", nil, matrix(pairs(0, 2), floats(-1), m[2]), tensors{m[0], floats(0, -1, 0)}},
		{"SparseReduceMax", nil, matrix(dense.Vector[int32](1)), tensors{floats(2, 0, 3)}},
		{"SparseReduceSumSparse", ops.Attrs{"keep_dims": true}, matrix(dense.Vector[int32](1)),
			tensors{pairs(0, 0, 2, 0), floats(3, 3), longs(3, 1)}},
		{"SparseSoftmax", nil, tensors{m[0], floats(4, 4, 9), m[2]}, tensors{floats(0.5, 0.5, 1)}},
		{"SparseBincount", nil, tensors{m[0], longs(1, 1, 5), m[2], dense.Scalar[int64](2), floats()},
			tensors{dense.Of([]float32{0, 2, 0, 0, 0, 0}, 3, 2)}},
		{"DenseCountSparseOutput", ops.Attrs{"binary_output": false}, tensors{pairs(4, 4, 1, 0), floats()},
			tensors{pairs(0, 4, 1, 0, 1, 1), floats(2, 1, 1), longs(2, 5)}},
		{"SparseCrossV2", ops.Attrs{"N": 1, "sparse_types": []dense.DType{dense.String}},
			tensors{pairs(1, 0, 1, 1), dense.Vector("a", "b"), longs(2, 2), pairs(1, 2, 3, 4), dense.Scalar("-")},
			tensors{pairs(1, 0, 1, 1, 1, 2, 1, 3), dense.Vector("a-3", "a-4", "b-3", "b-4"), longs(2, 4)}},
		{"DenseToSparseSetOperation", ops.Attrs{"set_operation": "a-b"},
			tensors{dense.Of([]int64{5, 5, 3, 2, 1, 2}, 2, 3), pairs(0, 0), longs(3), longs(2, 1)},
			tensors{pairs(0, 0, 1, 0, 1, 1), longs(5, 1, 2), longs(2, 2)}},
		{"SetSize", nil, tensors{m[0], dense.Vector("a", "a", "b"), m[2]}, tensors{dense.Vector[int32](1, 0, 1)}},
	}
}

func raggedExamples() []example {
	// [[[1] []] [] [[2 3]]]
	outer, inner, values := longs(0, 2, 2, 3), longs(0, 1, 1, 3), floats(1, 2, 3)
	forms := func(names ...string) ops.Attrs { return ops.Attrs{"row_partition_types": names} }
	return []example{
		{"RaggedTensorToTensor", forms(bySplits, bySplits),
			tensors{longs(-1, 1, -1), values, dense.Scalar[float32](9), outer, inner},
			tensors{dense.Of([]float32{1, 9, 9, 9, 2, 3}, 3, 1, 2)}},
		{"RaggedTensorToTensor", forms(firstDimSize, valueRowIDs),
			tensors{dense.Scalar[int64](-1), pairs(1, 2), longs(7, 8), dense.Scalar[int64](2), longs(1)},
			tensors{dense.Of([]int64{7, 8, 1, 2}, 2, 1, 2)}},
		{"RaggedTensorToSparse", nil, tensors{outer, inner, values},
			tensors{dense.Of([]int64{0, 0, 0, 2, 0, 0, 2, 0, 1}, 3, 3), values, longs(3, 2, 2)}},
		{"RaggedGather", ops.Attrs{"OUTPUT_RAGGED_RANK": 2}, tensors{outer, inner, values, longs(2, 0)},
			tensors{longs(0, 1, 3), longs(0, 2, 3, 3), floats(2, 3, 1)}},
		{"RaggedRange", nil, tensors{dense.Scalar[int64](5), longs(8, 9, 0), longs(2, -1, -3)},
			tensors{longs(0, 2, 2, 4), longs(5, 7, 5, 2)}},
		{"RaggedBincount", ops.Attrs{"binary_output": true},
			tensors{longs(0, 2), longs(1, 1), dense.Scalar[int64](2), floats()},
			tensors{dense.Of([]float32{0, 1}, 1, 2)}},
	}
}

func TestExamples(t *testing.T) {
	for _, e := range append(sparseExamples(), raggedExamples()...) {
		t.Run(e.op, func(t *testing.T) {
			got := opstest.New(t, Register).Run(e.op, e.attrs, e.in...)
			for i, want := range e.want {
				opstest.Equal(t, got[i], want)
			}
		})
	}
}

// spoiled returns tensors like t with one wild element, or with another shape.
func spoiled(t *dense.Tensor) (variants tensors) {
	for _, shape := range []dense.Shape{{}, {0}, {5}, {0, 2}, {3, 0}, {1, 1}, {2, 2, 2}} {
		other, _ := dense.New(t.DType(), shape)
		variants = append(variants, other)
	}
	for i := 0; i < t.Len() && t.DType().IsInteger(); i++ {
		for _, wild := range []int{-1 << 63, -2, -1, 0, 4, 1 << 50, 1<<63 - 1} {
			other := t.Clone()
			other.SetInt(i, wild)
			variants = append(variants, other)
		}
	}
	return variants
}

func TestSpoiledOperandsAreRefusedCleanly(t *testing.T) {
	h := opstest.New(t, Register)
	for _, e := range append(sparseExamples(), raggedExamples()...) {
		k, err := h.Build(e.op, e.attrs, e.in...)
		if err != nil {
			t.Fatal(err)
		}
		for i := range e.in {
			for _, operand := range spoiled(e.in[i]) {
				in := slices.Clone(e.in)
				in[i] = operand
				_, err := ops.Eval(k, h.Env, h.Team, in...)
				code := status.CodeOf(err)
				if code != status.OK && code != status.InvalidArgument && code != status.ResourceExhausted {
					t.Errorf("%s with %v as input %d: %v", e.op, operand, i, err)
				}
			}
		}
	}
}

func TestRoundTrips(t *testing.T) {
	h := opstest.New(t, Register)
	same := func(got, want tensors) {
		t.Helper()
		for i := range want {
			opstest.Equal(t, got[i], want[i])
		}
	}
	for _, dtype := range []dense.DType{dense.String, dense.Variant} {
		for _, op := range []string{"SerializeSparse", "SerializeManySparse"} {
			packed := h.Run(op, ops.Attrs{"out_type": dtype}, matrix()...)[0]
			same(h.Run("DeserializeSparse", ops.Attrs{"dtype": dense.Float32}, packed), matrix())
			h.Fails(status.InvalidArgument, "DeserializeSparse", ops.Attrs{"dtype": dense.Int32}, packed)
		}
	}
	nested := tensors{longs(0, 2, 2, 3), longs(0, 1, 1, 3), floats(1, 2, 3)}
	for _, batched := range []bool{false, true} {
		packed := h.Run("RaggedTensorToVariant", ops.Attrs{"batched_input": batched}, nested...)[0]
		attrs := ops.Attrs{"input_ragged_rank": -1, "output_ragged_rank": 2, "Tvalues": dense.Float32}
		same(h.Run("RaggedTensorFromVariant", attrs, packed), nested)
	}
}

func BenchmarkBatchOfTokens(b *testing.B) {
	const rows, width, tokens = 256, 32, 256 * 20
	indices, splits, words := make([]int64, 0, 2*tokens), []int64{0}, slices.Repeat([]string{"word"}, tokens)
	for i := range int64(tokens) {
		if indices = append(indices, i/20, i%20); i%20 == 19 {
			splits = append(splits, i+1)
		}
	}
	cells, ids, shape, zero := pairs(indices...), longs(make([]int64, tokens)...), longs(rows, width),
		dense.Scalar[int64](0)
	for _, e := range []example{
		{op: "SparseToDense", in: tensors{cells, shape, ids, zero}},
		{op: "SparseFillEmptyRows", in: tensors{cells, ids, shape, zero}},
		{op: "SparseReshape", in: tensors{cells, shape, longs(-1, 2)}},
		{op: "SparseTensorDenseMatMul", in: tensors{cells, floats(make([]float32, tokens)...), shape,
			dense.Of(make([]float32, width*64), width, 64)}},
		{op: "RaggedTensorToSparse", in: tensors{longs(splits...), ids}},
		{op: "RaggedTensorToTensor", attrs: ops.Attrs{"row_partition_types": []string{bySplits}},
			in: tensors{shape, ids, zero, longs(splits...)}},
		{op: "SparseCrossHashed", attrs: ops.Attrs{"N": 1, "sparse_types": []dense.DType{dense.String}},
			in: tensors{cells, dense.Vector(words...), shape, dense.Of(words[:rows], rows, 1),
				dense.Scalar[int64](1000),
				dense.Scalar(false), longs(1, 2)}},
	} {
		b.Run(e.op, func(b *testing.B) { opstest.New(b, Register).Bench(b, e.op, e.attrs, e.in) })
	}
}

func TestEditDistance(t *testing.T) {
	h, in := opstest.New(t, Register), tensors{
		dense.Of([]int64{0, 0, 0, 1, 0, 2, 1, 0}, 4, 2), dense.Vector("a", "b", "c", "d"), longs(2, 3),
		dense.Of([]int64{0, 0, 0, 1, 3, 0}, 3, 2), dense.Vector("b", "x", "y"), longs(4, 2),
	}
	opstest.Equal(t, h.Run("EditDistance", ops.Attrs{"normalize": false}, in...)[0], dense.Vector[float32](2, 1, 0, 1))
	opstest.Equal(t, h.Run("EditDistance", nil, in...)[0], dense.Vector(1, float32(math.Inf(1)), 0, 1))
	in[5] = longs(3, 2)
	h.Fails(status.InvalidArgument, "EditDistance", nil, in...)
}
