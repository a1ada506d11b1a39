// Package array holds the ops that rearrange elements by a regular pattern: slicing, joining, padding, transposing
// and the like, with the few that make regular tensors. Those that follow a tensor of indices are in indexed.
package array

import "github.com/tenon-ml/tenon/internal/ops"

// Register adds the family's ops.
func Register(r *ops.Registry) {
	r.Add("ExpandDims", expandDims)
	r.Add("Squeeze", squeeze)
	r.Add("Transpose ConjugateTranspose", transpose)
	r.Add("InvertPermutation", invertPermutation)

	r.Add("Concat ConcatV2", concat)
	r.Add("ConcatOffset", concatOffset)
	r.Add("ParallelConcat", parallelConcat)
	r.Add("Pack", pack)
	r.Add("Unpack", unpack)
	r.Add("Split", split)
	r.Add("SplitV", splitV)

	r.Add("Slice", slice)
	r.Add("StridedSlice", stridedSlice)
	r.Add("StridedSliceGrad", stridedSliceGrad)
	r.Add("TensorStridedSliceUpdate", stridedSliceUpdate)

	r.Add("Tile", tile)
	r.Add("TileGrad", tileGrad)
	r.Add("BroadcastTo", broadcastTo)
	r.Add("Pad PadV2", pad)
	r.Add("MirrorPad", mirrorPad)
	r.Add("MirrorPadGrad", mirrorPadGrad)
	r.Add("Reverse ReverseV2", reverse)
	r.Add("ReverseSequence", reverseSequence)
	r.Add("Roll", roll)

	r.Add("SpaceToDepth DepthToSpace", depthAndSpace)
	r.Add("SpaceToBatch SpaceToBatchND", spaceToBatch)
	r.Add("BatchToSpace BatchToSpaceND", batchToSpace)

	r.Add("MatrixBandPart BatchMatrixBandPart", bandPart)
	r.Add("MatrixDiag MatrixDiagV2 MatrixDiagV3 BatchMatrixDiag", matrixDiag)
	r.Add("MatrixDiagPart MatrixDiagPartV2 MatrixDiagPartV3 BatchMatrixDiagPart", matrixDiagPart)
	r.Add("MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3 BatchMatrixSetDiag", matrixSetDiag)
	r.Add("Diag", diag)
	r.Add("DiagPart", diagPart)

	r.Add("ZerosLike", zerosLike)
	r.Add("OnesLike", onesLike)
	r.Add("Empty", empty)
	r.Add("Range", arange)
	r.Add("LinSpace", linSpace, ops.HalfViaFloat32)
}
