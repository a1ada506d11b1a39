"""Unary and broadcasting ops, casts and their gradients."""

import numpy as np

from ..case import BOOL, F32, F64, I32, I64, Case, Fetches, is_half, kind, ops
from ..compare import EQUAL, close
from ..graph import kernel_types

_NON_FINITE = [np.nan, np.inf, -np.inf]
_EDGES = [*_NON_FINITE, 0.0, -0.0, 1, -1]

# op: range of inputs, ulps, floor of the tolerance, extra inputs
_SMOOTH = {
    "Sqrt": (0, 50, 4, 0, [*_EDGES, 1e30]), "Rsqrt": (0.01, 50, 8, 0, [*_EDGES, 1e30]),
    "Reciprocal": (-9, 9, 4, 0, _EDGES), "Inv": (-9, 9, 4, 0, _EDGES),
    "Exp": (-10, 10, 16, 0, [*_EDGES, -80, 80, -800, 800]), "Expm1": (-4, 4, 16, 0, [*_EDGES, 1e-4, -1e-9, -800]),
    "Log": (0.01, 50, 8, 0.1, [*_EDGES, 1e30, 1e-4]), "Log1p": (-0.9, 9, 8, 0, [*_EDGES, 1e-4, -1e-9, -2]),
    "Sin": (-20, 20, 8, 0.25, [*_EDGES, 1000]), "Cos": (-20, 20, 8, 0.25, [*_EDGES, 1000]),
    "Tan": (-1.5, 1.5, 16, 0, [*_EDGES, 4]), "Asin": (-1, 1, 16, 0, [*_EDGES, 2]),
    "Acos": (-1, 1, 16, 0.25, [*_EDGES, 2]), "Atan": (-20, 20, 8, 0, _EDGES),
    "Sinh": (-8, 8, 16, 0, _EDGES), "Cosh": (-8, 8, 16, 0, _EDGES), "Tanh": (-6, 6, 16, 0.1, [*_EDGES, 30, -800]),
    "Asinh": (-20, 20, 16, 0, _EDGES), "Acosh": (1.1, 50, 16, 0, _EDGES), "Atanh": (-0.95, 0.95, 16, 0, _EDGES),
    "Sigmoid": (-12, 12, 16, 0.1, [*_EDGES, 100, -100, 800, -800]), "Erf": (-4, 4, 16, 0.1, [*_EDGES, 30]),
    "Erfc": (-3, 5, 64, 0.01, [*_EDGES, 30]), "Erfinv": (-0.99, 0.99, 64, 0.25, [0, 1, -1]),
    "Ndtri": (0.001, 0.999, 32, 0.25, [0, 1, 0.5]), "Lgamma": (0.05, 30, 32, 1, [np.nan, np.inf, 0, 1, -1, -2.5]),
    "Digamma": (0.05, 30, 32, 1, [1, -2.5]), "Softplus": (-20, 20, 16, 0.1, [*_EDGES, 100, -100, 800]),
    "Softsign": (-20, 20, 8, 0, [np.nan, 0]), "Elu": (-6, 6, 8, 1, [*_EDGES, -100]),
    "Selu": (-6, 6, 8, 2, [*_EDGES, -100]),
}


@ops("Sqrt Rsqrt Reciprocal Exp Expm1 Log Log1p Sin Cos Tanh Sigmoid Erf Erfc Softplus Softsign Elu Selu "
     "Inv Tan Asin Acos Atan Sinh Cosh Asinh Acosh Atanh Erfinv Ndtri Lgamma Digamma", weight=0.75)
def smooth(c: Case) -> Fetches:
    low, high, ulps, floor, extra = _SMOOTH[c.name]
    t = c.dtype("fc")
    if kind(t) == "c":
        c.tol = close(32, 1)
        return c.op(c.rand(c.shape(), t, -1.2, 1.2))
    c.tol = close(ulps, floor)
    x = c.rand(c.shape(), t, low, high)
    return c.op(c.sprinkle(x, extra) if c.chance(0.4) else x)


