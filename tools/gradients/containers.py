"""Writes the goldens of the gradients of lists, optionals, tensor arrays, and sparse and ragged tensors.

Run it with TensorFlow 2.19.1:

    python -m tools.gradients.containers
"""

from typing import Any

import tensorflow as tf

from tools.gradients.harness import Several, case, cplx, int64, positive, program, real, write

raw = tf.raw_ops
ITEMS: Any = {"element_dtype": tf.float64, "element_shape": [2]}


def unstacked(x: Any) -> Any:
    return raw.TensorListFromTensor(tensor=x * x, element_shape=[2])


def stacked(items: Any) -> Any:
    return tf.sin(raw.TensorListStack(input_handle=items, **ITEMS))


def pushed(x: Any, y: Any) -> Any:
    return stacked(raw.TensorListPushBack(input_handle=unstacked(x), tensor=y * y))


def popped(x: Any) -> Any:
    rest, last = raw.TensorListPopBack(input_handle=unstacked(x), **ITEMS)
    return stacked(rest), last


def read_twice(x: Any) -> Any:
    items = unstacked(x)
    first, again, last = (raw.TensorListGetItem(input_handle=items, index=i, **ITEMS) for i in (0, 0, 2))
    return first * again * last


def replaced(x: Any, y: Any, index: int) -> Any:
    items = unstacked(x)
    return stacked(
        raw.TensorListSetItem(input_handle=items, index=index, item=y, resize_if_index_out_of_bounds=index > 2)
    )


def rejoined(x: Any) -> Any:
    items = raw.TensorListSplit(tensor=x * x, element_shape=[-1, 2], lengths=[1, 2])
    return tf.sin(
        raw.TensorListConcatV2(input_handle=items, element_shape=[-1, 2], leading_dims=[], element_dtype=x.dtype)[0]
    )


def optional(x: Any, y: Any) -> Any:
    box = raw.OptionalFromValue(components=[x * x, y])
    return tf.sin(raw.OptionalGetValue(optional=box, output_types=[x.dtype] * 2, output_shapes=[[3, 2], [2]])[0])


LISTS = [
    program("TensorListPushBack", pushed, real(3, 2), real(2)),
    program("TensorListPopBack", popped, real(3, 2)),
    program("TensorListGetItem", read_twice, real(3, 2)),
    program("TensorListSetItem", lambda x, y: replaced(x, y, 1), real(3, 2), real(2)),
    program("TensorListSetItem", lambda x, y: replaced(x, y, 4), real(3, 2), real(2)),
    program("TensorListResize", lambda x: stacked(raw.TensorListResize(input_handle=unstacked(x), size=2)), real(3, 2)),
    program("TensorListSplit", rejoined, real(3, 2)),
    program(
        "TensorListGather",
        lambda x: raw.TensorListGather(input_handle=unstacked(x), indices=[2, 0], **ITEMS),
        real(3, 2),
    ),
    program(
        "TensorListScatterV2",
        lambda x: stacked(raw.TensorListScatterV2(tensor=x, indices=[3, 0], element_shape=[2], num_elements=4)),
        real(2, 2),
    ),
    program(
        "TensorListScatterIntoExistingList",
        lambda x, y: stacked(
            raw.TensorListScatterIntoExistingList(input_handle=unstacked(x), tensor=y, indices=[2, 0])
        ),
        real(3, 2),
        real(2, 2),
    ),
    program("OptionalFromValue", optional, real(3, 2), real(2)),
]

AT, OTHERS, SHAPE = int64([[0, 0], [0, 2], [2, 1], [2, 2]]), int64([[0, 2], [1, 1]]), int64([3, 3])
BOTH = (False, True)
SPARSE = [
    case("SparseReorder", AT[[2, 0, 3, 1]], real(4), SHAPE),
    case("SparseSlice", AT, real(4), SHAPE, int64([0, 1]), int64([3, 1])),
    case("SparseFillEmptyRows", AT, real(4), SHAPE, 0.5),
    case("SparseToDense", AT, SHAPE, real(4), 0.5),
    case("SparseAdd", AT, real(4), SHAPE, OTHERS, real(2), SHAPE, 0.0),
    case("SparseTensorDenseAdd", AT, real(4), SHAPE, real(3, 3)),
    *(case("SparseReduceSum", AT, real(4), SHAPE, axes) for axes in ([0], -1, [0, 1])),
    case("SparseSoftmax", AT, real(4), SHAPE).but(second_order=False),
    *(case(f"SparseDenseCwise{op}", AT, real(4), SHAPE, positive(*s)) for op in ("Mul", "Div") for s in [(3,), (3, 1)]),
    *(
        case("SparseTensorDenseMatMul", AT, x(4), SHAPE, x(2, 3) if b else x(3, 2), adjoint_a=a, adjoint_b=b)
        for x in (real, cplx)
        for a in BOTH
        for b in BOTH
    ),
]

SPLITS, OUTER = int64([0, 2, 2, 5]), int64([0, 1, 3])


def through_variant(x: Any, batched: bool) -> Any:
    boxed = raw.RaggedTensorToVariant(rt_nested_splits=[SPLITS], rt_dense_values=x, batched_input=batched)
    ranks = {"input_ragged_rank": int(not batched), "output_ragged_rank": 1}
    return raw.RaggedTensorFromVariant(encoded_ragged=boxed, Tvalues=x.dtype, **ranks)[1]


def padded(shape: Any, x: Any, default: Any) -> Any:
    partition = {"row_partition_tensors": [SPLITS], "row_partition_types": ["ROW_SPLITS"]}
    return raw.RaggedTensorToTensor(shape=shape, values=x * x, default_value=default, **partition)


RAGGED = [
    case("RaggedGather", Several(SPLITS), real(5, 2), [2, 0, 2], OUTPUT_RAGGED_RANK=1),
    case("RaggedGather", Several(OUTER, SPLITS), real(5), [1], OUTPUT_RAGGED_RANK=2),
    case("RaggedTensorToSparse", Several(SPLITS), real(5, 2)),
    case("RaggedFillEmptyRows", int64([0, 0, 2]), real(3), int64(4), 0.5),
    program("RaggedTensorToTensor", padded, [-1, -1, -1], real(5, 2), 0.5),
    program("RaggedTensorToTensor", padded, [4, 2, 2], real(5, 2), real(2)),
    program("RaggedTensorToVariant", lambda x: through_variant(x, True), real(5, 2)),
    program("RaggedTensorToVariant", lambda x: through_variant(x, False), real(5, 2)),
]

if __name__ == "__main__":
    write("containers", LISTS + SPARSE + RAGGED)
