"""Random ops whose values are fixed by their seeds: Philox streams, the same as TensorFlow's."""

import numpy as np

from ..case import F32, F64, I32, I64, Case, Fetches, Shape, is_half, ops
from ..compare import close
from ..graph import Ref

_PHILOX, _AUTO_SELECT = 1, 3


def _shape(c: Case) -> Shape:
    # Among very many truncated samples, one would fall within a rounding error of the cut.
    return c.shape(0, 4)


def _seed(c: Case) -> np.ndarray:
    return c.wild([3 if c.bad else 2], c.pick(I32, I64))


def _stream(c: Case) -> list[object]:
    """Returns the operands that choose the stream: a seed, or a key, a counter and an algorithm."""
    if not c.name.endswith("V2"):
        return [_seed(c)]
    key, counter = (c.rand([n], "uint64", 0, 2**64 - 1) for n in (2 if c.bad else 1, 2))
    return [key, counter, c.pick(_PHILOX, _AUTO_SELECT)]


def _float_type(c: Case) -> np.dtype:
    t = c.dtype("f", "dtype")
    if "Normal" in c.name:
        c.tol = close(8 if is_half(t) else 64, 1)
    return t


@ops("StatelessRandomUniform StatelessRandomNormal StatelessTruncatedNormal StatelessRandomUniformV2 "
     "StatelessRandomNormalV2 StatelessTruncatedNormalV2")
def stateless_float(c: Case) -> Fetches:
    return c.op(_shape(c), *_stream(c), dtype=_float_type(c))


@ops("StatelessRandomUniformInt StatelessRandomUniformIntV2")
def stateless_int(c: Case) -> Fetches:
    t, low = c.pick(I32, I64), c.between(-50, 50)
    return c.op(_shape(c), *_stream(c), np.array(low, t), np.array(low + c.pick(1, 2, 10, 1000, 2**30), t))


@ops("StatelessRandomUniformFullInt StatelessRandomUniformFullIntV2")
def stateless_bits(c: Case) -> Fetches:
    return c.op(_shape(c), *_stream(c), dtype=c.dtype("iu", "dtype"))


@ops("StatelessRandomGetKeyCounter")
def key_and_counter(c: Case) -> Fetches:
    return c.op(_seed(c))


@ops("StatelessMultinomial")
def multinomial(c: Case) -> Fetches:
    return c.op(c.rand([c.between(1, 4), c.width(17)], F32), c.between(1, 9), _seed(c), output_dtype=c.index_type)


@ops("RandomUniform RandomStandardNormal TruncatedNormal RandomUniformInt RandomShuffle")
def seeded(c: Case) -> Fetches:
    """The first run of a stateful op with both seeds set."""
    seeds = {"seed": c.between(1, 2**31), "seed2": c.between(1, 2**31)}
    if c.name == "RandomShuffle":
        return c.op(c.rand(c.shape(1, 2), c.dtype()), **seeds)
    if c.name == "RandomUniformInt":
        t = c.pick(I32, I64)
        return c.op(_shape(c), np.array(-3, t), np.array(-3 if c.bad else c.between(1, 1000), t), **seeds)
    return c.op(_shape(c) + [-1] * c.bad, dtype=_float_type(c), **seeds)


def _generator(c: Case) -> Ref:
    return c.variable(c.rand([3], I64, 0, 2**62))


@ops("StatefulUniform StatefulStandardNormalV2 StatefulTruncatedNormal StatefulUniformInt StatefulUniformFullInt")
def generator(c: Case) -> Fetches:
    """Two draws, and the state that they leave."""
    t = c.dtype("iu", "dtype") if "Int" in c.name else _float_type(c)
    state, bounds = _generator(c), [np.array(-3, t), np.array(90, t)] if "UniformInt" in c.name else []
    return [*(c.node(c.name, state, _PHILOX, _shape(c), *bounds, dtype=t) for _ in range(2)), c.read(state, I64)]


@ops("RngSkip RngReadAndSkip", weight=0.6)
def skip(c: Case) -> Fetches:
    state = _generator(c)
    before = c.op(state, _PHILOX, c.between(0, 10**12))
    return [c.read(state, I64), *([] if c.name == "RngSkip" else [before])]


@ops("StatelessRandomGetKeyCounterAlg StatelessRandomGetAlg", weight=0.4)
def algorithm(c: Case) -> Fetches:
    return c.op(_seed(c)) if "Key" in c.name else c.op()


@ops("StatelessShuffle")
def shuffle(c: Case) -> Fetches:
    return c.op(c.rand(c.shape(1, 2), c.dtype()), c.rand([1], "uint64", 0, 2**63), c.rand([2], "uint64", 0, 2**63), 1)


@ops("Multinomial")
def seeded_multinomial(c: Case) -> Fetches:
    logits = c.rand([c.between(1, 4), c.width(17)], c.dtype(halves=False))
    return c.op(logits, c.between(1, 9), seed=c.between(1, 999), seed2=7, output_dtype=c.index_type)


@ops("RandomGamma RandomPoisson RandomPoissonV2 StatelessRandomGammaV2 StatelessRandomGammaV3 StatelessRandomPoisson")
def by_rejection(c: Case) -> Fetches:
    rates, shape = c.rand([c.between(1, 3)], c.pick(F32, F64), 0.2, c.pick(2, 30)), c.dims(c.between(1, 2))
    attrs = {"dtype": c.pick(F32, I32, I64)} if c.name in ("RandomPoissonV2", "StatelessRandomPoisson") else {}
    c.tol = close(64)
    if c.name.startswith("Random"):
        return c.op(shape, rates, seed=c.between(1, 999), seed2=7, **attrs)
    stream = [c.rand([n], "uint64", 0, 2**63) for n in (1, 2)] + [np.array(1, I32)] if "V3" in c.name else [_seed(c)]
    return c.op([*shape, len(rates)], *stream, rates, **attrs)


@ops("StatelessRandomBinomial StatefulRandomBinomial")
def binomial(c: Case) -> Fetches:
    t, n = c.pick(F32, F64), c.between(1, 3)
    shape, odds = [c.between(1, 5), n], [c.rand([n], I32, 0, c.pick(9, 300)).astype(t), c.rand([n], t, 0, 1)]
    if "Stateless" in c.name:
        return c.op(shape, _seed(c), *odds, dtype=c.index_type)
    return c.op(_generator(c), _PHILOX, shape, *odds, dtype=c.index_type)


@ops("ParameterizedTruncatedNormal StatelessParameterizedTruncatedNormal", weight=2)
def between_bounds(c: Case) -> Fetches:
    t, shape, low = c.pick(F32, F64), c.dims(2, 1, 6), c.pick(-3, -0.5, 1, 4)
    parameters = [np.array(v, t) for v in (c.pick(0, 0.25), c.pick(1, 2), low, low + c.pick(0.5, 6))]
    c.tol = close(64, 1)
    if "Stateless" in c.name:
        return c.op(shape, _seed(c), *parameters)
    return c.op(shape, *parameters, seed=c.between(1, 999), seed2=7)
