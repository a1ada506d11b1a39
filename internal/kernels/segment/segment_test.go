package segment

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/status"
)

func TestEmptySegments(t *testing.T) {
	h := opstest.New(t, Register)
	x, ids, count := dense.Vector[int8](-3, -4, 5), dense.Vector[int32](1, 1, 3), dense.Scalar[int32](4)
	for op, want := range map[string][]int8{
		"SegmentSum": {0, -7, 0, 5}, "SegmentMean": {0, -3, 0, 5}, "SegmentProd": {1, 12, 1, 5},
		"SegmentMax": {0, -3, 0, 5}, "SegmentMin": {0, -4, 0, 5},
	} {
		opstest.Equal(t, h.Run(op, nil, x, ids)[0], dense.Vector(want...))
	}
	opstest.Equal(t, h.Run("UnsortedSegmentMax", nil, x, ids, count)[0], dense.Vector[int8](-128, -3, -128, 5))
	opstest.Equal(t, h.Run("UnsortedSegmentMin", nil, x, ids, count)[0], dense.Vector[int8](127, -4, 127, 5))
	one, dropped := dense.Scalar[int32](1), dense.Vector[int32](-1)
	opstest.Equal(t, h.Run("UnsortedSegmentMin", nil, dense.Vector(dense.ToF16(1)), dropped, one)[0],
		dense.Vector(dense.ToF16(65504)))
	none := dense.Vector[int32]()
	opstest.Equal(t, h.Run("SparseSegmentSum", nil, x, none, none)[0], dense.Vector[int8]())
}

func TestBadIdsAreRefused(t *testing.T) {
	h := opstest.New(t, Register)
	x, two := dense.Vector[float32](1, 2), dense.Scalar[int32](2)
	for _, ids := range [][]int64{{1, 0}, {-1, 0}, {0}, {0, math.MaxInt64}} {
		h.Fails(status.InvalidArgument, "SegmentSum", nil, x, dense.Vector(ids...))
	}
	h.Fails(status.ResourceExhausted, "SegmentSum", nil, x, dense.Vector[int64](0, 1<<60))
	good, beyond := dense.Vector[int32](0, 1), dense.Vector[int32](0, 2)
	h.Fails(status.InvalidArgument, "UnsortedSegmentSum", nil, x, beyond, two)
	h.Fails(status.InvalidArgument, "SparseSegmentSum", nil, x, beyond, good)
	h.Fails(status.InvalidArgument, "SparseSegmentSumWithNumSegments", nil, x, good, beyond, two)
	h.Fails(status.InvalidArgument, "SparseSegmentMeanGrad", nil, x, good, beyond, two)
	h.Fails(status.InvalidArgument, "Bincount", nil, dense.Vector[int32](-1), two, dense.Vector[float32]())
}

// bags returns an embedding table of small integers, and entries that pick size of its rows for each segment.
func bags(rows, width, segments, size int) (table, indices, ids *dense.Tensor) {
	random := rand.New(rand.NewPCG(1, 2))
	values, picked, owners := make([]float32, rows*width), make([]int32, segments*size), make([]int64, segments*size)
	for i := range values {
		values[i] = float32(random.IntN(100))
	}
	for i := range picked {
		picked[i], owners[i] = random.Int32N(int32(rows)), int64(i/size)
	}
	return dense.Of(values, rows, width), dense.Vector(picked...), dense.Vector(owners...)
}

func TestLargeReductionsMatchNaiveOnes(t *testing.T) {
	h := opstest.New(t, Register)
	const rows, size = 700, 4
	for _, width := range []int{1, 15, 131} {
		table, indices, ids := bags(rows, width, rows, size)
		means, scattered := dense.Like(table), dense.Like(table)
		for i := range indices.Len() * width {
			from, to := indices.Int(i/width)*width+i%width, ids.Int(i/width)*width+i%width
			means.SetFloat(to, means.Float(to)+table.Float(from)/size)
			if i < table.Len() {
				scattered.SetFloat(from, scattered.Float(from)+table.Float(i))
			}
		}
		opstest.Equal(t, h.Run("SparseSegmentMean", nil, table, indices, ids)[0], means)
		targets := dense.Vector(dense.Data[int32](indices)[:rows]...)
		opstest.Equal(t, h.Run("UnsortedSegmentSum", nil, table, targets, dense.Scalar[int32](rows))[0], scattered)
	}
}

func TestCompactGradient(t *testing.T) {
	out := opstest.New(t, Register).Run("SparseSegmentMeanGradV2", nil,
		dense.Vector[float32](4, 1), dense.Vector[int32](7, 2, 7), dense.Vector[int32](0, 0, 1), dense.Scalar[int32](9))
	opstest.Equal(t, out[0], dense.Vector[float32](2, 3))
	opstest.Equal(t, out[1], dense.Vector[int32](2, 7))
}

func TestCounts(t *testing.T) {
	h := opstest.New(t, Register)
	x, size, none := dense.Of([]int32{0, 0, 5, 1, 0, 1}, 2, 3), dense.Scalar[int32](2), dense.Vector[int64]()
	opstest.Equal(t, h.Run("Bincount", nil, x, size, none)[0], dense.Vector[int64](3, 2))
	opstest.Equal(t, h.Run("DenseBincount", ops.Attrs{"binary_output": true}, x, size, none)[0],
		dense.Of([]int64{1, 0, 1, 1}, 2, 2))
	values := dense.Vector(math.Inf(-1), 1.9, 2, 4, math.Inf(1))
	opstest.Equal(t, h.Run("HistogramFixedWidth", nil, values, dense.Vector(0.0, 4), size)[0],
		dense.Vector[int32](2, 3))
}

func BenchmarkSparseSegmentMean(b *testing.B) {
	table, indices, ids := bags(10000, 64, 256, 20)
	opstest.New(b, Register).Bench(b, "SparseSegmentMean", nil, []*dense.Tensor{table, indices, ids})
}

func BenchmarkUnsortedSegmentSum(b *testing.B) {
	table, indices, _ := bags(4096, 64, 4096, 1)
	in := []*dense.Tensor{table, indices, dense.Scalar[int32](4096)}
	opstest.New(b, Register).Bench(b, "UnsortedSegmentSum", nil, in, 2)
}
