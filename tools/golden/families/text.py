"""Strings, lookup tables and parsing."""

import math
from typing import Any

import numpy as np
from tensorflow.core.example import example_pb2, feature_pb2

from .. import archive
from ..case import BOOL, F32, F64, I32, I64, STRING, WORDS, Case, Fetches, Shape, kind, ops
from ..graph import Ref, strings

_PATTERNS = (r"[[:punct:]]", r"\s+", r"[a-z]+", r"(\w+) (\w+)", r"^.", r"\d+(\.\d+)?", r"(?i)cat|dog", r".*a.*", r"\pL",
             r"<[^>]*>", r"e$", r"a*", r"\bthe\b", r"""[!"#$%&()\*\+,-\./:;<=>?@\[\\\]^_`{|}~\']""")


def _shape(c: Case, min_rank: int = 0, max_rank: int = 3) -> Shape:
    return c.dims(c.between(min_rank, max_rank), 0 if c.chance(0.06) else 1, 5)


def _texts(c: Case, min_rank: int = 0, max_rank: int = 3) -> np.ndarray:
    return c.words(_shape(c, min_rank, max_rank), 4)


def _blobs(c: Case, shape: Shape, length: int | None = None) -> np.ndarray:
    """Arbitrary bytes, with lengths that reach each branch of the hash functions."""
    lengths = (0, 1, 3, 4, 7, 8, 9, 16, 17, 32, 33, 64, 65, 129, 300) if length is None else (length,)
    return strings([c.random.randbytes(c.pick(*lengths)) for _ in range(math.prod(shape))]).reshape(shape)


@ops("StringLower StringUpper")
def change_case(c: Case) -> Fetches:
    return c.op(_texts(c), encoding="latin-9" if c.bad else c.pick("", "utf-8"))


@ops("StringStrip")
def strip(c: Case) -> Fetches:
    return c.op(c.sprinkle(_texts(c), [b"\t\n x \r\v\f", b" \xc2\xa0y\xc2\xa0 "]))


@ops("StringLength")
def length(c: Case) -> Fetches:
    return c.op(_texts(c), unit=c.pick("BYTE", "UTF8_CHAR"))


@ops("StringJoin")
def join(c: Case) -> Fetches:
    shape = _shape(c, 1)
    parts = [c.words(c.pick(shape, shape, [])) for _ in range(c.between(1, 3))]
    return c.op([*parts, c.words(c.twin(shape))], separator=c.pick("", " ", "_X_"))


@ops("ReduceJoin")
def reduce_join(c: Case) -> Fetches:
    shape = c.dims(c.between(1, 3))
    axes = [c.signed(a, len(shape)) for a in c.sample(len(shape), c.between(1, len(shape)))]
    return c.op(c.words(shape), axes, keep_dims=c.chance(), separator=c.pick("", " ", ", "))


@ops("UnsortedSegmentJoin")
def segment_join(c: Case) -> Fetches:
    shape, n = c.dims(c.between(1, 2), 1, 6), c.between(1, 4)
    return c.op(c.words(shape), c.indices(shape[:1], n), n, separator=c.pick("", "-"))


@ops("StringSplit StringSplitV2", weight=2)
def split(c: Case) -> Fetches:
    x = _texts(c, 2, 2) if c.bad else _texts(c, 1, 1)
    if c.name == "StringSplit":
        return c.op(x, c.pick(" ", ",", " ,", ""), skip_empty=c.chance())
    return c.op(x, c.pick("", "", " ", ",", ",,", "a "), maxsplit=c.pick(-1, -1, 1, 2))


@ops("Substr", weight=1.5)
def substr(c: Case) -> Fetches:
    shape = c.dims(c.between(0, 2))
    x = strings([s + "é日z".encode() for s in c.words(shape).flat]).reshape(shape)
    spans = c.pick([], shape)
    start = c.rand(spans, c.index_type, *((200, 300) if c.bad else (-3, 3)))
    return c.op(x, c.const(start), c.const(c.rand(spans, c.index_type, 0, 9)), unit=c.pick("BYTE", "UTF8_CHAR"))


