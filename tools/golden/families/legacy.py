"""Earlier versions of ops, and the stacks, tensor arrays and tables of TensorFlow 1."""

from dataclasses import replace

import numpy as np

from ..case import F32, I32, I64, STRING, Case, Fetches, ops
from ..compare import EQUAL, close, summed
from .text import table_keys


@ops("Concat ParallelConcat AccumulateNV2", weight=0.6)
def combine(c: Case) -> Fetches:
    t, shape, n = c.dtype("fi", of="AddN", halves=False), c.dims(c.between(1, 3)), c.between(2, 4)
    if c.name == "Concat":
        return c.op(c.signed(0, len(shape)), [c.rand(shape, t) for _ in range(n)])
    if c.name == "ParallelConcat":
        return c.op([c.const(c.rand([1, *shape], t)) for _ in range(n)], shape=[n, *shape])
    c.tol = summed(n)
    return c.op([c.rand(shape, t) for _ in range(n)], shape=shape)


@ops("Reverse")
def reverse(c: Case) -> Fetches:
    shape = c.shape(1, 4)
    return c.op(c.rand(shape, c.dtype()), c.rand([len(shape) + c.bad], "bool"))


@ops("SpaceToBatch BatchToSpace", weight=0.6)
def batch_and_space(c: Case) -> Fetches:
    t, block, margins = c.dtype(), c.between(2, 3), [c.dims(2, 0, 1), c.dims(2, 0, 1)]
    if c.name == "BatchToSpace":
        return c.op(c.rand([block * block + c.bad, 2, 3, 2], t), margins, block_size=block)
    return c.op(c.rand([1, *(2 * block - sum(m) + c.bad for m in margins), 2], t), margins, block_size=block)


@ops("MatrixSetDiag BatchMatrixSetDiag BatchMatrixBandPart", weight=0.6)
def matrix(c: Case) -> Fetches:
    t, shape = c.dtype("fciub"), c.dims(c.between(2, 3), 2, 5)
    if "Band" in c.name:
        return c.op(c.rand(shape, t), c.between(-1, 2), c.between(-1, 2))
    return c.op(c.rand(shape, t), c.rand([*shape[:-2], min(shape[-2:]) + c.bad], t))


@ops("InplaceAdd InplaceSub InplaceUpdate", weight=0.6)
def inplace(c: Case) -> Fetches:
    """TensorFlow overwrites the operand, so that is a copy."""
    t, shape = c.dtype("fi", of="InplaceAdd", halves=False), c.dims(c.between(1, 3), 2, 4)
    c.tol = close(2)
    return c.op(c.node("DeepCopy", c.rand(shape, t)), c.sample(shape[0], 2), c.rand([2 + c.bad, *shape[1:]], t))


@ops("Empty HostConst _HostCast", weight=0.4)
def make(c: Case) -> Fetches:
    t = c.pick(F32, I32, I64)
    if c.name == "Empty":
        return c.op(c.dims(2), dtype=t, init=True)
    return c.op(value=c.rand([3], t), dtype=t) if c.name == "HostConst" else c.op(c.rand([5], I32), DstT=t)


@ops("InTopK", weight=0.6)
def top(c: Case) -> Fetches:
    rows, classes = c.between(1, 4), c.between(3, 9)
    return c.op(c.tied([rows, classes], F32), c.rand([rows + c.bad], c.index_type, 0, classes - 1), k=c.between(1, 3))


@ops("BiasAddV1 BatchNormWithGlobalNormalization", weight=0.6)
def per_channel(c: Case) -> Fetches:
    t, shape = c.dtype("f", halves=False), [*c.dims(3, 1, 3), c.width(9)]
    x, shift = c.rand(shape, t), c.rand([shape[-1]], t)
    c.tol = close(16, 4)
    if c.name == "BiasAddV1":
        return c.op(x, shift)
    return c.op(x, shift, c.rand(shape[-1:], t, 0.5, 2), c.rand(shape[-1:], t), c.rand(shape[-1:], t),
                variance_epsilon=1e-3, scale_after_normalization=c.chance())


@ops("Stack StackPush StackPop StackClose StackV2 StackPushV2 StackPopV2 StackCloseV2", weight=0.4)
def stack(c: Case) -> Fetches:
    t, version = c.pick(F32, I32, STRING), "V2" * c.name.endswith("V2")
    handle = c.node("Stack" + version, *([-1] if version else []), elem_type=t)
    n = c.between(1, 3)
    for _ in range(n):
        c.node("StackPush" + version, handle, c.rand(c.dims(1), t))
    popped = [c.node("StackPop" + version, handle, elem_type=t) for _ in range(n + c.bad)]
    c.node("StackClose" + version, handle)
    return [c.node("Identity", x, after=c.effects()) for x in popped]


