"""Convolutions, pools, normalisation, losses and their gradients."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..case import F32, I32, I64, Case, Fetches, Shape, is_half, kind, ops
from ..compare import EQUAL, close, normwise, summed


@dataclass
class Window:
    """A sliding window over the spatial axes of a channels-last tensor."""

    size: Shape
    kernel: Shape
    strides: Shape
    dilations: Shape
    padding: str
    margins: list[Shape]
    out: Shape

    def attrs(self) -> dict[str, Any]:
        attrs = {"strides": [1, *self.strides, 1], "padding": self.padding}
        if self.padding == "EXPLICIT":
            attrs["explicit_paddings"] = [0, 0, *(m for pair in self.margins for m in pair), 0, 0]
        if max(self.dilations) > 1:
            attrs["dilations"] = [1, *self.dilations, 1]
        return attrs


def window(c: Case, rank: int = 2, explicit: bool = False, dilate: bool = False, square_stride: bool = False) -> Window:
    kernel = c.pick([1] * rank, [3] * rank, [3] * rank, [2] * rank, c.dims(rank, 1, 5 if rank == 2 else 3))
    strides = [c.pick(1, 1, 2, 2, 3)] * rank if square_stride or c.chance(0.7) else c.dims(rank, 1, 3)
    dilations = c.dims(rank, 1, 3 if rank == 2 else 2) if dilate and c.chance(0.25) else [1] * rank
    padding = c.pick("SAME", "SAME", "VALID", "VALID", "EXPLICIT" if explicit else "SAME")
    if rank == 3 and padding == "SAME":  # With a stride beyond the window, TensorFlow's 3D kernels disagree.
        strides = [min(s, k) for s, k in zip(strides, kernel, strict=False)]
    spans = [(k - 1) * d + 1 for k, d in zip(kernel, dilations, strict=False)]
    extra = 9 if rank == 2 else 3
    size = [c.between(1 if padding == "SAME" else s, s + extra) for s in spans]
    margins = [c.dims(2, 0, k - 1 if padding == "EXPLICIT" else 0) for k in kernel]
    out = [-(-n // s) if padding == "SAME" else (n + sum(m) - span) // s + 1
           for n, s, m, span in zip(size, strides, margins, spans, strict=False)]
    return Window(size, kernel, strides, dilations, padding, margins, out)


def _channels(c: Case, t: np.dtype) -> int:
    return c.width(8 if is_half(t) else 33)


def _convolve(c: Case, t: np.dtype, w: Window, x: Shape, kernel: Shape, y: Shape) -> Fetches:
    """Builds the forward op or one of its two gradients, according to the op's name."""
    if "BackpropInput" in c.name:
        c.tol = summed(math.prod(w.kernel) * kernel[-1])
        return c.op(x, c.rand(kernel, t), c.rand(c.twin(y), t), **w.attrs())
    if "BackpropFilter" in c.name:
        c.tol = summed(math.prod(y[:-1]))
        return c.op(c.rand(x, t), kernel, c.rand(c.twin(y), t), **w.attrs())
    c.tol = summed(math.prod(w.kernel) * (1 if "Depthwise" in c.name else kernel[-2]))
    return c.op(c.rand(c.pick(c.twin(x), x[1:]) if c.bad else x, t), c.rand(kernel, t), **w.attrs())


@ops("Conv2D Conv2DBackpropInput Conv2DBackpropFilter", weight=3.75)
def conv2d(c: Case) -> Fetches:
    t, forward = c.dtype(), c.name == "Conv2D"
    w = window(c, explicit=True, dilate=forward)
    n, depth, filters = c.pick(1, 1, 2, 3), _channels(c, t), _channels(c, t)
    if forward and c.chance(0.04):
        n = 0
    groups = c.pick(2, 3) if forward and kind(t) == "f" and c.chance(0.12) else 1
    return _convolve(c, t, w, [n, *w.size, depth * groups], [*w.kernel, depth, filters * groups], [n, *w.out, filters])


@ops("DepthwiseConv2dNative DepthwiseConv2dNativeBackpropInput DepthwiseConv2dNativeBackpropFilter", weight=2.5)
def depthwise(c: Case) -> Fetches:
    t, w = c.dtype(), window(c, explicit=True, square_stride=True)
    n, depth, multiplier = c.between(1, 2), _channels(c, t), c.pick(1, 1, 1, 2, 3)
    return _convolve(c, t, w, [n, *w.size, depth], [*w.kernel, depth, multiplier], [n, *w.out, depth * multiplier])


@ops("Conv3D Conv3DBackpropInputV2 Conv3DBackpropFilterV2")
def conv3d(c: Case) -> Fetches:
    t, w, n, depth, filters = c.dtype(), window(c, 3), c.between(1, 2), c.width(9), c.width(9)
    return _convolve(c, t, w, [n, *w.size, depth], [*w.kernel, depth, filters], [n, *w.out, filters])