@ops("RegexReplace StaticRegexReplace", weight=2)
def regex_replace(c: Case) -> Fetches:
    pattern, everywhere = "(open" if c.bad else c.pick(*_PATTERNS), c.chance(0.7)
    rewrite = c.pick("", " ", "$1", r"<\0>", r"\2\\\1" if pattern.startswith(r"(\w") else "_")
    if c.name == "RegexReplace":
        return c.op(_texts(c), pattern, rewrite, replace_global=everywhere)
    return c.op(_texts(c), pattern=pattern, rewrite=rewrite, replace_global=everywhere)


@ops("RegexFullMatch StaticRegexFullMatch")
def regex_match(c: Case) -> Fetches:
    x, pattern = c.words([c.between(9, 30)]), "[open" if c.bad else c.pick(*_PATTERNS)
    return c.op(x, pattern) if c.name == "RegexFullMatch" else c.op(x, pattern=pattern)


@ops("StringToHashBucketFast StringToHashBucket StringToHashBucketStrong", weight=1.5)
def hash_bucket(c: Case) -> Fetches:
    key = {"key": [c.random.getrandbits(63) for _ in range(2)]} if "Strong" in c.name else {}
    x = _blobs(c, _shape(c, 1)) if c.chance(0.7) else _texts(c)
    return c.op(x, num_buckets=c.pick(7, 1000, 2**20, 2**63 - 1), **key)


@ops("Fingerprint")
def fingerprint(c: Case) -> Fetches:
    shape = c.dims(c.between(1, 3))
    return c.op(_blobs(c, shape) if c.chance() else c.rand(shape, I32), "md5" if c.bad else "farmhash64")


@ops("AsString", weight=3)
def as_string(c: Case) -> Fetches:
    t = c.dtype("fiub", halves=False)
    if c.bad:
        name, value = c.pick(("precision", 2), ("scientific", True), ("fill", "ab"))
        return c.op(c.rand([2], I32), **{name: value})
    attrs: dict[str, Any] = {"width": c.between(1, 12), "fill": c.pick("", "0", " ")} if c.chance(0.4) else {}
    if kind(t) != "f":
        return c.op(c.wild(_shape(c), t), **({} if t == BOOL else attrs))
    attrs |= c.pick({}, {}, {"scientific": True}, {"shortest": True}) | {"precision": c.pick(-1, -1, 0, 2, 9)}
    return c.op(c.sprinkle(c.rand(_shape(c), t), [0, -0.0, 2.5, 1e10, 1e-7, 123456.789, np.inf, np.nan]), **attrs)


@ops("StringToNumber", weight=1.5)
def to_number(c: Case) -> Fetches:
    t = c.dtype(attr="out_type")
    texts = [str(v) for v in c.wild([6], t, denormals=False)] + [" 12", "7 ", "007"]
    if kind(t) == "f":
        texts += ["1e3", "-.5", "+2.", "1E-2", "inf", "-inf", "nan"]
    c.random.shuffle(texts)
    return c.op(strings(texts + [c.pick("", "abc", "1 2", "1.5x")] * c.bad), out_type=t)


@ops("StringFormat")
def string_format(c: Case) -> Fetches:
    values = [c.rand(c.dims(c.between(0, 2), 1, 8), c.pick(I32, I64)) for _ in range(c.between(1, 2))]
    return c.op(values, template="got " + ", ".join(["%s"] * (len(values) + c.bad)), summarize=c.pick(3, 1, -1))


def row_splits(c: Case, rows: int, t: np.dtype = I64) -> np.ndarray:
    return np.cumsum([0, *c.dims(rows, 0, 4)]).astype(t)


@ops("StringNGrams", weight=1.5)
def ngrams(c: Case) -> Fetches:
    splits = row_splits(c, c.between(1, 4), c.index_type)
    return c.op(c.words([splits[-1]]), splits + c.bad, separator=c.pick(" ", "|"), left_pad="<s>", right_pad="</s>",
                ngram_widths=c.dims(c.between(1, 2), 1, 3), pad_width=c.pick(0, 0, -1, 1),
                preserve_short_sequences=c.chance())


@ops("EncodeBase64 DecodeBase64")
def base64(c: Case) -> Fetches:
    x = _blobs(c, _shape(c))
    if c.name == "EncodeBase64":
        return c.op(x, pad=c.chance())
    return c.op(strings(["a+b/"]) if c.bad else c.node("EncodeBase64", x, pad=c.chance()))