@ops("Abs Neg Square Sign IsNan IsInf IsFinite Invert PopulationCount Conj")
def simple(c: Case) -> Fetches:
    t = c.dtype()
    if c.name in ("Square", "Sign", "Conj"):
        c.tol = close(4)
    return c.op(c.wild(c.shape(), t, denormals=c.name != "Sign"))


@ops("Floor Ceil Round Rint", weight=0.75)
def rounding(c: Case) -> Fetches:
    c.tol = EQUAL
    x = c.rand(c.shape(), c.dtype("f"), -9, 9)
    return c.op(c.sprinkle(x, [*_EDGES, 0.5, -0.5, 1.5, 2.5, -2.5, -3.5, 0.49999997, 8388609, 1e20], 0.4))


@ops("Relu Relu6 LeakyRelu")
def rectifier(c: Case) -> Fetches:
    x = c.rand(c.shape(), c.dtype(), -9, 9)
    if kind(x.dtype) == "f" and c.chance(0.4):
        x = c.sprinkle(x, [*_EDGES, 6])
    c.tol = close(2) if c.name == "LeakyRelu" else EQUAL
    return c.op(x, alpha=c.pick(0.2, 0.01, 0.3, 1.5)) if c.name == "LeakyRelu" else c.op(x)


@ops("LogicalNot", weight=0.4)
def logical_not(c: Case) -> Fetches:
    return c.op(c.rand(c.shape(), BOOL))


@ops("LogicalAnd LogicalOr", weight=0.6)
def logical(c: Case) -> Fetches:
    return c.op(*(c.rand(s, BOOL) for s in c.broadcastable()))


@ops("Add AddV2 Sub Mul SquaredDifference BitwiseAnd BitwiseOr BitwiseXor", weight=2)
def arithmetic(c: Case) -> Fetches:
    t = c.dtype()
    c.tol = close(16 if c.name == "SquaredDifference" else 4, 1 if kind(t) == "c" else 0)
    return c.op(*(c.wild(s, t, denormals=c.name in ("Add", "AddV2", "Sub")) for s in c.broadcastable()))


@ops("Maximum Minimum", weight=2)
def extremum(c: Case) -> Fetches:
    t = c.dtype()
    c.tol = EQUAL
    return c.op(*(c.wild(s, t) for s in c.broadcastable()))


@ops("Equal NotEqual Less LessEqual Greater GreaterEqual", weight=2)
def comparison(c: Case) -> Fetches:
    t = c.dtype()
    if c.name in ("Equal", "NotEqual") and not c.bad and c.chance(0.08):
        return c.op(c.rand([2, 3], t), c.rand([4], t), incompatible_shape_error=False)
    return c.op(*(c.tied(s, t) if c.chance() else c.wild(s, t, denormals=False) for s in c.broadcastable()))


@ops("RealDiv FloorDiv FloorMod Div TruncateDiv Mod TruncateMod", weight=2)
def division(c: Case) -> Fetches:
    t = c.dtype("fc" if c.name == "RealDiv" else "fciu")
    if kind(t) in "iu" and c.bad:
        return c.op(c.rand([5], t), np.array([1, 2, 0, 3, 4], t))
    a, b = c.broadcastable()
    if kind(t) in "iu":
        x, y = c.wild(a, t), c.rand(b, t)
        x = np.where(x == np.iinfo(t).min, t.type(0), x)  # The lowest integer over -1 traps.
        return c.op(x, np.where(y == 0, t.type(3), y))
    if c.name in ("RealDiv", "Div"):
        c.tol = close(8)
        return c.op(c.wild(a, t, denormals=False), c.wild(b, t, denormals=False))
    # Quarters over powers of two divide exactly, so no rounding can move a quotient across an integer.
    c.tol = EQUAL
    divisors = [0.5, -0.5, 2, -2, 4, -1] + [0.75, -3, 2.5] * ("Mod" in c.name)
    return c.op(np.asarray(c.rand(a, I32, -60, 60) / 4).astype(t), c.sprinkle(np.ones(b, t), divisors, 1))