def _pool(c: Case, t: np.dtype) -> tuple[Window, Shape, Shape, dict[str, Any]]:
    w = window(c, 3 if "3D" in c.name else 2, explicit=c.name in ("MaxPool", "MaxPoolGrad"))
    n, depth = c.between(1, 2), c.width(9) if "3D" in c.name else _channels(c, t)
    attrs = w.attrs() | {"ksize": [1, *w.kernel, 1]}
    return w, [n, *w.size, depth], [n, *w.out, depth], attrs


@ops("MaxPool AvgPool MaxPool3D AvgPool3D MaxPoolV2 MaxPoolWithArgmax", weight=2)
def pool(c: Case) -> Fetches:
    t = c.dtype()
    _, shape, _, attrs = _pool(c, t)
    c.tol = close(16, 1) if "Avg" in c.name else EQUAL
    x = c.rand(shape[1:] if c.bad else shape, t)
    if c.name == "MaxPoolV2":
        return c.op(x, attrs["ksize"], attrs["strides"], padding=attrs["padding"])
    return c.op(x, **attrs, **c.flags(*["include_batch_in_index"] * ("Argmax" in c.name)))


@ops("AvgPoolGrad AvgPool3DGrad")
def average_pool_gradient(c: Case) -> Fetches:
    t = c.dtype()
    _, x, y, attrs = _pool(c, t)
    c.tol = close(16, 1)
    return c.op(x, c.rand(y, t), **attrs)


@ops("MaxPoolGrad MaxPoolGradV2 MaxPool3DGrad MaxPoolGradGrad")
def max_pool_gradient(c: Case) -> Fetches:
    t = c.dtype("f", halves=False)
    w, shape, out, attrs = _pool(c, t)
    # Ties go to the first maximum in 2D. The 3D kernel compares within an epsilon, so it gets well-separated values.
    values = c.rng.permutation(math.prod(shape)).reshape(shape).astype(t) if "3D" in c.name else c.tied(shape, t)
    x = c.data(values)
    y = c.node("MaxPool3D" if "3D" in c.name else "MaxPool", x, **attrs)
    dy = c.rand(shape if c.name == "MaxPoolGradGrad" else out, t)
    c.tol = summed(math.prod(w.kernel))
    if c.name == "MaxPoolGradV2":
        return c.op(x, y, dy, attrs["ksize"], attrs["strides"], padding=attrs["padding"])
    return c.op(x, y, dy, **attrs)


@ops("Dilation2D ExtractImagePatches")
def neighbourhood(c: Case) -> Fetches:
    t, w, depth = c.dtype("fiu"), window(c, dilate=True), c.between(1, 4)
    x = c.rand([c.between(1, 2), *w.size, depth], t)
    attrs = {"strides": [1, *w.strides, 1], "rates": [1, *w.dilations, 1], "padding": w.padding}
    if c.name == "ExtractImagePatches":
        return c.op(x, ksizes=[1, *w.kernel, 1], **attrs)
    c.tol = close(2)
    return c.op(x, c.rand([*w.kernel, depth + c.bad], t), **attrs)


@ops("BiasAdd")
def bias_add(c: Case) -> Fetches:
    t, layout = c.dtype(), c.pick("NHWC", "NHWC", "NCHW")
    shape = c.shape(3 if layout == "NCHW" else 2, 5)
    c.tol = close(2)
    return c.op(c.rand(shape, t), c.rand(c.twin([shape[-1 if layout == "NHWC" else 1]]), t), data_format=layout)


