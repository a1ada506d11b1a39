"""The three networks of internal/training in Keras 3, with the same names for their weights."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers

CLASSES = 10
RATE = 1e-3

Step = Callable[[Any, Any], Any]


@dataclass
class Network:
    model: Any
    batch: int
    vocabulary: int = 0  # Inputs and labels are tokens if there is one.

    def weights(self) -> dict[str, Any]:
        """Returns the weights under the names and in the shapes that they have in Go."""
        named = {}
        for weight in self.model.weights:
            name, value = weight.path.replace("attention_output", "output"), weight.numpy()
            if "attention/" in name:  # Keras gives the heads an axis of their own.
                width = round(value.size**0.5)
                value = value.reshape((width, width) if name.endswith("kernel") else -1)
            named[name.replace("embeddings", "table")] = value
        return named

    def batches(self, count: int, random: Any) -> tuple[Any, Any]:
        shape = (count, self.batch, *self.model.input_shape[1:])
        if self.vocabulary:
            tokens = random.integers(self.vocabulary, size=shape, dtype=np.int32)
            return tokens, np.roll(tokens, 1, axis=-1)
        return random.normal(size=shape).astype(np.float32), random.integers(CLASSES, size=shape[:2], dtype=np.int32)

    def gradients(self, x: Any, labels: Any) -> tuple[Any, list[Any]]:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, self.model(x, training=True)))
        # Keras would square each repeat of a row of a sparse gradient on its own.
        return loss, [tf.convert_to_tensor(g) for g in tape.gradient(loss, self.model.trainable_weights)]

    def keras_step(self) -> Step:
        """Returns a training step with Keras's Adam, which is made of elementwise ops."""
        adam = keras.optimizers.Adam(RATE)
        adam.build(self.model.trainable_weights)

        def step(x: Any, labels: Any) -> Any:
            loss, gradients = self.gradients(x, labels)
            adam.apply(gradients)
            return loss

        return tf.function(step)

    def fused_step(self) -> Step:
        """Returns the same step with TensorFlow's kernel for Adam."""
        weights = [weight.value for weight in self.model.trainable_weights]
        slots = [[tf.Variable(tf.zeros_like(weight)) for _ in range(2)] for weight in weights]
        steps = tf.Variable(0.0)

        def step(x: Any, labels: Any) -> Any:
            loss, gradients = self.gradients(x, labels)
            count = steps.assign_add(1.0)
            shared = {"beta1_power": 0.9**count, "beta2_power": 0.999**count, "beta1": 0.9, "beta2": 0.999}
            for weight, (m, v), g in zip(weights, slots, gradients, strict=True):
                tf.raw_ops.ResourceApplyAdam(
                    var=weight.handle, m=m.handle, v=v.handle, lr=RATE, epsilon=1e-7, grad=g, **shared
                )
            return loss

        return tf.function(step)


def mlp(batch: int, inputs: int, first: int, second: int) -> Network:
    x = keras.Input((inputs,), batch)
    h = layers.Dense(first, activation="relu", name="first")(x)
    h = layers.Dense(second, activation="relu", name="second")(h)
    return Network(keras.Model(x, layers.Dense(CLASSES, name="logits")(h)), batch)


def cnn(batch: int, side: int, channels: int, hidden: int) -> Network:
    h = x = keras.Input((side, side, 1), batch)
    for i in (1, 2):
        h = layers.Conv2D(channels * i, 3, padding="same", use_bias=False, name=f"conv{i}")(h)
        h = layers.MaxPool2D(2)(layers.ReLU()(layers.BatchNormalization(name=f"norm{i}")(h)))
    h = layers.Dense(hidden, activation="relu", name="hidden")(layers.Flatten()(h))
    return Network(keras.Model(x, layers.Dense(CLASSES, name="logits")(h)), batch)


class Positions(layers.Layer):
    def build(self, shape: tuple[int, ...]) -> None:
        self.table = self.add_weight(shape[1:], "uniform", name="table")

    def call(self, x: Any) -> Any:
        return x + self.table


def transformer(batch: int, length: int, vocabulary: int, width: int, heads: int) -> Network:
    x = keras.Input((length,), batch, "int32")
    h = Positions(name="positions")(layers.Embedding(vocabulary, width, name="tokens")(x))
    for block in ("block1_", "block2_"):
        normal = layers.LayerNormalization(name=block + "norm1")(h)
        attention = layers.MultiHeadAttention(heads, width // heads, name=block + "attention")
        h = h + attention(normal, normal, use_causal_mask=True)
        normal = layers.LayerNormalization(name=block + "norm2")(h)
        wide = layers.Dense(4 * width, activation="gelu", name=block + "expand")(normal)
        h = h + layers.Dense(width, name=block + "project")(wide)
    logits = layers.Dense(vocabulary, name="logits")(layers.LayerNormalization(name="norm")(h))
    return Network(keras.Model(x, logits), batch, vocabulary)


BUILDERS: dict[str, Callable[..., Network]] = {"mlp": mlp, "cnn": cnn, "transformer": transformer}
