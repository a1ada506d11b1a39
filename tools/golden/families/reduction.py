"""Reductions, scans, segments, sorting and searching."""

import math

import numpy as np

from ..case import BOOL, F32, I32, I64, Case, Fetches, Shape, is_half, kind, ops
from ..compare import EQUAL, close, summed


def _terms(c: Case, shape: Shape, t: np.dtype, product: bool = False) -> np.ndarray:
    if not product:
        return c.wild(shape, t) if kind(t) in "iu" else c.rand(shape, t)
    if kind(t) in "iu":
        return c.sprinkle(np.ones(shape, t), [2, 3] if kind(t) == "u" else [-1, 2, -3], 0.3)
    return (1 + c.rand(shape, t, -1, 1) * min(0.5, 2 / math.sqrt(math.prod(shape) + 1))).astype(t)


def _axes(c: Case, shape: Shape) -> tuple[int | list[int], int]:
    """Returns the axes operand and the number of elements that each output covers."""
    rank = len(shape)
    axes = c.sample(rank, c.pick(min(1, rank), min(1, rank), rank, c.between(0, rank)))
    spelled = [c.signed(a, rank) for a in axes]
    return spelled[0] if len(axes) == 1 and c.chance() else spelled, math.prod(shape[a] for a in axes)


@ops("Sum Mean Prod EuclideanNorm", weight=2.25)
def accumulate(c: Case) -> Fetches:
    t = c.dtype("fc" if c.name == "EuclideanNorm" else "fciu")
    shape = c.shape(empty=c.name != "Mean" or kind(t) == "f", limit=17 if is_half(t) else 65)
    axes, n = _axes(c, shape)
    x = _terms(c, shape, t, c.name == "Prod")
    if c.name == "Mean" and kind(t) in "iu":
        x = c.rand(shape, t)
    elif kind(t) == "f" and x.size and c.name in ("Sum", "Mean") and c.chance(0.15):
        x = c.sprinkle(x, [np.nan, np.inf, -np.inf], min(0.3, 2 / x.size))
    c.tol = {"Sum": summed(n), "Mean": close(16, 1)}.get(c.name, close(8 + 2 * min(n, 2000)))
    return c.op(x, axes, keep_dims=c.chance())


@ops("Max Min", weight=2)
def extreme(c: Case) -> Fetches:
    t, shape = c.dtype(), c.shape()
    c.tol = EQUAL
    x = c.wild(shape, t) if kind(t) in "iu" else c.rand(shape, t)
    if kind(t) == "f" and x.size and c.chance(0.3):
        x = c.sprinkle(x, [np.nan, np.inf, -np.inf], min(0.3, 3 / x.size))
    return c.op(x, _axes(c, shape)[0], keep_dims=c.chance())


@ops("All Any", weight=0.75)
def truth(c: Case) -> Fetches:
    shape = c.shape()
    axes, n = _axes(c, shape)
    rare = np.asarray(c.rng.random(shape) < 0.7 / max(n, 1))
    return c.op(~rare if c.name == "All" else rare, axes, keep_dims=c.chance())


@ops("ArgMax ArgMin", weight=2)
def arg_extreme(c: Case) -> Fetches:
    t, shape = c.dtype(), c.shape(1, 5, empty=False)
    axis = c.signed(c.between(0, len(shape) - 1), len(shape))
    return c.op(c.tied(shape, t), axis, output_type=c.pick(I64, I64, I32))


@ops("Cumsum Cumprod CumulativeLogsumexp")
def scan(c: Case) -> Fetches:
    t, shape = c.dtype(), c.shape(1, 4)
    axis = c.between(0, len(shape) - 1)
    c.tol = summed(shape[axis]) if c.name != "Cumprod" else close(8 + 2 * shape[axis])
    flags = c.flags("exclusive", "reverse")
    if c.name == "CumulativeLogsumexp":
        flags["exclusive"] = False  # The empty sum is the lowest float in one code path and -inf in another.
    return c.op(_terms(c, shape, t, c.name == "Cumprod"), c.signed(axis, len(shape)), **flags)


def _sorted_ids(c: Case, n: int, t: np.dtype) -> np.ndarray:
    ids = np.sort(c.rand([n], t, 0, c.between(0, n + 2)))
    return ids[::-1].copy() if c.bad else ids


@ops("SegmentSum SegmentMean SegmentMax SegmentMin SegmentProd")
def segment(c: Case) -> Fetches:
    t, shape = c.dtype(), c.shape(1, 3, limit=33)
    c.tol = summed(shape[0])
    x = _terms(c, shape, t, True) if c.name == "SegmentProd" else c.rand(shape, t, 0 if kind(t) in "iu" else -2, 2)
    return c.op(x, _sorted_ids(c, shape[0], c.index_type))


@ops("UnsortedSegmentSum UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd", weight=1.5)
def unsorted_segment(c: Case) -> Fetches:
    t, shape, count = c.dtype(), c.shape(1, 4, limit=33), c.between(1, 9)
    ids = c.indices(shape[:c.pick(1, 1, len(shape))], count)
    if not c.bad and c.chance(0.3):
        ids = c.sprinkle(ids, [-1])  # Dropped.
    c.tol = summed(ids.size) if c.name.endswith(("Sum", "Prod")) else EQUAL
    return c.op(_terms(c, shape, t, "Prod" in c.name), ids, count)


