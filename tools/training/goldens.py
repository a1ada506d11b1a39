"""Writes first weights, batches, and TensorFlow's losses over 50 steps, as a checkpoint for each network.

Run it from the repository's root: python -m tools.training.goldens
"""

import keras
import numpy as np
import tensorflow as tf

from tools.training.networks import BUILDERS

STEPS = 50
BATCHES = 4  # They come round in turn, so that there is something to learn.
SIZES = {"mlp": (32, 40, 64, 48), "cnn": (8, 12, 8, 24), "transformer": (4, 12, 20, 32, 2)}


def main() -> None:
    for name, sizes in SIZES.items():
        keras.utils.set_random_seed(1)
        network = BUILDERS[name](*sizes)
        inputs, labels = network.batches(BATCHES, np.random.default_rng(1))
        tensors = network.weights() | {"sizes": np.int32(sizes), "inputs": inputs, "labels": labels}
        step = network.keras_step()
        tensors["losses"] = np.float32([step(inputs[i % BATCHES], labels[i % BATCHES]) for i in range(STEPS)])
        tensors["inference"] = network.model(inputs[0], training=False)
        tf.raw_ops.SaveV2(
            prefix=f"testdata/training/{name}",
            tensor_names=list(tensors),
            shape_and_slices=[""] * len(tensors),
            tensors=list(tensors.values()),
        )


if __name__ == "__main__":
    main()
