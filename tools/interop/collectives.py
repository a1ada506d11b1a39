"""Runs every kind of collective in groups of Tenon's workers and TensorFlow's, under a leader of either kind.

Run it with Go on the path, in an environment that has TensorFlow 2.19.1, whose servers listen on every interface:

    python tools/interop/collectives.py
"""

import contextlib
import itertools
import json
import multiprocessing
import random
import socket
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

ROOT = Path(__file__).resolve().parents[2]
SIZE = 4
PATIENCE = 120  # Seconds for one cluster.
Part = Callable[[int, dict[str, Any]], Any]  # From a rank and the keys to a member's result.
instance_keys = itertools.count(100)


def on_all(part: Part) -> list[Any]:
    """Returns each member's result, or its error."""
    keys = {"group_size": SIZE, "group_key": 7, "instance_key": next(instance_keys)}

    def member(rank: int) -> Any:
        with tf.device(f"/job:worker/replica:0/task:{rank}/device:CPU:0"):
            return part(rank, keys)

    def call(function: Any) -> Any:
        try:
            return function().numpy()
        except tf.errors.OpError as error:
            return error

    functions = [tf.function(member, autograph=False).get_concrete_function(rank) for rank in range(SIZE)]
    with ThreadPoolExecutor(SIZE) as pool:
        return list(pool.map(call, functions))


def expect(what: str, part: Part, want: Callable[[int], Any]) -> None:
    for rank, got in enumerate(on_all(part)):
        assert not isinstance(got, Exception), f"{what}, rank {rank}: {got}"
        np.testing.assert_array_equal(got, want(rank), err_msg=f"{what}, rank {rank}")
    print("equal:", what, flush=True)


def values(rank: int, length: int, dtype: Any = tf.float32) -> Any:
    return tf.cast(tf.range(length) % 3 + rank + 1, dtype)


def reduce(x: Any, keys: dict[str, Any], merge: str = "Add", final: str = "Id", **attrs: Any) -> Any:
    return tf.raw_ops.CollectiveReduceV2(input=x, ordering_token=[], merge_op=merge, final_op=final, **keys, **attrs)


def everyone(length: int, dtype: Any = tf.float32) -> Any:
    return np.stack([values(rank, length, dtype) for rank in range(SIZE)])


def check_merge(dtype: Any, merge: str, reference: Any) -> None:
    want = (reference(everyone(100, tf.float64), axis=0) / SIZE).astype(dtype.as_numpy_dtype)
    what = f"{merge} of {dtype.name}"
    expect(what, lambda rank, keys: reduce(values(rank, 100, dtype), keys, merge, "Div"), lambda _: want)


def check_broadcast(source: int) -> None:
    def part(rank: int, keys: dict[str, Any]) -> Any:
        if rank == source:
            return tf.raw_ops.CollectiveBcastSendV2(input=values(rank, 5000), **keys)
        return tf.raw_ops.CollectiveBcastRecvV2(T=tf.float32, shape=[5000], **keys)

    expect(f"a broadcast from {source}", part, lambda _: values(source, 5000))


def check_collectives() -> None:
    check_merge(tf.bfloat16, "Add", np.sum)
    check_merge(tf.float16, "Min", np.min)
    check_merge(tf.float64, "Max", np.max)
    check_merge(tf.int32, "Mul", np.prod)
    check_merge(tf.int64, "Add", np.sum)
    for source in range(SIZE):
        check_broadcast(source)
    expect(
        "a gather",
        lambda rank, keys: tf.raw_ops.CollectiveGatherV2(input=values(rank, 3), ordering_token=[], **keys),
        lambda _: everyone(3).ravel(),
    )
    expect(
        "an all-to-all",
        lambda rank, keys: tf.raw_ops.CollectiveAllToAllV2(input=values(rank, SIZE), ordering_token=[], **keys),
        lambda rank: everyone(SIZE)[:, rank],
    )
    expect(
        "given subdivisions",
        lambda rank, keys: tf.raw_ops.CollectiveReduce(
            input=values(rank, 300), merge_op="Add", final_op="Id", subdiv_offsets=[0, -1], **keys
        ),
        lambda _: everyone(300).sum(0),
    )
    large = 4_500_000
    expect(
        "subdivisions by size",
        lambda rank, keys: tf.reduce_max(reduce(values(rank, large), keys, max_subdivs_per_device=2)),
        lambda _: everyone(3).sum(0).max(),
    )

    def in_loop(rank: int, keys: dict[str, Any]) -> Any:
        return tf.while_loop(lambda i, _: i < 3, lambda i, x: (i + 1, reduce(x, keys)), (0, values(rank, 40)))[1]

    expect("a loop", in_loop, lambda _: everyone(40).sum(0) * SIZE**2)

    def late(rank: int, keys: dict[str, Any]) -> Any:
        until = tf.timestamp() + (1.5 if rank == 2 else 0)
        waited = tf.while_loop(lambda _: tf.timestamp() < until, lambda i: (i + 1,), (0,))
        with tf.control_dependencies(tf.nest.flatten(waited)):
            return reduce(values(rank, 100), keys)

    expect("a member that is late, and so is watched", late, lambda _: everyone(100).sum(0))

    # This comes last, since a real task takes part in nothing after a failure.
    for got in on_all(lambda rank, keys: reduce(values(rank, 100 + (rank == 1)), keys)):
        assert isinstance(got, tf.errors.InvalidArgumentError), f"with shapes that differ, got {got!r}"
    print("refused: shapes that differ", flush=True)


def free_addresses(count: int) -> list[str]:
    """Picks ports below those that outgoing connections take."""
    found: list[str] = []
    for port in random.sample(range(10000, 20000), 1000):
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            found.append(f"127.0.0.1:{port}")
    return found[:count]


def real_worker(workers: list[str], task: int) -> None:
    tf.distribute.Server({"worker": workers}, "worker", task, "grpc").join()


def client(workers: list[str], address: str) -> None:
    cluster = tf.train.ClusterSpec({"chief": [address], "worker": workers})
    tf.config.experimental_connect_to_cluster(cluster, job_name="chief")
    check_collectives()


def check_cluster(tenon: Path, real: tuple[int, ...]) -> None:
    print("TensorFlow runs the tasks", real, flush=True)
    address, *workers = free_addresses(SIZE + 1)
    with contextlib.ExitStack() as running:

        def fork(target: Callable[..., None], *arguments: Any) -> Any:
            process = multiprocessing.get_context("fork").Process(target=target, args=arguments)
            process.start()
            running.callback(process.join)
            running.callback(process.kill)
            return process

        for task in range(SIZE):
            if task in real:
                fork(real_worker, workers, task)
            else:
                flags = ["--task", str(task), "--cluster", json.dumps({"worker": workers}), "--log-level", "error"]
                running.callback(running.enter_context(subprocess.Popen([tenon, "worker", *flags])).kill)
        checks = fork(client, workers, address)
        checks.join(PATIENCE)
        assert checks.exitcode == 0, "the checks have failed or are stuck"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        tenon = Path(folder) / "tenon"
        subprocess.run(["go", "build", "-o", tenon, "./cmd/tenon"], cwd=ROOT, check=True)
        check_cluster(tenon, real=(0, 2))
        check_cluster(tenon, real=(1, 3))


if __name__ == "__main__":
    main()
