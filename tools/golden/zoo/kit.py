"""What the models share: calls, inputs, weights and exporters."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from ..graph import strings

v1 = tf.compat.v1
rng = np.random.default_rng()
WORDS = "the a of and was not very film plot music good bad great dull loved hated café naïve 日本".split()


@dataclass
class Call:
    """One run. The calls of a model follow each other on one loaded copy."""

    inputs: dict[str, np.ndarray]
    signature: str = "serving_default"


Model = Callable[[Path], list[Call]]
MODELS: dict[str, Model] = {}


def model(make: Model) -> Model:
    MODELS[make.__name__] = make
    return make


def normal(*shape: int) -> np.ndarray:
    return rng.standard_normal(shape, np.float32)


def images(*shape: int) -> np.ndarray:
    """Pixels with few levels, which compress well."""
    return (rng.integers(-8, 8, shape) / 8).astype(np.float32)


def weights(*shape: int) -> np.ndarray:
    """A kernel that keeps the variance of its input. Its few levels compress well."""
    return (np.round(normal(*shape) * 4) / 4 * np.prod(shape[:-1]) ** -0.5).astype(np.float32)


def sentences(count: int) -> np.ndarray:
    words = [*WORDS, "Great!", "BAD,", "unseen"]
    return strings([" ".join(rng.choice(words, rng.integers(1, 10))) for _ in range(count)])


def randomise(net: Any) -> None:
    """Replaces the zeros and ones that Keras starts with, under which a dropped bias or scale would go unseen."""
    for variable in net.weights:
        name, shape = getattr(variable, "path", variable.name), tuple(variable.shape)
        if "gamma" in name or "variance" in name:
            variable.assign(rng.uniform(0.6, 1.4, shape).astype(np.float32))
        elif "embedding" in name:
            variable.assign(normal(*shape))
        elif "bias" in name or len(shape) < 2:
            variable.assign(normal(*shape) / 4)
        elif "depthwise" in name:
            variable.assign(weights(*shape) * shape[-2] ** 0.5)
        else:
            variable.assign(weights(*shape))


def export(path: Path, net: Any, *batches: np.ndarray) -> list[Call]:
    """Saves a Keras 2 or 3 model, whose input is named x, in that version's usual way."""
    randomise(net)
    if isinstance(net, keras.Model):
        net.export(str(path), verbose=False)
    else:
        net.save(str(path), save_format="tf")
    return [Call({"x": x}) for x in batches]


def signature(**inputs: tuple[Any, ...]) -> Any:
    """Makes a tf.function whose inputs are given as name=(dtype, *shape)."""
    specs = [tf.TensorSpec(shape, dtype, name) for name, (dtype, *shape) in inputs.items()]
    return tf.function(input_signature=specs, autograph=False)


def save(path: Path, state: list[Any], **signatures: Any) -> None:
    """Saves tf.functions as signatures. `state` lists the variables, tables and layers that they use."""
    root = tf.Module()
    root.state = state
    tf.saved_model.save(root, str(path), signatures)


@contextmanager
def version1_session() -> Iterator[Any]:
    """A graph and session with TensorFlow 1's reference variables and dataflow loops."""
    v1.disable_resource_variables()
    v1.disable_control_flow_v2()
    with tf.Graph().as_default(), v1.Session() as session:
        v1.set_random_seed(1)
        yield session


def version1_save(path: Path, session: Any, inputs: dict[str, Any], outputs: dict[str, Any]) -> None:
    session.run(v1.global_variables_initializer())
    builder = v1.saved_model.Builder(str(path))
    signatures = {"serving_default": v1.saved_model.predict_signature_def(inputs, outputs)}
    builder.add_meta_graph_and_variables(session, ["serve"], signatures, main_op=v1.tables_initializer())
    builder.save()
