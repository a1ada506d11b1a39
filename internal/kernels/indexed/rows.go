package indexed

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// Indexed joins updates to the slices of dst along its first axis that indices names, in order. A scalar updates every
// element of those. It checks the shapes and the indices, and on an error leaves dst unchanged.
func (sc *Scatter) Indexed(dst, indices, updates *dense.Tensor) error {
	shape, given, outer := dst.Shape(), updates.Shape(), indices.Rank()
	if len(shape) == 0 || len(given) > 0 &&
		(len(given) < outer || !given[:outer].Equal(indices.Shape()) || !given[outer:].Equal(shape[1:])) {
		return ops.Invalidf("updates must be a scalar or have a row of the target for each index, but the target has "+
			"the shape %v, indices %v and updates %v", shape, indices.Shape(), given)
	}
	if !sc.at.locate(indices, indices.Len(), shape[:1]) {
		return sc.at.fault(indices, shape[:1])
	}
	if sc.how == Div && indices.Len() > 0 && updates.DType().Storage().IsInteger() &&
		slices.Contains(updates.Ints(), 0) {
		return ops.Invalidf("integer division by zero")
	}
	width := shape[1:].Len()
	if len(given) > 0 || len(sc.at) == 0 {
		sc.combine(sc.how, dst, updates, sc.at, width)
		return nil
	}
	row, err := dense.New(dst.DType(), shape[1:])
	if err != nil {
		return err
	}
	row.Fill(updates, 0)
	for i := range sc.at {
		sc.combine(sc.how, dst, row, sc.at[i:i+1], width)
	}
	return nil
}

// firstRow is the positions of a scatter whose one row is the whole target.
var firstRow = []int{0}

// Whole joins each element of updates to that of dst, which is as long. It leaves sc unchanged.
func (sc *Scatter) Whole(dst, updates *dense.Tensor) {
	sc.combine(sc.how, dst, updates, firstRow, dst.Len())
}

// AddTo adds src to dst, which has the same dtype and length. It is for dtypes that only a run finds out.
func AddTo(dst, src *dense.Tensor) error {
	if !dst.DType().IsPlain() {
		return ops.Invalidf("tensors of %v can't be added", dst.DType())
	}
	combinerFor(nil, dst.DType(), Add)(Add, dst, src, firstRow, dst.Len())
	return nil
}
