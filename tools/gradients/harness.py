"""Turns lists of cases into the goldens that the tests of internal/gradients read.

A case is a function of tensors, usually one op. Its golden has the function's graph, the inputs, and what TensorFlow's
tape gives: the gradients for random seeds, and the gradients of those for random weights.

    case("Mul", real(2, 3), real(3))
    case("Sum", real(2, 3), [1], keep_dims=True)
    case("ConcatV2", Several(real(2, 1), real(2, 3)), -1)
    case("ResourceGather", Variable(real(4, 2)), [0, 3], dtype=tf.float64)
    program("StackedList", lambda x: ..., real(2, 3)).but(second_order=False)

Python's ints are int32 and its floats float64. Every float or complex input is differentiated by.
"""

import base64
import dataclasses
import gzip
import inspect
import itertools
import json
import zlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.ops import handle_data_util

OUT = Path(__file__).resolve().parents[2] / "testdata" / "gradients"
_draws = np.random.default_rng(1)
_offsets = itertools.cycle(np.arange(1, 16, 2) / 16)  # They keep the inputs of a case from having ties.


def real(*shape: int, low: float = -2, high: float = 2, dtype: Any = np.float64) -> Any:
    """Returns numbers between the bounds that differ from each other and from any round number, and compress well."""
    count = int(np.prod(shape, dtype=int))
    steps = 1 << max(10, count.bit_length() + 1)
    fractions = (_draws.choice(steps, count, replace=False) + next(_offsets)) / steps
    return np.asarray(low + (high - low) * fractions, np.float32).astype(dtype).reshape(shape)


def positive(*shape: int, dtype: Any = np.float64) -> Any:
    return real(*shape, low=0.5, high=2.5, dtype=dtype)


def real32(*shape: int, low: float = -2, high: float = 2) -> Any:
    return real(*shape, low=low, high=high, dtype=np.float32)


def cplx(*shape: int) -> Any:
    return np.asarray(real(*shape, low=-1, high=1) + 1j * real(*shape, low=-1, high=1))


def int64(values: Any) -> Any:
    return np.asarray(values, np.int64)


class Several:
    """The tensors of an op's list operand."""

    def __init__(self, *values: Any) -> None:
        self.values = values


@dataclasses.dataclass(frozen=True)
class Variable:
    """An input that the function is given as a variable's handle."""

    value: Any


@dataclasses.dataclass(frozen=True)
class Case:
    name: str
    function: Callable[..., Any]
    inputs: Sequence[Any]
    smooth: bool = True  # Finite differences agree. They are taken only if all numbers have 64 bits.
    second_order: bool = True  # Compare it, if TensorFlow has it.
    any_rank: bool = True  # The rules also work in a trace that knows no ranks.
    any_operand: bool = True  # They also work in one that knows no sizes, nor the values of integer inputs.
    eager: bool = True  # TensorFlow can run it outside a graph.
    reference: Callable[..., Any] | None = None  # An equal function, if TensorFlow can't differentiate this one.
    tolerance: float = 0  # Zero picks one by the least precise dtype.

    def but(self, **changes: Any) -> "Case":
        return dataclasses.replace(self, **changes)


def program(name: str, function: Callable[..., Any], *inputs: Any) -> Case:
    """Returns the case of a function without loops, branches or calls."""
    return Case(name, function, inputs)


def case(op: str, /, *operands: Any, **attrs: Any) -> Case:
    """Returns the case of one op, with its operands in the order of its signature."""
    run = getattr(tf.raw_ops, op)
    names = list(inspect.signature(run).parameters)[: len(operands)]

    def function(*tensors: Any) -> Any:
        rest = iter(tensors)
        grouped = [[next(rest) for _ in x.values] if isinstance(x, Several) else next(rest) for x in operands]
        return run(**dict(zip(names, grouped, strict=True)), **attrs)

    return Case(op, function, [y for x in operands for y in (x.values if isinstance(x, Several) else [x])])


def _tensor(value: Any) -> Any:
    if isinstance(value, Variable):
        return tf.Variable(_tensor(value.value))
    if not isinstance(value, np.ndarray | np.generic | tf.Tensor):
        value = np.asarray(value)
        if value.dtype == np.int64 or value.size == 0:
            value = value.astype(np.int32)
    return tf.constant(value)


