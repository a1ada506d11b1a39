"""Runs SavedModels through libtensorflow's C API, for check.py.

It reads a pickled list of (folder, values by tensor name, tensor names by key), and writes a list of values by key.
"""

import ctypes
import pickle
import sys
from ctypes import c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

DTYPES = {1: "float32", 2: "float64", 3: "int32", 7: "object", 9: "int64", 10: "bool"}
library = ctypes.CDLL(str(next((Path(sys.prefix) / "lib").glob("libtensorflow.*"))))


class Pointer(c_void_p):
    """Unlike its base, it is not turned into an int when it is returned."""


class Output(ctypes.Structure):
    _fields_ = [("operation", Pointer), ("index", c_int)]


def call(name: str, *args: Any, result: Any = Pointer) -> Any:
    function = getattr(library, name)
    function.restype = result
    return function(*args)


def checked(name: str, *args: Any) -> Any:
    status = call("TF_NewStatus")
    result = call(name, *args, status)
    if call("TF_GetCode", status, result=c_int):
        raise RuntimeError(f"{name}: {call('TF_Message', status, result=c_char_p).decode()}")
    return result


def inline_string(text: bytes) -> bytes:
    """Returns a TF_TString of the kind that holds its own bytes."""
    assert len(text) <= 22
    return (bytes([len(text) << 2]) + text).ljust(24, b"\0")


def to_tensor(value: Any) -> Any:
    dtype = next(code for code, name in DTYPES.items() if value.dtype == name)
    data = b"".join(map(inline_string, value.flat)) if value.dtype == object else value.tobytes()
    tensor = call("TF_AllocateTensor", dtype, (c_int64 * value.ndim)(*value.shape), value.ndim, c_size_t(len(data)))
    ctypes.memmove(call("TF_TensorData", tensor), data, len(data))
    return tensor


def to_array(tensor: Any) -> Any:
    shape = [call("TF_Dim", tensor, i, result=c_int64) for i in range(call("TF_NumDims", tensor, result=c_int))]
    data = ctypes.string_at(call("TF_TensorData", tensor), call("TF_TensorByteSize", tensor, result=c_size_t))
    return np.frombuffer(data, DTYPES[call("TF_TensorType", tensor, result=c_int)]).reshape(shape)


def run(folder: str, feeds: dict[str, Any], fetches: dict[str, str]) -> dict[str, Any]:
    graph, options, tags = call("TF_NewGraph"), call("TF_NewSessionOptions"), (c_char_p * 1)(b"serve")
    session = checked("TF_LoadSessionFromSavedModel", options, None, folder.encode(), tags, 1, graph, None)

    def ports(names: list[str]) -> Any:
        parts = [name.encode().split(b":") for name in names]
        found = [Output(call("TF_GraphOperationByName", graph, node), int(index)) for node, index in parts]
        return (Output * len(found))(*found)

    values, results = (Pointer * len(feeds))(*map(to_tensor, feeds.values())), (Pointer * len(fetches))()
    inputs, outputs = (ports([*feeds]), values, len(feeds)), (ports([*fetches.values()]), results, len(fetches))
    checked("TF_SessionRun", session, None, *inputs, *outputs, None, 0, None)
    return dict(zip(fetches, map(to_array, results), strict=True))


if __name__ == "__main__":
    pickle.dump([run(*each) for each in pickle.load(sys.stdin.buffer)], sys.stdout.buffer)
