"""The rarer ops that route values: branches and loops over references, triggers and batching."""

import numpy as np

from ..case import F32, I32, STRING, Case, Fetches, ops
from ..graph import Ref


@ops("RefSwitch RefMerge RefIdentity", weight=0.6)
def reference_branch(c: Case) -> Fetches:
    x, c.ordered = c.rand(c.dims(2), I32), False
    no, yes = c.node("RefSwitch", c.reference(x), np.array(c.chance()))
    merged, which = c.node("RefMerge", [c.node("RefIdentity", no), c.node("AssignAdd", yes, x)])
    return [c.node("Identity", merged), which]


@ops("RefEnter RefExit RefNextIteration", weight=0.4)
def reference_loop(c: Case) -> Fetches:
    """Counts in a variable that is itself the loop's state."""
    c.ordered = False
    limit, step = (c.node("Enter", np.array(n, I32), is_constant=True, frame_name="f") for n in c.dims(2, 1, 9))
    entered = c.node("RefEnter", c.reference(np.array(c.between(0, 3), I32)), frame_name="f")
    merged = c.node("RefMerge", [entered, Ref("next:0", entered.type)])[0]
    done, going = c.node("RefSwitch", merged, c.node("LoopCond", c.node("Less", merged, limit)))
    c.node("RefNextIteration", c.node("AssignAdd", going, step), name="next")
    return c.node("Identity", c.node("RefExit", done))


@ops("_SwitchN")
def switch_n(c: Case) -> Fetches:
    branches = c.op(c.rand(c.dims(1), I32), np.array(c.between(-1, 3), I32), num_outs=3)
    return c.node("Merge", [c.node(op, x) for op, x in zip(("Neg", "Square", "Identity"), branches, strict=True)])


@ops("ControlTrigger", weight=0.6)
def trigger(c: Case) -> Fetches:
    """It fires even when what it waits for is dead."""
    x = c.data(c.rand(c.dims(1)))
    c.op(after=[c.node("Identity", c.node("Switch", x, np.array(c.chance()))[0])])
    return c.node("Identity", x, after=[Ref("op", 0)])


@ops("PlaceholderV2", weight=0.4)
def placeholder(c: Case) -> Fetches:
    c.feeds["op"] = x = c.rand(c.dims(2))
    return c.node("Neg", c.op(dtype=F32, shape=[None, x.shape[1]]))


@ops("BatchFunction", weight=0.4)
def batch_function(c: Case) -> Fetches:
    body = c.function([I32, I32], lambda f, x, factors: [f.node("Mul", x, factors)])
    return c.op([c.rand([c.between(1, 4), 3], I32)], [c.rand([3], I32)], f=body, Tout=[I32], num_batch_threads=1,
                max_batch_size=8, batch_timeout_micros=10)


@ops("FakeParam", weight=0.4)
def fake_parameter(c: Case) -> Fetches:
    """Stands for a value that only the other branch of a conditional makes, so a run must merely get past it."""
    x = c.data(c.rand(c.dims(1)))
    return c.node("Identity", x, after=[c.op(dtype=F32, shape=c.dims(2))])


@ops("Timestamp", weight=0.4)
def timestamp(c: Case) -> Fetches:
    """The one thing that stays true of the time: it is in seconds since 1970."""
    now = c.op()
    return [c.node("Greater", now, np.array(1e9)), c.node("Less", now, np.array(1e11))]


@ops("_If _While For", weight=0.6)
def functional(c: Case) -> Fetches:
    x = c.rand([], I32, -20, 20)
    double = c.function([I32], lambda f, v: [f.node("AddV2", f.node("Abs", f.node("AddV2", v, v)), 1)])
    if c.name == "_If":
        return c.op(np.array(c.chance()), [x], Tout=[I32], then_branch=double,
                    else_branch=c.function([I32], lambda f, v: [f.node("Neg", v)]))
    if c.name == "_While":
        return c.op([x], cond=c.function([I32], lambda f, v: [f.node("Less", v, 15)]), body=double)
    body = c.function([I32, I32], lambda f, i, v: [f.node("Sub", i, v)])
    return c.op(*c.pick((0, 7, 2), (5, -3, -3), (4, 4, 1)), [x], body=body)


@ops("_ArrayToList _ListToArray", weight=0.4)
def regroup(c: Case) -> Fetches:
    values = [c.rand(c.dims(1)) for _ in range(2)]
    return c.op(values, out_types=[F32, F32]) if c.name == "_ArrayToList" else c.op(values, T=F32, N=2)


@ops("ToBool", weight=2)
def to_bool(c: Case) -> Fetches:
    t = c.pick(F32, I32, STRING)
    return c.op(c.rand(c.pick([], [], [0], [2]), t, 0, 1))


@ops("DeviceIndex", weight=0.6)
def device_index(c: Case) -> Fetches:
    return c.op(device_names=c.random.sample(["CPU", "GPU", "TPU"], 2))
