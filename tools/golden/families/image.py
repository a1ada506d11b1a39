"""Resizing, boxes, colour and image codecs."""

import io
from dataclasses import replace

import numpy as np
from PIL import Image

from ..case import F32, I32, U8, Case, Fetches, Shape, ops
from ..compare import Tolerance, close, normwise
from ..graph import strings

# Sampling positions are float32 products, so their rounding error grows with the size of the image.
_SAMPLED = replace(normwise(256), single=True)
_JPEG = Tolerance(levels=(10, 2))


def _images(c: Case) -> Shape:
    return [c.between(1, 2), *c.dims(2, 1, 12), c.pick(1, 3, 3, 4, 8, 17)]


def _resize_attrs(c: Case) -> dict[str, bool]:
    return c.pick({}, {"align_corners": True}, {"half_pixel_centers": True}, {"half_pixel_centers": True})


@ops("ResizeBilinear ResizeNearestNeighbor ResizeBicubic ResizeArea", weight=2.25)
def resize(c: Case) -> Fetches:
    t, shape = c.dtype(), _images(c)
    size = c.pick([2 * d for d in shape[1:3]], c.dims(2, 1, 20))
    if c.name != "ResizeNearestNeighbor":
        c.tol = _SAMPLED
    attrs = c.flags("align_corners") if c.name == "ResizeArea" else _resize_attrs(c)
    return c.op(c.rand(shape, t), c.pick([0, 3], [4, -1], [4]) if c.bad else size, **attrs)


@ops("ResizeBilinearGrad ResizeNearestNeighborGrad ResizeBicubicGrad")
def resize_gradient(c: Case) -> Fetches:
    t, shape, nearest = c.dtype("f", halves=False), _images(c), "Nearest" in c.name
    dy = c.rand([shape[0], *c.dims(2, 1, 20), shape[3]], t if nearest else F32)
    c.tol = _SAMPLED
    return c.op(dy, shape[1:3] if nearest else c.rand(shape, t), **_resize_attrs(c))


@ops("ScaleAndTranslate", weight=1.5)
def scale_and_translate(c: Case) -> Fetches:
    shape, size = _images(c), c.dims(2, 1, 16)
    scale = [s / d for s, d in zip(size, shape[1:3], strict=False)]
    kernel = "cubic" if c.bad else c.pick("lanczos3", "lanczos5", "triangle", "keyscubic", "mitchellcubic")
    c.tol = _SAMPLED
    return c.op(c.rand(shape, c.dtype()), size, scale, [0, 0], kernel_type=kernel, antialias=c.chance())


@ops("ImageProjectiveTransformV3 ImageProjectiveTransformV2", weight=1.5)
def projective_transform(c: Case) -> Fetches:
    shape = [c.between(1, 2), *c.dims(2, 2, 12), c.pick(1, 3)]
    # Eighths shifted by a sixteenth never put a sample on the border between two pixels.
    transforms = np.zeros([c.pick(1, shape[0]), 7 if c.bad else 8], F32)
    transforms[:, :6] = c.rand([len(transforms), 6], I32, -4, 4) * [1 / 8, 1 / 8, 1, 1 / 8, 1 / 8, 1]
    transforms[:, :6] += [1, 0, 1 / 16, 0, 1, 1 / 16]
    c.tol = _SAMPLED
    fill = [c.pick(0.0, 0.5)] if c.name.endswith("V3") else []
    return c.op(c.rand(shape, c.dtype("f", "dtype", halves=False)), transforms, c.dims(2, 1, 12), *fill,
                interpolation=c.pick("NEAREST", "BILINEAR"), fill_mode=c.pick("CONSTANT", "REFLECT", "WRAP", "NEAREST"))


@ops("CropAndResize CropAndResizeGradImage CropAndResizeGradBoxes", weight=1.25)
def crop_and_resize(c: Case) -> Fetches:
    shape, n, size = _images(c), c.between(1, 4), c.dims(2, 1, 7)
    boxes, owners = c.rand([n, 4], F32, -0.15, 1.15), c.indices([n], shape[0], I32)
    method = c.pick("bilinear", "bilinear", "nearest")
    c.tol = _SAMPLED
    if c.name == "CropAndResize":
        return c.op(c.rand(shape, c.dtype()), boxes, owners, size, method=method, extrapolation_value=c.pick(0, -1.5))
    dy = c.rand([n, *size, shape[3]])
    if c.name == "CropAndResizeGradImage":
        return c.op(dy, boxes, owners, shape, T=F32, method=method)
    c.tol = replace(_SAMPLED, floor=shape[1] + shape[2])
    return c.op(dy, c.rand(shape), boxes, owners)


def _boxes(c: Case, shape: Shape) -> np.ndarray:
    corner = c.rand([*shape, 2], F32, 0, 0.5)
    return np.concatenate([corner, corner + c.rand([*shape, 2], F32, 0.1, 0.6)], -1)


