"""Ops that TensorFlow can't run on a CPU. Their answers come from other ops that mean the same."""

import math

import numpy as np

from ..case import F32, I32, Case, Fetches, ops
from ..compare import normwise, summed
from .nn import window


@ops("SegmentSumV2 SegmentProdV2 SegmentMaxV2 SegmentMinV2", weight=0.6)
def segment(c: Case) -> Fetches:
    twin = "Unsorted" + c.name.removesuffix("V2")
    t, shape = c.dtype("fciu", of=twin), c.dims(c.between(1, 2), 1, 6)
    ids = np.sort(c.rand(shape[:1], c.index_type, 0, 3))
    operands = [c.data(x) for x in (c.rand(shape, t, 0, 2), ids, np.array(c.between(4, 6), I32))]
    c.tol, c.equivalent = summed(6), [c.node(twin, *operands)]
    return c.op(*operands)


@ops("Conv2DBackpropInputV2 Conv2DBackpropFilterV2")
def conv_gradient(c: Case) -> Fetches:
    w = window(c, explicit=True)
    shapes = [[1, *w.size, 2], [*w.kernel, 2, 3], [1, *w.out, 3]]
    x, kernel, dy = (c.data(c.rand(shape)) for shape in shapes)
    operands = [shapes[0], kernel] if "Input" in c.name else [x, shapes[1]]
    c.tol = summed(3 * math.prod(w.kernel) + math.prod(w.out))
    c.equivalent = [c.node(c.name.removesuffix("V2"), *operands, dy, **w.attrs())]
    return c.op(x, kernel, dy, **w.attrs())


@ops("TopK", weight=0.6)
def top_k(c: Case) -> Fetches:
    x, k = c.data(c.tied([c.between(1, 4), c.between(3, 9)], c.dtype(of="TopKV2"))), c.between(1, 3)
    c.index_type = I32
    c.equivalent = c.node("TopKV2", x, k)
    return c.op(x, k=k)


@ops("_FusedDepthwiseConv2dNative")
def fused_depthwise(c: Case) -> Fetches:
    w, activation = window(c, square_stride=True), c.pick("Relu", "Relu6", "Elu")
    x, kernel, bias = (c.data(c.rand(shape)) for shape in ([1, *w.size, 3], [*w.kernel, 3, 2], [6]))
    c.tol = summed(math.prod(w.kernel))
    y = c.node("DepthwiseConv2dNative", x, kernel, **w.attrs())
    c.equivalent = [c.node(activation, c.node("BiasAdd", y, bias))]
    return c.op(x, kernel, [bias], fused_ops=["BiasAdd", activation], **w.attrs())


@ops("_FusedBatchNormEx")
def fused_batch_norm(c: Case) -> Fetches:
    shape, training = [*c.dims(3, 2, 3), 4], c.chance()
    operands = [c.data(c.rand(s, F32, 0.5 if i == 4 else -2, 2)) for i, s in enumerate([shape, *[[4]] * 4])]
    side = c.data(c.rand(shape))
    c.tol = normwise(128, 4)
    y = c.node("FusedBatchNormV3", *operands, is_training=training)[0]
    c.equivalent = [c.node("Relu", c.node("AddV2", y, side))]
    return c.op(*operands, [side], activation_mode="Relu", is_training=training)[0]


@ops("_TensorToHashBucketFast", weight=0.6)
def hash_numbers(c: Case) -> Fetches:
    x = c.data(c.wild(c.dims(2), c.index_type))
    c.equivalent = [c.node("StringToHashBucketFast", c.node("AsString", x), num_buckets=1000)]
    return c.op(x, num_buckets=1000)
