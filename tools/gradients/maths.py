"""Writes the goldens of the gradients of elementwise functions, reductions, products and segments.

Run it with TensorFlow 2.19.1:

    python -m tools.gradients.maths
"""

from typing import Any

import numpy as np
import tensorflow as tf

from tools.gradients.harness import Case, Several, case, cplx, int64, positive, program, real, real32, write

HOLOMORPHIC = """Neg Square Exp Expm1 Log Log1p Sin Cos Tan Asin Acos Atan Sinh Cosh Asinh Acosh Atanh
    Inv Reciprocal Sqrt Rsqrt Tanh Sigmoid""".split()
EVERYWHERE = """Neg Sign Abs Square Exp Expm1 Sin Cos Atan Sinh Cosh Asinh Tanh Sigmoid Erf Erfc Dawsn
    FresnelCos FresnelSin BesselI0 BesselI0e BesselI1 BesselI1e BesselJ0 BesselJ1 Floor Ceil Round Rint""".split()
ABOVE_ZERO = """Log Log1p Inv Reciprocal Sqrt Rsqrt Lgamma Digamma Expint Spence
    BesselK0 BesselK0e BesselK1 BesselK1e BesselY0 BesselY1""".split()
BROADCASTS = [((2, 3), (2, 3)), ((2, 3), (3,)), ((), (2, 2)), ((2, 1, 3), (2, 1)), ((1, 3), (3,)), ((0, 2), (1, 2))]
AXES = [[1], [0, 2], -1, [0, 1, 2], [], int64([-1, 0])]
FLAGS = [(a, b) for a in (False, True) for b in (False, True)]
TIED = [[1.0, 3.0, 3.0], [2.0, 2.0, 2.0], [1.0, 1.0, 3.0]]
ZEROS = [[1.5, 0.0, 2.0], [0.0, 3.0, 0.0], [1.0, 2.0, 3.0]]

UNARY = [
    *(case(op, real(2, 3)) for op in EVERYWHERE),
    *(case(op, positive(2, 3)) for op in ABOVE_ZERO),
    *(case(op, real(5, low=-0.75, high=0.75)) for op in "Tan Asin Acos Atanh Erfinv".split()),
    *(case(op, cplx(3)) for op in HOLOMORPHIC),
    *(case(op, [0.0, 1.0]).but(smooth=False, second_order=False) for op in "Abs BesselI1 BesselI1e BesselJ1".split()),
    *(case(op, real(4, dtype=np.float16)) for op in "Tanh Square Erf".split()),
    case("Spence", [1.0, 2.0]).but(second_order=False),
    case("Acosh", real(5, low=1.25, high=3)),
    case("Ndtri", real(5, low=0.125, high=0.875)),
    *(
        case(f"{op}Grad", x(3), x(3))
        for op in "Inv Reciprocal Sqrt Rsqrt Tanh Sigmoid".split()
        for x in (positive, cplx)
    ),
]

BINARY = [
    *(case(op, real(*a), positive(*b)) for op in "AddV2 Sub Mul RealDiv Maximum".split() for a, b in BROADCASTS),
    *(
        case(op, positive(2, 1, 3), positive(2, 1))
        for op in """Add Div DivNoNan MulNoNan FloorMod FloorDiv TruncateDiv Pow SquaredDifference Atan2 Minimum
            Xlogy Xlog1py Xdivy Igamma Igammac""".split()
    ),
    *(case(op, cplx(2, 2), cplx(2)) for op in "AddV2 Sub Mul RealDiv DivNoNan Pow".split()),
    *(case(op, [0.0, 0.0, 1.5], [0.0, 2.0, 3.0]).but(smooth=False, second_order=False) for op in ("Xlogy", "Xdivy")),
    *(case(op, TIED, [1.0, 2.0, 3.0]).but(smooth=False) for op in ("Maximum", "Minimum")),
    case("DivNoNan", real(3, 3), ZEROS).but(smooth=False),
    case("MulNoNan", [np.inf, 2.0], [0.0, 3.0]).but(smooth=False, second_order=False),
    case("Pow", [-2.0, 0.0, 1.5], [3.0, 2.0, 2.0]).but(smooth=False),
    case("Mul", real32(2, 3), real32(3)),
    case("NextAfter", real(2, 3), real(3)),
    case("Polygamma", [1.0, 2.0], positive(2, 2)),
    case("Zeta", [2.0, 3.5], positive(2, 2)),
    case("Betainc", positive(3), positive(3), real(3, low=0.125, high=0.875)),
    case("Cross", real(2, 3), real(2, 3)),
    case("AddN", Several(real(2, 2), real(2, 2), real(2, 2))),
    case("AccumulateNV2", Several(real(3), real(3)), shape=[3]).but(eager=False),
    case("Select", [True, False], real(2, 3), real(2, 3)),
    case("Select", [[True, False], [False, False]], real(2, 2), real(2, 2)),
    case("SelectV2", [[True], [False]], real(3), real()),
    case("SelectV2", [True, False, True], real(2, 3), real(2, 3)),
    case("ClipByValue", real(3, 3), -0.5, 0.75),
    case("ClipByValue", real(6), real(6, low=-1, high=0), real(6, low=0, high=1)),
    case("ClipByValue", [1.0, 2.0, 3.0], 1.0, 3.0).but(smooth=False),
    program("SelfProduct", lambda x: x * x / (x + 3), real(2, 3)),
]

