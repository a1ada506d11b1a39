"""Special functions, quantisation, audio, and the rarer ops of linear algebra."""

from dataclasses import replace

import numpy as np

from ..case import F32, F64, I32, Case, Fetches, kind, ops
from ..compare import EQUAL, close, normwise, summed
from ..graph import strings

_QUANTISED = {11: "int8", 12: "uint8", 15: "int16", 16: "uint16"}  # DataType number -> what stores it.


@ops("BesselI0 BesselI0e BesselI1 BesselI1e BesselJ0 BesselJ1 BesselK0 BesselK0e BesselK1 BesselK1e BesselY0 BesselY1 "
     "Dawsn Expint FresnelCos FresnelSin Spence", weight=0.6)
def unary(c: Case) -> Fetches:
    positive = c.name[:7] in ("BesselK", "BesselY", "Expint", "Spence")
    c.tol = close(128, 0.5)
    return c.op(c.rand(c.shape(0, 2), c.dtype(), 0.05 if positive else -9, 9))


@ops("Polygamma IgammaGradA RandomGammaGrad NextAfter", weight=0.6)
def binary(c: Case) -> Fetches:
    t, (a, b) = c.dtype(), c.broadcastable()
    if c.name == "NextAfter":
        return c.op(c.rand(a, t), c.rand(b, t))
    c.tol = close(256, 0.5)
    return c.op(c.rand(a, I32, 0, 4).astype(t) if c.name == "Polygamma" else c.rand(a, t, 0.3, 8), c.rand(b, t, 0.3, 8))


@ops("ApproximateEqual", weight=0.6)
def approximately(c: Case) -> Fetches:
    t, shape = c.dtype("f"), c.shape(1, 2)
    return c.op(c.rand(shape, t), c.rand(c.twin(shape), t), tolerance=c.pick(0.5, 1.0))


@ops("QuantizeAndDequantize QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4", weight=1.5)
def quantise_and_back(c: Case) -> Fetches:
    t, shape, bits = c.pick(F32, F32, F64), c.dims(2, 2, 6), c.pick(2, 4, 8)
    x, attrs = c.rand(shape, t), c.flags("signed_input", "range_given")
    if not any(attrs.values()):
        x = np.abs(x)  # Without a positive value there would be no range to measure.
    c.tol = close(8)
    if c.name == "QuantizeAndDequantize":
        return c.op(x, num_bits=bits, input_min=-1.5, input_max=1.25, **attrs)
    axis = c.pick(-1, -1, 0, 1)
    bounds = [c.rand([] if axis < 0 else [shape[axis]], t, *span) for span in ((-2, -1), (1, 2))]
    if c.name.endswith("V3"):
        return c.op(x, *bounds, bits, axis=axis, narrow_range=c.chance(), **attrs)
    return c.op(x, *bounds, num_bits=bits, axis=axis, narrow_range=c.chance(), **attrs,
                round_mode=c.pick("HALF_UP", "HALF_TO_EVEN"))


@ops("QuantizeAndDequantizeV4Grad", weight=0.6)
def quantise_gradient(c: Case) -> Fetches:
    t, shape = c.pick(F32, F64), c.dims(2, 2, 6)
    c.tol = EQUAL
    return c.op(c.rand(shape, t), c.rand(shape, t), np.array(-1, t), np.array(0.5, t))


@ops("QuantizeV2 Dequantize", weight=4)
def quantise(c: Case) -> Fetches:
    """NumPy has no quantised types, so they cross the graph's edge as integers."""
    number, shape = c.pick(*_QUANTISED), c.dims(2, 2, 6)
    t, mode = np.dtype(_QUANTISED[number]), c.pick("MIN_COMBINED", "MIN_FIRST", "SCALED")
    axis = -1 if mode == "MIN_FIRST" else c.pick(-1, 0, 1)
    bounds = [c.rand([] if axis < 0 else [shape[axis]], F32, *span) for span in ((-2, -1), (1, 2))]
    attrs = {"mode": mode, "axis": axis, "narrow_range": mode == "SCALED" and c.chance()}
    c.tol = replace(close(8, 4), single=True)
    if c.name == "Dequantize":
        levels = c.rand(shape, t, np.iinfo(t).min, np.iinfo(t).max)
        return c.op(c.node("Bitcast", levels, type=number), *bounds, **attrs)
    result, *limits = c.op(c.rand(shape), *bounds, T=number, **attrs)
    return [c.node("Bitcast", result, type=t), *limits]


