"""Matrix products, factorisations and Fourier transforms."""

import math
from dataclasses import replace

import numpy as np

from ..case import F32, F64, Case, Fetches, Shape, is_half, kind, ops
from ..compare import normwise, summed
from ..graph import Ref


def _product_sizes(c: Case, t: np.dtype) -> Shape:
    sizes = [c.width(17 if is_half(t) else 33) for _ in range(3)]
    if c.chance(0.08) and not c.bad:
        sizes[c.between(0, 2)] = 0
    return sizes


@ops("MatMul BatchMatMulV2 BatchMatMul BatchMatMulV3", weight=3)
def matmul(c: Case) -> Fetches:
    t = c.dtype(attr="Ta" if c.name == "BatchMatMulV3" else "T")
    if c.name == "BatchMatMulV3" and t.itemsize < 4:
        t = F32  # Its narrow kernels need a wider output.
    m, k, n = _product_sizes(c, t)
    batch = [] if c.name == "MatMul" else c.dims(c.between(0, 3), 1, 3)
    left, right = (batch, batch) if c.name == "BatchMatMul" or c.chance() else (c.narrowed(batch), c.narrowed(batch))
    flags = c.flags(*(("transpose_a", "transpose_b") if c.name == "MatMul" else ("adj_x", "adj_y")))
    flip_a, flip_b = (-1 if flag else 1 for flag in flags.values())
    c.tol = summed(k)
    return c.op(c.rand(left + [m, k][::flip_a], t), c.rand(right + [k + c.bad, n][::flip_b], t), **flags,
                **({"Tout": t} if c.name == "BatchMatMulV3" else {}))


_EQUATIONS = """
    abc,cde->abde aecd,abcd->acbe acbe,aecd->abcd abcd,cde->abe ab,bc->ac abc,cd->abd bij,bjk->bik bhqd,bhkd->bhqk
    ...ij,...jk->...ik ...a,ab->...b i,i-> i,j->ij ij,ij->ij ij,j->i ij,kl->ik ii->i ii-> ij->ji ijk->kj i->ii
    ...ii->...i a...b->b...a iij,jk->ik ,ab->ba
""".split()


@ops("Einsum", weight=3.75)
def einsum(c: Case) -> Fetches:
    t, equation = c.dtype(), c.pick(*_EQUATIONS, *_EQUATIONS[:4])
    if c.bad:
        equation = c.pick(*_EQUATIONS[:4])
    elif c.chance(0.25):
        terms = ["".join(c.random.sample("abcde", c.between(1, 4))) for _ in range(2)]
        used = sorted(set("".join(terms)))
        equation = ",".join(terms) + "->" + "".join(c.random.sample(used, c.between(0, len(used))))
    given, result = equation.split("->")
    labels = sorted(set(given) - set(",."))
    sizes = {label: c.between(1, 4) for label in labels}
    sizes[c.pick(*labels)] = c.width(33)
    batch = c.dims(c.between(0, 2), 1, 3)
    shapes = []
    for term in given.split(","):
        head, dots, tail = term.partition("...")
        shapes.append([sizes[a] for a in head] + (c.narrowed(batch) if dots else []) + [sizes[a] for a in tail])
    if c.bad:
        shapes[-1] = c.pick([d + 2 for d in shapes[-1]], shapes[-1][1:])
    c.tol = summed(math.prod(n for label, n in sizes.items() if label not in result))
    return c.op([c.rand(s, t) for s in shapes], equation=equation)


@ops("Cross")
def cross(c: Case) -> Fetches:
    t, shape = c.dtype(), c.twin([*c.dims(c.between(0, 2)), 3])
    c.tol = summed(4)
    return c.op(c.rand(shape, t), c.rand(shape, t))


def _conditioned(c: Case, t: np.dtype, shape: Shape, hermitian: bool = False) -> np.ndarray:
    """Draws matrices whose singular values lie between 1 and 3; positive definite ones if `hermitian`."""
    wide = "complex128" if kind(t) == "c" else F64
    u, _, v = np.linalg.svd(c.rand(shape, wide), full_matrices=False)
    s = c.rand([*shape[:-2], 1, min(shape[-2:])], F64, 1, 3)
    return (u * s @ (u.conj().swapaxes(-1, -2) if hermitian else v)).astype(t)


def _square(c: Case) -> Shape:
    return c.dims(c.between(0, 2), 1, 2) + [c.between(1, 9)] * 2


@ops("Cholesky MatrixInverse MatrixDeterminant LogMatrixDeterminant Lu")
def square_matrix(c: Case) -> Fetches:
    t, shape = c.dtype("f" if c.name == "Lu" else "fc", halves=False), _square(c)
    c.tol = normwise(256 if c.name == "Lu" else 128)
    x = c.rand(c.twin(shape), t) if c.bad else _conditioned(c, t, shape, hermitian=c.name == "Cholesky")
    return c.op(x, **c.flags(*["adjoint"] * (c.name == "MatrixInverse")))


