"""The common architectures, with few weights but with the patterns that the compiler looks for."""

from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import tf_keras
from keras import layers
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from .kit import Call, export, images, model, normal, randomise, rng, signature


def _unit(x: Any, convolution: Any, activation: Any = None) -> Any:
    x = layers.BatchNormalization()(convolution(x))
    return activation(x) if activation else x


def _classify(image: Any, x: Any) -> Any:
    """The features are an output too, since pooling would average a wrong pixel away."""
    logits = layers.Dense(10)(layers.GlobalAveragePooling2D()(x))
    return keras.Model(image, {"features": x, "scores": layers.Softmax()(logits)})


@model
def mlp(path: Path) -> list[Call]:
    hidden = [layers.Dense(70, "relu"), layers.Dense(33, "tanh"), layers.Dense(1, "sigmoid")]
    net = keras.Sequential([keras.Input((20,), name="x"), *hidden])
    return export(path, net, normal(1, 20), normal(7, 20), images(130, 20), normal(0, 20))


@model
def cnn(path: Path) -> list[Call]:
    net = keras.Sequential([
        keras.Input((12, 12, 1), name="x"),
        layers.Conv2D(16, 3, padding="same", activation="relu"), layers.MaxPool2D(),
        layers.Conv2D(12, 3, activation="elu"), layers.AveragePooling2D(2), layers.Flatten(),
        layers.Dropout(0.2), layers.Dense(10),
    ])
    return export(path, net, images(1, 12, 12, 1), images(5, 12, 12, 1))


@model
def mobilenet_v2(path: Path) -> list[Call]:
    image = keras.Input((64, 64, 3), name="x")
    x = _unit(image, layers.Conv2D(16, 3, 2, "same", use_bias=False), layers.ReLU(6))
    for width, stride in ((16, 1), (24, 2), (24, 1), (32, 2)):
        y = _unit(x, layers.Conv2D(4 * x.shape[-1], 1, use_bias=False), layers.ReLU(6))
        if stride == 2:
            y = layers.ZeroPadding2D(((0, 1), (0, 1)))(y)
        depthwise = layers.DepthwiseConv2D(3, stride, "same" if stride == 1 else "valid", use_bias=False)
        y = _unit(_unit(y, depthwise, layers.ReLU(6)), layers.Conv2D(width, 1, use_bias=False))
        x = x + y if stride == 1 else y
    return export(path, _classify(image, x), images(1, 64, 64, 3), images(3, 64, 64, 3))


@model
def efficientnet(path: Path) -> list[Call]:
    image, swish = keras.Input((33, 33, 3), name="x"), keras.activations.swish
    x = layers.Normalization(mean=[0.1, 0.2, 0.3], variance=[0.5, 1, 2])(layers.Rescaling(1.5)(image))
    x = _unit(x, layers.Conv2D(16, 3, 2, "same", use_bias=False), swish)
    for width, size, stride in ((16, 3, 1), (24, 5, 2), (24, 5, 1)):
        wide = 3 * x.shape[-1]
        y = _unit(x, layers.Conv2D(wide, 1, use_bias=False), swish)
        y = _unit(y, layers.DepthwiseConv2D(size, stride, "same", use_bias=False), swish)
        gate = layers.Reshape((1, 1, wide))(layers.GlobalAveragePooling2D()(y))
        gate = layers.Conv2D(wide, 1, activation="sigmoid")(layers.Conv2D(4, 1, activation="swish")(gate))
        y = _unit(layers.Multiply()([y, gate]), layers.Conv2D(width, 1, use_bias=False))
        x = x + y if stride == 1 else y
    return export(path, _classify(image, x), images(1, 33, 33, 3), images(2, 33, 33, 3))


@model
def resnet(path: Path) -> list[Call]:
    """Its 3x3 layers are large enough for Winograd's method."""
    image = keras.Input((None, None, 3), name="x")
    x = _unit(layers.ZeroPadding2D(3)(image), layers.Conv2D(32, 7, 2), layers.ReLU())
    x = layers.MaxPool2D(3, 2)(layers.ZeroPadding2D(1)(x))
    for stride in (1, 2):
        y = _unit(x, layers.Conv2D(64, 1, stride), layers.ReLU())
        y = _unit(_unit(y, layers.Conv2D(64, 3, padding="same"), layers.ReLU()), layers.Conv2D(32, 1))
        x = layers.ReLU()(y + (x if stride == 1 else _unit(x, layers.Conv2D(32, 1, stride))))
    return export(path, _classify(image, x), images(1, 112, 112, 3), images(2, 50, 70, 3))