@ops("DivNoNan MulNoNan Xdivy Xlogy Xlog1py", weight=0.75)
def guarded(c: Case) -> Fetches:
    t = c.dtype("f")
    c.tol = close(8, 0.25)
    a, b = c.broadcastable()
    if c.name.startswith("X"):
        x, y = c.sprinkle(c.rand(a, t), [0]), c.sprinkle(c.rand(b, t, 0.1, 9), [0])
        return c.op(x, y)
    return c.op(c.sprinkle(c.rand(a, t), _NON_FINITE, 0.1), c.sprinkle(c.rand(b, t), [0, -0.0]))


@ops("Pow")
def power(c: Case) -> Fetches:
    t = c.dtype()
    if kind(t) == "i" and c.bad:
        return c.op(c.rand([3], t), np.array([2, -1, 0], t))
    a, b = c.broadcastable()
    c.tol = close(32)
    if kind(t) in "iu":
        return c.op(c.rand(a, t, -5, 5), c.rand(b, t, 0, 3 if t.itemsize < 4 else 12))
    x, y = c.rand(a, t, 0.1, 4), c.rand(b, t, -3, 3)
    if kind(t) == "f" and c.chance():
        x, y = c.sprinkle(x, [0, 1, -1, -2.5, np.inf, np.nan]), c.sprinkle(y, [0, 1, 2, 3, -1, 0.5], 0.7)
    return c.op(x, y)


@ops("Atan2")
def atan2(c: Case) -> Fetches:
    t = c.dtype()
    c.tol = close(16)
    return c.op(*(c.wild(s, t, denormals=False) for s in c.broadcastable()))


@ops("Igamma Igammac Zeta Betainc")
def special_function(c: Case) -> Fetches:
    t, shape = c.dtype(halves=False), c.shape(0, 3)
    c.tol = close(256, 0.5)
    a, b = c.rand(shape, t, 1.2, 6), c.rand(shape, t, 0.3, 6)
    return c.op(a, b, c.rand(shape, t, 0, 1)) if c.name == "Betainc" else c.op(a, b)


@ops("LeftShift RightShift")
def shift(c: Case) -> Fetches:
    t = c.dtype()
    a, b = c.broadcastable()
    return c.op(c.wild(a, t), c.rand(b, t, 0, 8 * t.itemsize - 1))


@ops("AddN")
def add_n(c: Case) -> Fetches:
    t, shape, n = c.dtype("fciu"), c.shape(), c.pick(1, 2, 3, 5, 9, 10)
    c.tol = close(8, n)
    return c.op([c.rand(shape, t) for _ in range(n - 1)] + [c.rand(c.twin(shape), t)])


@ops("ClipByValue")
def clip(c: Case) -> Fetches:
    t, shape = c.dtype("fiu"), c.shape()
    bounds = c.twin(shape) if c.bad or c.chance() else []
    c.tol = EQUAL
    return c.op(c.rand(shape, t, -9, 9), c.rand(bounds, t, -4, 1), c.rand(bounds, t, 2, 6))


@ops("Select SelectV2")
def select(c: Case) -> Fetches:
    t = c.dtype()
    if c.name == "Select":
        a = c.shape()
        b, mask = c.twin(a), c.pick(a, a, a[:1], [])
    else:
        a, b = c.broadcastable()
        mask = c.pick(a, b, c.narrowed(a))
    return c.op(c.rand(mask, BOOL), c.wild(a, t), c.wild(b, t))


@ops("Cast", weight=7.5)
def cast(c: Case) -> Fetches:
    source, target, shape = c.dtype("fciub", "SrcT"), c.dtype("fciub", "DstT"), c.shape()
    if c.chance(0.6):
        target = c.pick(*(t for t in kernel_types("Cast", "DstT") if kind(t) != "O"))
    if kind(source) in "fc" and kind(target) in "iu":  # Values outside the target's range are undefined.
        x = c.rand(shape, source, 0 if kind(target) == "u" else -120, 120)
    elif is_half(target) and source != F32 and source.itemsize > 2:  # Rounding once or twice are both valid.
        x, c.tol = c.rand(shape, source, -2000, 2000), close(1)
    elif kind(source) == "c" and target == BOOL:
        x = c.sprinkle(c.rand(shape, source), [0])
    else:
        x = c.wild(shape, source, denormals=False)
        if is_half(target):
            c.tol = EQUAL
    return c.op(x, DstT=target)


