package gradients

import (
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op/raw"
	"github.com/tenon-ml/tenon/status"
)

func addDecompositions(t table) {
	t.add("Cholesky", choleskyRule)
	t.add("Qr", qrRule)
	t.add("SelfAdjointEigV2", hermitianEigenRule)
	t.add("Eig", eigenRule)
	t.add("Svd", svdRule)
}

// choleskyRule gives a Hermitian gradient, as TensorFlow does, although the op reads only the lower triangle.
func choleskyRule(c *Call) []*eager.Handle {
	m, l := matrices{c.S}, c.Out[0]
	divide := func(x *eager.Handle) *eager.Handle {
		return raw.MatrixTriangularSolve(c.S, l, x, raw.WithAdjoint(true))
	}
	whole := divide(m.adjoint(divide(m.lowerHalf(m.hMul(l, c.Up[0])))))
	return []*eager.Handle{raw.Mul(c.S, m.plusAdjoint(whole), 0.5)}
}

func qrRule(c *Call) []*eager.Handle {
	m, q, r, upQ, upR := matrices{c.S}, c.Out[0], c.Out[1], c.Upstream(0), c.Upstream(1)
	switch rows, columns := staticSize(r, rowAxis), staticSize(r, columnAxis); {
	case min(rows, columns) < 0:
	case rows > columns:
		return []*eager.Handle{eager.Poison(status.Errorf(status.Unimplemented,
			"a full factorisation of %d rows and only %d columns has no gradient; leave full_matrices off", rows, columns))}
	case rows == columns:
		return []*eager.Handle{m.throughQR(q, r, upQ, upR)}
	}
	// The first columns decide q, and the others are only rotated by it.
	k := sizeOf(c.S, r, rowAxis)
	upRest := m.tail(upR, columnAxis, k)
	upQ = m.add(upQ, m.mulH(m.tail(c.In[0], columnAxis, k), upRest))
	first := m.throughQR(q, m.head(r, columnAxis, k), upQ, m.head(upR, columnAxis, k))
	return []*eager.Handle{raw.ConcatV2(c.S, []*eager.Handle{first, m.mul(q, upRest)}, columnAxis)}
}

// throughQR takes a square r.
func (m matrices) throughQR(q, r, upQ, upR *eager.Handle) *eager.Handle {
	mirrored := m.plusAdjoint(m.lowerHalf(m.sub(m.mulH(r, upR), m.hMul(upQ, q))))
	return m.adjoint(raw.MatrixTriangularSolve(m.s, r, m.adjoint(m.add(upQ, m.mul(q, mirrored))), raw.WithLower(false)))
}

func hermitianEigenRule(c *Call) []*eager.Handle {
	s, m, v := c.S, matrices{c.S}, c.Out[1]
	middle := raw.MatrixDiag(s, c.Upstream(0))
	if !c.Node.Bool("compute_v") {
		_, v = raw.SelfAdjointEigV2(s, c.In[0])
	} else if c.Up[1] != nil {
		middle = m.add(middle, raw.Mul(s, m.inverseGaps(c.Out[0]), m.hMul(v, c.Up[1])))
	}
	return []*eager.Handle{m.lowerHalf(m.plusAdjoint(m.mul(v, m.mulH(middle, v))))}
}

func eigenRule(c *Call) []*eager.Handle {
	s, m, v := c.S, matrices{c.S}, c.Out[1]
	middle := raw.MatrixDiag(s, c.Upstream(0))
	if !c.Node.Bool("compute_v") {
		_, v = raw.Eig(s, c.In[0], c.Out[0].DType())
	} else if c.Up[1] != nil {
		turn := m.hMul(v, c.Up[1])
		turn = m.sub(turn, m.scaleColumns(m.hMul(v, v), m.realPart(raw.MatrixDiagPart(s, turn)))) // Lengths stay 1.
		middle = m.add(middle, raw.Mul(s, conjugate(s, m.inverseGaps(c.Out[0])), turn))
	}
	return []*eager.Handle{raw.Cast(s, raw.MatrixSolve(s, v, m.mulH(middle, v), raw.WithAdjoint(true)),
		c.In[0].DType())}
}

// singularSide is the left or the right singular vectors, with their gradient, which may be absent.
type singularSide struct{ all, up *eager.Handle }

func svdRule(c *Call) []*eager.Handle {
	s, m, values := c.S, matrices{c.S}, c.Out[0]
	left, right := singularSide{c.Out[1], c.Up[1]}, singularSide{c.Out[2], c.Up[2]}
	if !c.Node.Bool("compute_uv") {
		_, u, v := raw.Svd(s, c.In[0])
		left, right = singularSide{all: u}, singularSide{all: v}
	}
	k := sizeOf(s, values, -1)
	u, v := m.head(left.all, columnAxis, k), m.head(right.all, columnAxis, k)
	total := m.mulH(m.scaleColumns(u, m.realPart(c.Upstream(0))), v)
	if left.up != nil {
		total = m.add(total, m.mulH(m.throughSingularVectors(left, u, values, false), v))
	}
	if right.up != nil {
		total = m.add(total, m.mulH(u, m.throughSingularVectors(right, v, values, true)))
	}
	return []*eager.Handle{total}
}

// throughSingularVectors returns X such that a side adds X·otherᴴ to the gradient of own·values·otherᴴ. own is
// the vectors that have values. Complex ones have a phase in common with the other side's, and only a phased side
// accounts for it.
func (m matrices) throughSingularVectors(side singularSide, own, values *eager.Handle, phased bool) *eager.Handle {
	s, k := m.s, sizeOf(m.s, values, -1)
	up, inverse := m.head(side.up, columnAxis, k), m.safeReciprocal(values)
	turn := m.hMul(own, up)
	within := m.scaleColumns(m.plusAdjoint(raw.Mul(s, m.inverseGaps(raw.Square(s, values)), turn)), values)
	if core(own).DType().IsComplex() && phased {
		phase := m.diagonal(turn)
		within = m.add(within, m.scaleColumns(m.sub(phase, m.realPart(phase)), inverse))
	}
	result := m.mul(own, within)
	if rows := staticSize(own, rowAxis); rows >= 0 && rows == staticSize(values, -1) {
		return result
	}
	// The vectors may also leave their span, and then push any others aside.
	others, upOthers := m.tail(side.all, columnAxis, k), m.tail(side.up, columnAxis, k)
	outward := m.sub(m.sub(up, m.mul(own, turn)), m.mul(others, m.hMul(upOthers, own)))
	return m.add(result, m.scaleColumns(outward, inverse))
}
