"""Ops that move, select or describe elements without arithmetic."""

import math
from typing import Any

import numpy as np

from ..case import BOOL, I32, I64, Case, Fetches, Shape, kind, ops
from ..compare import EQUAL, close, summed


def _any(c: Case, shape: Shape, attr: str = "T") -> np.ndarray:
    return c.wild(shape, c.dtype(attr=attr))


@ops("Identity StopGradient ZerosLike OnesLike Rank Snapshot PreventGradient DeepCopy GuaranteeConst "
     "DebugGradientIdentity Copy CopyHost _EagerConst", weight=0.75)
def unary(c: Case) -> Fetches:
    return c.op(_any(c, c.dims(c.between(0, 6), 0 if c.chance(0.15) else 1, 3)))


@ops("Const", weight=3)
def const(c: Case) -> Fetches:
    """Covers tensor_content, the typed value fields, and a short list that repeats its last value."""
    t, shape = c.dtype(attr="dtype"), c.dims(c.between(0, 3), 0 if c.chance(0.1) else 1)
    x = c.wild(shape, t, denormals=False)
    result = c.op(value=x, dtype=t)
    if x.size > 1 and c.chance(0.4):
        proto = c.nodes[-1].attr["value"].tensor
        c.const(x.reshape(-1)[:1].reshape(()))
        single = c.nodes[-1].attr["value"].tensor
        single.tensor_shape.CopyFrom(proto.tensor_shape)
        proto.CopyFrom(single)
        del c.nodes[-1]
    return result


@ops("PlaceholderWithDefault", weight=0.5)
def placeholder_with_default(c: Case) -> Fetches:
    t, shape = c.dtype(attr="dtype"), c.dims(c.between(0, 3))
    node = c.node("PlaceholderWithDefault", c.const(c.rand(shape, t)), name="given", shape=c.pick(shape, None))
    if c.chance():
        c.feeds["given"] = c.rand(shape, t)
    return c.node("Identity", node, name="op")


@ops("IdentityN", weight=0.5)
def identity_n(c: Case) -> Fetches:
    return c.op([c.rand(c.dims(c.between(0, 3)), c.dtype(of="Identity")) for _ in range(c.between(1, 4))])


@ops("Shape Size ShapeN", weight=0.6)
def shape_of(c: Case) -> Fetches:
    t = c.dtype()
    xs = [c.rand(c.dims(c.between(0, 6), 0 if c.chance(0.2) else 1, 3), t) for _ in range(c.between(1, 3))]
    return c.op(xs if c.name == "ShapeN" else xs[0], out_type=c.index_type)


@ops("EnsureShape", weight=0.5)
def ensure_shape(c: Case) -> Fetches:
    shape = c.dims(c.between(0, 4))
    return c.op(_any(c, shape), shape=[c.pick(d, None) for d in c.twin(shape)])


@ops("Reshape")
def reshape(c: Case) -> Fetches:
    shape = c.shape()
    target = c.random.sample(shape, len(shape))
    if len(target) > 1 and c.chance():
        target[:2] = [target[0] * target[1]]
    if c.chance(0.3):
        target.insert(c.between(0, len(target)), 1)
    if c.bad:
        target = c.pick([*target, 2], [-1, -1], [-1, math.prod(shape) + 1])
    elif target and 0 not in target and c.chance():
        target[c.random.randrange(len(target))] = -1
    return c.op(_any(c, shape), target)


@ops("ExpandDims")
def expand_dims(c: Case) -> Fetches:
    shape = c.dims(c.between(0, 5), 0 if c.chance(0.1) else 1, 3)
    return c.op(_any(c, shape), c.signed(c.between(0, len(shape)), len(shape) + 1))


@ops("Squeeze")
def squeeze(c: Case) -> Fetches:
    shape = [c.pick(1, 1, 2, 3) for _ in range(c.between(0, 6))]
    axes = [c.pick(i, i - len(shape)) for i, d in enumerate(shape) if (d == 1 or c.bad) and c.chance(0.6)]
    return c.op(_any(c, shape), squeeze_dims=axes)


@ops("Transpose ConjugateTranspose", weight=2.5)
def transpose(c: Case) -> Fetches:
    shape = c.shape(2 if c.bad or c.chance(0.8) else 0)
    perm = c.sample(len(shape), len(shape))
    return c.op(_any(c, shape), c.pick(perm[1:], [*perm[1:], len(perm)]) if c.bad else perm)


