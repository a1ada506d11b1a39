"""tf.data. A case builds a short pipeline, and fetches its cardinality and each of its elements."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..case import BOOL, F32, I32, I64, STRING, Case, Fetches, ops
from ..graph import Builder, Ref, op_def

_STRING, _VARIANT = 7, 21
_MOST = 10  # The elements that a case looks at.


@dataclass
class Data:
    handle: Ref
    types: list[Any]
    shapes: list[Any]

    @property
    def spec(self) -> dict[str, Any]:
        return {"output_types": self.types, "output_shapes": self.shapes}


def _then(g: Builder, op: str, source: Data, *operands: Any, shapes: Any = None, **attrs: Any) -> Data:
    """Leaves off the operands that this version of the op lacks."""
    made = Data(source.handle, attrs.pop("types", source.types), shapes or source.shapes)
    made.handle = g.node(op, *[source.handle, *operands][:len(op_def(op).input_arg)], **made.spec, **attrs)
    return made


def _range(g: Builder, start: Any, stop: Any, step: int = 1) -> Data:
    return Data(g.node("RangeDataset", start, stop, step, output_types=[I64], output_shapes=[[]]), [I64], [[]])


def _numbers(c: Case) -> Data:
    """Sometimes of unknown cardinality."""
    start = c.between(0, 3)
    data = _range(c, start, start + c.pick(0, 1, 4, 5, 6, 7, 9))
    return _then(c, "MapDataset", data, [], f=c.function([I64], lambda _, x: [x])) if c.chance(0.25) else data


def _slices(c: Case, rows: int) -> Data:
    parts = [c.rand([rows, *c.dims(c.between(0, 2), 1, 2)], c.pick(F32, I32, STRING, BOOL))
             for _ in range(c.between(1, 2))]
    shapes = [x.shape[1:] for x in parts]
    return Data(c.node("TensorSliceDataset", parts, output_shapes=shapes), [x.dtype for x in parts], shapes)


def _any(c: Case) -> Data:
    return _numbers(c) if c.chance(0.6) else _slices(c, c.between(0, 5))


def _batch(c: Case, data: Data, size: int, op: str = "BatchDatasetV2", whole: bool = False) -> Data:
    extra = [2] * op.startswith("Parallel")
    shapes = [[size if whole and size > 0 else None, *s] for s in data.shapes]
    return _then(c, op, data, size, *extra, whole, shapes=shapes)


def _iterator(c: Case, data: Data, op: str = "IteratorV2") -> Ref:
    names = {} if op.startswith("Anonymous") else {"shared_name": f"i{len(c.nodes)}", "container": ""}
    made = c.node(op, **data.spec, **names)
    iterator = made if isinstance(made, Ref) else made[0]
    c.node("MakeIterator", data.handle, iterator)
    return iterator


def _drain(c: Case, data: Data, most: int = _MOST, counted: bool = True) -> list[Ref]:
    """Returns one text with the shapes and values of the first elements, and if `counted` the cardinality."""

    def note(f: Builder, *args: Ref) -> list[Ref]:
        text, parts = args[0], []
        for x in args[1:]:
            parts += [f.node("Shape", x), x]
        words = [x if x.type == _STRING else f.node("AsString", x) for x in parts]
        flat = [f.node("ReduceJoin", f.node("Reshape", x, [-1]), [0], separator=",") for x in words]
        return [f.node("StringJoin", [text, *flat], separator=";")]

    first = _then(c, "TakeDataset", data, most)
    start = np.array(b"", object)
    text = c.node("ReduceDataset", first.handle, [start], [], f=c.function([STRING, *data.types], note),
                  output_types=[STRING], output_shapes=[[]])
    return text + [c.node("DatasetCardinality", data.handle)] * counted


@ops("TensorDataset DatasetToSingleElement", weight=0.5)
def single(c: Case) -> Fetches:
    parts = [c.rand(c.dims(c.between(0, 2)), c.pick(F32, I64, STRING)) for _ in range(c.between(1, 3))]
    shapes = [x.shape for x in parts]
    data = Data(c.node("TensorDataset", parts, output_shapes=shapes), [x.dtype for x in parts], shapes)
    if c.bad:
        data = _then(c, "RepeatDataset", data, c.pick(0, 2))
    return c.node("DatasetToSingleElement", data.handle, **data.spec)


@ops("TensorSliceDataset")
def slices(c: Case) -> Fetches:
    if c.bad:
        parts = c.pick([c.rand([])], [c.rand([2]), c.rand([3])])
        return c.node("DatasetCardinality", c.op(parts, output_shapes=[[]] * len(parts)))
    return _drain(c, _slices(c, c.between(0, 4)))


@ops("RangeDataset", weight=2)
def range_(c: Case) -> Fetches:
    t, step = c.pick(I64, I64, I32, F32), 0 if c.bad else c.pick(1, 2, 3, -1, -4)
    handle = c.op(c.between(-5, 5), c.pick(c.between(-9, 9), 7 * step), step, output_types=[t], output_shapes=[[]])
    return _drain(c, Data(handle, [t], [[]]))


@ops("RepeatDataset TakeDataset SkipDataset", weight=3)
def counted(c: Case) -> Fetches:
    data = _any(c)
    if c.name == "TakeDataset" and c.chance(0.3):
        data = _then(c, "RepeatDataset", data, -1)
    return _drain(c, _then(c, c.name, data, c.pick(-1, 0, 1, 2, 3, 8)))


@ops("ShardDataset", weight=2)
def shard(c: Case) -> Fetches:
    shards = c.between(1, 4)
    return _drain(c, _then(c, c.name, _any(c), shards, shards if c.bad else c.between(0, shards - 1)))


@ops("ZipDataset", weight=2)
def zip_(c: Case) -> Fetches:
    parts = [_then(c, "RepeatDataset", _numbers(c), c.pick(1, 1, -1)) for _ in range(c.between(1, 3))]
    types, shapes = [I64] * len(parts), [p.shapes[0] for p in parts]
    return _drain(c, Data(c.op([p.handle for p in parts], output_types=types, output_shapes=shapes), types, shapes))


@ops("ConcatenateDataset", weight=2)
def concatenate(c: Case) -> Fetches:
    return _drain(c, _then(c, c.name, _numbers(c), _then(c, "RepeatDataset", _numbers(c), c.pick(1, 1, -1)).handle))


@ops("PrefetchDataset OptionsDataset ModelDataset FinalizeDataset MaxIntraOpParallelismDataset "
     "PrivateThreadPoolDataset OptimizeDataset OptimizeDatasetV2 CacheDataset CacheDatasetV2", weight=0.4)
def unchanged(c: Case) -> Fetches:
    operands: list[Any] = [2]
    if "Optimize" in c.name:
        operands = [[], [], []]
    elif "Cache" in c.name:
        operands = ["", c.node("DummyMemoryCache")]
    attrs = {"serialized_options": ""} if c.name == "OptionsDataset" else {}
    data = _then(c, c.name, _range(c, 0, c.between(1, 4)), *operands, **attrs)
    return _drain(c, _then(c, "RepeatDataset", data, 2))


@ops("ShuffleDataset ShuffleDatasetV3 ShuffleAndRepeatDataset ShuffleAndRepeatDatasetV2", weight=2)
def shuffle(c: Case) -> Fetches:
    operands: list[Any] = [0 if c.bad else c.pick(1, 2, 3, 5, 100), c.between(1, 99), c.between(0, 99)]
    operands += [c.pick(2, 3, -1)] * ("Repeat" in c.name) + [c.node("DummySeedGenerator")]
    data = _then(c, c.name, _range(c, 0, c.between(3, 12)), *operands, **c.flags("reshuffle_each_iteration"))
    return _drain(c, _then(c, "RepeatDataset", data, 3), most=30)


@ops("BatchDatasetV2 ParallelBatchDataset", weight=1.5)
def batch(c: Case) -> Fetches:
    if c.bad:
        return _drain(c, _batch(c, _ragged(c), 3, c.name) if c.chance() else _batch(c, _any(c), 0, c.name))
    return _drain(c, _batch(c, _any(c), c.between(1, 4), c.name, c.chance()))


def _ragged(c: Case) -> Data:
    def grid(f: Builder, x: Ref) -> list[Ref]:
        rows = f.node("FloorMod", f.node("Mul", x, 2), 3)
        return [f.node("Fill", f.node("Pack", [rows, f.node("FloorDiv", x, 2)]), x)]

    return _then(c, "MapDataset", _range(c, 1, c.between(4, 7)), [], f=c.function([I64], grid), shapes=[[None, None]])


@ops("PaddedBatchDatasetV2", weight=2)
def padded_batch(c: Case) -> Fetches:
    limits = np.array([-1] if c.bad else [c.pick(-1, 2, 3), c.pick(-1, 4)], I64)
    padding = [limits], [np.array(-7, I64)]
    handle = c.op(_ragged(c).handle, c.between(1, 3), *padding, c.chance(), output_shapes=[[None] * 3])
    return _drain(c, Data(handle, [I64], [[None] * 3]))


@ops("UnbatchDataset ComputeBatchSize", weight=1.5)
def unbatch(c: Case) -> Fetches:
    data = _any(c)
    batches = _batch(c, data, c.between(1, 3), whole=c.chance())
    if c.name == "ComputeBatchSize":
        return c.op(_then(c, "TakeDataset", c.pick(batches, batches, data), 3).handle)
    return _drain(c, _then(c, c.name, batches, shapes=data.shapes))


@ops("RebatchDataset RebatchDatasetV2", weight=3)
def rebatch(c: Case) -> Fetches:
    batches = _batch(c, _any(c), c.between(1, 5))
    if c.name == "RebatchDataset":
        return _drain(c, _then(c, c.name, batches, c.between(1, 4)), counted=False)
    sizes = c.pick([2], [3], [1, 2], [2, 0], [0, 1, 1], [4, 3])
    return _drain(c, _then(c, c.name, batches, sizes, c.chance(0.3)), counted=False)


@ops("AutoShardDataset", weight=2)
def auto_shard(c: Case) -> Fetches:
    data = _batch(c, _range(c, 0, c.between(5, 15)), c.between(2, 5))
    if c.chance():
        data = _then(c, "RebatchDatasetV2", data, [2, 1], False)
    if c.chance():
        data = _then(c, "PrefetchDataset", data, 1)
    part = _then(c, c.name, data, 2, c.between(0, 1), auto_shard_policy=c.pick(-1, 0, 2), num_replicas=2)
    return _drain(c, part, counted=False)


@ops("WindowDataset", weight=3)
def window(c: Case) -> Fetches:
    def gather(f: Builder, part: Ref) -> list[Ref]:
        return [_then(f, "BatchDataset", Data(part, [I64], [[]]), 99, shapes=[[None]]).handle]

    operands = [c.between(1, 4), 0 if c.bad else c.between(1, 4), c.between(1, 3), c.chance()]
    windows = _then(c, c.name, _numbers(c), *operands, types=[_VARIANT])
    flat = _then(c, "FlatMapDataset", windows, [], f=c.function([_VARIANT], gather), types=[I64], shapes=[[None]])
    return [*_drain(c, flat, counted=False), c.node("DatasetCardinality", windows.handle)]


@ops("MapDataset ParallelMapDataset ParallelMapDatasetV2 MapAndBatchDataset")
def map_(c: Case) -> Fetches:
    f = c.function([I64, I64], lambda f, x, k: [f.node("FloorDiv", x, k), f.node("Cast", x, DstT=F32)])
    batched = c.name == "MapAndBatchDataset"
    captured = [np.array(0 if c.bad else c.between(1, 3), I64)]
    rest = [3, 2, c.chance()] if batched else [c.pick(-1, 2)]
    data = _range(c, 0, 5) if c.bad else _numbers(c)
    return _drain(c, _then(c, c.name, data, captured, *rest, f=f, types=[I64, F32], shapes=[[None] * batched] * 2,
                           **c.flags("preserve_cardinality")))


@ops("FilterDataset TakeWhileDataset")
def filter_(c: Case) -> Fetches:
    def keep(f: Builder, x: Ref, k: Ref) -> list[Ref]:
        return [x if c.bad else f.node("NotEqual", f.node("FloorMod", x, k), 2)]

    data = _range(c, 0, 5) if c.bad else _numbers(c)
    captured = [np.array(c.between(3, 5), I64)]
    return _drain(c, _then(c, c.name, data, captured, predicate=c.function([I64, I64], keep)))


@ops("ScanDataset", weight=0.6)
def scan(c: Case) -> Fetches:
    f = c.function([I64, I64], lambda f, total, x: [f.node("AddV2", total, x), f.node("Mul", total, x)])
    return _drain(c, _then(c, c.name, _numbers(c), [np.array(1, I64)], [], f=f, **c.flags("preserve_cardinality")))


@ops("FlatMapDataset InterleaveDataset ParallelInterleaveDatasetV2 ParallelInterleaveDatasetV3 "
     "ParallelInterleaveDatasetV4", weight=1.5)
def interleave(c: Case) -> Fetches:
    def run(f: Builder, x: Ref) -> list[Ref]:
        start = f.node("Mul", x, 10)
        return [_range(f, start, f.node("AddV2", start, f.node("FloorMod", f.node("Mul", x, 3), 5))).handle]

    operands = [c.between(1, 4), c.between(1, 3), *[-1, -1] * c.name.endswith("V4"), 1]
    return _drain(c, _then(c, c.name, _numbers(c), [], *operands, f=c.function([I64], run)), most=30, counted=False)


@ops("IgnoreErrorsDataset", weight=0.5)
def ignore_errors(c: Case) -> Fetches:
    f = c.function([I64], lambda f, x: [f.node("FloorDiv", f.const(np.array(60, I64)), x)])
    data = _then(c, "MapDataset", _range(c, -c.between(0, 3), 5), [], f=f)
    data = _then(c, "TakeDataset", data, 99)  # Or TensorFlow fuses the map with the batch, and then drops more.
    return _drain(c, _then(c, c.name, _batch(c, data, 2) if c.chance() else data))


@ops("AssertCardinalityDataset", weight=0.5)
def assert_cardinality(c: Case) -> Fetches:
    count = c.between(1, 5)
    return _drain(c, _then(c, c.name, _range(c, 0, count), count + c.bad * c.pick(-1, 1)))


@ops("DatasetToGraph DatasetToGraphV2 DatasetFromGraph WrapDatasetVariant", weight=0.4)
def transport(c: Case) -> Fetches:
    data = _batch(c, _any(c), 2)
    if c.name == "WrapDatasetVariant":
        data.handle = c.node("UnwrapDatasetVariant", c.op(data.handle))
    else:
        data.handle = c.node("DatasetFromGraph", c.node(c.name.replace("From", "To"), data.handle))
    return _drain(c, data)


@ops("Iterator IteratorV2 AnonymousIterator AnonymousIteratorV2 AnonymousIteratorV3", weight=0.5)
def iterator(c: Case) -> Fetches:
    data = _slices(c, 2)
    handle = _iterator(c, data, c.name)
    taken = c.node("IteratorGetNext", handle, **data.spec)
    c.node("MakeIterator", data.handle, handle)
    return taken + [x for _ in range(2 + c.bad) for x in c.node("IteratorGetNextSync", handle, **data.spec)]


@ops("IteratorGetNext IteratorFromStringHandle IteratorFromStringHandleV2", weight=0.5)
def get_next(c: Case) -> Fetches:
    data = _slices(c, 2)
    if c.bad and c.chance():
        handle = c.node("IteratorV2", **data.spec, shared_name="fresh", container="")
    else:
        handle = _iterator(c, data)
    if "String" in c.name:
        handle = c.op(c.node("IteratorToStringHandle", handle), **data.spec)
    return [x for _ in range(2 + c.bad) for x in c.node("IteratorGetNext", handle, **data.spec)]


@ops("IteratorGetNextAsOptional", weight=0.5)
def get_optional(c: Case) -> Fetches:
    data = _slices(c, 1)
    handle = _iterator(c, data)
    first, *rest = (c.node(c.name, handle, **data.spec) for _ in range(3))
    return c.node("OptionalGetValue", first, **data.spec) + [c.node("OptionalHasValue", x) for x in (first, *rest)]


@ops("OneShotIterator", weight=0.4)
def one_shot(c: Case) -> Fetches:
    spec = {"output_types": [I64], "output_shapes": [[]]}
    handle = c.op(dataset_factory=c.function([], lambda f: [_range(f, 3, 9, 4).handle]), **spec)
    return [x for _ in range(2 + c.bad) for x in c.node("IteratorGetNext", handle, **spec)]


@ops("MultiDeviceIterator AnonymousMultiDeviceIterator AnonymousMultiDeviceIteratorV3", weight=0.5)
def shards(c: Case) -> Fetches:
    data = _range(c, 0, 6)
    names = {} if c.name.startswith("Anonymous") else {"shared_name": "shards", "container": ""}
    made = c.op(devices=["/cpu:0"] * 2, **data.spec, **names)
    handle = made if isinstance(made, Ref) else made[0]
    incarnation = c.node("MultiDeviceIteratorInit", data.handle, handle, 4)
    if names:
        handle = c.node("MultiDeviceIteratorFromStringHandle", c.node("MultiDeviceIteratorToStringHandle", handle))
    order = c.random.sample([0, 1] * 3, 5)
    return [c.node("MultiDeviceIteratorGetNextFromShard", handle, i, incarnation, **data.spec)[0] for i in order]


@ops("GeneratorDataset")
def generator(c: Case) -> Fetches:
    data = _range(c, 0, c.between(0, 4))
    handle = _iterator(c, data)
    same = c.function([STRING], lambda _, x: [x])

    def pull(f: Builder, name: Ref) -> list[Ref]:
        return f.node("IteratorGetNext", f.node("IteratorFromStringHandleV2", name), **data.spec)

    name = c.node("IteratorToStringHandle", handle)
    spare = c.pick([], [np.array(1, I32)])  # A capture that the function doesn't take.
    data.handle = c.op([name], spare, [], init_func=same, next_func=c.function([STRING], pull), finalize_func=same,
                       **data.spec)
    return _drain(c, data)


@ops("RemoteCall", weight=0.4)
def remote_call(c: Case) -> Fetches:
    f = c.function([I32], lambda f, x: [f.node("Neg", x)])
    return c.op("/job:localhost/replica:0/task:0/device:CPU:0", [c.rand([3], I32)], Tout=[I32], f=f)
