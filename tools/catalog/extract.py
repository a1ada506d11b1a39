"""Writes the signature of every op of the installed TensorFlow, without prose, to internal/catalog/ops.txt.

Run it with TensorFlow 2.19.1:

    python tools/catalog/extract.py

It also writes ops.sha256, a digest of the signatures as TensorFlow serializes them. The catalogue's tests parse
ops.txt and must arrive at the same digest.
"""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf import text_format
from tensorflow.core.framework import op_def_pb2, types_pb2
from tensorflow.python.client import pywrap_tf_session

CATALOG = Path(__file__).resolve().parents[2] / "internal" / "catalog"
FLAGS = ("is_stateful", "is_commutative", "is_aggregate", "allows_uninitialized_input", "is_distributed_communication")
# For each named set of types, an op and attribute that TensorFlow declares with it.
TYPE_SETS = {
    "numbertype": ("BiasAdd", "T"),
    "realnumbertype": ("Less", "T"),
    "quantizedtype": ("QuantizedRelu", "Tinput"),
}


def registered_ops() -> dict[str, Any]:
    """Returns all ops by name, in sorted order, stripped of prose and of type inference hints."""
    serialized = pywrap_tf_session.TF_GetBuffer(pywrap_tf_session.TF_GetAllOpList())
    ops = sorted(op_def_pb2.OpList.FromString(serialized).op, key=lambda op: op.name)
    for op in ops:
        op.summary = ""
        for part in (op, *op.input_arg, *op.output_arg, *op.attr):
            part.description = ""
        for arg in (*op.input_arg, *op.output_arg):
            arg.ClearField("experimental_full_type")
        if op.HasField("deprecation"):
            op.deprecation.explanation = ""
    return {op.name: op for op in ops}


def type_name(dtype: int) -> str:
    return str(types_pb2.DataType.Name(dtype)).removeprefix("DT_").lower()


def arg_spec(arg: Any) -> str:
    spec = arg.type_attr or arg.type_list_attr or type_name(arg.type)
    if arg.number_attr:
        spec = f"{arg.number_attr} * {spec}"
    return f"{arg.name}: Ref({spec})" if arg.is_ref else f"{arg.name}: {spec}"


def literal(field: str, value: Any) -> str:
    """Formats one value of the named field of an AttrValue."""
    match field:
        case "s":
            return repr(value)[1:]
        case "f":
            return str(np.float32(value))
        case "i" | "b":
            return str(value).lower()
        case "type":
            return str(types_pb2.DataType.Name(value))
    return "{" + text_format.MessageToString(value, as_one_line=True) + "}"


def default_spec(value: Any) -> str:
    field = value.WhichOneof("value")
    if field != "list":
        return literal(field, getattr(value, field))
    return "[" + ", ".join(literal(f.name, item) for f, items in value.list.ListFields() for item in items) + "]"


def attr_spec(attr: Any, type_sets: dict[tuple[int, ...], str]) -> str:
    spec = attr.type
    if attr.HasField("allowed_values"):
        allowed = attr.allowed_values.list
        choices = [type_name(t) for t in allowed.type] + [literal("s", s) for s in allowed.s]
        spec = type_sets.get(tuple(allowed.type), "{" + ", ".join(choices) + "}")
        if attr.type.startswith("list("):
            spec = f"list({spec})"
    if attr.has_minimum:
        spec += f" >= {attr.minimum}"
    if attr.HasField("default_value"):
        spec += f" = {default_spec(attr.default_value)}"
    return f"{attr.name}: {spec}"


def op_line(op: Any, type_sets: dict[tuple[int, ...], str]) -> str:
    flags = [flag for flag in FLAGS if getattr(op, flag)]
    if op.HasField("deprecation"):
        flags.append(f"deprecated={op.deprecation.version}")
    columns = (
        [op.name],
        [arg_spec(arg) for arg in op.input_arg],
        [arg_spec(arg) for arg in op.output_arg],
        [attr_spec(attr, type_sets) for attr in op.attr],
        flags,
    )
    return " | ".join("; ".join(column) for column in columns).rstrip() + "\n"


def main() -> None:
    ops = registered_ops()
    type_sets = {
        tuple(attr.allowed_values.list.type): name
        for name, (op, attr_name) in TYPE_SETS.items()
        for attr in ops[op].attr
        if attr.name == attr_name
    }
    (CATALOG / "ops.txt").write_text("".join(op_line(op, type_sets) for op in ops.values()))
    serialized = op_def_pb2.OpList(op=ops.values()).SerializeToString(deterministic=True)
    (CATALOG / "ops.sha256").write_text(hashlib.sha256(serialized).hexdigest() + "\n")


if __name__ == "__main__":
    main()