@ops("SparseSegmentSum SparseSegmentMean SparseSegmentSqrtN SparseSegmentSumWithNumSegments "
     "SparseSegmentMeanWithNumSegments SparseSegmentSqrtNWithNumSegments")
def sparse_segment(c: Case) -> Fetches:
    t, shape, n = c.dtype(), c.shape(1, 3, empty=False), c.width(33)
    ids = np.sort(c.rand([n], c.pick(I32, I64), 0, c.between(0, 6)))
    count = [int(ids[-1]) + c.between(1, 3)] if "Num" in c.name else []
    c.tol = summed(n)
    return c.op(c.rand(shape, t), c.indices([n], shape[0]), ids, *count)


@ops("SparseSegmentSumGrad SparseSegmentMeanGrad SparseSegmentSqrtNGrad SparseSegmentSumGradV2 "
     "SparseSegmentMeanGradV2 SparseSegmentSqrtNGradV2")
def sparse_segment_gradient(c: Case) -> Fetches:
    t, n, rows = c.dtype(), c.width(17), c.between(1, 9)
    ids = np.sort(c.rand([n], c.pick(I32, I64), 0, 5))
    c.tol = summed(n)
    return c.op(c.rand([int(ids[-1]) + 1, *c.shape(0, 2, empty=False)], t), c.indices([n], rows), ids, rows)


@ops("TopKV2", weight=2)
def top_k(c: Case) -> Fetches:
    t, shape = c.dtype(), c.shape(1, 4)
    k = shape[-1] + 1 if c.bad else c.pick(min(1, shape[-1]), shape[-1], c.between(0, min(shape[-1], 20)))
    c.index_type = I32
    return c.op(c.tied(shape, t), k, index_type=c.pick(I32, I32, I64))


@ops("InTopKV2")
def in_top_k(c: Case) -> Fetches:
    rows, classes = c.width(17), c.width()
    return c.op(c.tied([rows, classes], F32), c.rand(c.twin([rows]), c.index_type, 0, classes), c.between(1, 4))


@ops("NthElement")
def nth_element(c: Case) -> Fetches:
    t, shape = c.dtype(), c.shape(1, 3, empty=False)
    return c.op(c.tied(shape, t), shape[-1] if c.bad else c.between(0, shape[-1] - 1), reverse=c.chance())


@ops("Unique UniqueWithCounts", weight=1.5)
def unique(c: Case) -> Fetches:
    return c.op(c.tied([2, 3] if c.bad else c.shape(1, 1), c.dtype()), out_idx=c.index_type)


@ops("UniqueV2 UniqueWithCountsV2")
def unique_along_axis(c: Case) -> Fetches:
    t, shape = c.dtype("fiu"), c.dims(c.between(0, 2), 1, 2)
    axis = c.between(0, len(shape))
    shape.insert(axis, c.width(17))
    return c.op(c.rand(shape, I32, 0, 2).astype(t), [c.signed(axis, len(shape))], out_idx=c.pick(I32, I64))


@ops("ListDiff")
def list_diff(c: Case) -> Fetches:
    t = c.dtype()
    return c.op(c.tied(c.shape(1, 1), t), c.tied([c.between(0, 5)], t), out_idx=c.index_type)


@ops("Where")
def where(c: Case) -> Fetches:
    t, shape = c.dtype(halves=False), c.shape(1, 5)
    return c.op(c.rand(shape, t) if t == BOOL else c.sprinkle(c.rand(shape, t), [0], 0.6))


@ops("LowerBound UpperBound")
def search_sorted(c: Case) -> Fetches:
    t, rows = c.dtype("fiu"), c.between(1, 3)
    table = np.sort(c.rand([rows, c.width()], I32, 0, 20)).astype(t)
    return c.op(table, c.rand([rows + c.bad, c.width()], I32, 0, 22).astype(t), out_type=c.index_type)


@ops("Bucketize", weight=0.75)
def bucketize(c: Case) -> Fetches:
    boundaries = sorted(c.between(-8, 8) / 2 for _ in range(c.between(0, 9)))
    return c.op(c.tied(c.shape(), c.dtype()), boundaries=[2, 1] if c.bad else boundaries)


@ops("DenseBincount Bincount")
def bincount(c: Case) -> Fetches:
    t, size, dense = c.dtype(), c.between(1, 20), c.name == "DenseBincount"
    shape = c.dims(c.between(0, 1) if dense else 0) + [c.width()]
    values = c.rand(shape, c.index_type if dense else I32, -2 if c.bad else 0, size + 1)
    binary = dense and c.chance(0.4)
    c.tol = summed(shape[-1])
    weights = c.rand([0] if binary or c.chance() else shape, t)
    return c.op(values, size, weights, **({"binary_output": binary} if dense else {}))


@ops("HistogramFixedWidth")
def histogram(c: Case) -> Fetches:
    t, bins = c.dtype(halves=False), c.pick(1, 2, 4, 8)
    return c.op(c.rand(c.shape(), I32, -12, 12).astype(t), np.array([8, -8] if c.bad else [-8, 8], t), bins)
