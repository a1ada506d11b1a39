"""Function calls, both styles of control flow, tensor lists and tensor arrays."""

from typing import Any

import numpy as np

from ..case import F32, I32, I64, Case, Fetches, Shape, ops
from ..compare import EQUAL
from ..graph import Builder, Ref

_VARIANT = 21


def _exact(c: Case, shape: Shape, t: np.dtype) -> np.ndarray:
    """Small whole numbers, on which the arithmetic below is exact in every dtype."""
    c.tol = EQUAL
    return c.rand(shape, I32).astype(t)


def _branch(c: Case, t: np.dtype, op: str, depth: int = 0) -> str:
    """Adds a function from two tensors to two tensors, which may call another."""

    def body(f: Builder, a: Ref, b: Ref) -> list[Ref]:
        if depth:
            a, b = f.node("PartitionedCall", [b, a], Tout=[t, t], f=_branch(c, t, "Sub", depth - 1))
        return [f.node(op, a, b), f.node("AddV2", a, c.rand([], I32).astype(t)) if c.chance() else b]

    return c.function([t, t], body)


def _operands(c: Case) -> tuple[np.dtype, list[np.ndarray]]:
    t, shape = c.pick(F32, F32, I32, I64), c.dims(c.between(c.bad, 2), 2, 4)
    return t, [_exact(c, shape, t), _exact(c, c.twin(shape), t)]


@ops("PartitionedCall StatefulPartitionedCall", weight=0.5)
def call(c: Case) -> Fetches:
    t, operands = _operands(c)
    if c.name == "PartitionedCall" or c.bad:
        return c.op(operands, Tout=[t, t], f=_branch(c, t, c.pick("Mul", "Maximum"), c.between(0, 2)))

    def body(f: Builder, handle: Ref, step: Ref) -> list[Ref]:
        f.node("AssignAddVariableOp", handle, step)
        return [f.node("ReadVariableOp", handle, dtype=t)]

    handle = c.variable(operands[0])
    return [*c.op([handle, operands[1]], Tout=[t], f=c.function([handle.type, t], body)), c.read(handle, t)]


@ops("If StatelessIf", weight=1.5)
def if_(c: Case) -> Fetches:
    t, operands = _operands(c)
    condition = c.pick(np.array(c.chance()), np.array(c.chance()), np.array(c.between(0, 2), I32))
    return c.op(condition, operands, Tout=[t, t], then_branch=_branch(c, t, "AddV2", c.between(0, 1)),
                else_branch=_branch(c, t, "Mul"))


@ops("Case StatelessCase")
def case(c: Case) -> Fetches:
    t, operands = _operands(c)
    branches = [_branch(c, t, op) for op in ("AddV2", "Mul", "Sub", "Minimum")[:c.between(1, 4)]]
    return c.op(np.array(c.between(-1, 4), I32), operands, Tout=[t, t], branches=branches)


def _counted_loop(c: Case, g: Builder, op: str, limit: Any, state: list[Any], types: list[Any], step: Any) -> list[Ref]:
    """Runs `state = step(f, i, *state)` for each i below `limit`."""
    cond = c.function([I32, I32, *types], lambda f, i, n, *_: [f.node("Less", i, n)])
    body = c.function([I32, I32, *types], lambda f, i, n, *s: [f.node("AddV2", i, 1), n, *step(f, i, *s)])
    start = g.const(np.array(0, I32))
    return g.node(op, [start, limit, *state], cond=cond, body=body, parallel_iterations=c.pick(1, 10),
                  output_shapes=[[], [], *(None for _ in types)])[2:]


@ops("While StatelessWhile", weight=2)
def while_(c: Case) -> Fetches:
    t, (a, b) = _operands(c)
    count = np.array(c.pick(0, 1, 2, 5, 9), I32)

    def recur(f: Builder, _: Ref, x: Ref, y: Ref) -> list[Ref]:
        return [y, f.node("AddV2", x, y)]

    def grow(f: Builder, _: Ref, x: Ref, y: Ref) -> list[Ref]:
        return [f.node("ConcatV2", [f.node("Reshape", v, [-1]) for v in (x, y)], 0), y]

    def branch(f: Builder, i: Ref, x: Ref, y: Ref) -> list[Ref]:
        return f.node("StatelessIf", f.node("FloorMod", i, 2), [x, y], Tout=[t, t],
                      then_branch=_branch(c, t, "AddV2"), else_branch=_branch(c, t, "Sub"))

    def nest(f: Builder, i: Ref, x: Ref, y: Ref) -> list[Ref]:
        return _counted_loop(c, f, c.name, f.node("Minimum", i, 2), [x, y], [t, t], recur)

    if not c.bad and c.chance(0.3):
        return _scan(c, t)
    if not c.bad and c.name == "While" and c.chance(0.3):
        handle = c.variable(a)
        _counted_loop(c, c, c.name, count, [handle, b], [handle.type, t],
                      lambda f, _, v, y: [*f.node("AssignAddVariableOp", v, y), v, y])
        return c.read(handle, t)
    step = recur if c.bad else c.pick(recur, grow, branch, nest)
    return _counted_loop(c, c, c.name, count, [a, b], [t, t], step)


