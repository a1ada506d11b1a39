// Package order holds the ops that compare elements: selecting, searching and finding distinct values.
package order

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// Register adds the family's ops.
func Register(r *ops.Registry) {
	r.Add("ArgMax ArgMin", argExtreme, ops.HalfViaFloat32)
	r.Add("TopK TopKV2", topK, ops.HalfViaFloat32)
	r.Add("ApproxTopK", approxTopK, ops.HalfViaFloat32)
	r.Add("IsotonicRegression", isotonic)
	r.Add("NthElement", nthElement, ops.HalfViaFloat32)
	r.Add("InTopK InTopKV2", inTopK)
	r.Add("Unique UniqueV2 UniqueWithCounts UniqueWithCountsV2", unique, ops.HalfViaFloat32)
	r.Add("ListDiff", listDiff, ops.HalfViaFloat32)
	r.Add("Where", where, ops.HalfViaFloat32)
	r.Add("Bucketize", bucketize)
	r.Add("LowerBound UpperBound", searchSorted, ops.HalfViaFloat32)
}

// store writes positions into an integer tensor, from an offset on.
func store(dst *dense.Tensor, at int, positions []int) {
	switch dst.DType().Size() {
	case 2:
		narrow(dense.Data[int16](dst)[at:], positions)
	case 4:
		narrow(dense.Data[int32](dst)[at:], positions)
	default:
		narrow(dense.Data[int64](dst)[at:], positions)
	}
}

func narrow[T dense.Signed](dst []T, positions []int) {
	for i, position := range positions {
		dst[i] = T(position)
	}
}

// checkPositions returns an error unless an integer dtype can hold every position below size.
func checkPositions(dtype dense.DType, size int) error {
	bits := 8 * dtype.Size()
	if dtype.IsSigned() {
		bits--
	}
	if bits < 63 && int64(size) > 1<<bits {
		return ops.Invalidf("%v can't hold the positions of %d elements", dtype, size)
	}
	return nil
}