@ops("NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionV4 NonMaxSuppressionV5")
def non_max_suppression(c: Case) -> Fetches:
    n = 0 if c.chance(0.06) else c.width()
    boxes = _boxes(c, [n])
    if c.chance(0.3):
        boxes = boxes[:, [2, 1, 0, 3]]  # Either diagonal may be given.
    operands = [boxes, c.rand([n + c.bad], F32, 0, 1), c.between(0, 20), c.rand([], F32, 0.2, 0.8)]
    version = int(c.name[-1])
    if version >= 3:
        operands.append(np.array(c.pick(-np.inf, 0.3), F32))
    if version == 5:
        operands.append(np.array(c.pick(0, 0.5), F32))
        c.tol = close(64, 1)
    return c.op(*operands, **c.flags(*["pad_to_max_output_size"] * (version >= 4)))


@ops("CombinedNonMaxSuppression")
def combined_non_max_suppression(c: Case) -> Fetches:
    batch, n, classes = c.between(1, 2), c.width(33), c.between(1, 4)
    return c.op(_boxes(c, [batch, n, c.pick(1, classes)]), c.rand([batch, n + c.bad, classes], F32, 0, 1),
                c.between(1, 6), c.between(1, 12), c.pick(0.3, 0.5), c.pick(0.05, 0.4),
                **c.flags("pad_per_class", "clip_boxes"))


@ops("RGBToHSV HSVToRGB AdjustHue AdjustSaturation AdjustContrastv2")
def colour(c: Case) -> Fetches:
    t = c.dtype(halves=False)
    shape = [*c.dims(c.between(2, 3), 1, 6), 3]
    x = c.rand(shape if c.name == "AdjustContrastv2" else c.twin(shape), t, 0, 1)
    c.tol = replace(close(64, 1), single=True)
    amount = {"AdjustHue": (-0.5, 0.5), "AdjustSaturation": (0, 2), "AdjustContrastv2": (0, 2)}.get(c.name)
    return c.op(x, c.rand([], F32, *amount)) if amount else c.op(x)


def _encoded(image: Image.Image, format: str, **options: object) -> np.ndarray:
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return strings(buffer.getvalue())


def _noise(c: Case, mode: str) -> Image.Image:
    pixels = Image.fromarray(c.rand([*c.dims(2, 1, 20), 4], U8, 0, 255))
    return pixels.convert("RGB").quantize(c.pick(4, 200)) if mode == "P" else pixels.convert(mode)


def _png(c: Case) -> tuple[np.ndarray, int]:
    """Returns a file and a channel count that it can be decoded to without mixing colours."""
    mode = c.pick("L", "LA", "RGB", "RGB", "RGBA", "P", "1")
    channels = c.pick(0, 3, 4, 1 if mode in ("L", "LA", "1") else 3)
    return _encoded(_noise(c, mode), "PNG"), channels


def _jpeg(c: Case) -> tuple[np.ndarray, int]:
    """A smooth picture, on which decoders with different IDCTs and chroma upsampling nearly agree."""
    y, x = np.mgrid[:c.between(16, 50), :c.between(16, 50)]
    waves = [np.sin(x * c.random.uniform(-0.05, 0.05) + y * c.random.uniform(-0.05, 0.05) + c.between(0, 6))
             for _ in range(3)]
    detail = c.rng.uniform(-20, 20, [*x.shape, 1])  # In luminance only.
    mode = c.pick("RGB", "RGB", "RGB", "L")
    image = Image.fromarray((128 + 40 * np.stack(waves, -1) + detail).astype(U8)).convert(mode)
    options = {"quality": c.between(70, 95), "subsampling": c.between(0, 2) * (mode != "L"),
               "progressive": "Crop" not in c.name and c.chance(0.25)}
    c.tol = _JPEG
    return _encoded(image, "JPEG", **options), c.pick(0, 3, 3, 1)


def _damaged(c: Case, file: np.ndarray) -> np.ndarray:
    return strings(c.pick(file.item()[:20], b"not an image", b"")) if c.bad else file


@ops("DecodePng", weight=2)
def decode_png(c: Case) -> Fetches:
    if c.chance(0.15):
        deep = Image.fromarray(c.rand(c.dims(2, 1, 20), "uint16", 0, 65535))
        return c.op(_damaged(c, _encoded(deep, "PNG")), dtype="uint16")
    file, channels = _png(c)
    return c.op(_damaged(c, file), channels=channels)


@ops("DecodeJpeg DecodeAndCropJpeg ExtractJpegShape")
def decode_jpeg(c: Case) -> Fetches:
    file, channels = _jpeg(c)
    if c.name == "ExtractJpegShape":
        c.tol = Tolerance()
        return c.op(_damaged(c, file), output_type=c.index_type)
    window = [c.dims(2, 0, 6) + c.dims(2, 8, 10)] if "Crop" in c.name else []
    return c.op(_damaged(c, file), *window, channels=channels, dct_method=c.pick("", "INTEGER_ACCURATE"))


