"""Sparse and ragged tensors."""

import math

import numpy as np

from ..case import I32, I64, STRING, Case, Fetches, Shape, kind, ops
from ..compare import close, summed
from .text import row_splits


def coo(c: Case, shape: Shape, t: np.dtype, ordered: bool = True) -> list[np.ndarray]:
    """Returns indices, values and dense shape."""
    size = math.prod(shape)
    cells = c.sample(size, 0 if c.chance(0.06) else c.between(1, (size + 1) // 2))
    indices = np.stack(np.unravel_index(np.array(sorted(cells) if ordered else cells, I64), shape), -1)
    return [indices, c.rand([len(cells)], t), np.array(shape, I64)]


def _dims(c: Case, min_rank: int = 1, max_rank: int = 3) -> Shape:
    return c.dims(c.between(min_rank, max_rank), 1, 6)


@ops("SparseToDense", weight=1.5)
def to_dense(c: Case) -> Fetches:
    t, validate = c.dtype(), c.chance()
    indices, values, shape = coo(c, _dims(c), t, ordered=validate)
    indices = indices.astype(c.index_type) + 6 * c.bad
    values = values if c.chance(0.7) else c.rand([], t)
    return c.op(indices, shape.tolist(), values, c.rand([], t), validate_indices=validate)


@ops("SparseReorder")
def reorder(c: Case) -> Fetches:
    return c.op(*coo(c, _dims(c), c.dtype(), ordered=False))


@ops("SparseReshape")
def reshape(c: Case) -> Fetches:
    shape = _dims(c)
    indices, _, dense = coo(c, shape, I32)
    return c.op(indices, dense, c.twin(shape) if c.bad else c.pick([-1], shape[::-1], [shape[-1], -1], [1, -1, 1]))


@ops("SparseFillEmptyRows", weight=1.5)
def fill_empty_rows(c: Case) -> Fetches:
    t = c.dtype()
    indices, values, shape = coo(c, [c.between(1, 9), *c.dims(c.between(1, 2), 1, 2)], t)
    return c.op(indices + 9 * c.bad, values, shape, c.rand([], t))


@ops("SparseFillEmptyRowsGrad")
def fill_empty_rows_gradient(c: Case) -> Fetches:
    n = c.between(1, 12)
    c.tol = summed(n)
    return c.op(np.array(sorted(c.sample(n, c.between(0, n))), I64), c.rand([n], c.dtype("fc")))


@ops("SparseConcat")
def concat(c: Case) -> Fetches:
    t, shape = c.dtype(), _dims(c, 2)
    axis = c.between(0, len(shape) - 1)
    parts = [coo(c, [*shape[:axis], n, *shape[axis + 1:]], t) for n in c.dims(c.between(2, 3))]
    return c.op(*map(list, zip(*parts, strict=False)), concat_dim=c.signed(axis, len(shape)))


@ops("SparseSlice")
def slice_(c: Case) -> Fetches:
    shape = _dims(c)
    return c.op(*coo(c, shape, c.dtype()), [c.between(0, d // 2) for d in shape], c.dims(len(shape) + c.bad, 1, 6))


@ops("SparseSplit")
def split(c: Case) -> Fetches:
    shape = _dims(c, 2)
    axis = c.between(0, len(shape) - 1)
    return c.op(c.signed(axis, len(shape)), *coo(c, shape, c.dtype()), num_split=c.between(1, min(3, shape[axis])))


@ops("SparseTensorDenseMatMul", weight=1.5)
def dense_matmul(c: Case) -> Fetches:
    t, m, k, n = c.dtype(), c.width(9), c.width(17), c.width()
    flags = c.flags("adjoint_a", "adjoint_b")
    flip_a, flip_b = (-1 if flag else 1 for flag in flags.values())
    c.tol = summed(k)
    return c.op(*coo(c, [m, k][::flip_a], t, ordered=False), c.rand([k + c.bad, n][::flip_b], t), **flags)


@ops("SparseTensorDenseAdd SparseDenseCwiseMul SparseDenseCwiseAdd SparseDenseCwiseDiv")
def with_dense(c: Case) -> Fetches:
    t, shape = c.dtype("fc" if "Div" in c.name else "fciu"), _dims(c)
    dense = shape if c.bad or c.name == "SparseTensorDenseAdd" else c.narrowed(shape) or [1]
    c.tol = close(8, 1)
    return c.op(*coo(c, shape, t), c.rand(c.twin(dense), t, 1, 5))


@ops("SparseAdd")
def add(c: Case) -> Fetches:
    t, shape = c.dtype("fi"), _dims(c)
    c.tol = close(2)
    return c.op(*coo(c, shape, t), *coo(c, c.twin(shape), t), np.zeros([], t))


@ops("SparseReduceSum SparseReduceMax")
def reduce(c: Case) -> Fetches:
    shape = _dims(c)
    axes = [c.signed(a, len(shape)) for a in c.sample(len(shape), c.between(1, len(shape)))]
    c.tol = summed(math.prod(shape))
    return c.op(*coo(c, shape, c.dtype()), axes, keep_dims=c.chance())


@ops("SparseSoftmax")
def softmax(c: Case) -> Fetches:
    c.tol = close(32)
    return c.op(*coo(c, _dims(c, 2), c.dtype()))


@ops("SparseBincount RaggedBincount")
def bincount(c: Case) -> Fetches:
    t, size, binary = c.dtype(), c.between(1, 9), c.chance(0.3)
    if c.name == "SparseBincount":
        where, found, shape = coo(c, _dims(c, 1, 2), I32)
        n, tail = len(found), [shape]
    else:
        where = row_splits(c, c.between(1, 5))
        n, tail = int(where[-1]), []
    c.tol = summed(6)
    weights = c.rand([0 if binary or c.chance() else n], t)
    return c.op(where, c.rand([n], c.index_type, 0, size), *tail, size, weights, binary_output=binary)


@ops("SparseCross SparseCrossV2 SparseCrossHashed", weight=1.5)
def cross(c: Case) -> Fetches:
    rows, hashed = c.between(1, 3), c.chance()
    types = [STRING] if c.name == "SparseCrossHashed" else [STRING, I64]  # Its strong hash crashes on integers.
    sparse = [coo(c, [rows, 3], c.pick(*types)) for _ in range(c.between(1, 2))]
    dense = [c.rand([rows + c.bad, c.between(1, 2)], c.pick(*types)) for _ in range(c.between(c.bad, 2))]
    operands = [*map(list, zip(*sparse, strict=False)), dense]
    if c.name == "SparseCrossV2":
        return c.op(*operands, c.pick("_X_", "-"))
    if c.name == "SparseCrossHashed":
        return c.op(*operands, c.pick(0, 100), c.chance(), c.dims(2, 1, 10**9))
    all_text = all(x.dtype == STRING for x in operands[1] + dense)
    return c.op(*operands, hashed_output=hashed, num_buckets=c.pick(0, 1000) * hashed, hash_key=0xDECAFCAFFE,
                out_type=I64 if hashed else STRING, internal_type=STRING if all_text else I64)


@ops("DenseToDenseSetOperation")
def set_operation(c: Case) -> Fetches:
    t, rows = c.dtype(), c.dims(c.between(1, 2))
    return c.op(c.rand([*rows, c.between(1, 9)], t), c.rand([*c.twin(rows), c.between(1, 9)], t),
                set_operation=c.pick("a-b", "b-a", "intersection", "union"))


def ragged(c: Case, t: np.dtype, depth: int) -> tuple[list[np.ndarray], np.ndarray]:
    """Returns nested row splits and flat values."""
    splits = [row_splits(c, c.between(1, 5), c.index_type)]
    while len(splits) < depth:
        splits.append(row_splits(c, int(splits[-1][-1]), c.index_type))
    return splits, c.rand([int(splits[-1][-1]), *c.dims(c.pick(0, 0, 1))], t)


@ops("RaggedTensorToTensor", weight=2.5)
def ragged_to_dense(c: Case) -> Fetches:
    t = c.dtype()
    splits, values = ragged(c, t, c.pick(1, 1, 2))
    shape = [c.pick(-1, c.between(1, 5)) for _ in range(len(splits) + 1)] + [*values.shape[1:]]
    given = shape if c.chance() else c.const(np.array(-1, c.index_type))
    partitions, names = splits, ["ROW_SPLITS"] * len(splits)
    if c.chance():
        row_ids = [np.repeat(np.arange(len(s) - 1, dtype=s.dtype), np.diff(s)) for s in splits]
        partitions = [np.array(len(splits[0]) - 1, c.index_type), *row_ids]
        names = ["FIRST_DIM_SIZE"] + ["VALUE_ROWIDS"] * len(splits)
    return c.op(given, values, c.rand([7, 7, 7] if c.bad else [], t), partitions, row_partition_types=names)


@ops("RaggedTensorToSparse")
def ragged_to_sparse(c: Case) -> Fetches:
    splits, values = ragged(c, c.dtype(), c.between(1, 2))
    return c.op([s + c.bad for s in splits], values)


@ops("RaggedGather")
def ragged_gather(c: Case) -> Fetches:
    splits, values = ragged(c, c.dtype(attr="Tvalues"), c.between(1, 2))
    indices = c.indices(c.dims(c.between(1, 2)), len(splits[0]) - 1)
    return c.op(splits, values, indices, OUTPUT_RAGGED_RANK=len(splits) + indices.ndim - 1)


@ops("RaggedRange")
def ragged_range(c: Case) -> Fetches:
    t, n = c.dtype(), c.between(1, 5)
    step = 0 if c.bad else c.pick(1, 2, -1, 0.5 if kind(t) == "f" else 3)
    starts, limits = (c.rand(s, I32, 1, 9).astype(t) for s in (c.pick([], [n]), [n]))
    return c.op(starts, limits, np.array(step, t), Tsplits=c.index_type)


@ops("RaggedTensorToVariant RaggedTensorFromVariant")
def ragged_variant(c: Case) -> Fetches:
    t, batched = c.dtype(attr="Tvalues", of="RaggedTensorToVariant"), c.chance()
    splits, values = ragged(c, t, c.between(1, 2))
    packed = c.node("RaggedTensorToVariant", splits, values, batched_input=batched)
    return c.node("RaggedTensorFromVariant", packed, input_ragged_rank=len(splits) - batched,
                  output_ragged_rank=len(splits), Tvalues=t, Tsplits=c.index_type)
