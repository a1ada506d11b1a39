"""Trains the model of examples/digits, and writes it there with a picture that it has not seen.

Run it from the repository's root, with TensorFlow 2.19, Keras 3 and scikit-learn installed:

    python tools/digits/train.py

The data are scikit-learn's copy of "Optical Recognition of Handwritten Digits" (E. Alpaydin and C. Kaynak, 1998,
UCI Machine Learning Repository, CC BY 4.0): 1,797 pictures of 8 by 8 pixels.
"""

import shutil
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

EXAMPLE = Path("examples/digits")
SEED = 0


def pictures() -> list[NDArray[Any]]:
    """Returns training pictures, test pictures, and the labels of each. Ink is 255 and paper is 0."""
    digits = load_digits()
    pixels = np.round(digits.images * 255 / 16).astype(np.float32)[..., None]
    return list(train_test_split(pixels, digits.target, test_size=0.2, stratify=digits.target, random_state=SEED))


def train(pixels: NDArray[np.float32], labels: NDArray[np.int64]) -> Any:
    model = keras.Sequential([
        keras.Input((8, 8, 1)),
        keras.layers.Rescaling(1 / 255),
        keras.layers.Conv2D(8, 3, padding="same", activation="relu"),
        keras.layers.Conv2D(16, 3, padding="same", activation="relu"),
        keras.layers.MaxPooling2D(),
        keras.layers.Flatten(),
        keras.layers.Dense(10, activation="softmax"),
    ])
    model.compile(optimizer=keras.optimizers.Adam(3e-3), loss="sparse_categorical_crossentropy")
    model.fit(pixels, labels, epochs=40, batch_size=32, verbose=0)
    return model


def export(model: Any, folder: Path) -> None:
    def classify(image: Any) -> dict[str, Any]:
        probabilities = model(image)
        return {"digit": tf.argmax(probabilities, axis=-1), "probabilities": probabilities}

    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint("serving_default", classify, [tf.TensorSpec((None, 8, 8, 1), tf.float32, name="image")])
    shutil.rmtree(folder, ignore_errors=True)
    archive.write_out(str(folder), verbose=False)
    (folder / "assets").rmdir()


def main() -> None:
    keras.utils.set_random_seed(SEED)
    tf.config.experimental.enable_op_determinism()
    train_pixels, test_pixels, train_labels, test_labels = pictures()
    trained = train(train_pixels, train_labels)
    model = keras.models.clone_model(trained)  # Leaves the optimiser's variables behind.
    model.set_weights(trained.get_weights())
    export(model, EXAMPLE / "model")

    seven = int(np.flatnonzero(test_labels == 7)[0])
    (EXAMPLE / "seven.png").write_bytes(tf.io.encode_png(test_pixels[seven].astype(np.uint8)).numpy())
    saved = tf.saved_model.load(str(EXAMPLE / "model"))
    outputs = saved.signatures["serving_default"](image=test_pixels)
    print(f"right on {np.sum(outputs['digit'].numpy() == test_labels)} of {len(test_labels)} held-out pictures")
    print(f"seven.png: {outputs['probabilities'].numpy()[seven].tolist()}")


if __name__ == "__main__":
    main()
