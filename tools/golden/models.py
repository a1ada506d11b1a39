"""Writes testdata/golden/models: for each model, or for those named as arguments, its files and some calls."""

import contextlib
import importlib
import multiprocessing
import pkgutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from . import archive, compare, oracle, zoo
from .zoo import kit

# Of the largest magnitude in an output. Winograd's method, the least exact that Tenon uses, stays well inside it.
_TOLERANCE = compare.normwise(400, floor=0)

Answers = Iterator[dict[str, np.ndarray]]


def _ask_graph(path: Path, calls: list[kit.Call]) -> Answers:
    graph = kit.v1.GraphDef.FromString(path.read_bytes())
    for call in calls:
        yield {"Identity": oracle.run(graph, call.inputs, ["Identity:0"])[0]}


def _ask_saved_model(path: Path, calls: list[kit.Call]) -> Answers:
    with tf.Graph().as_default(), kit.v1.Session(config=oracle.CONFIG) as session:
        signatures = kit.v1.saved_model.load(session, ["serve"], str(path)).signature_def
        for call in calls:
            signature = signatures[call.signature]
            fetches = {key: signature.outputs[key].name for key in sorted(signature.outputs)}
            results = session.run(fetches, {signature.inputs[key].name: x for key, x in call.inputs.items()})
            yield {key: np.asarray(results[key]) for key in fetches}


def _records(name: str, folder: Path) -> Iterator[bytes]:
    seed = zlib.crc32(name.encode())
    kit.rng.bit_generator.state = np.random.PCG64(seed).state
    keras.utils.set_random_seed(seed % 10**9)
    calls = kit.MODELS[name](folder)
    for file in sorted(folder.rglob("*")):
        if file.is_file() and file.name not in ("fingerprint.pb", "keras_metadata.pb"):
            yield archive.record({"name": file.relative_to(folder).as_posix()}, [file.read_bytes()])
    graph = folder / "graph.pb"
    answers = _ask_graph(graph, calls) if graph.exists() else _ask_saved_model(folder, calls)
    for call, outputs in zip(calls, answers, strict=True):
        header = {"name": call.signature, "inputs": list(call.inputs), "outputs": list(outputs),
                  "limits": [compare.limits(x, _TOLERANCE) for x in outputs.values()]}
        yield archive.record(header, [b"", *map(archive.encode, [*call.inputs.values(), *outputs.values()])])


def _write(name: str) -> None:
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):  # Models record paths.
        archive.write(archive.OUT / "models" / f"{name}.gz", _records(name, Path("model")))


def main(chosen: list[str]) -> None:
    archive.require_oracle()
    for module in pkgutil.iter_modules(zoo.__path__):
        importlib.import_module(f"{zoo.__name__}.{module.name}")
    if unknown := set(chosen) - set(kit.MODELS):
        sys.exit(f"no model {', '.join(sorted(unknown))}; there are {', '.join(kit.MODELS)}")
    failed = []
    for name in chosen or kit.MODELS:
        # A process each, since some models change TensorFlow's global settings.
        worker = multiprocessing.get_context("fork").Process(target=_write, args=(name,))
        worker.start()
        worker.join()
        failed += [name] * bool(worker.exitcode)
    if failed:
        sys.exit(f"failed to write {' '.join(failed)}")


if __name__ == "__main__":
    main(sys.argv[1:])