def _scan(c: Case, t: np.dtype) -> list[Ref]:
    """The loop of a recurrent layer: reads one tensor list and writes another."""
    steps, row = c.between(1, 7), c.dims(2)

    def step(f: Builder, i: Ref, source: Ref, sink: Ref, state: Ref) -> list[Ref]:
        state = f.node("Sub", f.node("TensorListGetItem", source, i, row, element_dtype=t), state)
        return [source, f.node("TensorListSetItem", sink, i, state), state]

    source = c.node("TensorListFromTensor", _exact(c, [steps, *row], t), row)
    sink = c.node("TensorListReserve", row, steps, element_dtype=t)
    _, sink, state = _counted_loop(c, c, c.name, np.array(steps, I32), [source, sink, _exact(c, row, t)],
                                   [_VARIANT, _VARIANT, t], step)
    return [c.node("TensorListStack", sink, row, element_dtype=t), state]


@ops("OptionalFromValue OptionalNone OptionalHasValue OptionalGetValue", weight=0.5)
def optional(c: Case) -> Fetches:
    """Optionals carry the intermediate values of a branch to its gradient."""
    values = [c.rand(c.dims(c.between(0, 2)), c.dtype(of="Identity")) for _ in range(c.between(1, 2))]
    if c.name == "OptionalNone" or c.name == "OptionalHasValue" and c.chance():
        return c.node("OptionalHasValue", c.node("OptionalNone"))
    box = c.node("OptionalNone") if c.name == "OptionalGetValue" and c.bad else c.node("OptionalFromValue", values)
    return [c.node("OptionalHasValue", box), *c.node("OptionalGetValue", box, output_types=[v.dtype for v in values],
                                                     output_shapes=[v.shape for v in values])]


@ops("NoOp", weight=0.3)
def no_op(c: Case) -> Fetches:
    """An assertion that only a control edge through a NoOp keeps alive."""
    c.node("Assert", np.array(not c.bad), [c.words([])])
    c.op(after=c.effects())
    return c.node("Identity", c.rand(c.dims(2)), after=[Ref("op", 0)])


@ops("Switch Merge", weight=1.5)
def dataflow_branch(c: Case) -> Fetches:
    t, (a, b) = _operands(c)
    no, yes = c.node("Switch", a, np.array(c.chance()))
    if c.chance():
        inner = c.node("Switch", yes, np.array(c.chance()))
        yes = c.node("Merge", [c.node("Neg", inner[0]), c.node("Square", inner[1])])[0]
    if c.chance():  # A constant is dead when its control input is.
        no = c.node("Const", value=a, dtype=t, after=[c.node("Identity", no)])
    return c.node("Merge", [c.node("Mul", no, b), c.node("AddV2", yes, b)], name="op")


def _dataflow_loop(c: Case, frame: str, limit: Ref, start: Ref, x: Ref, addend: Ref, nested: bool) -> Ref:
    """Adds `addend` to `x`, or runs an inner loop that does, until a counter reaches `limit`."""
    attrs = {"frame_name": frame, "parallel_iterations": c.pick(1, 10)}
    limit, start_inside, addend = (c.node("Enter", v, is_constant=True, **attrs) for v in (limit, start, addend))
    merges = [c.node("Merge", [c.node("Enter", v, **attrs), Ref(f"{frame}/next{i}:0", v.type)])[0]
              for i, v in enumerate((start, x))]
    proceed = c.node("LoopCond", c.node("Less", merges[0], limit))
    (_, counter), (result, value) = (c.node("Switch", m, proceed) for m in merges)
    counter = c.node("Identity", counter)
    one = c.node("Const", value=np.array(1, I32), dtype=I32, after=[counter])
    if nested:
        start_inside, addend = (c.node("Identity", v, after=[counter]) for v in (start_inside, addend))
        value = _dataflow_loop(c, f"{frame}/inner", counter, start_inside, value, addend, False)
    else:
        value = c.node("AddV2", value, addend)
    for i, v in enumerate((c.node("AddV2", counter, one), value)):
        c.node("NextIteration", v, name=f"{frame}/next{i}")
    return c.node("Exit", result)


@ops("Enter Exit NextIteration LoopCond", weight=0.6)
def dataflow_loop(c: Case) -> Fetches:
    _, (a, b) = _operands(c)
    limit, start = c.data(np.array(c.pick(0, 1, 3, 12), I32)), c.const(np.array(0, I32))
    return _dataflow_loop(c, "loop", limit, start, c.data(a), c.data(b), c.chance(0.4))