CONVERSIONS = [
    case("Cast", real(3), DstT=tf.float32),
    case("Cast", real(3, dtype=np.float16), DstT=tf.float32),
    case("Cast", real(3), DstT=tf.complex128),
    case("Cast", cplx(3), DstT=tf.float64),
    case("Conj", cplx(3)),
    case("Complex", real(2, 2), real(2), Tout=tf.complex128),
    *(case(op, cplx(3), Tout=tf.float64) for op in "Real Imag Angle ComplexAbs".split()),
    case("ComplexAbs", np.array([0, 1 + 2j], np.complex64)),
    case("Complex", real32(2), real32(2)),
]

REDUCTIONS = [
    *(case(op, real(2, 3, 2), axes) for op in "Sum Mean Max Prod".split() for axes in AXES),
    *(case(op, real(2, 3, 2), [0, -1], keep_dims=True) for op in "Sum Mean Min Prod EuclideanNorm".split()),
    *(case(op, real(0, 3), 1) for op in "Sum Mean Max Prod".split()),
    *(case(op, real(), []) for op in "Sum Mean Max".split()),
    *(case(op, cplx(2, 3), 1) for op in "Sum Mean Prod".split()),
    *(case(op, TIED, 1).but(smooth=False) for op in ("Max", "Min")),
    case("EuclideanNorm", real(2, 3), 1),
    case("Prod", ZEROS, 1).but(second_order=False),
    case("Cumprod", ZEROS, 1).but(smooth=False, second_order=False),
    *(case(op, real(2, 3), -1, exclusive=a, reverse=b) for op in ("Cumsum", "Cumprod") for a, b in FLAGS),
    *(case("CumulativeLogsumexp", real(3, 2), 0, reverse=b).but(second_order=False) for b in (False, True)),
    case("CumulativeLogsumexp", real32(4), 0, exclusive=True).but(second_order=False),
]


def product(op: str, left: tuple[int, ...], right: tuple[int, ...], a: bool, b: bool) -> Case:
    """Multiplies batches of 2x3 and 3x4 matrices, which are stored flipped if a and b say so."""
    x, y = real(*left, *((3, 2) if a else (2, 3))), real(*right, *((4, 3) if b else (3, 4)))
    return case(op, x, y, transpose_a=a, transpose_b=b) if op == "MatMul" else case(op, x, y, adj_x=a, adj_y=b)


PRODUCTS = [
    *(product("MatMul", (), (), a, b) for a, b in FLAGS),
    *(product("BatchMatMulV2", (2,), right, a, b) for right in ((), (2,)) for a, b in FLAGS),
    *(case("MatMul", cplx(2, 2), cplx(2, 2), transpose_a=a, transpose_b=b) for a, b in FLAGS),
    *(case("BatchMatMulV2", cplx(2, 2, 2), cplx(2, 2), adj_x=a, adj_y=b) for a, b in FLAGS),
    product("BatchMatMul", (2,), (2,), False, True),
    product("BatchMatMulV2", (2, 1), (2,), False, False),
    product("BatchMatMulV2", (), (1, 2), True, False),
    case("BatchMatMulV3", real(2, 2, 3), real(1, 3, 2), Tout=tf.float64),
    case("SparseMatMul", real32(2, 3), real32(4, 3), transpose_b=True),
    case("SparseMatMul", tf.cast(real32(2, 3), tf.bfloat16), real32(3, 2)),
]

