"""Writes the goldens of the gradients of networks' layers, and of the ops on images.

Run it with TensorFlow 2.19.1:

    python -m tools.gradients.layers
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from tools.gradients.harness import Case, case, int64, positive, program, real, real32, write

raw = tf.raw_ops
PADDINGS = ("SAME", "VALID")
BOXES = np.float32([[0.1, 0.15, 0.8, 0.9], [0.7, 0.2, 0.3, 1.2]])


def second_result(op: str, *inputs: Any) -> Case:
    return program(op, lambda x, y: getattr(raw, op)(features=x, labels=y)[1], *inputs)


ACTIVATIONS = [
    *(case(op, real(2, 5, low=-8, high=8)) for op in "Relu Relu6 Elu Selu Softplus Softsign L2Loss".split()),
    *(case(op, [-1.0, 0.0, 6.0]).but(smooth=False) for op in "Relu Relu6 Elu Selu LeakyRelu".split()),
    *(case(f"{op}Grad", real(6), real(6, high=8)) for op in "Relu Relu6 Elu Selu Softplus".split()),
    case("LeakyRelu", real(6), alpha=0.25),
    case("LeakyReluGrad", real(6), real(6), alpha=0.25),
    case("Relu", real(6, dtype=np.float16)),
    *(case(op, real(2, 3, 4), real(4)) for op in ("BiasAdd", "BiasAddV1")),
    case("BiasAdd", real(2, 3, 4), real(3), data_format="NCHW"),
    *(case("BiasAddGrad", real(2, 3, 2, 4), data_format=form) for form in ("NHWC", "NCHW")),
    *(case(op, real(*shape)) for op in ("Softmax", "LogSoftmax") for shape in [(4,), (2, 2, 3)]),
    case("SparseSoftmaxCrossEntropyWithLogits", real(3, 4), [1, 0, 3]),
    second_result("SparseSoftmaxCrossEntropyWithLogits", real(3, 4), int64([1, 0, 3])),
    program(
        "SoftmaxCrossEntropyWithLogits",
        lambda x, y: raw.SoftmaxCrossEntropyWithLogits(features=x, labels=tf.nn.softmax(y))[0],
        real(3, 4),
        real(3, 4),
    ).but(second_order=False),  # TensorFlow forgets that the second result depends on the labels.
    program(
        "SoftmaxCrossEntropyWithLogits",
        lambda x: raw.SoftmaxCrossEntropyWithLogits(features=x, labels=np.float64([[0.25, 0.75], [1, 0]])),
        real(2, 2),
    ),
    program(
        "CTCLoss",
        lambda x: raw.CTCLoss(
            inputs=x, labels_indices=[[0, 0], [0, 1], [1, 0]], labels_values=[0, 1, 1], sequence_length=[4, 3]
        )[0],
        real(4, 2, 3),
    ).but(tolerance=1e-6),  # TensorFlow takes logarithms in single precision.
    case("TopKV2", real(2, 3, 5), 2),
    case("TopKV2", real(5), 3),
    case("NthElement", real(2, 5), 1),
    case("NthElement", [[1.0, 2.0, 2.0]], 1).but(smooth=False),
    *(case(op, real(3), message="here") for op in ("CheckNumerics", "CheckNumericsV2")),
]


def convolutions() -> Iterator[Case]:
    forms: list[tuple[str, str, Any, Any, Any]] = [
        ("Conv2D", "", (2, 5, 4, 2), (3, 2, 2, 3), [1, 2, 1, 1]),
        ("Conv3D", "V2", (1, 3, 4, 3, 2), (2, 2, 2, 2, 2), [1, 1, 2, 1, 1]),
        ("DepthwiseConv2dNative", "", (2, 5, 4, 2), (3, 2, 2, 2), [1, 2, 2, 1]),
    ]
    for op, version, image, weights, strides in forms:
        for padding in PADDINGS:
            attrs = {"strides": strides, "padding": padding}
            yield case(op, real(*image), real(*weights), **attrs)
            yield case(op, real32(*image), real32(*weights), **attrs)
        result = getattr(raw, op)(input=real(*image), filter=real(*weights), **attrs).shape
        yield case(f"{op}BackpropInput{version}", list(image), real(*weights), real(*result), **attrs)
        yield case(f"{op}BackpropFilter{version}", real(*image), list(weights), real(*result), **attrs)
    margins = {"padding": "EXPLICIT", "explicit_paddings": [0, 0, 1, 2, 0, 1, 0, 0]}
    yield case("Conv2D", real(1, 4, 4, 2), real(2, 2, 2, 2), strides=[1] * 4, **margins)
    yield case(
        "Dilation2D", real(1, 5, 4, 2), positive(2, 2, 2) / 3, strides=[1] * 4, rates=[1, 2, 1, 1], padding="SAME"
    )


def pools() -> Iterator[Case]:
    for padding in PADDINGS:
        flat: Any = {"ksize": [1, 3, 2, 1], "strides": [1, 2, 1, 1], "padding": padding}
        deep: Any = {"ksize": [1, 2, 2, 2, 1], "strides": [1, 1, 2, 1, 1], "padding": padding}
        for op in ("MaxPool", "AvgPool"):
            yield case(op, real(2, 5, 4, 2), **flat)
            yield case(op, real32(2, 5, 4, 9), **flat)
            yield case(f"{op}3D", real32(1, 3, 4, 3, 2), **deep)
        yield case("MaxPoolV2", real(2, 5, 4, 2), flat["ksize"], flat["strides"], padding=padding)
        yield case("MaxPoolWithArgmax", real(2, 5, 4, 2), **flat)
        yield case("ExtractImagePatches", real(2, 5, 4, 2), **patches(flat), rates=[1, 1, 2, 1])
        yield case("ExtractVolumePatches", real(1, 3, 4, 3, 2), **patches(deep))
    yield case("MaxPool", np.ones((1, 4, 4, 9), np.float32), **flat)
    for op, image, attrs in [("MaxPool", real32(1, 5, 4, 2), flat), ("MaxPool3D", real32(1, 3, 4, 3, 2), deep)]:
        pooled = getattr(raw, op)(input=image, **attrs).numpy()
        yield case(f"{op}GradGrad", image, pooled, real32(*image.shape), **attrs)


def patches(window: dict[str, Any]) -> dict[str, Any]:
    return {"ksizes" if name == "ksize" else name: value for name, value in window.items()}


def batch_norm(op: str, x: Any, channels: int, **attrs: Any) -> Case:
    mean, variance = real32(channels), positive(channels, dtype=np.float32)
    run = getattr(raw, op)
    return program(
        op,
        lambda x, scale, offset: run(x=x, scale=scale, offset=offset, mean=mean, variance=variance, **attrs)[0],
        x,
        real32(channels),
        real32(channels),
    )


NORMALIZATIONS = [
    *(
        batch_norm(f"FusedBatchNorm{version}", real32(2, 3, 2, 4), channels, is_training=training, data_format=form)
        for version, form, channels in [("", "NHWC", 4), ("V2", "NHWC", 4), ("V3", "NHWC", 4), ("V3", "NCHW", 3)]
        for training in (False, True)
    ),
    batch_norm("FusedBatchNormV3", real32(2, 2, 1, 2, 3), 3, data_format="NDHWC", epsilon=0.5),
    batch_norm("FusedBatchNormV3", real(2, 3, 2, 4, dtype=np.float16), 4),
    case("LRN", real32(1, 2, 2, 5), depth_radius=1, bias=2.0, alpha=0.5, beta=0.75),
]

CORNERS = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
WARP: Any = {"interpolation": "BILINEAR"}
TRANSFORM = np.float32([[0.9, 0.2, 0.3, -0.1, 1.1, 0.2, 0.01, 0.02]])
IMAGES = [
    *(
        case(f"Resize{kind}", real32(2, 3, 4, 2), [5, 3], **attrs)
        for kind in ("NearestNeighbor", "Bilinear", "Bicubic")
        for attrs in CORNERS
    ),
    *(case(f"Resize{kind}", real(1, 3, 4, 1), [5, 3]) for kind in ("NearestNeighbor", "Bilinear", "Bicubic")),
    case("ScaleAndTranslate", real32(1, 4, 5, 2), [3, 6], np.float32([0.75, 1.25]), np.float32([0.5, -0.25])),
    *(case("CropAndResize", real32(2, 4, 5, 2), BOXES, [1, 0], [3, 2], method=m) for m in ("bilinear", "nearest")),
    case("ImageProjectiveTransformV2", real32(2, 4, 5, 1), TRANSFORM, [3, 4], **WARP),
    case("ImageProjectiveTransformV3", real32(1, 4, 5, 2), TRANSFORM, [4, 5], np.float32(1), **WARP),
    case("RGBToHSV", real(2, 6, 3, low=0.1, high=1)),
    case("RGBToHSV", [[0.5, 0.5, 0.5], [0.0, 0.0, 0.0], [1.0, 0.0, 0.5], [0.5, 0.5, 0.25], [0.25, 0.5, 0.25]]).but(
        smooth=False, second_order=False
    ),
]

LOW, HIGH = np.float32(-1), np.float32(1.25)
QUANTIZERS = [
    case("FakeQuantWithMinMaxArgs", real32(8), min=-1, max=1.25, num_bits=4),
    case("FakeQuantWithMinMaxVars", real32(8), LOW, HIGH, narrow_range=True),
    case("FakeQuantWithMinMaxVarsPerChannel", real32(6, 2), np.float32([-1, 0]), np.float32([1, 0.5])),
    case("QuantizeAndDequantizeV2", real32(8), LOW, HIGH, range_given=True),
    case("QuantizeAndDequantizeV3", real32(8), LOW, HIGH, 4),
    case("QuantizeAndDequantizeV4", real32(8), LOW, HIGH, range_given=True).but(second_order=False),
]

if __name__ == "__main__":
    write("layers", [*ACTIVATIONS, *convolutions(), *pools(), *NORMALIZATIONS, *IMAGES, *QUANTIZERS])