@ops("DecodeImage DecodeBmp DecodeGif")
def decode_other(c: Case) -> Fetches:
    format = c.pick("PNG", "JPEG", "BMP", "GIF") if c.name == "DecodeImage" else c.name[6:].upper()
    if format in ("PNG", "JPEG"):
        file, channels = _png(c) if format == "PNG" else _jpeg(c)
    else:
        file, channels = _encoded(_noise(c, "P" if format == "GIF" else "RGB"), format), c.pick(0, 3)
    attrs = {} if c.name == "DecodeGif" else {"channels": channels}
    return c.op(_damaged(c, file), **attrs, **(c.flags("expand_animations") if c.name == "DecodeImage" else {}))


@ops("EncodePng")
def encode_png(c: Case) -> Fetches:
    """Compressed bytes differ between encoders, so the file is decoded again."""
    pixels = c.rand([*c.dims(2, 1, 20), 5 if c.bad else c.between(1, 4)], U8, 0, 255)
    return c.node("DecodePng", c.op(pixels, compression=c.between(-1, 9)))


@ops("ScaleAndTranslateGrad")
def scale_and_translate_gradient(c: Case) -> Fetches:
    shape, size = _images(c), c.dims(2, 1, 9)
    c.tol = _SAMPLED
    scale = [s / d for s, d in zip(size, shape[1:3], strict=True)]
    return c.op(c.rand([shape[0], *size, shape[3]]), c.rand(shape), scale, [0, 0], antialias=c.chance(),
                kernel_type=c.pick("lanczos3", "triangle", "keyscubic", "mitchellcubic"))


@ops("NonMaxSuppression NonMaxSuppressionWithOverlaps")
def other_suppression(c: Case) -> Fetches:
    n = c.width(17)
    scores, most = c.rand([n + c.bad], F32, 0, 1), c.between(0, 9)
    if c.name == "NonMaxSuppression":
        return c.op(_boxes(c, [n]), scores, most, iou_threshold=c.pick(0.2, 0.5))
    return c.op(c.rand([n, n], F32, 0, 1), scores, most, 0.7, c.pick(0, 0.3))


@ops("DrawBoundingBoxes DrawBoundingBoxesV2")
def draw_boxes(c: Case) -> Fetches:
    n, depth = c.between(1, 2), 2 if c.bad else c.pick(1, 3, 4)
    colours = [c.rand([c.between(1, 3), 4], F32, 0, 1)] if c.name.endswith("V2") else []
    return c.op(c.rand([n, *c.dims(2, 3, 8), depth], c.dtype()), _boxes(c, [n, c.between(0, 4)]), *colours)


@ops("ExtractGlimpse ExtractGlimpseV2", weight=2)
def glimpse(c: Case) -> Fetches:
    n, flags = c.between(1, 2), c.flags("centered", "normalized")
    offsets = c.rand([n + c.bad, 2], F32, 0, 1 if flags["normalized"] else 4)
    return c.op(c.rand([n, *c.dims(2, 4, 8), 2]), c.dims(2), offsets, uniform_noise=False, noise="zero", **flags)


@ops("EncodeJpeg EncodeJpegVariableQuality")
def encode_jpeg(c: Case) -> Fetches:
    """As with PNG, the file is decoded again. The picture is smooth, so encoders lose nearly the same."""
    y, x = np.mgrid[:c.between(9, 20), :c.between(9, 20)]
    planes = [128 + x * c.between(-2, 2) + y * c.between(-2, 2) for _ in range(5 if c.bad else c.pick(1, 3, 3))]
    pixels, quality = np.stack(planes, -1).astype(U8), c.between(80, 100)
    c.tol = _JPEG
    if c.name == "EncodeJpeg":
        return c.node("DecodeJpeg", c.op(pixels, quality=quality, **c.flags("chroma_downsampling", "progressive")))
    return c.node("DecodeJpeg", c.op(pixels, quality))


@ops("SampleDistortedBoundingBox SampleDistortedBoundingBoxV2 StatelessSampleDistortedBoundingBox", weight=2)
def sample_box(c: Case) -> Fetches:
    operands = [np.array([*c.dims(2, 8, 300), 3], c.index_type), _boxes(c, [1, c.between(1, 3)]).clip(0, 1)]
    covered, seeds = c.pick(0.1, 0.7), {"seed": c.between(1, 999), "seed2": 7}
    c.tol = close(4)
    if "Stateless" in c.name:
        return c.op(*operands, covered, c.dims(2, 0, 999), area_range=[c.pick(0.05, 0.5), 1])
    return c.op(*operands, covered, **seeds) if "V2" in c.name else c.op(*operands, min_object_covered=covered, **seeds)
