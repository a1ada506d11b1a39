package order

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/status"
)

func drawn(n, distinct int) []float32 {
	random, values := rand.New(rand.NewPCG(1, uint64(n))), make([]float32, n)
	for i := range values {
		values[i] = float32(random.IntN(distinct))
	}
	return values
}

func TestSelectionMatchesAStableSort(t *testing.T) {
	h := opstest.New(t, Register)
	for _, n := range []int{1, 31, 256, 257, 3001} {
		values, order := drawn(n, 600), make([]int32, n)
		for i := range order {
			order[i] = int32(i)
		}
		slices.SortStableFunc(order, func(a, b int32) int { return cmp.Compare(values[b], values[a]) })
		x, axis := dense.Vector(values...), dense.Scalar[int32](0)
		for _, k := range []int32{1, int32(n+1) / 2, int32(n)} {
			opstest.Equal(t, h.Run("TopKV2", nil, x, dense.Scalar(k))[1], dense.Vector(order[:k]...))
			opstest.Equal(t, h.Run("NthElement", nil, x, dense.Scalar(int32(n)-k))[0], dense.Scalar(values[order[k-1]]))
		}
		opstest.Equal(t, h.Run("ArgMax", nil, x, axis)[0], dense.Scalar(int64(order[0])))
		opstest.Equal(t, h.Run("ArgMin", nil, x, axis)[0],
			dense.Scalar(int64(slices.Index(values, slices.Min(values)))))
	}
}

func TestSelectionPassesOverNaN(t *testing.T) {
	h := opstest.New(t, Register)
	for _, at := range []int{0, 300, 599} {
		values := make([]float32, 600)
		values[at], values[310], values[520] = float32(math.NaN()), 2, 1
		x := dense.Vector(values...)
		opstest.Equal(t, h.Run("ArgMax", nil, x, dense.Scalar[int32](-1))[0], dense.Scalar[int64](310))
		opstest.Equal(t, h.Run("TopKV2", nil, x, dense.Scalar[int32](2))[1], dense.Vector[int32](310, 520))
	}
}

func TestDistinctValues(t *testing.T) {
	h := opstest.New(t, Register)
	out := h.Run("UniqueWithCounts", nil, dense.Vector("b", "a", "b"))
	opstest.Equal(t, out[0], dense.Vector("b", "a"))
	opstest.Equal(t, out[1], dense.Vector[int32](0, 1, 0))
	opstest.Equal(t, out[2], dense.Vector[int32](2, 1))
	floats := dense.Vector(math.NaN(), 0, math.NaN(), math.Copysign(0, -1))
	opstest.Equal(t, h.Run("Unique", nil, floats)[1], dense.Vector[int32](0, 1, 2, 1))
	opstest.Equal(t, h.Run("UniqueV2", nil, dense.Of([]int8{1, 1, 1, 2, 3, 2}, 2, 3), dense.Vector[int32](-1))[0],
		dense.Of([]int8{1, 1, 2, 3}, 2, 2))
	opstest.Equal(t, h.Run("ListDiff", nil, dense.Vector(1.0, 2, 1, 3), dense.Vector(2.0))[1],
		dense.Vector[int32](0, 2, 3))
}

func TestIDsAreClassifiedLikeOtherValues(t *testing.T) {
	h, floats := opstest.New(t, Register), drawn(5000, 2000)
	ids := make([]int64, len(floats))
	for i, v := range floats {
		ids[i] = int64(v) << 32
	}
	opstest.Equal(t, h.Run("Unique", nil, dense.Vector(ids...))[1], h.Run("Unique", nil, dense.Vector(floats...))[1])
	opstest.Equal(t, h.Run("ListDiff", nil, dense.Vector(ids...), dense.Vector(ids[:99]...))[1],
		h.Run("ListDiff", nil, dense.Vector(floats...), dense.Vector(floats[:99]...))[1])
}

