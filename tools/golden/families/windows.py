"""The fused ops of optimised graphs, and the rarer convolutions, pools and decoders."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ..case import F32, F64, I32, Case, Fetches, ops
from ..compare import close, summed
from .nn import window


def _epilogue(c: Case, depth: int, *activations: str) -> tuple[list[np.ndarray], dict[str, Any]]:
    norm = c.name == "_FusedConv2D" and c.chance(0.3)
    operands = [c.rand([depth]) for _ in range(3 if norm else 1)] + [c.rand([depth], F32, 0.5, 2)] * norm
    names = ["FusedBatchNorm" if norm else "BiasAdd", *c.pick("", *activations).split()]
    return operands, {"fused_ops": names, "num_args": len(operands), "leakyrelu_alpha": 0.3}


@ops("_FusedMatMul", weight=2)
def fused_matmul(c: Case) -> Fetches:
    (m, k, n), transposed = c.dims(3, 1, 17), c.chance()
    operands, attrs = _epilogue(c, n, "Relu", "Relu6", "Elu", "LeakyRelu")
    c.tol = summed(k)
    return c.op(c.rand([m, k]), c.rand([n, k] if transposed else [k, n]), operands, transpose_b=transposed, **attrs)


@ops("_FusedConv2D", weight=3)
def fused_conv(c: Case) -> Fetches:
    w, depth, filters = window(c), c.between(1, 4), c.width(9)
    operands, attrs = _epilogue(c, filters, "Relu", "Relu6", "Elu", "LeakyRelu")
    c.tol = summed(math.prod(w.kernel) * depth, 4)
    return c.op(c.rand([1, *w.size, depth]), c.rand([*w.kernel, depth, filters]), operands, [], **w.attrs(), **attrs)


@ops("_UnaryOpsComposition")
def composition(c: Case) -> Fetches:
    c.tol = close(32, 1)
    return c.op(c.rand(c.shape(), c.pick(F32, F64)), op_names=c.random.sample(["Relu", "Tanh", "Abs", "Sin", "Neg"], 3))


@ops("Conv", weight=2)
def conv(c: Case) -> Fetches:
    w, depth, filters = window(c, c.between(2, 3)), c.between(1, 3), c.between(1, 4)
    c.tol = summed(math.prod(w.kernel) * depth)
    return c.op(c.rand([1, *w.size, depth]), c.rand([*w.kernel, depth, filters]), **w.attrs())


@ops("Conv3DBackpropInput Conv3DBackpropFilter", weight=0.6)
def conv3d_gradient(c: Case) -> Fetches:
    t, w = c.dtype(halves=False), window(c, 3)
    c.tol = summed(2 * math.prod(w.kernel) + math.prod(w.out))
    return c.op(c.rand([1, *w.size, 2], t), c.rand([*w.kernel, 2, 2], t), c.rand([1, *w.out, 2], t), **w.attrs())


@ops("Dilation2DBackpropInput Dilation2DBackpropFilter")
def dilation_gradient(c: Case) -> Fetches:
    t, w = c.dtype("f", halves=False), window(c, dilate=True)
    c.tol = summed(math.prod(w.out))
    return c.op(c.rand([1, *w.size, 2], t), c.rand([*w.kernel, 2], t), c.rand([1, *w.out, 2], t),
                strides=[1, *w.strides, 1], rates=[1, *w.dilations, 1], padding=w.padding)


@ops("ExtractVolumePatches", weight=0.6)
def volume_patches(c: Case) -> Fetches:
    w = window(c, 3)
    return c.op(c.rand([1, *w.size, c.between(1, 2)], c.dtype()), ksizes=[1, *w.kernel, 1], **w.attrs())


@ops("MaxPoolGradGradV2 MaxPool3DGradGrad MaxPoolGradWithArgmax")
def max_pool_gradient(c: Case) -> Fetches:
    w = window(c, 3 if "3D" in c.name else 2)
    shape, attrs = [c.between(1, 2), *w.size, 2], w.attrs() | {"ksize": [1, *w.kernel, 1]}
    x = c.data(c.rng.permutation(math.prod(shape)).reshape(shape).astype(F32))
    dy = c.rand(shape if "GradGrad" in c.name else [shape[0], *w.out, 2])
    c.tol = summed(math.prod(w.kernel))
    if "Argmax" in c.name:
        attrs |= c.flags("include_batch_in_index")
        return c.op(x, dy, c.node("MaxPoolWithArgmax", x, **attrs)[1], **attrs)
    if "3D" in c.name:
        return c.op(x, c.node("MaxPool3D", x, **attrs), dy, **attrs)
    return c.op(x, c.node("MaxPool", x, **attrs), dy, attrs["ksize"], attrs["strides"], padding=w.padding)


@ops("CTCBeamSearchDecoder", weight=2)
def beam_search(c: Case) -> Fetches:
    steps, batch = c.between(3, 9), c.between(1, 3)
    c.tol = replace(summed(4 * steps), single=True)
    return c.op(c.rand([steps, batch, c.between(3, 6)], c.dtype()), c.rand([batch], I32, 2, steps),
                beam_width=c.pick(2, 5, 20), top_paths=c.between(1, 2), merge_repeated=c.chance())


@ops("LSTMBlockCell BlockLSTM BlockLSTMV2")
def lstm(c: Case) -> Fetches:
    (steps, batch, depth), units = c.dims(3, 1, 3), c.between(1, 5)
    x = [c.rand([batch, depth])] if "Cell" in c.name else [steps, c.rand([steps, batch, depth])]
    shapes = [[batch, units], [batch, units], [depth + units + c.bad, 4 * units], *[[units]] * 3, [4 * units]]
    attrs = {"cell_clip": c.pick(-1, 0.5, 3)} | ({} if "V2" in c.name else {"forget_bias": c.pick(0.0, 1.0)})
    c.tol = close(64, 1)
    return c.op(*x, *map(c.rand, shapes), use_peephole=c.chance(), **attrs)


@ops("GRUBlockCell")
def gru(c: Case) -> Fetches:
    batch, depth, units = c.dims(3, 1, 5)
    shapes = [[batch, units], [depth + units, 2 * units], [depth + units, units], [2 * units + c.bad], [units]]
    c.tol = close(64, 1)
    return c.op(c.rand([batch, depth]), *map(c.rand, shapes))


@ops("FractionalAvgPool FractionalMaxPool", weight=2)
def fractional_pool(c: Case) -> Fetches:
    c.tol = close(16, 1)
    return c.op(c.rand([1, *c.dims(2, 4, 11), 2], c.dtype()), pooling_ratio=[1, c.pick(1.4, 2), c.pick(1, 1.7), 1],
                seed=c.between(1, 999), seed2=7, deterministic=True, **c.flags("pseudo_random", "overlapping"))


@ops("FusedPadConv2D FusedResizeAndPadConv2D")
def mirrored_conv(c: Case) -> Fetches:
    resized = "Resize" in c.name
    margins = [[0, 0], c.dims(2, 0, 2), c.dims(2, 0, 2), [0, 0]]
    c.tol = summed(18, 4)
    return c.op(c.rand([1, *c.dims(2, 3, 6), 2]), *[c.dims(2, 3, 8)] * resized, margins, c.rand([3, 3, 2, 3]),
                mode=c.pick("REFLECT", "SYMMETRIC"), strides=[1, *c.dims(2, 1, 2), 1], padding=c.pick("SAME", "VALID"),
                **c.flags(*["resize_align_corners"] * resized))


@ops("DataFormatDimMap DataFormatVecPermute")
def data_format(c: Case) -> Fetches:
    source, target = c.pick(("NHWC", "NCHW"), ("NCHW", "NHWC"), ("NDHWC", "NCDHW"))
    n = len(source)
    shape = c.dims(1) if "Map" in c.name else c.pick([n], [n, 2], [n - 2])
    return c.op(c.rand(shape, c.index_type, -n, n - 1), src_format=source, dst_format=target)
