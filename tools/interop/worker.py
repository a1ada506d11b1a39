"""Has TensorFlow's Python clients drive `tenon worker`, alone and beside a real task.

Run it with Go on the path, in an environment that has TensorFlow 2.19.1:

    python tools/interop/worker.py [TENON]

The real task and the eager client listen on every interface, as all of TensorFlow's servers do.
"""

import json
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal
from tensorflow.core.protobuf.config_pb2 import CallableOptions
from tensorflow.python.data.ops.multi_device_iterator_ops import OwnedMultiDeviceIterator
from tensorflow.python.framework.ops import pack_eager_tensors

ROOT = Path(__file__).resolve().parents[2]
OURS, REAL, PS, HERE = "/job:worker/task:0", "/job:worker/task:1", "/job:ps/task:0", "/job:chief/task:0"
v1 = tf.compat.v1


@contextmanager
def raises(kind: type[Exception], text: str = "") -> Iterator[None]:
    try:
        yield
    except kind as error:
        assert text in str(error), error
    else:
        raise AssertionError(f"want {kind.__name__}")


def training(target: str) -> None:
    """Variables on a parameter server, a loop over two workers, a checkpoint and a graph that grows."""
    with tf.Graph().as_default(), tempfile.TemporaryDirectory() as folder, v1.Session(target) as session:
        assert len(session.list_devices()) == 3
        with tf.device(PS):
            old = v1.Variable([0.0, 0.0], use_resource=False)
            new = v1.Variable(0.0, use_resource=True)
        with tf.device(OURS):
            x = v1.placeholder(tf.float32, [2])
            loss = tf.reduce_sum(tf.square(old - x)) + tf.square(new - 3)
            step = v1.train.GradientDescentOptimizer(0.25).minimize(loss)
        session.run(v1.global_variables_initializer())
        for _ in range(30):
            session.run(step, {x: [1, 2]})
        saver = v1.train.Saver()
        path = saver.save(session, f"{folder}/state")
        session.run(v1.global_variables_initializer())
        saver.restore(session, path)
        assert_allclose(np.hstack(session.run([old, new])), [1, 2, 3], atol=1e-5)

        def body(i: tf.Tensor, value: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            with tf.device(REAL):
                value = value * x
            with tf.device(OURS):
                return i + 1, value + 1

        result = tf.while_loop(lambda i, _: i < 3, body, [0, x])[1]
        assert_allclose(session.run([result, tf.gradients(result, x)[0]], {x: [1, 2]}), [[4, 23], [7, 37]])


def calls_and_faults(target: str) -> None:
    with tf.Graph().as_default(), v1.Session(target) as session:
        a, b = v1.placeholder(tf.float32), v1.placeholder(tf.float32)
        with tf.device(REAL):
            first = tf.debugging.check_numerics(a * 2, "bad input")
        with tf.device(OURS):
            second = first + b
            waiting = tf.queue.FIFOQueue(1, tf.float32).dequeue()
        handle = session.partial_run_setup([first, second], [a, b])
        assert session.partial_run(handle, first, {a: 1}) == 2
        assert session.partial_run(handle, second, {b: 5}) == 7
        call = session._make_callable_from_options(CallableOptions(feed=[a.name, b.name], fetch=[second.name]))
        assert call(np.array(2, np.float32), np.array(1, np.float32)) == [5]
        with raises(tf.errors.InvalidArgumentError, "bad input"):
            session.run(second, {a: np.nan, b: 0})
        with raises(tf.errors.InvalidArgumentError):
            session.run(second, {a: 1})
        with raises(tf.errors.DeadlineExceededError):
            try:
                session.run(waiting, options=v1.RunOptions(timeout_in_ms=500))
            except tf.errors.CancelledError:  # On a busy machine, gRPC may reset the stream before the answer is out.
                session.run(waiting, options=v1.RunOptions(timeout_in_ms=2000))
        assert session.run([second, a], {a: 0, b: 1}) == [1, 0]


def sharing(target: str) -> None:
    with tf.Graph().as_default():
        with tf.device(PS):
            shared = v1.Variable(7, name="shared")
        with v1.Session(target) as session:
            session.run(shared.initializer)
        with v1.Session(target) as session:
            assert session.run(shared) == 7
        with v1.Session(target, config=v1.ConfigProto(isolate_session_state=True)) as session:
            with raises(tf.errors.FailedPreconditionError):
                session.run(shared)
        v1.Session.reset(target)
        with v1.Session(target) as session, raises(tf.errors.FailedPreconditionError):
            session.run(shared)


def on(device: str, function: Callable[..., tf.Tensor], *arguments: object) -> tf.Tensor:
    with tf.device(device):
        return function(*arguments)


def eager() -> None:
    """What crosses tasks besides plain tensors: lists, optionals and the client's own variables."""
    local, far = on(HERE, tf.Variable, 2.0), on(REAL, tf.Variable, 3.0)

    @tf.function
    def slope(x: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = x
            for i in tf.range(3):
                y = on(REAL, tf.multiply, y, x) if i > 0 else on(OURS, tf.square, y)
        return tape.gradient(y, x) * local, on(PS, tf.add, far, on(HERE, tf.negative, x))

    for caller in (OURS, REAL, HERE):
        assert_array_equal(on(caller, slope, tf.constant(2.0)), [64, 1])
    items = on(OURS, lambda: tf.raw_ops.TensorListReserve(element_shape=-1, num_elements=2, element_dtype=tf.int32))
    items = on(REAL, lambda: tf.raw_ops.TensorListSetItem(input_handle=items, index=1, item=5))
    stacked = on(OURS, lambda: tf.raw_ops.TensorListStack(input_handle=items, element_shape=-1, element_dtype=tf.int32))
    assert_array_equal(stacked, [0, 5])
    optional = on(OURS, tf.experimental.Optional.from_value, 4)
    assert on(REAL, lambda: tf.raw_ops.OptionalHasValue(optional=optional._variant_tensor))
    with tf.device(OURS):
        assert next(iter(tf.data.Dataset.range(3, 5).map(lambda n: n * n))) == 9
        prefetched = OwnedMultiDeviceIterator(tf.data.Dataset.range(5, 9), [f"{OURS}/cpu:0"], source_device=OURS)
        assert prefetched.get_next() == [5]


def packed() -> None:
    """A function whose ops each see the variable on their own task, whichever task leads it."""
    variables = [on(device, tf.Variable, value) for device, value in ((OURS, 100.0), (REAL, 20.0), (HERE, 3.0))]
    handle = pack_eager_tensors([variable.handle for variable in variables])

    @tf.function
    def reads() -> tf.Tensor:
        read = partial(tf.raw_ops.ReadVariableOp, resource=handle, dtype=tf.float32)
        return tf.stack([on(variable.device, read) for variable in variables])

    for caller in (OURS, REAL, PS, HERE):
        assert_array_equal(on(caller, reads), [100, 20, 3])


def main(stack: ExitStack) -> None:
    tenon = sys.argv[1] if len(sys.argv) > 1 else f"{stack.enter_context(tempfile.TemporaryDirectory())}/tenon"
    if len(sys.argv) == 1:
        subprocess.run(["go", "build", "-o", tenon, "./cmd/tenon"], cwd=ROOT, check=True)
    with ExitStack() as probes:
        sockets = [probes.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(4)]
        ours, real, ps, chief = (f"127.0.0.1:{probe.getsockname()[1]}" for probe in sockets)
    cluster = {"worker": [ours, real], "ps": [ps]}
    serve = f"import tensorflow as tf; tf.distribute.Server({cluster}, 'worker', 1).join()"
    worker = [tenon, "worker", "--log-level", "error", "--cluster", json.dumps(cluster), "--task", "0", "--job"]
    for command in ([*worker, "worker"], [*worker, "ps"], [sys.executable, "-c", serve]):
        stack.callback(stack.enter_context(subprocess.Popen(command)).kill)
    for name, master in {"Tenon": ours, "TensorFlow": real}.items():
        for scenario in (training, calls_and_faults, sharing):
            scenario(f"grpc://{master}")
            print(f"passed: {scenario.__name__}, with a master of {name}", flush=True)
    tf.config.experimental_connect_to_cluster(tf.train.ClusterSpec(cluster | {"chief": [chief]}), job_name="chief")
    eager()
    packed()
    print("passed: eager")


if __name__ == "__main__":
    with ExitStack() as resources:
        main(resources)
