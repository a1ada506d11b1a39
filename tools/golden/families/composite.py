"""The rarer ops on sparse and ragged tensors, tensor lists and records."""

import gzip
import zlib
from typing import Any

import numpy as np
from tensorflow.core.example import example_pb2

from ..case import F32, I32, I64, STRING, Case, Fetches, ops
from ..compare import EQUAL, summed
from ..graph import strings
from .sparse import coo
from .text import feature, row_splits, table_keys

_VARIANT = 21


@ops("SparseReduceSumSparse SparseReduceMaxSparse", weight=0.6)
def reduce(c: Case) -> Fetches:
    shape = c.dims(c.between(2, 3), 1, 5)
    c.tol = summed(25)
    return c.op(*coo(c, shape, c.dtype()), [c.signed(c.between(0, 1), len(shape))], keep_dims=c.chance())


@ops("SparseSparseMaximum SparseSparseMinimum", weight=0.6)
def extremum(c: Case) -> Fetches:
    t, shape = c.dtype("fiu"), c.dims(2, 1, 5)
    c.tol = EQUAL
    return c.op(*coo(c, shape, t), *coo(c, c.twin(shape), t))


@ops("SparseAddGrad SparseSliceGrad", weight=0.6)
def gradient(c: Case) -> Fetches:
    shape = c.dims(2, 2, 5)
    a, b = ([c.data(x) for x in coo(c, shape, F32)] for _ in range(2))
    if c.name == "SparseAddGrad":
        indices, values, _ = c.node("SparseAdd", *a, *b, np.zeros([], F32))
        return c.op(values, a[0], b[0], indices)
    indices, values, _ = c.node("SparseSlice", *a, [1, 0], [3, 2])
    return c.op(values, a[0], [1, 0], indices)


@ops("SerializeSparse SerializeManySparse DeserializeSparse DeserializeManySparse")
def serialise(c: Case) -> Fetches:
    """The bytes aren't canonical, so they're read back."""
    t, many = c.pick(F32, I64, STRING), "Many" in c.name
    form = STRING if c.name == "DeserializeManySparse" else c.pick(STRING, _VARIANT)
    packed = c.node("SerializeManySparse" if many else "SerializeSparse", *coo(c, c.dims(2, 1, 5), t), out_type=form)
    return c.node(c.name if c.name.startswith("De") else "DeserializeSparse", packed, dtype=t)


@ops("SetSize DenseToSparseSetOperation SparseToSparseSetOperation")
def sets(c: Case) -> Fetches:
    t, rows = c.dtype(), c.between(1, 4)
    if c.name == "SetSize":
        return c.op(*coo(c, [rows, 9], t))
    first = [c.rand([rows, 5], t)] if c.name.startswith("Dense") else coo(c, [rows, 9], t)
    return c.op(*first, *coo(c, [rows + c.bad, 9], t), set_operation=c.pick("a-b", "b-a", "intersection", "union"))


@ops("DenseCountSparseOutput SparseCountSparseOutput RaggedCountSparseOutput", weight=1.5)
def count(c: Case) -> Fetches:
    before, after, shape = [], [], c.dims(c.between(1, 2), 1, 6)
    if c.name.startswith("Sparse"):
        indices, _, dense = coo(c, shape, I32)
        before, after, shape = [indices], [dense], [len(indices)]
    elif c.name.startswith("Ragged"):
        before = [row_splits(c, c.between(1, 4))]
        shape = [int(before[0][-1])]
    binary = c.chance(0.3)
    weights = c.rand([0] if binary or c.chance() else shape, I32).astype(c.pick(F32, I64))
    c.tol = EQUAL
    return c.op(*before, c.rand(shape, c.index_type, 0, 6), *after, weights, binary_output=binary,
                minlength=c.pick(-1, 3, 9), maxlength=c.pick(-1, -1, 4))


@ops("RaggedCross", weight=2)
def ragged_cross(c: Case) -> Fetches:
    rows, hashed = c.between(1, 3), c.chance()
    splits, (indices, values, shape) = row_splits(c, rows, c.index_type), coo(c, [rows, 3], c.pick(STRING, I64))
    return c.op([c.rand([splits[-1]], c.pick(STRING, I64))], [splits], [indices], [values], [shape],
                [c.rand([rows + c.bad, 2], STRING)], input_order="".join(c.random.sample("RSD", 3)),
                hashed_output=hashed, num_buckets=c.pick(0, 100), hash_key=0xDECAFCAFFE,
                out_values_type=I64 if hashed else STRING, out_row_splits_type=c.index_type)


@ops("RaggedFillEmptyRows RaggedFillEmptyRowsGrad", weight=0.6)
def fill_empty_rows(c: Case) -> Fetches:
    n = c.between(1, 7)
    if "Grad" in c.name:
        c.tol = summed(n)
        return c.op(np.array(sorted(c.sample(n, c.between(0, n))), I64), c.rand([n], c.dtype("fc")))
    t = c.dtype()
    return c.op(np.sort(c.indices([n], 6, I64)), c.rand([n], t), 6, c.rand([], t))


@ops("RaggedTensorToVariantGradient", weight=0.6)
def ragged_variant_gradient(c: Case) -> Fetches:
    splits = row_splits(c, c.between(1, 4))
    values = c.rand([splits[-1], 2])
    packed = c.node("RaggedTensorToVariant", [splits], values, batched_input=True)
    return c.op(packed, splits, list(values.shape), Tvalues=F32)