@ops("MatrixSolve MatrixTriangularSolve")
def solve(c: Case) -> Fetches:
    t, shape = c.dtype(halves=False), _square(c)
    triangular = c.name == "MatrixTriangularSolve"
    rhs = c.rand([*shape[:-2], shape[-1] + c.bad, c.between(1, 5)], t)
    c.tol = normwise(128)
    return c.op(_conditioned(c, t, shape, hermitian=triangular), rhs, **c.flags("adjoint", *["lower"] * triangular))


@ops("MatrixSolveLs")
def least_squares(c: Case) -> Fetches:
    t, batch, (m, n) = c.dtype(halves=False), c.dims(c.between(0, 1)), c.dims(2, 1, 7)
    fast = c.chance()
    c.tol = normwise(256)
    return c.op(_conditioned(c, t, [*batch, m, n]), c.rand([*batch, m + c.bad, 2], t), c.pick(0, 0.5) * fast, fast=fast)


def _product(c: Case, a: Ref, b: Ref, **adjoints: bool) -> Ref:
    return c.node("BatchMatMulV2", a, b, **adjoints)


def _scaled_columns(c: Case, matrix: Ref, factors: Ref) -> Ref:
    return c.node("Mul", matrix, c.node("ExpandDims", factors, -2))


@ops("Qr Svd")
def factorise(c: Case) -> Fetches:
    """The signs of the factors are free, so the case fetches products in which they cancel."""
    t, shape = c.dtype(halves=False), c.dims(c.between(0, 1)) + c.dims(2, 1, 8)
    c.tol = normwise(256)
    if c.bad:
        return c.op(c.rand([3], t))
    if c.name == "Qr":
        q, r = c.op(c.rand(shape, t), full_matrices=c.chance())
        return [_product(c, q, r), _product(c, q, q, adj_x=True), c.node("Sub", r, c.node("MatrixBandPart", r, 0, -1))]
    if c.chance(0.25):
        return c.op(c.rand(shape, t), compute_uv=False)[0]
    s, *vectors = c.op(c.rand(shape, t), full_matrices=c.chance())
    u, v = (c.node("Slice", m, [0] * len(shape), [-1] * (len(shape) - 1) + [min(shape[-2:])]) for m in vectors)
    return [s, _product(c, _scaled_columns(c, u, s), v, adj_y=True), *(_product(c, m, m, adj_x=True) for m in vectors)]


@ops("SelfAdjointEigV2")
def eigh(c: Case) -> Fetches:
    x, vectors = c.rand(_square(c), c.dtype(halves=False)), c.chance(0.75)
    c.tol = normwise(256)
    e, v = c.op(x + x.conj().swapaxes(-1, -2), compute_v=vectors)
    return [e, _product(c, _scaled_columns(c, v, e), v, adj_y=True), _product(c, v, v, adj_x=True)] if vectors else e


def _signal_shape(c: Case) -> tuple[Shape, Shape]:
    rank = int(c.name[-2]) if c.name.endswith("D") else 1
    lengths = [c.pick(1, 2, 7, 8, 12, 31, 64, 100, 400, 512)] if rank == 1 else c.dims(rank, 1, 9)
    return c.dims(c.between(0, 2), 1, 3), lengths


@ops("FFT IFFT FFT2D IFFT2D FFT3D IFFT3D")
def fft(c: Case) -> Fetches:
    batch, lengths = _signal_shape(c)
    c.tol = normwise(64)
    return c.op(c.rand(lengths[1:] if c.bad else batch + lengths, c.dtype(attr="Tcomplex")))


@ops("RFFT IRFFT RFFT2D IRFFT2D RFFT3D IRFFT3D")
def real_fft(c: Case) -> Fetches:
    real, full = c.pick((F32, "complex64"), (F32, "complex64"), (F64, "complex128"))
    batch, lengths = _signal_shape(c)
    c.tol = normwise(64)
    if c.name.startswith("R"):  # Longer inputs are cropped.
        shape = [n - 1 if c.bad and n > 1 else n + c.pick(0, 0, 3) for n in lengths]
        return c.op(c.rand(batch + shape, real), lengths, Tcomplex=full)
    spectrum = np.fft.rfftn(c.rand(batch + lengths, F64), axes=range(-len(lengths), 0))
    return c.op(spectrum.astype(full), lengths, Treal=real)


@ops("AudioSpectrogram")
def spectrogram(c: Case) -> Fetches:
    size = c.pick(8, 20, 64, 100)
    c.tol = replace(normwise(64), single=True)
    return c.op(c.rand([size + c.between(0, 200), c.between(1, 2)], F32, -1, 1), window_size=size,
                stride=c.between(4, size), magnitude_squared=c.chance())