def _inexact(x: Any) -> bool:
    return bool(x.dtype.is_floating or x.dtype.is_complex)


def _random_like(x: Any, draws: Any) -> Any:
    def eighths() -> Any:
        return draws.choice([-11, -7, -5, -3, 2, 4, 6, 9, 13], tuple(x.shape)) / 8

    return tf.cast(eighths() + 1j * eighths() if x.dtype.is_complex else eighths(), x.dtype)


def _dense(x: Any) -> Any:
    return None if x is None else tf.convert_to_tensor(x)


def _encode(message: Any) -> str:
    return base64.b64encode(message.SerializeToString(deterministic=True)).decode()


def _encode_all(tensors: Iterable[Any]) -> list[str | None]:
    return [None if x is None else _encode(tf.make_tensor_proto(x.numpy(), x.dtype)) for x in tensors]


def _graph(c: Case, arguments: list[Any]) -> dict[str, Any]:
    def function(*placeholders: Any) -> Any:
        for argument, placeholder in zip(arguments, placeholders, strict=True):
            handle_data_util.copy_handle_data(argument, placeholder)
        return c.function(*placeholders)

    specs = [tf.TensorSpec(x.shape, x.dtype) for x in arguments]
    graph = tf.function(function, autograph=False).get_concrete_function(*specs).graph
    position = {y.ref(): i for i, y in enumerate(y for op in graph.get_operations() for y in op.outputs)}
    nodes = []
    for op in graph.get_operations():
        attrs = {name: value for name, value in op.node_def.attr.items() if not name.startswith("_")}
        node = tf.compat.v1.NodeDef(op=op.type, attr={} if op.type == "Placeholder" else attrs)
        nodes.append({"def": _encode(node), "inputs": [position[x.ref()] for x in op.inputs]})
    return {"nodes": nodes, "results": [position[y.ref()] for y in graph.outputs if _inexact(y)]}


def _golden(c: Case) -> dict[str, Any]:
    draws = np.random.default_rng(zlib.crc32(c.name.encode()))
    inputs = [_tensor(x) for x in c.inputs]
    arguments = [x.handle if isinstance(x, tf.Variable) else x for x in inputs]
    sources = [x for x in inputs if _inexact(x)]
    function = c.reference or (c.function if c.eager else tf.function(c.function, autograph=False))
    with tf.GradientTape() as outer:
        outer.watch(sources)
        with tf.GradientTape() as inner:
            inner.watch(sources)
            results = [y for y in tf.nest.flatten(function(*arguments)) if _inexact(y)]
        seeds = [_random_like(y, draws) for y in results]
        outer.watch(seeds)
        gradients = inner.gradient(results, sources, seeds)
        first = [_dense(g) for g in gradients]
    weights = [None if g is None else _random_like(g, draws) for g in first]
    golden = _graph(c, arguments) | {
        "name": c.name,
        "smooth": c.smooth,
        "anyRank": c.any_rank and c.any_operand,
        "anyOperand": c.any_operand,
        "tolerance": c.tolerance,
        "inputs": _encode_all(inputs),
        "variables": [isinstance(x, tf.Variable) for x in inputs],
        "seeds": _encode_all(seeds),
        "first": _encode_all(first),
        "sparse": [isinstance(g, tf.IndexedSlices) and c.reference is None for g in gradients],
    }
    if c.second_order and (present := [g for g in first if g is not None]):
        try:
            second = outer.gradient(present, sources + seeds, [w for w in weights if w is not None])
        except LookupError:  # Some op of the gradient has none of its own.
            return golden
        golden |= {"weights": _encode_all(weights), "second": _encode_all(map(_dense, second))}
    return golden


def write(name: str, cases: Iterable[Case]) -> None:
    """Writes testdata/gradients/NAME.json.gz."""
    goldens, errors = [], []
    for i, c in enumerate(cases):
        try:
            goldens.append(_golden(c))
        except Exception as error:
            errors.append(f"case {i}, of {c.name}: {error!r}")
    if errors:
        raise SystemExit("\n".join(errors))
    OUT.mkdir(parents=True, exist_ok=True)
    (OUT / f"{name}.json.gz").write_bytes(gzip.compress(json.dumps(goldens).encode(), mtime=0))