@ops("Bitcast")
def bitcast(c: Case) -> Fetches:
    source, target = c.dtype("fiu"), I64 if c.bad else np.dtype(c.pick("uint8", "int16", "int32", "uint32", "int64"))
    last = [target.itemsize // source.itemsize + c.bad] if target.itemsize > source.itemsize else []
    return c.op(c.rand(c.shape(0, 3) + last, source), type=target)


@ops("Complex")
def complex_from_parts(c: Case) -> Fetches:
    t = c.dtype()
    return c.op(*(c.rand(s, t) for s in c.broadcastable()), Tout="complex64" if t == F32 else "complex128")


@ops("Real Imag ComplexAbs Angle")
def complex_part(c: Case) -> Fetches:
    t = c.dtype("c")
    c.tol = close(8)
    return c.op(c.rand(c.shape(), t), Tout=F32 if t == np.complex64 else F64)


@ops("CheckNumerics CheckNumericsV2")
def check_numerics(c: Case) -> Fetches:
    x = c.rand(c.shape(), c.dtype())
    return c.op(c.sprinkle(x, _NON_FINITE) if c.bad else x, message="check")


@ops("SigmoidGrad TanhGrad SqrtGrad RsqrtGrad ReciprocalGrad InvGrad")
def gradient_from_output(c: Case) -> Fetches:
    t, shape = c.dtype(), c.shape()
    c.tol = close(8, 1)
    return c.op(c.rand(shape, t, 0.05, 1), c.rand(shape, t))


@ops("ReluGrad Relu6Grad LeakyReluGrad EluGrad SeluGrad SoftplusGrad SoftsignGrad")
def activation_gradient(c: Case) -> Fetches:
    t, shape = c.dtype("f"), c.shape()
    c.tol = close(16, 1)
    features = c.sprinkle(c.rand(c.twin(shape), t, -1 if c.name in ("EluGrad", "SeluGrad") else -8, 8), [0, 6], 0.1)
    attrs = {"alpha": c.pick(0.2, 0.05)} if c.name == "LeakyReluGrad" else {}
    return c.op(c.rand(shape, t), features, **attrs)


@ops("BroadcastArgs BroadcastGradientArgs", weight=0.75)
def broadcast_args(c: Case) -> Fetches:
    return c.op(*(np.array(s, c.index_type) for s in c.broadcastable()))


@ops("FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel "
     "FakeQuantWithMinMaxArgsGradient FakeQuantWithMinMaxVarsGradient "
     "FakeQuantWithMinMaxVarsPerChannelGradient")
def fake_quant(c: Case) -> Fetches:
    shape, bits, narrow = c.shape(1, 4, empty=False), c.pick(8, 8, 4, 2, 12), c.chance(0.3)
    channels, steps = shape[-1:] if "PerChannel" in c.name else [], 2**bits - 1 - narrow
    # The range and the inputs sit off the grid of levels, but never near the middle between two of them.
    step = c.rand(channels, F64, 2, 8) / steps
    low = -(c.rand(channels, I32, 0, steps) + c.rand(channels, F64, -0.3, 0.3)) * step
    levels = c.rand(shape, I32, -steps - 2, steps + 2) + c.rand(shape, F64, 0.05, 0.4) * c.pick(1, -1)
    low, high, x = (np.asarray(v, F32) for v in (low, low + steps * step, levels * step))
    operands = [c.rand(shape), x] if "Gradient" in c.name else [x]
    attrs = {"num_bits": 17 if c.bad else bits, "narrow_range": narrow}
    c.tol = close(16, x.size if "Gradient" in c.name else 8)
    return c.op(*operands, min=low, max=high, **attrs) if "Args" in c.name else c.op(*operands, low, high, **attrs)
