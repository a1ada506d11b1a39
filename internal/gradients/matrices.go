package gradients

import (
	"strings"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/op/raw"
)

// The last two axes of a batch of matrices.
const (
	rowAxis    = -2
	columnAxis = -1
)

// matrices does algebra on batches of matrices, of any rank, known or not. An H in a name marks an adjoint operand.
type matrices struct{ s *eager.Scope }

func (m matrices) add(a, b *eager.Handle) *eager.Handle { return raw.AddV2(m.s, a, b) }
func (m matrices) sub(a, b *eager.Handle) *eager.Handle { return raw.Sub(m.s, a, b) }
func (m matrices) mul(a, b *eager.Handle) *eager.Handle { return raw.BatchMatMulV2(m.s, a, b) }

func (m matrices) hMul(a, b *eager.Handle) *eager.Handle {
	return raw.BatchMatMulV2(m.s, a, b, raw.WithAdjX(true))
}

func (m matrices) mulH(a, b *eager.Handle) *eager.Handle {
	return raw.BatchMatMulV2(m.s, a, b, raw.WithAdjY(true))
}

func (m matrices) adjoint(a *eager.Handle) *eager.Handle {
	return conjugate(m.s, raw.Einsum(m.s, []*eager.Handle{a}, "...ij->...ji"))
}

func (m matrices) plusAdjoint(a *eager.Handle) *eager.Handle { return m.add(a, m.adjoint(a)) }

// diagonal clears all else.
func (m matrices) diagonal(a *eager.Handle) *eager.Handle { return raw.MatrixBandPart(m.s, a, 0, 0) }

// lowerHalf keeps what is below the diagonal, and half of that.
func (m matrices) lowerHalf(a *eager.Handle) *eager.Handle {
	return m.sub(raw.MatrixBandPart(m.s, a, -1, 0), raw.Mul(m.s, m.diagonal(a), 0.5))
}

// realPart keeps the dtype.
func (m matrices) realPart(a *eager.Handle) *eager.Handle {
	if !core(a).DType().IsComplex() {
		return a
	}
	return raw.Mul(m.s, m.add(a, conjugate(m.s, a)), 0.5)
}

// scale multiplies each matrix by one of the factors.
func (m matrices) scale(a, factors *eager.Handle) *eager.Handle {
	return raw.Mul(m.s, a, raw.ExpandDims(m.s, raw.ExpandDims(m.s, factors, -1), -1))
}

// scaleColumns multiplies a by a diagonal matrix from the right.
func (m matrices) scaleColumns(a, factors *eager.Handle) *eager.Handle {
	return raw.Mul(m.s, a, raw.ExpandDims(m.s, factors, rowAxis))
}

// safeReciprocal is 0 at 0.
func (m matrices) safeReciprocal(x *eager.Handle) *eager.Handle {
	const guard = 1e-20
	return raw.RealDiv(m.s, x, raw.AddV2(m.s, raw.Square(m.s, x), guard))
}

// inverseGaps returns the matrix of 1/(e[j]-e[i]), with 0 where those are equal.
func (m matrices) inverseGaps(e *eager.Handle) *eager.Handle {
	gaps := m.safeReciprocal(m.sub(raw.ExpandDims(m.s, e, rowAxis), raw.ExpandDims(m.s, e, columnAxis)))
	return raw.MatrixSetDiag(m.s, gaps, zerosLike(m.s, e))
}

// head returns x[:n] along the rows or the columns, and tail x[n:].
func (m matrices) head(x *eager.Handle, axis int, n eager.Operand) *eager.Handle {
	return op.Slice(m.s, x, "..., :?"+strings.Repeat(", :", columnAxis-axis), n)
}

func (m matrices) tail(x *eager.Handle, axis int, n eager.Operand) *eager.Handle {
	return op.Slice(m.s, x, "..., ?:"+strings.Repeat(", :", columnAxis-axis), n)
}

// next puts in each place along an axis what follows it, and zeros at the end.
func (m matrices) next(x *eager.Handle, axis int) *eager.Handle {
	return raw.ConcatV2(m.s, []*eager.Handle{m.tail(x, axis, 1), zerosLike(m.s, m.head(x, axis, 1))}, axis)
}

// previous is the opposite of next.
func (m matrices) previous(x *eager.Handle, axis int) *eager.Handle {
	return raw.ConcatV2(m.s, []*eager.Handle{zerosLike(m.s, m.head(x, axis, 1)), m.head(x, axis, -1)}, axis)
}