@ops("EncodeWav DecodeWav")
def wav(c: Case) -> Fetches:
    channels = c.between(1, 3)
    file = c.node("EncodeWav", c.rand([c.between(1, 20), channels], F32, -1.2, 1.2), c.pick(8000, 44100))
    if c.name == "EncodeWav":
        return file
    return c.op(strings(b"RIFF") if c.bad else file, desired_channels=c.pick(-1, 1, 2), desired_samples=c.pick(-1, 9))


@ops("Mfcc")
def mfcc(c: Case) -> Fetches:
    c.tol = replace(normwise(64), single=True)
    return c.op(c.rand([1, c.between(1, 3), c.pick(65, 129)], F32, 0.1, 4), c.pick(8000, 16000),
                filterbank_channel_count=c.pick(13, 20), dct_coefficient_count=c.pick(5, 13))


@ops("MatrixSquareRoot")
def square_root(c: Case) -> Fetches:
    t, n = c.dtype(halves=False), c.between(1, 5)
    c.tol = normwise(256)
    return c.op((c.rand([*c.dims(c.between(0, 1)), n, n], t, -0.3, 0.3) + 2 * np.eye(n)).astype(t))


@ops("Eig")
def eigenvectors(c: Case) -> Fetches:
    """Order and phase are free, so the case fetches the sum of the values, and A*V - V*E."""
    t, n = c.dtype(), c.between(1, 5)
    full = t if kind(t) == "c" else np.dtype("complex64" if t == F32 else "complex128")
    x = c.data(c.rand([n, n], t))
    e, v = c.op(x, Tout=full)
    c.tol = normwise(256, 4)
    return [c.node("Sum", e, 0), c.node("Sum", c.node("Mul", v, c.node("Conj", v)), 0),
            c.node("Sub", c.node("MatMul", c.node("Cast", x, DstT=full), v), c.node("Mul", v, e))]


@ops("TridiagonalSolve TridiagonalMatMul")
def tridiagonal(c: Case) -> Fetches:
    t, batch, n = c.dtype(), c.dims(c.between(0, 1)), c.between(1, 7)
    diagonals, rhs = c.rand([*batch, 3, n], t, -1, 1), c.rand([*batch, n + c.bad, 2], t)
    diagonals[..., 1, :] += 4
    c.tol = normwise(64)
    if c.name == "TridiagonalSolve":
        return c.op(diagonals, rhs, partial_pivoting=c.chance())
    return c.op(*np.split(diagonals, 3, -2), rhs)


@ops("SparseMatMul")
def sparse_matmul(c: Case) -> Fetches:
    (m, k, n), flags = c.dims(3, 1, 9), c.flags("transpose_a", "transpose_b")
    flip_a, flip_b = (-1 if flag else 1 for flag in flags.values())
    c.tol = summed(k)
    return c.op(c.sprinkle(c.rand([m, k][::flip_a]), [0]), c.rand([k + c.bad, n][::flip_b]), **flags,
                **c.flags("a_is_sparse", "b_is_sparse"))


@ops("BandedTriangularSolve")
def banded_solve(c: Case) -> Fetches:
    t, n, flags = c.dtype(), c.between(2, 7), c.flags("lower", "adjoint")
    bands = c.rand([c.between(1, 2), n], t, -1, 1)
    bands[0 if flags["lower"] else -1] += 4
    c.tol = normwise(64)
    return c.op(bands, c.rand([n + c.bad, 2], t), **flags)


@ops("IsotonicRegression")
def isotonic(c: Case) -> Fetches:
    t = c.pick(F32, F64)
    c.tol = summed(9)
    return c.op(c.rand(c.dims(c.between(1, 2), 1, 9), t), output_dtype=t)
