"""The form in which goldens are kept: a gzip stream of records.

A record is a line of JSON, followed by the byte strings whose lengths the line gives under "sizes".
"""

import gzip
import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import tensorflow as tf

OUT = Path(__file__).resolve().parents[2] / "testdata" / "golden"
_VERSION = "2.19.1"

_TYPES = {
    1: "float32", 2: "float64", 3: "int32", 4: "uint8", 5: "int16", 6: "int8", 7: "object", 8: "complex64", 9: "int64",
    10: "bool", 14: ml_dtypes.bfloat16, 17: "uint16", 18: "complex128", 19: "float16", 22: "uint32", 23: "uint64",
}
DTYPES = {number: np.dtype(t) for number, t in _TYPES.items()}  # By DataType number.
NUMBERS = {t: number for number, t in DTYPES.items()}


def require_oracle() -> None:
    if tf.__version__ != _VERSION:
        sys.exit(f"goldens come from TensorFlow {_VERSION}, not {tf.__version__}")


def encode(x: np.ndarray) -> bytes:
    """Returns a serialised TensorProto."""
    proto = tf.make_tensor_proto(0)
    proto.Clear()
    proto.dtype = NUMBERS[x.dtype]
    proto.tensor_shape.CopyFrom(tf.TensorShape(x.shape).as_proto())
    if x.dtype.kind == "O":
        proto.string_val.extend(x.flat)
    else:
        proto.tensor_content = x.tobytes()
    return proto.SerializeToString()


def record(header: dict[str, Any], parts: list[bytes]) -> bytes:
    fields = {key: value for key, value in header.items() if value} | {"sizes": [len(part) for part in parts]}
    return json.dumps(fields, separators=(",", ":")).encode() + b"\n" + b"".join(parts)


def write(path: Path, records: Iterable[bytes]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(b"".join(records), mtime=0))
