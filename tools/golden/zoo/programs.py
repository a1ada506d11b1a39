"""Models that are more than a network: loops, tables, text, records and state."""

from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
import tf_keras

from ..graph import strings
from . import kit
from .kit import WORDS, Call, model, normal, rng, save, sentences, signature, v1, weights


def _examples(count: int) -> np.ndarray:
    """Serialised Examples, some of which lack their tags."""
    records = []
    for _ in range(count):
        example = tf.train.Example()
        features = example.features.feature
        features["size"].float_list.value.extend(normal(1))
        features["kind"].int64_list.value.append(rng.integers(0, 5))
        features["word"].bytes_list.value.append(rng.choice([*WORDS, "unseen"]).encode())
        for tag in rng.choice(WORDS, rng.integers(0, 4)):
            features["tags"].bytes_list.value.append(tag.encode())
        records.append(example.SerializeToString(deterministic=True))
    return strings(records)


@model
def version1_frames(path: Path) -> list[Call]:
    """A recurrence over tensor arrays with a branch inside, and its gradient, which runs on stacks."""
    with kit.version1_session() as session:
        x = v1.placeholder(tf.float32, [None, 4])
        kernel = v1.Variable(weights(4, 4))

        def step(state: Any, row: Any) -> Any:
            mixed = tf.linalg.matvec(kernel, state) + row
            return v1.cond(row[0] > 0, lambda: tf.tanh(mixed), lambda: mixed / 2)

        states = tf.scan(step, x, tf.zeros([4]))
        kit.version1_save(path, session, {"x": x}, {"states": states, "gradient": tf.gradients(states, x)[0]})
    return [Call({"x": normal(n, 4)}) for n in (6, 1, 11)]


@model
def feature_columns(path: Path) -> list[Call]:
    column = v1.feature_column
    size = column.numeric_column("size")
    word = column.categorical_column_with_vocabulary_list("word", WORDS, num_oov_buckets=2)
    kind = column.categorical_column_with_identity("kind", 5)
    tags = column.embedding_column(column.categorical_column_with_hash_bucket("tags", 11), 4, "sqrtn")
    columns = [size, tags, column.bucketized_column(size, [-1, 0, 1]), column.indicator_column(word),
               column.indicator_column(column.crossed_column([word, kind], 7))]
    with kit.version1_session() as session:
        records = v1.placeholder(tf.string, [None])
        dense = column.input_layer(v1.parse_example(records, column.make_parse_example_spec(columns)), columns)
        logits = dense @ v1.Variable(weights(dense.shape[1], 3))
        kit.version1_save(path, session, {"records": records}, {"dense": dense, "classes": tf.argmax(logits, 1)})
    return [Call({"records": _examples(n)}) for n in (1, 9)]


@model
def text(path: Path) -> list[Call]:
    vectorise = tf_keras.layers.TextVectorization(vocabulary=[*WORDS, "the film", "not good"], ngrams=2)
    table = tf.Variable(normal(len(WORDS) + 4, 6))

    @signature(lines=(tf.string, None))
    def serve(lines: Any) -> dict[str, Any]:
        ids, words = vectorise(lines), tf.strings.split(tf.strings.upper(lines, "utf-8"))
        return {"ids": ids, "embedding": tf.reduce_mean(tf.gather(table, ids), 1),
                "initials": tf.strings.reduce_join(tf.strings.substr(words, 0, 1, "UTF8_CHAR"), 1)}

    save(path, [vectorise, table], serving_default=serve)
    return [Call({"lines": sentences(n)}) for n in (1, 8)]


@model
def parsing(path: Path) -> list[Call]:
    vocabulary = path.parent / "vocabulary.txt"
    vocabulary.write_text("\n".join(WORDS))
    index = tf.lookup.TextFileIndex
    reader = tf.lookup.TextFileInitializer(str(vocabulary), tf.string, index.WHOLE_LINE, tf.int64, index.LINE_NUMBER)
    ids, table = tf.lookup.StaticVocabularyTable(reader, 3), tf.Variable(normal(len(WORDS) + 3, 5))

    @signature(records=(tf.string, None))
    def serve(records: Any) -> dict[str, Any]:
        found = tf.io.parse_example(records, {
            "size": tf.io.FixedLenFeature([], tf.float32), "absent": tf.io.FixedLenFeature([2], tf.int64, [4, 2]),
            "word": tf.io.RaggedFeature(tf.string), "tags": tf.io.VarLenFeature(tf.string)})
        tags = tf.nn.safe_embedding_lookup_sparse(table, ids.lookup(found["tags"]))
        return {"tags": tags * found["size"][:, None], "absent": found["absent"], "word": found["word"].to_tensor()}

    save(path, [ids, table], serving_default=serve)
    return [Call({"records": _examples(n)}) for n in (1, 7)]


@model
def state(path: Path) -> list[Call]:
    """Signatures that train and count, between calls of one that only reads."""
    kernel, seen = tf.Variable(weights(6, 3)), tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, 0)

    @signature(x=(tf.float32, None, 6))
    def predict(x: Any) -> dict[str, Any]:
        return {"y": tf.nn.relu(x @ kernel), "words": seen.size()}

    @signature(x=(tf.float32, None, 6))
    def train(x: Any) -> dict[str, Any]:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(x @ kernel - 1))
        kernel.assign_sub(0.3 * tape.gradient(loss, kernel))
        return {"loss": loss}

    @signature(word=(tf.string,))
    def count(word: Any) -> dict[str, Any]:
        seen.insert(word, seen.lookup(word) + 1)
        return {"count": seen.lookup(word)}

    seen.insert("saved", 40)
    save(path, [kernel, seen], serving_default=predict, train=train, count=count)
    x = {"x": normal(5, 6)}
    counts = [Call({"word": strings(word)}, "count") for word in ("saved", "new", "new")]
    return [Call(x), Call(x, "train"), Call(x), *counts, Call(x, "train"), Call(x)]


@model
def decoder_loop(path: Path) -> list[Call]:
    """A loop whose length depends on the data, and whose state grows."""
    table = tf.Variable(normal(9, 9))

    @signature(start=(tf.int32,))
    def serve(start: Any) -> dict[str, Any]:
        def going(ids: Any) -> Any:
            return (tf.size(ids) < 12) & (ids[-1] != 0)

        def extend(ids: Any) -> list[Any]:
            scores = tf.reduce_sum(tf.gather(table, ids), 0) - 3 * tf.reduce_sum(tf.one_hot(ids, 9), 0)
            return [tf.concat([ids, tf.math.top_k(scores).indices], 0)]

        return {"ids": tf.while_loop(going, extend, [start[None]], [tf.TensorShape([None])])[0]}

    save(path, [table], serving_default=serve)
    return [Call({"start": np.array(start, np.int32)}) for start in (3, 0, 7)]


@model
def spectrogram(path: Path) -> list[Call]:
    @signature(sound=(tf.float32, None, None))
    def serve(sound: Any) -> dict[str, Any]:
        bands = tf.abs(tf.signal.stft(sound, 100, 40)) @ tf.signal.linear_to_mel_weight_matrix(10, 65)
        return {"cepstrum": tf.signal.mfccs_from_log_mel_spectrograms(tf.math.log(bands + 1e-3))}

    save(path, [], serving_default=serve)
    return [Call({"sound": normal(*shape)}) for shape in ((1, 500), (2, 230))]
