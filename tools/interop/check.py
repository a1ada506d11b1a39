"""Has Tenon save models and a checkpoint, and checks what TensorFlow makes of them.

Run it with Go on the path, in a conda environment that has TensorFlow 2.19.1 and libtensorflow:

    python tools/interop/check.py
"""

import keyword
import pickle
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

ROOT = Path(__file__).resolve().parents[2]
CHECKPOINT = {
    "layer/kernel": np.array([[1, 2, 3], [4, 5, 6]], np.float32),
    "steps": np.array(1 << 40, np.int64),
    "words": np.array([b"", b"tenon"], object),
    "flags": np.array([True, False]),
    "half": np.array([0.5], np.float16),
    "complex": np.array(1 - 2j, np.complex128),
    "empty": np.array([], np.int32),
}


def read_group(prefix: Path, group: str = "") -> dict[str, Any]:
    reader = tf.train.load_checkpoint(str(prefix))
    keys = [key for key in reader.get_variable_to_shape_map() if key.startswith(group)]
    return {key.removeprefix(group): np.asarray(reader.get_tensor(key)) for key in keys}


def compare(what: str, got: dict[str, Any], want: dict[str, Any]) -> None:
    assert want and got.keys() == want.keys(), f"{what}: got {sorted(got)}, want {sorted(want)}"
    for key, value in want.items():
        if value.dtype.kind == "f":
            np.testing.assert_allclose(got[key], value, rtol=1e-4, atol=1e-5, err_msg=f"{what}, {key}", strict=True)
        else:
            np.testing.assert_array_equal(got[key], value, err_msg=f"{what}, {key}", strict=True)
    print("equal:", what)


def run_in_c(runs: list[Any]) -> list[Any]:
    """Uses a process of its own, since libtensorflow can't share one with Python's TensorFlow."""
    command = [sys.executable, str(Path(__file__).with_name("session.py"))]
    return pickle.loads(subprocess.run(command, input=pickle.dumps(runs), stdout=subprocess.PIPE, check=True).stdout)


def call(function: Any, inputs: dict[str, Any]) -> Any:
    return function(**{key + "_" * keyword.iskeyword(key): tf.constant(value) for key, value in inputs.items()})


def arrays(tensors: dict[str, Any]) -> dict[str, Any]:
    return {key: np.asarray(value) for key, value in tensors.items()}


def check_models(folders: list[Path]) -> None:
    runs, wanted = [], []
    for folder in folders:
        loaded = tf.saved_model.load(str(folder / "model"))
        saved = saved_model_pb2.SavedModel.FromString((folder / "model" / "saved_model.pb").read_bytes())
        assert loaded.signatures, f"{folder} has no signatures"
        for name, function in loaded.signatures.items():
            inputs, want = (read_group(folder / "golden", f"{name}/{kind}/") for kind in ("input", "output"))
            compare(f"{folder.name} {name} in Python", arrays(call(function, inputs)), want)
            signature = saved.meta_graphs[0].signature_def[name]
            feeds = {signature.inputs[key].name: value for key, value in inputs.items()}
            runs.append((str(folder / "model"), feeds, {key: info.name for key, info in signature.outputs.items()}))
            wanted.append((f"{folder.name} {name} in libtensorflow", want))
    for got, (what, want) in zip(run_in_c(runs), wanted, strict=True):
        compare(what, got, want)


def check_other_uses(folder: Path) -> None:
    """Python can load a model into a graph and save it again, and can load what a session's save op wrote."""
    inputs, want = (read_group(folder / "golden", f"serving_default/{kind}/") for kind in ("input", "output"))
    model, again, copy = (str(folder / name) for name in ("model", "again", "copy"))
    v1 = tf.compat.v1
    with tf.Graph().as_default(), v1.Session() as session:
        loaded = tf.saved_model.load(model)
        outputs = call(loaded.signatures["serving_default"], inputs)
        session.run([v1.global_variables_initializer(), v1.tables_initializer()])
        compare(f"{folder.name} in a graph", arrays(session.run(outputs)), want)
    shutil.copytree(model, copy)
    with tf.Graph().as_default(), v1.Session() as session:
        saver = v1.saved_model.load(session, ["serve"], model).saver_def
        session.run(saver.save_tensor_name, {saver.filename_tensor_name: f"{copy}/variables/variables"})
    loaded = tf.saved_model.load(model)
    tf.saved_model.save(loaded, again, signatures=loaded.signatures["serving_default"])
    for what, path in ("saved by a session", copy), ("saved by Python", again):
        loaded = tf.saved_model.load(path)
        compare(f"{folder.name} {what}", arrays(call(loaded.signatures["serving_default"], inputs)), want)


def gradients_of(loaded: Any, trainable: Any, inputs: dict[str, Any]) -> dict[str, Any]:
    function = loaded.signatures["serving_default"]
    variables = {variable.name: variable for variable in trainable}
    with tf.GradientTape() as tape:
        outputs = function(**{key: tf.constant(value) for key, value in inputs.items()})
        loss = sum(tf.reduce_sum(tf.sin(value)) for value in outputs.values())
    return {name: np.asarray(tf.convert_to_tensor(g)) for name, g in tape.gradient(loss, variables).items()}


def check_training(folder: Path) -> None:
    """Python can go on training a model that has been through Tenon, and gets the gradients of the original."""
    inputs = read_group(folder / "golden", "serving_default/input/")
    loaded = tf.saved_model.load(str(folder / "model"))
    original = tf.saved_model.load(str(ROOT / "testdata" / "finetuning" / folder.name / "model"))
    weights = {variable.name: variable for variable in loaded.variables}
    for variable in original.signatures["serving_default"].variables:
        variable.assign(weights[variable.name])
    want = gradients_of(original, original.signatures["serving_default"].trainable_variables, inputs)
    compare(f"{folder.name}'s gradients", gradients_of(loaded, loaded.trainable_variables, inputs), want)


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary:
        subprocess.run(["go", "run", "./internal/interop", temporary], cwd=ROOT, check=True)
        places = [Path(temporary), *sorted((ROOT / "testdata" / "released").iterdir())]
        for place in places:
            compare("the checkpoint", read_group(place / "checkpoint"), CHECKPOINT)
        check_models([model.parent for place in places for model in sorted(place.glob("*/model"))])
        for name in ("tables", "assets"):
            check_other_uses(Path(temporary) / name)
        for name in ("separable", "recurrent"):
            check_training(Path(temporary) / name)


if __name__ == "__main__":
    main()