func TestSearches(t *testing.T) {
	h := opstest.New(t, Register)
	mask := dense.Of([]bool{true, true, false, false, false, false, false, true}, 2, 2, 2)
	opstest.Equal(t, h.Run("Where", nil, mask)[0], dense.Of([]int64{0, 0, 0, 0, 0, 1, 1, 1, 1}, 3, 3))
	opstest.Equal(t, h.Run("Where", nil, dense.Scalar(true))[0], dense.Of([]int64{}, 1, 0))
	opstest.Equal(t, h.Run("Bucketize", ops.Attrs{"boundaries": []float32{0, 1, 1}},
		dense.Vector(-1, 0, 1, math.NaN()))[0],
		dense.Vector[int32](0, 1, 3, 3))
	table, value := dense.Of([]int32{1, 2, 2, 3}, 1, 4), dense.Of([]int32{2}, 1, 1)
	opstest.Equal(t, h.Run("LowerBound", nil, table, value)[0], dense.Of([]int32{1}, 1, 1))
	opstest.Equal(t, h.Run("UpperBound", nil, table, value)[0], dense.Of([]int32{3}, 1, 1))
}

func TestBadOperandsAreRefused(t *testing.T) {
	h := opstest.New(t, Register)
	x, zero := dense.Vector[float32](1, 2), dense.Scalar[int32](0)
	h.Fails(status.InvalidArgument, "ArgMax", nil, dense.Vector[float32](), zero)
	h.Fails(status.InvalidArgument, "ArgMax", ops.Attrs{"output_type": dense.Int16}, dense.Vector(drawn(40000, 2)...),
		zero)
	h.Fails(status.InvalidArgument, "TopKV2", nil, x, dense.Scalar[int32](3))
	h.Fails(status.InvalidArgument, "TopKV2", nil, x, dense.Scalar[int32](-1))
	h.Fails(status.InvalidArgument, "NthElement", nil, x, dense.Scalar[int32](2))
}

func BenchmarkSelection(b *testing.B) {
	x := dense.Of(drawn(8*32000, 1<<20), 8, 32000)
	for op, operand := range map[string]int32{"ArgMax": 1, "TopKV2": 10} {
		b.Run(op, func(b *testing.B) {
			opstest.New(b, Register).Bench(b, op, nil, []*dense.Tensor{x, dense.Scalar(operand)}, 1)
		})
	}
}

func BenchmarkUnique(b *testing.B) {
	ids := make([]int64, 10000)
	for i, v := range drawn(len(ids), 3000) {
		ids[i] = int64(v)
	}
	opstest.New(b, Register).Bench(b, "Unique", nil, []*dense.Tensor{dense.Vector(ids...)})
}

func TestIsotonicRegressionPoolsRisesButNotTies(t *testing.T) {
	got := opstest.New(t, Register).Run("IsotonicRegression", nil, dense.Of([]int32{3, 1, 2, 6, 4, 4, 1, 2}, 2, 4))
	opstest.Close(t, got[0], dense.Of([]float32{3, 3, 3, 3, 4, 4, 1.5, 1.5}, 2, 4), 1e-6)
	opstest.Equal(t, got[1], dense.Of([]int32{0, 1, 1, 1, 0, 1, 2, 2}, 2, 4))
}

func TestApproxTopKAlongColumns(t *testing.T) {
	h, x := opstest.New(t, Register), dense.Of([]float32{3, 1, 2, 6, 4, 5}, 3, 2)
	got := h.Run("ApproxTopK", ops.Attrs{"k": 2, "reduction_dimension": 0, "is_max_k": false}, x)
	opstest.Equal(t, got[0], dense.Of([]float32{2, 1, 3, 5}, 2, 2))
	opstest.Equal(t, got[1], dense.Of([]int32{1, 0, 0, 2}, 2, 2))
	h.Fails(status.InvalidArgument, "ApproxTopK", ops.Attrs{"k": 3}, x)
}