@ops("TensorListConcat TensorListScatter TensorListConcatLists TensorListPushBackBatch", weight=0.6)
def tensor_list(c: Case) -> Fetches:
    t, row = c.pick(F32, I64), c.dims(2)
    a, b = (c.node("TensorListFromTensor", c.rand([n, *row], t), row) for n in c.dims(2))
    if c.name == "TensorListConcat":
        return c.op(a, element_dtype=t, element_shape=row)
    if c.name == "TensorListScatter":
        lists = [c.op(c.rand([3, *row], t), c.sample(4, 3), row)]
    elif c.name == "TensorListConcatLists":
        lists = [c.op(a, b, element_dtype=t)]
    else:
        lists = c.node("Unpack", c.op(c.node("Pack", [a, b]), c.rand([2, *row], t)), num=2)
    return [c.node("TensorListStack", items, row, element_dtype=t) for items in lists]


@ops("AnonymousHashTable AnonymousMutableHashTable AnonymousMutableHashTableOfTensors AnonymousMutableDenseHashTable",
     weight=0.4)
def anonymous_table(c: Case) -> Fetches:
    keys, row = table_keys(c, I64), [2] * ("OfTensors" in c.name)
    attrs: dict[str, Any] = {"value_shape": row} if row else {"initial_num_buckets": 8} if "Dense" in c.name else {}
    table = c.op(*([-100, -101] if "Dense" in c.name else []), key_dtype=I64, value_dtype=F32, **attrs)
    c.node("LookupTableInsertV2" if "Mutable" in c.name else "LookupTableImportV2", table, keys[:7], c.rand([7, *row]))
    return c.node("LookupTableFindV2", table, keys, c.rand(row))


@ops("DecodeCompressed")
def decompress(c: Case) -> Fetches:
    text, form = c.words([], 9).item(), c.pick("", "ZLIB", "GZIP")
    packed = {"": text, "ZLIB": zlib.compress(text), "GZIP": gzip.compress(text, mtime=0)}[form]
    return c.op(strings([packed]), compression_type=form)


@ops("DecodeJSONExample", weight=0.6)
def json_example(c: Case) -> Fetches:
    values = c.pick(f'"int64List": {{"value": [{c.between(0, 999)}, "-4"]}}', '"bytesList": {"value": ["YWJj"]}',
                    '"floatList": {"value": [0.5, 1e3]}')
    return c.op(strings(["{" if c.bad else '{"features": {"feature": {"a": {' + values + "}}}}"]))


@ops("ShardedFilename ShardedFilespec", weight=0.4)
def shard_name(c: Case) -> Fetches:
    return c.op("model/part", *c.dims(2 if c.name == "ShardedFilename" else 1, 0, 200_000))


@ops("ParseSequenceExample ParseSequenceExampleV2 ParseSingleSequenceExample", weight=2)
def sequence_example(c: Case) -> Fetches:
    types = {key: c.pick(F32, I64, STRING) for key in ("id", "tags", "frames", "tokens")}
    single = "Single" in c.name

    def record() -> bytes:
        context = {"id": feature(c, types["id"], 2), "tags": feature(c, types["tags"], c.between(0, 3))}
        lists = {"frames": {"feature": [feature(c, types["frames"], 2 + c.bad) for _ in range(c.between(1, 3))]},
                 "tokens": {"feature": [feature(c, types["tokens"], n) for n in c.dims(c.between(0, 3), 0, 3)]}}
        example = example_pb2.SequenceExample(context={"feature": context}, feature_lists={"feature_list": lists})
        return example.SerializeToString(deterministic=True)

    serialized = strings(record() if single else [record() for _ in range(c.between(1, 3))])
    defaults = [c.rand([2], types["id"])]
    attrs = {"context_sparse_types": [types["tags"]], "context_dense_shapes": [[2]],
             "feature_list_sparse_types": [types["tokens"]], "feature_list_dense_types": [types["frames"]],
             "feature_list_dense_shapes": [[2]]}
    if single:
        return c.op(serialized, [], ["tags"], ["id"], ["tokens"], ["frames"], defaults, "", **attrs)
    counts = {"Ncontext_sparse": 1, "Nfeature_list_sparse": 1, "Nfeature_list_dense": 1}
    if c.name.endswith("V2"):
        ragged = {"feature_list_ragged_value_types": [types["tokens"]], "feature_list_ragged_split_types": [I64]}
        if c.chance():
            attrs, counts = attrs | ragged | {"feature_list_sparse_types": []}, counts | {"Nfeature_list_sparse": 0}
        sparse = ["tokens"] * counts["Nfeature_list_sparse"]
        return c.op(serialized, [], ["tags"], ["id"], [], sparse, ["frames"], [] if sparse else ["tokens"], [False],
                    defaults, **attrs, **counts)
    return c.op(serialized, [], defaults, context_sparse_keys=["tags"], context_dense_keys=["id"], Ncontext_dense=1,
                feature_list_sparse_keys=["tokens"], feature_list_dense_keys=["frames"],
                feature_list_dense_missing_assumed_empty=[], **attrs, **counts)


@ops("EditDistance")
def edit_distance(c: Case) -> Fetches:
    t, rows = c.pick(I32, I64, STRING), c.dims(c.between(1, 2), 1, 3)
    return c.op(*coo(c, [*rows, 6], t), *coo(c, [*rows, 5], t), normalize=c.chance())