@ops("UnicodeDecode UnicodeDecodeWithOffsets UnicodeTranscode")
def unicode_decode(c: Case) -> Fetches:
    x = c.words([c.between(1, 5)], 3)
    x = c.sprinkle(x, [b"a\xffb", b"\x80"], 1 if c.bad else 0.2)
    attrs = {"input_encoding": "UTF-8", "errors": "strict" if c.bad else c.pick("replace", "ignore"),
             "replacement_char": c.pick(0xFFFD, 63)}
    if c.name == "UnicodeTranscode":
        return c.op(x, output_encoding=c.pick("UTF-8", "UTF-16-BE", "UTF-32-BE"), **attrs)
    return c.op(x, **attrs)


def _code_points(c: Case, n: int) -> np.ndarray:
    return np.array([ord(ch) for ch in c.random.choices("".join(WORDS) + "αβ한글ひらカタאبก", k=n)], I32)


@ops("UnicodeEncode")
def unicode_encode(c: Case) -> Fetches:
    splits = row_splits(c, c.between(1, 5))
    return c.op(_code_points(c, splits[-1]), splits, output_encoding=c.pick("UTF-8", "UTF-8", "UTF-16-BE", "UTF-32-BE"))


@ops("UnicodeScript", weight=0.5)
def unicode_script(c: Case) -> Fetches:
    return c.op(_code_points(c, 30))


@ops("DecodeRaw DecodePaddedRaw")
def decode_raw(c: Case) -> Fetches:
    t = c.dtype("iu", "out_type")
    size = t.itemsize * c.between(1, 6) + c.bad
    if c.name == "DecodeRaw":
        return c.op(_blobs(c, c.dims(c.between(0, 2)), size), out_type=t, little_endian=c.chance(0.7))
    return c.op(_blobs(c, c.dims(1), t.itemsize * c.between(1, 6)), size, out_type=t)


@ops("DecodeCSV", weight=1.5)
def decode_csv(c: Case) -> Fetches:
    types, delimiter = [c.pick(F32, F64, I32, I64, STRING) for _ in range(c.between(2, 5))], c.pick(",", ";")

    def cell(t: np.dtype) -> str:
        text = c.pick("plain", '"a,b;c"', '"say ""hi"""', "é") if t == STRING else str(c.rand([], t))
        return c.pick(text, text, text, "", "NA")

    lines = [delimiter.join(map(cell, types + [I32] * c.bad)) for _ in range(c.between(1, 5))]
    return c.op(strings(lines), [c.rand([1], t) for t in types], field_delim=delimiter, na_value="NA")


@ops("ParseTensor SerializeTensor")
def tensor_proto(c: Case) -> Fetches:
    x = c.wild(c.dims(c.between(0, 3)), c.dtype(of="SerializeTensor"))
    if c.name == "SerializeTensor":  # The bytes aren't canonical, so they're read back.
        return c.node("ParseTensor", c.op(x), out_type=x.dtype)
    return c.op(strings(b"\xff\xff\xff" if c.bad else archive.encode(x)), out_type=x.dtype)


def feature(c: Case, t: np.dtype, n: int) -> feature_pb2.Feature:
    field = {F32: "float_list", I64: "int64_list", STRING: "bytes_list"}[t]
    return feature_pb2.Feature(**{field: {"value": c.wild([n], t, denormals=False).tolist()}})


