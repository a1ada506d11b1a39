"""Writes the goldens of ops that TensorFlow has no rule for, from equal functions.

Run it with TensorFlow 2.19.1:

    python -m tools.gradients.unreached
"""

from typing import Any

import tensorflow as tf

from tools.gradients.harness import case, cplx, program, real, real32, write

raw = tf.raw_ops
WINDOWS = {"ksize": [1, 2, 2, 1], "strides": [1, 1, 1, 1], "padding": "VALID"}


def scattered_list(x: Any) -> Any:
    items = raw.TensorListScatter(tensor=x, indices=[1, 0], element_shape=[2, 2])
    return raw.TensorListConcat(input_handle=items, element_dtype=x.dtype).tensor


def picked_by_pool(x: Any, y: Any, values: Any, *_: Any) -> Any:
    return raw.MaxPoolGradGrad(orig_input=x, orig_output=y, grad=values, **WINDOWS)


def inverse_real_3d(spectrum: Any, _: Any) -> Any:
    inner = tf.transpose(tf.signal.ifft2d(tf.transpose(spectrum, [2, 0, 1])), [1, 2, 0])
    return tf.signal.irfft(inner, [4])


def passed_within_range(gradient: Any, x: Any) -> Any:
    return raw.QuantizeAndDequantizeV4Grad(gradients=gradient, input=x, input_min=-1.0, input_max=1.0)[0]


def least_of_sparse(a: Any, b: Any) -> Any:
    return raw.SparseSparseMinimum(
        a_indices=[[0], [1]], a_values=a, a_shape=[3], b_indices=[[1], [2]], b_values=b, b_shape=[3]
    ).output_values


IMAGE = real32(1, 3, 3, 1)
POOLED, ARGMAX = tf.nn.max_pool_with_argmax(IMAGE, 2, 1, "VALID")
CASES = [
    program("TensorListScatter", scattered_list, real(2, 2, 2)).but(reference=lambda x: tf.concat([x[1], x[0]], 0)),
    case("MaxPoolGradGradV2", IMAGE, POOLED, real32(1, 3, 3, 1), [1, 2, 2, 1], [1] * 4, padding="VALID").but(
        reference=picked_by_pool
    ),
    case("MaxPoolGradGradWithArgmax", IMAGE, real32(1, 3, 3, 1), ARGMAX, **WINDOWS).but(
        reference=lambda x, values, _: picked_by_pool(x, POOLED, values)
    ),
    case("IRFFT3D", cplx(2, 2, 3), [2, 2, 4], Treal=tf.float64).but(reference=inverse_real_3d, tolerance=1e-6),
    program("QuantizeAndDequantizeV4Grad", passed_within_range, real32(6), real32(6)).but(
        reference=lambda g, x: tf.where(tf.abs(x) <= 1, g, 0)
    ),
    program("SparseSparseMinimum", least_of_sparse, real(2), real(2)).but(
        reference=lambda a, b: tf.minimum(tf.pad(a, [[0, 1]]), tf.pad(b, [[1, 0]]))
    ),
]

if __name__ == "__main__":
    write("unreached", CASES)