@ops("TensorArrayV2 TensorArrayWriteV2 TensorArrayReadV2 TensorArrayScatterV2 TensorArrayGatherV2 TensorArraySizeV2 "
     "TensorArraySplitV2 TensorArrayCloseV2", weight=0.4)
def tensor_array(c: Case) -> Fetches:
    t, n, row = c.pick(F32, I64), c.between(2, 4), c.dims(c.between(1, 2))
    handle, flow = c.node("TensorArrayV2", n, dtype=t, clear_after_read=False), c.const(np.array(0, F32))
    if "Split" in c.name:
        flow = c.node("TensorArraySplitV2", handle, c.rand([n * row[0], *row[1:]], t), [row[0]] * n, flow)
    else:
        flow = c.node("TensorArrayScatterV2", handle, list(range(1, n)), c.rand([n - 1, *row], t), flow)
        flow = c.node("TensorArrayWriteV2", handle, 0, c.rand(row, t), flow)
    results = [c.node("TensorArraySizeV2", handle, flow), c.node("TensorArrayReadV2", handle, 1, flow, dtype=t),
               c.node("TensorArrayGatherV2", handle, c.sample(n, 2), flow, dtype=t),
               *c.node("TensorArrayConcatV2", handle, flow, dtype=t)]
    c.node("TensorArrayCloseV2", handle, name="close", after=results)
    return [c.node("Identity", x, after=[replace(x, name="close")]) for x in results]


@ops("TensorArrayGradV3 TensorArrayGradWithShape TensorArrayCloseV3", weight=0.4)
def tensor_array_gradient(c: Case) -> Fetches:
    """Writes to one place of a gradient array add up, and places that nothing wrote read as zeros."""
    row = c.dims(2)
    handle, flow = c.node("TensorArrayV3", 2, dtype=F32, element_shape=row)
    flow = c.node("TensorArrayScatterV3", handle, [0, 1], c.rand([2, *row]), flow)
    if c.name == "TensorArrayGradWithShape":
        (gradient, flow), row = c.op(handle, flow, [3], source="g"), [3, *row]
    else:
        gradient, flow = c.node("TensorArrayGradV3", handle, flow, source="g")
    for _ in range(2):
        flow = c.node("TensorArrayWriteV3", gradient, 1, c.rand(row), flow)
    result = c.node("TensorArrayGatherV3", gradient, [0, 1], flow, dtype=F32)
    c.node("TensorArrayCloseV3", handle)
    c.tol = EQUAL
    return c.node("Identity", result, after=c.effects())


@ops("TensorArrayGradV2", weight=0.4)
def old_tensor_array_gradient(c: Case) -> Fetches:
    row, handle = c.dims(2), c.node("TensorArrayV2", 1, dtype=F32)
    flow = c.node("TensorArrayWriteV2", handle, 0, c.rand(row), 0.0)
    gradient = c.op(handle, flow, source="g")
    for _ in range(2):
        flow = c.node("TensorArrayWriteV2", gradient, 0, c.rand(row), flow)
    return c.node("TensorArrayReadV2", gradient, 0, flow, dtype=F32)


@ops("HashTable InitializeTable LookupTableFind LookupTableSize MutableHashTable MutableHashTableOfTensors "
     "LookupTableInsert LookupTableImport LookupTableExport", weight=0.4)
def table(c: Case) -> Fetches:
    key, value = c.pick((STRING, I64), (I64, F32), (STRING, F32))
    keys, row = table_keys(c, key), [2] * ("OfTensors" in c.name)
    attrs = {"key_dtype": key, "value_dtype": value}
    if c.name in ("HashTable", "InitializeTable", "LookupTableFind"):
        handle, fill = c.node("HashTable", **attrs), "InitializeTable"
    else:
        handle = c.op(value_shape=row, **attrs) if row else c.node("MutableHashTable", **attrs)
        fill = "LookupTableInsert"
    c.node(fill, handle, keys[:7], c.rand([7 + c.bad, *row], value))
    if c.name.endswith("port"):  # The order of an export is unspecified, so it goes through a second table.
        exported = c.node("LookupTableExport", handle, Tkeys=key, Tvalues=value)
        handle = c.node("MutableHashTable", **attrs)
        c.node("LookupTableImport", handle, *exported)
    return [c.node("LookupTableFind", handle, keys, c.rand(row, value)), c.node("LookupTableSize", handle)]