@model
def transformer(path: Path) -> list[Call]:
    ids = keras.Input((None,), dtype="int32", name="x")
    x = layers.LayerNormalization(epsilon=1e-12)(layers.Embedding(50, 32)(ids))
    for causal, gelu in ((False, keras.activations.gelu), (True, lambda v: keras.activations.gelu(v, True))):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, 8)(x, x, use_causal_mask=causal))
        x = layers.LayerNormalization()(x + layers.Dense(32)(layers.Dense(72, gelu)(x)))
    return export(path, keras.Model(ids, x), *(rng.integers(0, 50, s, np.int32) for s in ((1, 32), (3, 13), (2, 1))))


@model
def lstm(path: Path) -> list[Call]:
    net = keras.Sequential([keras.Input((None, 9), name="x"), layers.LSTM(24, return_sequences=True), layers.LSTM(17)])
    return export(path, net, normal(1, 20, 9), normal(5, 7, 9), normal(2, 1, 9))


@model
def masked_gru(path: Path) -> list[Call]:
    net = keras.Sequential([
        keras.Input((9,), dtype="int32", name="x"), layers.Embedding(12, 8, mask_zero=True),
        layers.Bidirectional(layers.GRU(16, return_sequences=True)), layers.SimpleRNN(5),
    ])
    ids = rng.integers(1, 12, (4, 9), np.int32) * (np.arange(9) < [[9], [5], [1], [7]])
    return export(path, net, ids[:1], ids)


@model
def unet(path: Path) -> list[Call]:
    x = image = keras.Input((None, None, 3), name="x")
    skips = []
    for width in (8, 16):
        skips.append(_unit(x, layers.Conv2D(width, 3, padding="same"), layers.ReLU()))
        x = layers.MaxPool2D()(skips[-1])
    bilinear = layers.Lambda(lambda v: tf.image.resize(v, 2 * tf.shape(v)[1:3]), output_shape=(None, None, 16))
    for up in (layers.Conv2DTranspose(16, 3, 2, "same"), bilinear):
        x = _unit(layers.Concatenate()([up(x), skips.pop()]), layers.Conv2D(16, 3, padding="same"), layers.ReLU())
    return export(path, keras.Model(image, layers.Conv2D(2, 1)(x)), images(1, 32, 32, 3), images(2, 8, 20, 3))


@model
def keras2_resnet(path: Path) -> list[Call]:
    old, image = tf_keras.layers, tf_keras.Input((16, 16, 3), name="x")

    def unit(x: Any, stride: int = 1) -> Any:
        return old.BatchNormalization()(old.Conv2D(16, 3, stride, "same")(x))

    x = old.ReLU()(unit(image))
    x = old.ReLU()(unit(old.LeakyReLU(0.1)(unit(x, 2))) + old.Conv2D(16, 1, 2)(x))
    logits = old.Dense(10, "gelu")(old.LayerNormalization()(old.GlobalAveragePooling2D()(x)))
    net = tf_keras.Model(image, {"features": x, "logits": logits})
    return export(path, net, images(1, 16, 16, 3), images(3, 16, 16, 3))


@model
def keras2_recurrent(path: Path) -> list[Call]:
    old = tf_keras.layers
    recurrent = [old.Bidirectional(old.LSTM(12, return_sequences=True)), old.GRU(9)]
    net = tf_keras.Sequential([tf_keras.Input((None, 6), name="x"), *recurrent])
    return export(path, net, normal(1, 11, 6), normal(3, 4, 6))


@model
def frozen(path: Path) -> list[Call]:
    old = tf_keras.layers
    net = tf_keras.Sequential([
        tf_keras.Input((20, 20, 3)), old.Conv2D(8, 3, 2, "same"), old.BatchNormalization(), old.ReLU(6),
        old.DepthwiseConv2D(3, padding="same"), old.BatchNormalization(), old.ReLU(6), old.Conv2D(5, 1),
    ])
    randomise(net)
    function = signature(x=(tf.float32, None, 20, 20, 3))(net.call).get_concrete_function()
    tf.io.write_graph(convert_variables_to_constants_v2(function).graph, str(path), "graph.pb", as_text=False)
    return [Call({"x": images(n, 20, 20, 3)}) for n in (1, 2)]