@ops("InvertPermutation")
def invert_permutation(c: Case) -> Fetches:
    n = c.between(0, 9)
    return c.op(np.array(c.sample(n, n) + [0, 0] * c.bad, c.dtype()))


@ops("ConcatV2", weight=2.25)
def concat(c: Case) -> Fetches:
    t, shape = c.dtype(), c.shape(1)
    axis = c.between(0, len(shape) - 1)
    sizes = [shape[axis], *c.dims(c.between(1, 4), 0 if c.chance(0.2) else 1, 5)]
    parts = [c.wild([*shape[:axis], n, *shape[axis + 1:]], t) for n in c.random.sample(sizes, len(sizes))]
    if c.bad and c.chance():
        return c.op([*parts, c.rand([d + 1 for d in shape], t)], axis)
    return c.op(parts, c.signed(axis, len(shape)))


@ops("ConcatOffset")
def concat_offset(c: Case) -> Fetches:
    shape = c.dims(c.between(1, 4))
    axis = c.between(0, len(shape) - 1)
    shapes = [np.array([*shape[:axis], n, *shape[axis + 1:]], I32) for n in c.dims(c.between(2, 4), 0, 9)]
    return c.op(c.signed(axis, len(shape)), shapes)


@ops("Pack")
def pack(c: Case) -> Fetches:
    t, shape = c.dtype(), c.shape(0, 5)
    parts = [c.wild(shape, t) for _ in range(c.between(c.bad, 3))] + [c.wild(c.twin(shape), t)]
    axis = c.between(0, len(shape))
    return c.op(parts, axis=c.pick(axis, axis - len(shape) - 1))


@ops("Unpack")
def unpack(c: Case) -> Fetches:
    shape, n = c.shape(0, 4), c.between(1, 4)
    axis = c.between(0, len(shape))
    shape.insert(axis, n)
    return c.op(_any(c, shape), num=n + c.bad, axis=c.pick(axis, axis - len(shape)))


@ops("Split SplitV")
def split(c: Case) -> Fetches:
    shape, n = c.shape(1, 5), c.between(1 + c.bad, 4)
    axis = c.between(0, len(shape) - 1)
    spelled = c.pick(axis, axis - len(shape))
    if c.name == "Split":
        shape[axis] = shape[axis] * n + c.bad
        return c.op(spelled, _any(c, shape), num_split=n)
    sizes = np.diff([0, *sorted(c.dims(n - 1, 0, shape[axis])), shape[axis] + c.bad]).tolist()
    if n > 1 and not c.bad and c.chance():
        sizes[c.random.randrange(n)] = -1
    return c.op(_any(c, shape), sizes, spelled, num_split=n)