@ops("ParseExample ParseExampleV2 ParseSingleExample", weight=2.5)
def parse_example(c: Case) -> Fetches:
    def columns(prefix: str, low: int, high: int) -> dict[str, np.dtype]:
        return {f"{prefix}{i}": c.pick(F32, I64, STRING) for i in range(c.between(low, high))}

    v2 = c.name == "ParseExampleV2"
    dense, sparse, ragged = columns("dense", 1, 3), columns("sparse", 0, 2), columns("ragged", 0, 2 * v2)
    shapes: dict[str, Any] = {key: c.pick([], [1], [3], [2, 2], [None], [None, 2]) for key in dense}
    required = {key for key in dense if None not in shapes[key] and c.chance(0.4)}
    single = c.name == "ParseSingleExample" or v2 and c.chance(0.15)
    records = []
    for _ in range(1 if single else c.between(1, 5)):
        features = {"unused": feature(c, I64, 2)}
        for key, t in (dense | sparse | ragged).items():
            if key in required or c.chance(0.75):
                size = math.prod(c.between(0, 3) if d is None else d for d in shapes.get(key, [None]))
                features[key] = feature(c, t, size)
        if c.bad:
            features["dense0"] = feature(c, c.pick(F32, I64, STRING), 7)
        records.append(example_pb2.Example(features={"feature": features}).SerializeToString(deterministic=True))

    serialized = strings(records[0] if single else records)
    defaults = [c.rand([0] if k in required else [] if None in shapes[k] else shapes[k], t) for k, t in dense.items()]
    attrs = {"sparse_types": list(sparse.values()), "dense_shapes": list(shapes.values())}
    if c.name == "ParseExample":
        return c.op(serialized, [], list(sparse), list(dense), defaults, **attrs)
    if c.name == "ParseSingleExample":
        return c.op(serialized, defaults, num_sparse=len(sparse), sparse_keys=sparse, dense_keys=dense, **attrs)
    return c.op(serialized, [], list(sparse), list(dense), list(ragged), defaults, num_sparse=len(sparse), **attrs,
                ragged_value_types=ragged.values(), ragged_split_types=[c.index_type] * len(ragged))


def table_keys(c: Case, t: np.dtype) -> np.ndarray:
    """Twelve distinct keys, none of them among the markers that a dense table reserves."""
    if t == STRING:
        return strings(c.random.sample(WORDS, 12))
    return np.array(c.sample(40, 12), t) * c.pick(1, 1, 10**6) - 7


@ops("HashTableV2 LookupTableFindV2 LookupTableImportV2 InitializeTableV2 LookupTableSizeV2")
def static_table(c: Case) -> Fetches:
    key, value = c.pick((STRING, I64), (STRING, I64), (I64, STRING), (I64, I64), (STRING, F32), (I32, I32),
                        (STRING, STRING), (STRING, I32), (I64, F32))
    keys, n = table_keys(c, key), c.between(1, 9)
    table = c.node("HashTableV2", key_dtype=key, value_dtype=value, shared_name="table")
    fill = c.name if c.name == "InitializeTableV2" else "LookupTableImportV2"
    c.node(fill, table, keys[:n], c.rand([n + c.bad], value))
    if c.name == "LookupTableSizeV2":
        return c.op(table)
    queries = np.array(keys[c.rng.integers(0, 12, _shape(c))], key)
    return c.node("LookupTableFindV2", table, queries, c.rand([], value))


@ops("MutableHashTableV2 MutableHashTableOfTensorsV2 MutableDenseHashTableV2 LookupTableInsertV2 "
     "LookupTableRemoveV2 LookupTableExportV2")
def mutable_table(c: Case) -> Fetches:
    key, value = c.pick((STRING, I64), (I64, F32), (STRING, F32), (I64, I64))
    keys, row = table_keys(c, key), [c.between(1, 3)] if "OfTensors" in c.name else []
    attrs = {"key_dtype": key, "value_dtype": value, "shared_name": "table"}
    if "Dense" in c.name:
        table = c.op(*(["<empty>", "<gone>"] if key == STRING else [-100, -101]), initial_num_buckets=8, **attrs)
    else:
        table = c.op(value_shape=row, **attrs) if row else c.node("MutableHashTableV2", **attrs)
    for part in (keys[:6], keys[4:9]):
        c.node("LookupTableInsertV2", table, part, c.rand([len(part) + c.bad, *row], value))
    if c.name == "LookupTableRemoveV2":
        c.op(table, keys[c.sample(12, 4)])
    if c.name == "LookupTableExportV2":  # The order of an export is unspecified, so it goes through a second table.
        exported: list[Ref] = c.op(table, Tkeys=key, Tvalues=value)
        table = c.node("MutableHashTableV2", **attrs | {"shared_name": "copy"})
        c.node("LookupTableImportV2", table, *exported)
    return [c.node("LookupTableFindV2", table, keys, c.rand(row, value)), c.node("LookupTableSizeV2", table)]
