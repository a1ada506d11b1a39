// Package sparse has the ops on sparse and ragged tensors, which are both several dense tensors read together.
package sparse

import "github.com/tenon-ml/tenon/internal/ops"

// Register adds the family's ops to r.
func Register(r *ops.Registry) {
	r.Add("SparseToDense", toDense)
	r.Add("SparseReorder", reorder)
	r.Add("SparseReshape", reshape)
	r.Add("SparseConcat", concat)
	r.Add("SparseSlice", slice)
	r.Add("SparseSliceGrad", sliceGrad)
	r.Add("SparseSplit", split)
	r.Add("SparseFillEmptyRows RaggedFillEmptyRows", fillEmptyRows)
	r.Add("SparseFillEmptyRowsGrad RaggedFillEmptyRowsGrad", fillEmptyRowsGrad, ops.HalfViaFloat32)

	r.Add("SparseTensorDenseMatMul", matMul, ops.HalfViaFloat32)
	r.Add("SparseTensorDenseAdd", denseAdd, ops.HalfViaFloat32)
	r.Add("SparseDenseCwiseAdd SparseDenseCwiseMul SparseDenseCwiseDiv", withDense, ops.HalfViaFloat32)
	r.Add("SparseAdd", add, ops.HalfViaFloat32)
	r.Add("SparseAddGrad", addGrad)
	r.Add("SparseSparseMaximum SparseSparseMinimum", extreme, ops.HalfViaFloat32)
	r.Add("SparseReduceSum SparseReduceMax SparseReduceSumSparse SparseReduceMaxSparse", reduce, ops.HalfViaFloat32)
	r.Add("SparseSoftmax", softmax, ops.HalfViaFloat32)
	r.Add("SparseBincount RaggedBincount", bincount)
	r.Add("DenseCountSparseOutput SparseCountSparseOutput RaggedCountSparseOutput", countSparse)

	r.Add("SparseCross SparseCrossV2 SparseCrossHashed", sparseCross)
	r.Add("RaggedCross", raggedCross)
	r.Add("DenseToDenseSetOperation DenseToSparseSetOperation SparseToSparseSetOperation", setOperation)
	r.Add("EditDistance", editDistance)
	r.Add("SetSize", setSize)
	r.Add("SerializeSparse SerializeManySparse", serialize)
	r.Add("DeserializeSparse DeserializeManySparse", deserialize)

	r.Add("RaggedTensorToTensor", raggedToDense)
	r.Add("RaggedTensorToSparse", raggedToSparse)
	r.Add("RaggedGather", raggedGather)
	r.Add("RaggedRange", raggedRange)
	r.Add("RaggedTensorToVariant", raggedToVariant)
	r.Add("RaggedTensorFromVariant", raggedFromVariant)
	r.Add("RaggedTensorToVariantGradient", raggedVariantGrad)
}
