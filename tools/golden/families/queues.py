"""First-in, first-out queues. Nothing here waits: a queue that may run dry is closed first."""

from typing import Any

import numpy as np

from ..case import BOOL, F32, I32, I64, STRING, Case, Fetches, Shape, ops
from ..graph import Ref


class Queue:
    """A queue of the same version as the op under test. It starts with a few items."""

    def __init__(self, c: Case, pads: bool, shaped: bool = True):
        self.c, self.pads = c, pads
        self.version = "V2" if c.name.endswith("V2") else ""
        self.types = [c.pick(F32, I32, I64, STRING, BOOL) for _ in range(c.between(1, 2))]
        self.shapes = [[None if pads and c.chance(0.7) else d for d in c.dims(c.between(0, 3), 1, 3)]
                       for _ in self.types]
        self.handle = c.node(("PaddingFIFOQueue" if pads else "FIFOQueue") + self.version, component_types=self.types,
                             shapes=self.shapes if pads or shaped else [], capacity=c.pick(-1, 12))
        self.size = 0
        for _ in range(c.between(0, 3)):
            self.put()

    def node(self, op: str, *operands: Any, **attrs: Any) -> Any:
        return self.c.node(op + self.version, self.handle, *operands, **attrs)

    def components(self, batch: Shape) -> list[np.ndarray]:
        shapes = [[self.c.between(0, 3) if d is None else d for d in shape] for shape in self.shapes]
        return [self.c.rand(batch + shape, t) for shape, t in zip(shapes, self.types, strict=True)]

    def put(self) -> None:
        self.node("QueueEnqueue", self.components([]))
        self.size += 1

    def take(self, op: str, *count: int) -> list[Ref]:
        return self.node(op, *count, component_types=self.types)

    def drain(self) -> list[Ref]:
        return [self.node("QueueSize"), *(x for _ in range(self.size) for x in self.take("QueueDequeue"))]


@ops("FIFOQueue FIFOQueueV2 PaddingFIFOQueue PaddingFIFOQueueV2")
def create(c: Case) -> Fetches:
    pads = c.name.startswith("Padding")
    if c.bad:
        shapes = c.pick([[2], [2]], [None], [] if pads else [[None]])
        handle = c.op(component_types=[F32], shapes=shapes)
        return c.node("QueueSizeV2" if c.name.endswith("V2") else "QueueSize", handle)
    q = Queue(c, pads)
    q.put()
    return q.take("QueueDequeueMany", q.size)


@ops("QueueEnqueue QueueEnqueueV2 QueueEnqueueMany QueueEnqueueManyV2", weight=2)
def enqueue(c: Case) -> Fetches:
    many = "Many" in c.name
    q = Queue(c, c.chance(), shaped=c.bad or c.chance())
    count = c.between(0, 4) if many else 1
    components = q.components([count] * many)
    if c.bad:
        fault = c.pick("closed", "shape", "type", "count")
        if fault == "closed":
            q.node("QueueClose")
        elif fault == "count":
            components.append(components[0])
        else:
            last = components[-1]
            components[-1] = last[..., None] if fault == "shape" else c.rand(last.shape, np.float64)
    c.op(q.handle, components)
    q.size += count
    return q.node("QueueSize") if c.bad else q.drain()


@ops("QueueDequeue QueueDequeueV2")
def dequeue(c: Case) -> Fetches:
    q = Queue(c, c.chance(), shaped=c.chance())
    q.put()
    if c.bad or c.chance():
        q.node("QueueClose")
    return q.drain() + (q.take("QueueDequeue") if c.bad else [])


@ops("QueueDequeueMany QueueDequeueManyV2 QueueDequeueUpTo QueueDequeueUpToV2", weight=3)
def dequeue_batch(c: Case) -> Fetches:
    fewer = "UpTo" in c.name
    fault = c.pick("short", "negative", "no shapes") if c.bad else ""
    q = Queue(c, fault != "no shapes" and c.chance(), shaped=fault != "no shapes")
    count = c.between(0, q.size + 2 * (fewer and q.size > 0))
    if fault == "short":
        count = q.size + 1
        if fewer:
            q.drain()
    if fault or count > q.size or c.chance():
        q.node("QueueClose")
    batch = c.op(q.handle, -1 if fault == "negative" else count, component_types=q.types)
    q.size = max(q.size - count, 0)
    return batch if fault else batch + q.drain()


@ops("QueueClose QueueCloseV2 QueueIsClosed QueueIsClosedV2 QueueSize QueueSizeV2", weight=0.4)
def close(c: Case) -> Fetches:
    q = Queue(c, c.chance())
    states = [q.node("QueueIsClosed")]
    for _ in range(c.between(1, 2)):
        q.node("QueueClose", **c.flags("cancel_pending_enqueues"))
        states.append(q.node("QueueIsClosed"))
    return states + q.drain()
