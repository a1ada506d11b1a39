"""Writes the goldens of the gradients of factorisations, solvers and Fourier transforms.

Run it with TensorFlow 2.19.1:

    python -m tools.gradients.linalg
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf

from tools.gradients.harness import Case, case, cplx, program, real, write

raw = tf.raw_ops
BOTH = (False, True)
Draw = Callable[..., Any]


def regular(draw: Draw, *batch: int) -> Any:
    return draw(*batch, 3, 3) + 5 * np.eye(3)


def weighted(vectors: Any, weights: Any, others: Any) -> Any:
    """Returns a function of the vectors that their arbitrary signs or phases don't change."""
    return tf.matmul(vectors * tf.cast(weights, vectors.dtype), others, adjoint_b=True)


def solvers(draw: Draw) -> Iterator[Case]:
    for adjoint in BOTH:
        yield case("MatrixInverse", regular(draw, 2), adjoint=adjoint)
        yield case("MatrixSolve", regular(draw, 2), draw(2, 3, 2), adjoint=adjoint)
        for lower in BOTH:
            yield case("MatrixTriangularSolve", regular(draw), draw(3, 2), adjoint=adjoint, lower=lower)
    yield case("MatrixTriangularSolve", regular(draw, 2, 1), draw(2, 3, 1))
    yield case("TridiagonalMatMul", draw(2, 1, 4), draw(2, 1, 4), draw(2, 1, 4), draw(2, 4, 2))


def singular(x: Any, full: bool) -> Any:
    s, u, v = raw.Svd(input=x, full_matrices=full)
    k = s.shape[-1]
    return (
        tf.math.real(s),
        weighted(u[..., :k], np.arange(1.0, k + 1), v[..., :k]),
        weighted(u, np.arange(u.shape[-1]), u),
    )


def hermitian(x: Any) -> Any:
    e, v = raw.SelfAdjointEigV2(input=x + tf.linalg.adjoint(x))
    return e, weighted(v, [1.0, -2.0, 3.0], v)


def eigen(x: Any) -> Any:
    e, v = raw.Eig(input=x, Tout=tf.complex128)
    return weighted(v, e[:, None], v)


def factorisations(draw: Draw) -> Iterator[Case]:
    yield program("Cholesky", lambda x: raw.Cholesky(input=tf.matmul(x, x, adjoint_b=True)), regular(draw, 2))
    yield case("Cholesky", regular(draw).real).but(smooth=False)  # The gradient is shared with the unread half.
    yield program("SelfAdjointEigV2", hermitian, draw(2, 3, 3))
    yield program("Eig", eigen, draw(2, 3, 3))
    for shape in [(3, 3), (2, 3, 2), (2, 3)]:
        yield case("Qr", draw(*shape))
        yield program("Svd", lambda x: tf.math.real(raw.Svd(input=x, compute_uv=False)[0]), draw(*shape))
        for full in BOTH:  # For complex numbers, TensorFlow's second order is not what finite differences give.
            yield program("Svd", partial(singular, full=full), draw(*shape)).but(second_order=draw is real)


def least_squares(rows: int, columns: int, ridge: float) -> Case:
    def solve(a: Any, b: Any) -> Any:
        return raw.MatrixSolveLs(matrix=a, rhs=b, l2_regularizer=ridge)

    return program("MatrixSolveLs", solve, real(2, rows, columns), real(2, rows, 2))


# With complex numbers, TensorFlow's gradients of these lack a conjugate.
REAL_ONLY = [
    case("MatrixDeterminant", regular(real, 2)),
    case("LogMatrixDeterminant", real(2, 3, 3)),
    case("MatrixSquareRoot", regular(real, 2)),
    case("TridiagonalSolve", real(2, 3, 4) + np.array([[0], [6], [0]]), real(2, 4, 2)),
    *(least_squares(rows, 6 - rows, ridge) for rows in (4, 2) for ridge in (0.0, 0.5)),
    program("SelfAdjointEigV2", lambda x: raw.SelfAdjointEigV2(input=x, compute_v=False)[0], real(3, 3)),
    program("Eig", lambda x: tf.reduce_sum(raw.Eig(input=x, Tout=tf.complex128, compute_v=False)[0] ** 3), real(3, 3)),
]

LENGTHS = [("", [4]), ("", [5]), ("2D", [3, 4]), ("2D", [2, 5])]
TRANSFORMS = [
    *(case(f"{op}{suffix}", cplx(2, 2, 3, 2)) for op in ("FFT", "IFFT") for suffix in ("", "2D", "3D")),
    # TensorFlow's masks have single precision.
    *(case(f"RFFT{s}", real(2, *n), n, Tcomplex=tf.complex128).but(tolerance=1e-5) for s, n in LENGTHS),
    *(case(f"IRFFT{s}", cplx(2, *n[:-1], 3), n, Treal=tf.float64).but(tolerance=1e-5) for s, n in LENGTHS),
]

if __name__ == "__main__":
    write("linalg", [c for x in (real, cplx) for c in (*solvers(x), *factorisations(x))] + REAL_ONLY + TRANSFORMS)
