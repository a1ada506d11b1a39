"""Times tf.function's training steps for the benchmark in internal/training, which starts it.

The arguments are a network's name and its sizes. Each line of input is a number of steps. The answer is a line with
the median nanoseconds of a step with Keras's Adam, and with TensorFlow's fused kernel.
"""

import statistics
import sys
import time
from typing import Any

import numpy as np
import tensorflow as tf

from tools.training.networks import BUILDERS, Step


def nanoseconds(step: Step, x: Any, labels: Any) -> int:
    start = time.perf_counter_ns()
    step(x, labels).numpy()
    return time.perf_counter_ns() - start


def main() -> None:
    network = BUILDERS[sys.argv[1]](*map(int, sys.argv[2:]))
    inputs, labels = network.batches(16, np.random.default_rng(1))
    batches = [(tf.constant(x), tf.constant(y)) for x, y in zip(inputs, labels, strict=True)]
    steps = network.keras_step(), network.fused_step()
    for line in sys.stdin:
        turn = [batches[i % len(batches)] for i in range(int(line))]
        print(*(statistics.median(nanoseconds(step, *batch) for batch in turn) for step in steps), flush=True)


if __name__ == "__main__":
    main()