SIZES = {"a": 2, "b": 3, "c": 2, "d": 1, "e": 3}


def einsum(equation: str, *batches: tuple[int, ...]) -> Case:
    """Takes the sizes that the ellipsis stands for in each operand, if it has one."""
    operands = []
    for i, subscript in enumerate(equation.split("->")[0].replace("...", ".").split(",")):
        operands.append(real(*(n for label in subscript for n in (batches[i] if label == "." else [SIZES[label]]))))
    return case("Einsum", Several(*operands), equation=equation)


EINSUMS = [
    *map(
        einsum, "ab->ba abc->b aa->a aca-> a->aa ab,bc->ac abc,cde->abde abc,aec->aeb a,b->ab ab,ab-> ab,ce->b".split()
    ),
    *map(einsum, "aab,bc->c abb,ae->ab ,a->a".split()),
    einsum("a...b->...", (2, 1)),
    einsum("...ab,bc->...ac", (2,), ()),
    einsum("...ab,...bc->...ac", (2,), (2,)),
    einsum("...ab,...bc->...ac", (2, 1), (3,)),
    einsum("a...b,b...e->a...", (1,), (2, 2)),
    einsum("...a,...a->a", (), ()),
    case("Einsum", Several(cplx(2, 3), cplx(3)), equation="ab,b->a"),
]

IDS = [0, 0, 2, 2, 2]
ROWS = [[1.0, 0.0], [1.0, 0.0], [2.0, 3.0], [0.0, 3.0], [2.0, 1.0]]
KINDS = ("Sum", "Mean", "SqrtN")


def segment_transpose(kind: str, power: float) -> Case:
    """The op divides each row by a power of the length of its segment, and adds it to the row of its index."""

    def reference(rows: Any, indices: Any, ids: Any, count: Any) -> Any:
        lengths = np.bincount(ids)[ids, None]
        return tf.math.unsorted_segment_sum(tf.gather(rows, ids) / lengths**power, indices, count)

    return case(f"SparseSegment{kind}Grad", real(3, 2), [3, 0, 3, 1, 0], IDS, 5).but(reference=reference)


SEGMENTS = [
    *(case(f"Segment{kind}", real(5, 2), [0, 0, 1, 2, 2]) for kind in "Sum Mean Max Min Prod".split()),
    # For an empty segment, TensorFlow's second order is NaN.
    *(case(f"Segment{kind}", real(5, 2), IDS).but(second_order=False) for kind in ("Mean", "Min")),
    case("UnsortedSegmentMax", real(5, 2), [2, 0, -1, 2, 0], 4).but(second_order=False),
    *(case(f"UnsortedSegment{kind}", real(5, 2), [1, 0, -1, 1, 0], 2) for kind in "Sum Max Min Prod".split()),
    *(case(f"UnsortedSegment{kind}", real(2, 2, 3), int64([[1, 0], [1, 1]]), 2) for kind in ("Sum", "Max")),
    *(case(f"Segment{kind}", ROWS, IDS).but(smooth=kind == "Prod", second_order=False) for kind in ("Max", "Prod")),
    *(case(f"UnsortedSegment{kind}", ROWS, IDS, 3).but(smooth=False, second_order=False) for kind in ("Min", "Prod")),
    *(
        case(f"SparseSegment{k}", real(4, 2), [3, 0, 3, 1, 0], IDS, sparse_gradient=b)
        for k in KINDS
        for b in (False, True)
    ),
    *(case(f"SparseSegment{k}WithNumSegments", real(4, 2), int64([3, 0, 3, 1, 0]), IDS, 4) for k in KINDS),
    *map(segment_transpose, KINDS, (0, 1, 0.5)),
]

if __name__ == "__main__":
    write("maths", UNARY + BINARY + CONVERSIONS + REDUCTIONS + PRODUCTS + EINSUMS + SEGMENTS)
