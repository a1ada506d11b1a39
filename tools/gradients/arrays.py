"""Writes the goldens of the gradients of the ops that move, cut, gather and scatter elements.

Run it with TensorFlow 2.19.1:

    python -m tools.gradients.arrays
"""

from typing import Any

import tensorflow as tf

from tools.gradients.harness import Several, Variable, case, cplx, int64, program, real, real32, write


def eager_const(x: Any) -> Any:
    """Python has no function for this op."""
    return x.graph.create_op(
        "_EagerConst", [x], name="y", attrs={"T": tf.compat.v1.AttrValue(type=x.dtype.as_datatype_enum)}
    ).outputs


IDENTITIES = [
    *(case(op, real(2)) for op in "Identity StopGradient ZerosLike OnesLike".split()),
    *(case(op, real(2), message="checked") for op in ("CheckNumerics", "CheckNumericsV2")),
    *(case(op, real(2, 3), shape=[2, None]) for op in ("EnsureShape", "PlaceholderWithDefault")),
    *(case(op, real(2)).but(reference=tf.identity) for op in ("Snapshot", "DeepCopy", "DebugGradientIdentity")),
    program("EagerConst", eager_const, real(2)).but(reference=tf.identity),
    case("IdentityN", Several(real(2), [1, 2], real(3))),
    case("Print", real(2), Several(real(1)), first_n=0),
    case("ReadVariableOp", Variable(real(2, 3)), dtype=tf.float64),
]

LAYOUTS = [
    case("Reshape", real(2, 3, 2), [3, -1]),
    case("Reshape", real(2, 0), [0, 5]),
    case("Reshape", real(1), []),
    case("Squeeze", real(2, 1, 3, 1), axis=[1]),
    case("ExpandDims", real(2, 3), -1),
    case("ExpandDims", real(), [0]),
    case("Transpose", real(2, 3, 4), [1, 2, 0]),
    case("Transpose", real(2, 3), int64([1, 0])),
    case("ConjugateTranspose", cplx(2, 3), [1, 0]),
    case("Reverse", real(2, 3), [False, True]),
    case("ReverseV2", real(2, 3), [-1, 0]),
    case("ReverseSequence", real(4, 2), int64([3, 2]), seq_dim=0, batch_dim=1),
    case("Roll", real(3, 4), [1, -6], [0, 1]),
    case("Fill", [2, 3], real()),
    case("Fill", [], real()),
    case("BroadcastTo", real(3, 1), [2, 3, 2]),
    case("BroadcastTo", real(), int64([2])),
    case("Tile", real(2, 3, 1), [2, 1, 3]),
    case("Tile", real(2), int64([1])),
    case("Tile", real(2), [0]),
    case("SpaceToBatch", real(1, 3, 2, 2), [[1, 0], [0, 2]], block_size=2),
    case("BatchToSpace", real(4, 2, 1, 2), [[1, 0], [0, 0]], block_size=2),
    case("SpaceToBatchND", real(2, 3, 2), [2], [[0, 1]]),
    case("BatchToSpaceND", real(4, 2, 2), [2], [[0, 1]]),
    case("SpaceToDepth", real(1, 2, 4, 2), block_size=2),
    case("DepthToSpace", real(1, 1, 2, 8), block_size=2),
    case(
        "ExtractImagePatches",
        real(2, 4, 3, 2),
        ksizes=[1, 2, 2, 1],
        strides=[1, 2, 1, 1],
        rates=[1] * 4,
        padding="SAME",
    ),
    case(
        "ExtractImagePatches",
        real(1, 4, 4, 1),
        ksizes=[1, 2, 2, 1],
        strides=[1] * 4,
        rates=[1, 2, 1, 1],
        padding="VALID",
    ),
    case("ExtractVolumePatches", real(2, 2, 3, 2, 2), ksizes=[1, 2, 2, 1, 1], strides=[1, 1, 2, 1, 1], padding="SAME"),
]

