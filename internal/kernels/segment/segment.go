// Package segment holds the ops that combine the rows or count the elements that share an id.
package segment

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// Register adds the family's ops.
func Register(r *ops.Registry) {
	r.Add("SegmentSum SegmentMean SegmentProd SegmentMax SegmentMin", sorted, ops.HalfViaFloat32)
	r.Add("SparseSegmentSum SparseSegmentMean SparseSegmentSqrtN SparseSegmentSumWithNumSegments "+
		"SparseSegmentMeanWithNumSegments SparseSegmentSqrtNWithNumSegments", sorted, ops.HalfViaFloat32)
	r.Add("SparseSegmentSumGrad SparseSegmentMeanGrad SparseSegmentSqrtNGrad SparseSegmentSumGradV2 "+
		"SparseSegmentMeanGradV2 SparseSegmentSqrtNGradV2", sparseGradient, ops.HalfViaFloat32)
	r.Add("UnsortedSegmentSum UnsortedSegmentProd SegmentSumV2 SegmentProdV2", unsorted, ops.HalfViaFloat32)
	// An empty segment gets its dtype's largest or smallest number, so these can't go through float32.
	r.Add("UnsortedSegmentMax UnsortedSegmentMin SegmentMaxV2 SegmentMinV2", unsorted)
	r.Add("Bincount DenseBincount", bincount)
	r.Add("HistogramFixedWidth", histogram)
}

// idBuffer reads ids of any width as int64, in memory that it reuses.
type idBuffer []int64

// read returns the elements of a signed integer tensor. They are valid until the next call, and must not be modified.
func (b *idBuffer) read(t *dense.Tensor) []int64 {
	switch t.DType() {
	case dense.Int16:
		*b = widen((*b)[:0], dense.Data[int16](t))
	case dense.Int32:
		*b = widen((*b)[:0], dense.Data[int32](t))
	default:
		return dense.Data[int64](t)
	}
	return *b
}

func widen[T dense.Signed](dst []int64, ids []T) []int64 {
	if cap(dst) < len(ids) {
		dst = make([]int64, len(ids))
	}
	dst = dst[:len(ids)]
	for i, id := range ids {
		dst[i] = int64(id)
	}
	return dst
}

// sizeOperand returns input i, a scalar that is not negative, or Unknown.
func sizeOperand(s *ops.Shapes, i int) (int, error) {
	size, known := s.Int(i)
	if _, err := s.Dims(i, 0); err != nil || !known {
		return dense.Unknown, err
	}
	if size < 0 {
		return 0, ops.Invalidf("%s must not be negative, and is %d", s.Name(i), size)
	}
	return size, nil
}