@ops("Slice", weight=2)
def slice_(c: Case) -> Fetches:
    shape = c.shape(1)
    begin = [c.pick(0, c.between(0, d // 2)) for d in shape]
    size = [c.pick(-1, d - b, c.between(min(1, d - b), d - b)) for d, b in zip(shape, begin, strict=False)]
    if c.bad or c.chance(0.05):
        size[-1] = shape[-1] + 1 if c.bad else 0
    return c.op(_any(c, shape), begin, size)


def slice_spec(c: Case, shape: Shape) -> tuple[list[list[int]], dict[str, int], Shape]:
    """Returns begin, end and strides, the five masks, and the shape of the slice."""
    items: list[Any] = []
    for d in shape:
        if d and c.chance(0.2):
            items.append(c.between(-d, d - 1))
            continue
        step, low, high = c.pick(1, 1, 1, 1, 2, 3, -1, -1, -2), c.between(0, d // 2), c.between((d + 1) // 2, d + 2)
        bounds = [c.pick(None, v, v, v - d if v < d else v) for v in (low, high)]
        if c.chance(0.1):
            bounds[0] = -d - 3
        first, last = bounds if (step > 0) != c.chance(0.04) else bounds[::-1]
        items.append(slice(first, last, step))
    start = c.between(0, len(items))
    if c.chance(0.35):
        items[start:c.between(start, len(items))] = [...]
    elif c.chance(0.3):
        items = items[:max(start, 1)]
    for _ in range(c.pick(0, 0, 0, 1, 2) if items else 1):
        items.insert(c.between(0, len(items)), None)

    masks = dict.fromkeys(["begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"], 0)
    rows = []
    for i, item in enumerate(items):
        if isinstance(item, slice):
            masks["begin_mask"] |= (item.start is None) << i
            masks["end_mask"] |= (item.stop is None) << i
            rows.append([c.between(-2, 2) if v is None else v for v in (item.start, item.stop)] + [item.step])
        elif isinstance(item, int):
            masks["shrink_axis_mask"] |= 1 << i
            rows.append([item, item + 1, 1])
        else:
            masks["new_axis_mask" if item is None else "ellipsis_mask"] |= 1 << i
            rows.append([0, 0, 1])
    if c.bad:
        rows = [[999, 1000, 1] if isinstance(item, int) else [*row[:2], 0]
                for item, row in zip(items, rows, strict=False)]
    return [list(column) for column in zip(*rows, strict=False)], masks, list(np.empty(shape, BOOL)[tuple(items)].shape)


@ops("StridedSlice", weight=7.5)
def strided_slice(c: Case) -> Fetches:
    shape = c.shape(0 if c.chance(0.1) else 1, 5)
    spec, masks, _ = slice_spec(c, shape)
    return c.op(_any(c, shape), *spec, **masks)


@ops("TensorStridedSliceUpdate StridedSliceGrad", weight=2)
def strided_slice_write(c: Case) -> Fetches:
    t, shape = c.dtype("fciu"), c.shape(1, 4, empty=False)
    spec, masks, part = slice_spec(c, shape)
    return c.op(shape if c.name == "StridedSliceGrad" else c.rand(shape, t), *spec, c.rand(part, t), **masks)


@ops("Tile")
def tile(c: Case) -> Fetches:
    shape = c.shape(0, 5, limit=17)
    multiples = c.dims(len(shape), 0 if c.chance(0.1) else 1, 3 if len(shape) < 4 else 2)
    return c.op(_any(c, shape), c.pick([*multiples, 1], [*multiples[1:], -1]) if c.bad else multiples)


@ops("BroadcastTo")
def broadcast_to(c: Case) -> Fetches:
    shape = c.shape(0, 5)
    return c.op(_any(c, c.twin(shape) if c.bad else c.narrowed(shape)), shape)


@ops("Fill")
def fill(c: Case) -> Fetches:
    return c.op(c.shape() + [-2] * c.bad, _any(c, []))


@ops("Range")
def range_(c: Case) -> Fetches:
    t = c.dtype(attr="Tidx", halves=False)
    start, step, n = c.between(-9, 9), c.pick(1, 1, 2, 3, -1, -4), c.pick(0, 1, 5, 17, 100)
    limit = start + step * n + (c.between(0, abs(step) - 1) if step > 0 else 0)
    unit = c.pick(1, 0.25) if kind(t) == "f" else 1
    c.tol = EQUAL
    return c.op(*(v * unit for v in (start, limit, c.pick(0, -step) if c.bad else step)), Tidx=t)


@ops("LinSpace")
def linspace(c: Case) -> Fetches:
    t = c.dtype(halves=False)
    c.tol = close(8, 4)
    return c.op(c.rand([], t), c.rand([], t), 0 if c.bad else c.width())


@ops("Pad PadV2 MirrorPad")
def pad(c: Case) -> Fetches:
    t, mirror, mode = c.dtype(), c.name == "MirrorPad", c.pick("REFLECT", "SYMMETRIC")
    shape = c.shape(1, 5, empty=not mirror)
    room = [min(3, d - (mode == "REFLECT")) if mirror else 3 for d in shape]
    paddings = [c.dims(2, 0, r if c.chance(0.7 if len(shape) < 4 else 0.4) else 0) for r in room]
    if c.bad:
        paddings[-1][0] = shape[-1] + 1 if mirror else -1
    if mirror:
        return c.op(c.wild(shape, t), paddings, mode=mode)
    return c.op(c.wild(shape, t), paddings, *([c.rand([], t)] if c.name == "PadV2" else []))


@ops("MirrorPadGrad")
def mirror_pad_gradient(c: Case) -> Fetches:
    t, shape, mode = c.dtype(), c.shape(1, 3, empty=False, limit=17), c.pick("REFLECT", "SYMMETRIC")
    paddings = [c.dims(2, 0, min(3, d - (mode == "REFLECT"))) for d in shape]
    c.tol = summed(9)
    return c.op(c.rand([d + sum(p) for d, p in zip(shape, paddings, strict=False)], t), paddings, mode=mode)


@ops("ReverseV2")
def reverse(c: Case) -> Fetches:
    shape = c.shape(1)
    axes = c.sample(len(shape), c.pick(1, c.between(0, len(shape))))
    return c.op(_any(c, shape), [c.signed(a, len(shape)) for a in axes])


@ops("ReverseSequence", weight=0.6)
def reverse_sequence(c: Case) -> Fetches:
    shape = c.shape(2, 4, empty=False)
    batch, seq = c.sample(len(shape), 2)
    return c.op(_any(c, shape), c.indices([shape[batch]], shape[seq] + 1), seq_dim=seq, batch_dim=batch)


@ops("Roll", weight=0.6)
def roll(c: Case) -> Fetches:
    shape, n = c.shape(1, 4, empty=False), c.between(1, 3)
    return c.op(_any(c, shape), c.dims(n, -9, 9), [c.signed(a, len(shape)) for a in c.dims(n, 0, len(shape) - 1)])


@ops("GatherV2", weight=3.75)
def gather_v2(c: Case) -> Fetches:
    shape = c.shape(1, 5, empty=False, limit=33)
    axis = c.between(0, len(shape) - 1)
    batch = c.pick(0, c.between(0, axis))
    picked = c.dims(c.between(0, 2), 0 if c.chance(0.1) else 1)
    indices = c.indices(shape[:batch] + picked, shape[axis])
    return c.op(_any(c, shape, "Tparams"), indices, c.pick(axis, axis - len(shape)), batch_dims=batch)


@ops("Gather")
def gather(c: Case) -> Fetches:
    shape = c.shape(1, 4, empty=False)
    return c.op(_any(c, shape, "Tparams"), c.indices(c.dims(c.between(0, 2)), shape[0]))


def nd_indices(c: Case, shape: Shape, distinct: bool = False) -> tuple[np.ndarray, Shape]:
    """Returns indices into the leading axes of `shape`, and the shape of the slices they select."""
    depth = c.between(1, len(shape))
    cells = math.prod(shape[:depth])
    outer = [c.between(1, min(cells, 9))] if distinct else c.dims(c.between(1, 2), 0 if c.chance(0.08) else 1)
    flat = c.sample(cells, outer[0]) if distinct else c.rng.integers(0, cells, outer)
    indices = np.stack(np.unravel_index(flat, shape[:depth]), -1).astype(c.index_type)
    if c.bad and indices.size:
        indices.flat[-1] = c.pick(shape[depth - 1], -1)
    return indices, outer + shape[depth:]


@ops("GatherNd")
def gather_nd(c: Case) -> Fetches:
    shape = c.shape(1, 5, empty=False)
    indices, _ = nd_indices(c, shape)
    if indices.size and c.chance(0.15):
        indices = indices.reshape(-1, indices.shape[-1])[-1]
    return c.op(_any(c, shape, "Tparams"), indices)


@ops("ScatterNd TensorScatterUpdate TensorScatterAdd TensorScatterSub TensorScatterMax TensorScatterMin "
     "ScatterNdNonAliasingAdd")
def scatter_nd(c: Case) -> Fetches:
    overwrite = c.name == "TensorScatterUpdate"
    t, shape = c.dtype("fciubO" if overwrite else "fciu"), c.shape(1, 4, empty=False)
    indices, updates = nd_indices(c, shape, distinct=overwrite)
    if c.name in ("ScatterNd", "TensorScatterAdd", "TensorScatterSub"):
        c.tol = summed(8)
    if c.name == "ScatterNd":
        return c.op(indices, c.rand(updates, t), shape)
    return c.op(c.rand(shape, t), indices, c.rand(updates, t))


@ops("OneHot")
def one_hot(c: Case) -> Fetches:
    t, shape, depth = c.dtype(), c.shape(0, 3, limit=17), c.width(17)
    indices = c.rand(shape, c.pick(I32, I64, I64, "uint8"), -1, depth)
    axis = len(shape) + 2 if c.bad else c.pick(-1, c.between(0, len(shape)))
    return c.op(indices, depth, c.rand([], t), c.rand([], t), axis=axis)


@ops("SpaceToDepth DepthToSpace", weight=0.75)
def depth_and_space(c: Case) -> Fetches:
    block, (n, h, w), depth = c.between(2, 3), c.dims(3), c.width(9)
    if c.name == "SpaceToDepth":
        return c.op(_any(c, [n, h * block + c.bad, w * block, depth]), block_size=block)
    return c.op(_any(c, [n, h, w, depth * block * block + c.bad]), block_size=block)


@ops("SpaceToBatchND BatchToSpaceND", weight=0.75)
def batch_and_space(c: Case) -> Fetches:
    t, blocks, rest = c.dtype(), c.dims(c.between(1, 3), 1, 3), c.dims(c.between(0, 1), 1, 9)
    grid = c.dims(len(blocks), 2, 4)
    margins = [[c.between(0, b), c.between(0, b - 1)] for b in blocks]
    block_shape = c.const(np.array(blocks, c.index_type))
    if c.name == "BatchToSpaceND":
        return c.op(c.rand([c.between(1, 2) * math.prod(blocks) + c.bad, *grid, *rest], t), block_shape, margins)
    spatial = [g * b - sum(m) + c.bad for g, b, m in zip(grid, blocks, margins, strict=False)]
    return c.op(c.rand([c.between(1, 2), *spatial, *rest], t), block_shape, margins)


@ops("DynamicPartition")
def dynamic_partition(c: Case) -> Fetches:
    shape, n = c.shape(1, 4), c.between(1, 4)
    return c.op(_any(c, shape), c.indices(shape[:c.between(1, len(shape))], n, I32), num_partitions=n)


@ops("DynamicStitch ParallelDynamicStitch")
def dynamic_stitch(c: Case) -> Fetches:
    t, n, rest = c.dtype("fciub"), c.width(17), c.dims(c.between(0, 2))
    parts = np.split(np.array(c.sample(n, n), I32), sorted(c.dims(c.between(0, 2), 0, n)))
    if c.name == "DynamicStitch" and c.chance():
        parts.append(c.rand([2, 2], I32, 0, n - 1))  # Later writes win.
    return c.op(parts, [c.rand(c.twin([*p.shape]) + rest, t) for p in parts])


@ops("MatrixBandPart", weight=0.75)
def band_part(c: Case) -> Fetches:
    shape = c.shape(2, 4)
    return c.op(_any(c, shape), shape[-2] + 1 if c.bad else c.between(-1, shape[-2]), c.between(-1, shape[-1]))


@ops("MatrixDiagV3 MatrixDiagPartV3 MatrixSetDiagV3 MatrixDiagV2 MatrixDiagPartV2 MatrixSetDiagV2", weight=1.5)
def matrix_diagonals(c: Case) -> Fetches:
    t, batch, (rows, cols) = c.dtype("fciub"), c.dims(c.between(0, 2), 1, 3), c.dims(2, 1, 6)
    low, high = sorted(c.dims(2, 1 - rows, cols - 1)) if c.chance(0.7) else (0, 0)
    length = min(rows + min(high, 0), cols - max(low, 0))
    diagonals = c.rand(batch + [high - low + 1] * (low != high) + [length], t)
    k = [high + 1, low] if c.bad else low if low == high and c.chance() else [low, high]
    attrs = {"align": c.pick("RIGHT_LEFT", "LEFT_RIGHT", "LEFT_LEFT", "RIGHT_RIGHT")} if "V3" in c.name else {}
    if "MatrixDiagV" in c.name:
        return c.op(diagonals, k, *c.pick((rows, cols), (-1, -1)), c.rand([], t), **attrs)
    matrix = c.rand([*batch, rows, cols], t)
    if "Part" in c.name:
        return c.op(matrix, k, c.rand([], t), **attrs)
    return c.op(matrix, diagonals, k, **attrs)


@ops("Diag DiagPart MatrixDiag MatrixDiagPart BatchMatrixDiag BatchMatrixDiagPart", weight=0.6)
def plain_diagonal(c: Case) -> Fetches:
    shape = c.dims(c.between(1, 2))
    return c.op(c.rand(shape * 2 if c.name.endswith("Part") else shape, c.dtype()))


@ops("UnravelIndex")
def unravel_index(c: Case) -> Fetches:
    dims = c.dims(c.between(1, 4), 1, 6)
    return c.op(c.indices(c.dims(c.between(0, 1), 1, 9), math.prod(dims)), dims)


@ops("Assert", weight=0.5)
def assert_(c: Case) -> Fetches:
    x = c.data(c.rand(c.dims(1), I32))
    c.op(np.array(not c.bad), [c.words([]), x], summarize=c.between(1, 5))
    return c.node("Identity", x, after=c.effects())