@ops("TensorListFromTensor TensorListStack TensorListGetItem TensorListSetItem TensorListLength "
     "TensorListGather TensorListPushBack TensorListPopBack TensorListReserve EmptyTensorList "
     "TensorListResize TensorListSplit TensorListScatterV2 TensorListScatterIntoExistingList "
     "TensorListConcatV2 TensorListElementShape")
def tensor_list(c: Case) -> Fetches:
    t = c.dtype("fciub", "element_dtype", of="TensorListStack")
    n, row = c.between(1, 5), c.dims(c.between(c.name in ("TensorListSplit", "TensorListConcatV2"), 2))
    declared = c.pick(row, [c.pick(d, -1) for d in row]) if c.chance(0.7) else c.const(np.array(-1, I32))
    typed = {"element_dtype": t}
    c.index_type = I32

    def position() -> int:
        return n + 1 if c.bad else c.between(0, n - 1)

    def filled() -> Ref:
        return c.node("TensorListFromTensor", c.rand([n, *row], t), declared)

    def stacked(items: Ref, **attrs: int) -> Ref:
        return c.node("TensorListStack", items, row, **typed, **attrs)

    match c.name.removeprefix("TensorList"):
        case "FromTensor" | "Stack":
            return stacked(filled(), num_elements=n + 1 if c.bad else c.pick(n, -1))
        case "GetItem":
            return c.op(filled(), position(), row, **typed)
        case "SetItem":  # The original list must stay as it was.
            items = filled()
            return [stacked(c.op(items, position(), c.rand(row, t))), stacked(items)]
        case "Length":
            return c.op(filled())
        case "ElementShape":
            return c.op(filled(), shape_type=I32)
        case "Gather":
            return c.op(filled(), [position() for _ in range(c.between(1, 4))], row, **typed)
        case "PushBack":
            items = filled()
            return [stacked(c.op(items, c.rand(row, t))), stacked(items)]
        case "PopBack":
            rest, last = c.op(filled(), row, **typed)
            return [stacked(rest), last]
        case "Reserve":  # Unset elements read as zeros.
            return stacked(c.node("TensorListSetItem", c.op(declared, n, **typed), position(), c.rand(row, t)))
        case "EmptyTensorList":
            items = c.op(declared, n - 1 if c.bad else c.pick(-1, n), **typed)
            for _ in range(n):
                items = c.node("TensorListPushBack", items, c.rand(row, t))
            return stacked(items)
        case "Resize":
            return stacked(c.op(filled(), -2 if c.bad else c.between(0, 7)))
        case "ScatterV2":
            return stacked(c.op(c.rand([n, *row], t), c.sample(n + 2, n), declared, c.pick(-1, n + 2)))
        case "ScatterIntoExistingList":
            return stacked(c.op(filled(), c.rand([2, *row], t), c.sample(n + 1, 2)))
        case _:
            lengths, loose = c.dims(n, 0, 3), [-1, *row[1:]]
            items = c.node("TensorListSplit", c.rand([sum(lengths) + c.bad, *row[1:]], t), loose, lengths)
            return c.node("TensorListConcatV2", items, loose, [], **typed)


@ops("TensorArrayV3 TensorArrayWriteV3 TensorArrayReadV3 TensorArrayScatterV3 TensorArrayGatherV3 "
     "TensorArraySizeV3 TensorArraySplitV3 TensorArrayConcatV3", weight=0.75)
def tensor_array(c: Case) -> Fetches:
    t, n, row = c.dtype("fi", of="TensorArrayScatterV3"), c.between(1, 5), c.dims(c.between(0, 2))
    pieces = "Split" in c.name or "Concat" in c.name
    dynamic = not pieces and not c.bad and c.chance(0.4)
    handle, flow = c.node("TensorArrayV3", 0 if dynamic else n, dtype=t, dynamic_size=dynamic,
                          element_shape=None if pieces else c.pick(row, None))
    if pieces:
        lengths = c.dims(n, 1, 3)
        flow = c.node("TensorArraySplitV3", handle, c.rand([sum(lengths) + c.bad, *row], t), lengths, flow)
        return c.node("TensorArrayConcatV3", handle, flow, dtype=t)
    order = c.sample(n, n) + [n] * c.bad
    if "Scatter" in c.name or "Write" not in c.name and c.chance():
        flow = c.node("TensorArrayScatterV3", handle, order, c.rand([len(order), *row], t), flow)
    else:
        for i in order:
            flow = c.node("TensorArrayWriteV3", handle, i, c.rand(row, t), flow)
    if "Size" in c.name:
        return c.op(handle, flow)
    if "Read" in c.name:
        return c.op(handle, c.between(0, n - 1), flow, dtype=t)
    return c.node("TensorArrayGatherV3", handle, c.sample(n, c.between(1, n)), flow, dtype=t)