SLICES = [
    case("Pack", Several(real(2, 3), real(2, 3)), axis=-1),
    case("Unpack", real(2, 3), num=3, axis=1),
    case("Concat", 0, Several(real(1, 2), real(2, 2))),
    case("ConcatV2", Several(real(2, 1), real(2, 0), real(2, 3)), -1),
    case("ConcatV2", Several(real(2), real(1)), int64(0)),
    case("Split", -1, real(2, 4), num_split=2),
    case("Split", 0, real(2), num_split=1),
    case("SplitV", real(2, 4), [1, -1], 1, num_split=2),
    program("PartOfSplit", lambda x: tf.split(x, 3)[1], real(3, 2)),
    program("PartOfUnpack", lambda x: tf.unstack(x)[0], real(2, 2)),
    case("Slice", real(3, 4), [1, 1], [1, -1]),
    case("Slice", real(4), int64([1]), int64([2])),
    case("Pad", real(2, 2), [[1, 0], [2, 1]]),
    case("PadV2", real(2), int64([[1, 2]]), real()),
    *(
        case(op, real(4, 5), [[1, 0], [1, 1]], mode=m)
        for op in ("MirrorPad", "MirrorPadGrad")
        for m in ("REFLECT", "SYMMETRIC")
    ),
    case("StridedSlice", real(3, 4), [1, 3], [2, 0], [1, -2], shrink_axis_mask=1),
    case(
        "StridedSlice", real(2, 3), *(int64([0, 0, n]) for n in (1, 0, 1)), ellipsis_mask=1, new_axis_mask=2, end_mask=4
    ),
    case("StridedSliceGrad", [3, 4], [1, 0], [3, 4], [1, 2], real(2, 2)),
    case("TensorStridedSliceUpdate", real(3, 4), [1, 0], [3, 4], [1, 2], real(2, 2)),
    case("TensorStridedSliceUpdate", real(3, 4), [1], [3], [1], real(4)),
]

DIAGONALS = [
    case("Diag", real(3)),
    case("DiagPart", real(2, 2)),
    case("MatrixBandPart", real(2, 3, 3), 0, 1),
    case("MatrixDiag", real(2, 2)),
    case("MatrixDiagV2", real(2), 1, -1, -1, real()),
    case("MatrixDiagV3", real(3, 3), [-1, 1], 3, 4, real(), align="LEFT_RIGHT"),
    case("MatrixDiagPart", real(2, 2, 3)),
    case("MatrixDiagPartV2", real(3, 4), -1, real()),
    case("MatrixDiagPartV3", real(3, 4), [-1, 2], real()),
    case("MatrixSetDiag", real(2, 3), real(2)),
    case("MatrixSetDiagV2", real(3, 3), real(2), 1),
    case("MatrixSetDiagV3", real(3, 3), real(2, 3), [0, 1], align="RIGHT_RIGHT"),
]

PLACES = [[0, 1], [2, 0], [1, 1]]
GATHERS = [
    case("Gather", real(4, 2), [3, 0, 3]),
    *(case("GatherV2", real(4, 2), indices, 0) for indices in ([3, 0, 3], 1, int64([[1, 1], [0, 2]]), [])),
    *(case("GatherV2", real(2, 3, 2), indices, axis) for indices in ([[1, 1], [0, 1]], 1) for axis in (1, -1)),
    *(case("GatherV2", real(2, 3, 2), [[1, 1], [0, 1]], axis, batch_dims=1) for axis in (1, 2)),
    case("GatherV2", real(2, 2, 3), [[[2], [0]], [[1], [1]]], 2, batch_dims=-1),
    case("ResourceGather", Variable(real(4, 2)), [[3, 0], [3, 1]], dtype=tf.float64),
    case("ResourceGather", Variable(real32(4)), 2, dtype=tf.float32),
    program("TwoGathers", lambda x, i: tf.gather(x, i) * tf.gather(x, [1, 1]), real(3, 2), int64([2, 1])),
    *(case("GatherNd", real(3, 2, 2), indices) for indices in (PLACES, [[2], [2]], [[[1], [0]]], int64([[[0, 1, 1]]]))),
    *(case("ResourceGatherNd", Variable(real(3, 2)), indices, dtype=tf.float64) for indices in (PLACES, [[2], [0]])),
    case("DynamicPartition", real(4, 2), [1, 0, 1, 1], num_partitions=3),
    case("DynamicPartition", real(2, 2), [[1, 0], [0, 1]], num_partitions=2),
    *(case(op, Several([2, 0], 1), Several(real(2, 2), real(2))) for op in ("DynamicStitch", "ParallelDynamicStitch")),
    case("ScatterNd", [[1], [3], [1]], real(3, 2), [4, 2]),
    *(case(f"TensorScatter{kind}", real(3, 2), PLACES, real(3)) for kind in "Add Sub Update Max Min".split()),
    case("TensorScatterMax", [1.0, 2.0], [[0], [0], [1]], [1.0, 1.0, 3.0]).but(smooth=False),
    case("ScatterNdNonAliasingAdd", real(3, 2), [[1], [1]], real(2, 2)),
]

if __name__ == "__main__":
    write("arrays", IDENTITIES + LAYOUTS + SLICES + DIAGONALS + GATHERS)