@ops("BiasAddGrad")
def bias_add_gradient(c: Case) -> Fetches:
    t, shape, layout = c.dtype(), c.shape(2, 5), c.pick("NHWC", "NHWC", "NCHW")
    layout = layout if len(shape) > 2 else "NHWC"
    c.tol = summed(math.prod(shape) // max(shape[-1 if layout == "NHWC" else 1], 1))
    return c.op(c.rand(shape, t), data_format=layout)


def _batch_norm_operands(c: Case) -> tuple[np.ndarray, int, dict[str, Any]]:
    t, layout = c.dtype(), c.pick("NHWC", "NHWC", "NHWC", "NCHW")
    depth, n = _channels(c, t), c.between(2, 3)
    spatial = c.dims(2, 2, 5)
    if c.name.endswith("V3") and c.chance(0.15):
        spatial, layout = [2, *spatial], layout.replace("H", "DH")
    shape = [n, *spatial, depth] if layout.endswith("C") else [n, depth, *spatial]
    attrs = {"epsilon": c.pick(1e-3, 1e-4, 1.001e-5, 0.1), "data_format": layout, "is_training": c.chance(0.4)}
    return c.rand(shape, t, -1, 3), depth, attrs


@ops("FusedBatchNormV3 FusedBatchNorm FusedBatchNormV2", weight=2)
def batch_norm(c: Case) -> Fetches:
    x, depth, attrs = _batch_norm_operands(c)
    if attrs["is_training"]:
        attrs["exponential_avg_factor"] = c.pick(1.0, 0.1, 0.01)
    c.tol = normwise(128 if attrs["is_training"] else 16, 4)
    outputs = c.op(x, c.rand(c.twin([depth])), c.rand([depth]), c.rand([depth]), c.rand([depth], F32, 0.2, 3), **attrs)
    return outputs[:3 if attrs["is_training"] else 1]  # The reserve spaces are private to the gradient.


@ops("FusedBatchNormGradV3 FusedBatchNormGradV2 FusedBatchNormGrad", weight=1.25)
def batch_norm_gradient(c: Case) -> Fetches:
    values, depth, attrs = _batch_norm_operands(c)
    x, scale = c.data(values), c.data(c.rand([depth]))
    moments = [c.data(c.rand([depth])), c.data(c.rand([depth], F32, 0.2, 3))]
    attrs["is_training"] |= not attrs["data_format"].endswith("C") or c.chance()
    reserved = c.node(c.name.replace("Grad", ""), x, scale, c.rand([depth]), *moments, **attrs)[3:]
    if not attrs["is_training"]:
        reserved[:2] = moments
    c.tol = normwise(128, math.sqrt(values.size / depth))
    return c.op(c.rand(values.shape, values.dtype), x, scale, *reserved, **attrs)[:3]


@ops("LRN LRNGrad")
def local_response_norm(c: Case) -> Fetches:
    t, shape = c.dtype(), [*c.dims(3, 1, 3), c.width(33)]
    attrs = {"depth_radius": c.between(0, 5), "bias": c.pick(1.0, 2.0), "alpha": c.pick(1.0, 1e-4, 0.1),
             "beta": c.pick(0.5, 0.75, 1.0)}
    x = c.data(c.rand(shape, t))
    c.tol = close(64, 1)
    return c.op(x, **attrs) if c.name == "LRN" else c.op(c.rand(shape, t), x, c.node("LRN", x, **attrs), **attrs)


def _logits(c: Case, shape: Shape, t: np.dtype) -> np.ndarray:
    """Sometimes far from zero, where a kernel that doesn't subtract the maximum overflows."""
    centre = 0 if is_half(t) else c.pick(0, 0, 0, 800, -800)
    c.tol = close(64 + abs(centre), 1e-3) if c.name == "Softmax" else close(32, 0.5 + abs(centre) / 16)
    return c.rand(shape, t, centre - 4, centre + 4)


@ops("Softmax LogSoftmax", weight=2)
def softmax(c: Case) -> Fetches:
    t = c.dtype()
    shape = [] if c.bad else c.shape(1, 5)
    x = _logits(c, shape, t)
    if x.size and shape and c.chance(0.25):  # An attention mask, with one position of each row left open.
        x[..., 1:] = c.sprinkle(x[..., 1:], [-np.inf] if is_half(t) else [-np.inf, -1e9])
    return c.op(x)


@ops("SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits", weight=1.5)
def cross_entropy(c: Case) -> Fetches:
    t, shape = c.dtype(), [c.width(17), c.width()]
    logits = _logits(c, shape, t)
    if c.name.startswith("Sparse"):
        return c.op(logits, c.indices(shape[:1], shape[1]))
    return c.op(logits, c.rng.dirichlet(np.ones(c.twin(shape)[1]), shape[0]).astype(t))


@ops("L2Loss")
def l2_loss(c: Case) -> Fetches:
    c.tol = close(128)
    return c.op(c.rand(c.shape(), c.dtype()))


@ops("CTCGreedyDecoder")
def ctc_greedy(c: Case) -> Fetches:
    steps, batch = c.between(1, 12), c.between(1, 4)
    c.tol = summed(steps)
    logits = c.rand([steps, batch, c.between(2, 6)], c.dtype())
    return c.op(logits, c.indices([batch], steps + 1, I32), merge_repeated=c.chance())


@ops("CTCLoss")
def ctc_loss(c: Case) -> Fetches:
    steps, classes, lengths = c.between(8, 12), c.between(3, 7), c.dims(c.between(1, 3), 1, 3)
    where = np.array([[row, i] for row, n in enumerate(lengths) for i in range(n)], I64)
    c.tol = close(256, 1)
    return c.op(c.rand([steps, len(lengths), classes], F32), where, c.rand([len(where)], I32, 0, classes - 2),
                c.rand([len(lengths)], I32, 6, steps), ctc_merge_repeated=c.chance(0.7))
