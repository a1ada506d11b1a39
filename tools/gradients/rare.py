"""Writes the goldens of the gradients of ops that few models use.

Run it with TensorFlow 2.19.1:

    python -m tools.gradients.rare
"""

from typing import Any

import numpy as np
import tensorflow as tf

from tools.gradients.harness import case, cplx, positive, real, real32, write


def top_of_columns(x: Any) -> Any:
    return tf.transpose(tf.math.top_k(tf.transpose(x), 2).values)


POOL = {"pooling_ratio": [1, 1.4, 2.2, 1], "deterministic": True, "seed": 3, "seed2": 5}
CASES = [
    *(
        case(f"Fractional{k}Pool", real(2, 5, 7, 2), overlapping=b, **POOL)
        for k in ("Avg", "Max")
        for b in (False, True)
    ),
    case("FractionalMaxPool", np.round(real(1, 5, 7, 1) / 2), overlapping=True, **POOL).but(smooth=False),
    case("ApproxTopK", real32(2, 5), k=2).but(reference=lambda x: tf.math.top_k(x, 2).values),
    case("ApproxTopK", real32(4, 3), k=2, reduction_dimension=0).but(reference=top_of_columns),
    case("IsotonicRegression", real(3, 5), output_dtype=tf.float64),
    case("BandedTriangularSolve", positive(2, 4), real(2, 4, 2)),
    case("BandedTriangularSolve", positive(2, 3, 4), real(4, 1), lower=False, adjoint=True),
    case("BandedTriangularSolve", cplx(2, 3) + 2, cplx(3, 1), adjoint=True),
    *(
        case("StatelessParameterizedTruncatedNormal", [4, 2], [1, 2], real(2) / 4, positive(), low, low + 2).but(
            smooth=False
        )
        for low in (-0.75, 1.0)
    ),
]

if __name__ == "__main__":
    write("rare", CASES)
