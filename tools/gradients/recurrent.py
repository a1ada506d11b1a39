"""Writes the goldens of the gradients of the ops that run whole recurrent layers.

TensorFlow has cuDNN's only on a GPU, so their goldens come from a network of plain ops. Finite differences tie those to
the kernels. Run it with TensorFlow 2.19.1:

    python -m tools.gradients.recurrent
"""

import dataclasses
from typing import Any

import numpy as np
import tensorflow as tf

from tools.gradients.harness import Case, int64, program, real, real32, write

STEPS, BATCH, UNITS = 3, 2, 2


def block(op: str, steps: int, **attrs: Any) -> Case:
    """TensorFlow differentiates only the cell and the output."""

    def function(*tensors: Any) -> Any:
        names = "seq_len_max x cs_prev h_prev w wci wcf wco b".split()
        results = getattr(tf.raw_ops, op)(**dict(zip(names, tensors, strict=True)), **attrs)
        return results.cs, results.h

    shapes = [(STEPS, BATCH, 3), (BATCH, UNITS), (BATCH, UNITS), (3 + UNITS, 4 * UNITS), *[(UNITS,)] * 3, (4 * UNITS,)]
    return program(op, function, int64(steps), *(real32(*shape, low=-1, high=1) for shape in shapes))


def block_v2() -> Case:
    """TensorFlow's rule takes the gates in the first version's order, which is wrong, so that version is asked."""
    first = block("BlockLSTM", STEPS, use_peephole=True, forget_bias=0.0, cell_clip=0.0)

    def reordered(gates: Any) -> Any:
        i, f, c, o = tf.split(gates, 4, -1)
        return tf.concat([i, c, f, o], -1)

    def reference(*tensors: Any) -> Any:
        return first.function(*tensors[:4], reordered(tensors[4]), *tensors[5:8], reordered(tensors[8]))

    return block("BlockLSTMV2", STEPS, use_peephole=True).but(reference=reference)


@dataclasses.dataclass(frozen=True)
class Network:
    op: str
    mode: str
    layers: int = 1
    directions: int = 1
    skips: bool = False
    projection: int = 0
    time_major: bool = True
    lengths: tuple[int, ...] = (STEPS,) * BATCH

    def weight_shapes(self) -> list[tuple[int, int]]:
        """Returns three matrices for each cell, and then two biases for each."""
        rows, outputs = {"lstm": 4, "gru": 3}.get(self.mode, 1) * UNITS, self.projection or UNITS
        depths = [0 if self.skips else UNITS] * self.directions
        depths += [self.directions * outputs] * self.directions * (self.layers - 1)
        matrices = [shape for depth in depths for shape in ((rows, depth), (rows, outputs), (self.projection, UNITS))]
        return matrices + [(1, rows)] * 2 * len(depths)

    def step(self, x: Any, h: Any, c: Any, weights: list[Any]) -> tuple[Any, Any]:
        of_input, of_state, projection, input_bias, state_bias = weights
        x = x @ tf.transpose(of_input) if of_input.shape[1] else tf.tile(x, [1, of_input.shape[0] // UNITS])
        a, b = x + input_bias, h @ tf.transpose(of_state) + state_bias
        if self.mode == "lstm":
            i, f, g, o = tf.split(a + b, 4, 1)
            c = tf.sigmoid(f) * c + tf.sigmoid(i) * tf.tanh(g)
            h = tf.sigmoid(o) * tf.tanh(c)
            return (h @ tf.transpose(projection) if self.projection else h), c
        if self.mode == "gru":
            r, z, _ = tf.split(tf.sigmoid(a + b), 3, 1)
            return z * h + (1 - z) * tf.tanh(a[:, -UNITS:] + r * b[:, -UNITS:]), c
        return (tf.tanh if self.mode == "rnn_tanh" else tf.nn.relu)(a + b), c

    def reference(self, x: Any, h: Any, c: Any, params: Any) -> Any:
        shapes, cells = self.weight_shapes(), self.layers * self.directions
        parts = list(map(tf.reshape, tf.split(params, [a * b for a, b in shapes]), shapes))
        hs, cs = (tf.unstack(tf.reshape(state, [cells, BATCH, -1])) for state in (h, c))
        xs, layer = tf.unstack(x, axis=0 if self.time_major else 1), []
        for n in range(cells):
            weights, ys = parts[3 * n : 3 * n + 3] + parts[3 * cells + 2 * n :][:2], {}
            for t in range(STEPS)[:: -1 if n % self.directions else 1]:
                running = np.array(self.lengths)[:, None] > t
                y, cell = self.step(xs[t], hs[n], cs[n], weights)
                ys[t], hs[n], cs[n] = (tf.where(running, *p) for p in ((y, 0 * y), (y, hs[n]), (cell, cs[n])))
            layer.append(ys)
            if len(layer) == self.directions:
                xs, layer = [tf.concat([ys[t] for ys in layer], 1) for t in range(STEPS)], []
        y = tf.stack(xs, 0 if self.time_major else 1)
        if self.mode == "lstm":
            return y, tf.reshape(hs, h.shape), tf.reshape(cs, c.shape)
        return y + 0 * tf.reduce_sum(c), tf.reshape(hs, h.shape)  # The unused operand gets zeros.

    def function(self, x: Any, h: Any, c: Any, params: Any) -> Any:
        more: dict[str, Any] = {}
        if self.op == "CudnnRNNV3":
            more = {"sequence_lengths": self.lengths, "num_proj": self.projection, "time_major": self.time_major}
        results = getattr(tf.raw_ops, self.op)(
            input=tf.ensure_shape(x, [None, None, UNITS]),
            input_h=tf.ensure_shape(h, h.shape),
            input_c=tf.ensure_shape(c, c.shape),
            params=params,
            rnn_mode=self.mode,
            input_mode="skip_input" if self.skips else "linear_input",
            direction="bidirectional" if self.directions == 2 else "unidirectional",
            **more,
        )
        return results[: 3 if self.mode == "lstm" else 2]

    def case(self) -> Case:
        def tensor(first: int, last: int) -> Any:
            return real(*((first, BATCH) if self.time_major else (BATCH, first)), last, low=-1, high=1)

        cells, size = self.layers * self.directions, sum(a * b for a, b in self.weight_shapes())
        inputs = tensor(STEPS, UNITS), tensor(cells, self.projection or UNITS), tensor(cells, UNITS), real(size) / 2
        return program(self.op, self.function, *inputs).but(reference=self.reference, second_order=False)


CASES = [
    block("BlockLSTM", STEPS, forget_bias=0.5, cell_clip=0.5),
    block("BlockLSTM", STEPS - 1, use_peephole=True),
    block_v2(),
    Network("CudnnRNN", "lstm").case(),
    Network("CudnnRNN", "rnn_tanh", layers=2, directions=2).case(),
    Network("CudnnRNNV2", "gru", skips=True).case(),
    Network("CudnnRNNV3", "rnn_relu", lengths=(1, 3)).case(),
    Network("CudnnRNNV3", "lstm", directions=2, projection=1, time_major=False, lengths=(3, 2)).case(),
]

if __name__ == "__main__":
    write("recurrent", CASES)
