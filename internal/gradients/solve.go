package gradients

import (
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op/raw"
)

func addSolvers(t table) {
	t.add("MatrixInverse", func(c *Call) []*eager.Handle {
		m, y := matrices{c.S}, c.Out[0]
		if c.Node.Bool("adjoint") {
			return []*eager.Handle{raw.Neg(c.S, m.mul(m.mulH(y, c.Up[0]), y))}
		}
		return []*eager.Handle{raw.Neg(c.S, m.hMul(y, m.mulH(c.Up[0], y)))}
	})
	t.add("MatrixDeterminant", func(c *Call) []*eager.Handle {
		return throughLogDeterminant(c, raw.Mul(c.S, c.Up[0], conjugate(c.S, c.Out[0])))
	})
	t.add("LogMatrixDeterminant", func(c *Call) []*eager.Handle { return throughLogDeterminant(c, c.Upstream(1)) })
	t.add("MatrixSolve", func(c *Call) []*eager.Handle {
		rhs := raw.MatrixSolve(c.S, c.In[0], c.Up[0], raw.WithAdjoint(!c.Node.Bool("adjoint")))
		return partials{
			func() *eager.Handle { return systemGradient(c, rhs) },
			func() *eager.Handle { return rhs },
		}.of(c)
	})
	t.add("MatrixTriangularSolve", triangularSolveRule)
	t.add("MatrixSolveLs", leastSquaresRule)
	t.add("MatrixSquareRoot", squareRootRule)
	t.add("TridiagonalMatMul", tridiagonalProductRule)
	t.add("TridiagonalSolve", tridiagonalSolveRule)
}

func throughLogDeterminant(c *Call, up *eager.Handle) []*eager.Handle {
	return []*eager.Handle{matrices{c.S}.scale(raw.MatrixInverse(c.S, c.In[0], raw.WithAdjoint(true)), up)}
}

// systemGradient returns the gradient of a linear system's matrix, given that of its right-hand side.
func systemGradient(c *Call, rhs *eager.Handle) *eager.Handle {
	left, right := rhs, c.Out[0]
	if c.Node.Bool("adjoint") {
		left, right = right, left
	}
	return raw.Neg(c.S, matrices{c.S}.mulH(left, right))
}

func triangularSolveRule(c *Call) []*eager.Handle {
	s, lower := c.S, c.Node.Bool("lower")
	rhs := raw.MatrixTriangularSolve(s, c.In[0], c.Up[0], raw.WithLower(lower),
		raw.WithAdjoint(!c.Node.Bool("adjoint")))
	below, above := 0, -1
	if lower {
		below, above = -1, 0
	}
	return partials{
		func() *eager.Handle {
			return sumLike(s, raw.MatrixBandPart(s, systemGradient(c, rhs), below, above), c.In[0])
		},
		func() *eager.Handle { return sumLike(s, rhs, c.In[1]) },
	}.of(c)
}

// leastSquaresRule works on the smaller of the two Gram matrices, since only that has full rank.
func leastSquaresRule(c *Call) []*eager.Handle {
	a, b, x, up := c.In[0], c.In[1], c.Out[0], c.Up[0]
	solver := func(s *eager.Scope, gram *eager.Handle) func(rhs *eager.Handle) *eager.Handle {
		if c.Node.Bool("fast") { // The other method ignores the regulariser.
			ridge := raw.AddV2(s, raw.MatrixDiagPart(s, gram), raw.Cast(s, c.In[2], a.DType()))
			gram = raw.MatrixSetDiag(s, gram, ridge)
		}
		return func(rhs *eager.Handle) *eager.Handle { return raw.MatrixSolve(s, gram, rhs) }
	}
	tall := func(s *eager.Scope) []*eager.Handle {
		m := matrices{s}
		z := solver(s, m.hMul(a, a))(up)
		az := m.mul(a, z)
		return []*eager.Handle{m.sub(m.mulH(m.sub(b, m.mul(a, x)), z), m.mulH(az, x)), az}
	}
	wide := func(s *eager.Scope) []*eager.Handle {
		m := matrices{s}
		solve := solver(s, m.mulH(a, a))
		z := solve(m.mul(a, up))
		return []*eager.Handle{m.sub(m.mulH(solve(b), m.sub(up, m.hMul(a, z))), m.mulH(z, x)), z}
	}
	switch rows, columns := staticSize(a, rowAxis), staticSize(a, columnAxis); {
	case min(rows, columns) < 0:
	case rows >= columns:
		return tall(c.S)
	default:
		return wide(c.S)
	}
	isTall := raw.GreaterEqual(c.S, sizeOf(c.S, a, rowAxis), sizeOf(c.S, a, columnAxis))
	results, err := c.S.If(isTall, tall, wide)
	if err != nil {
		return []*eager.Handle{eager.Poison(err), eager.Poison(err)}
	}
	return results
}

// squareRootRule solves Rᴴ·X + X·Rᴴ = up, as one system in all the elements of X.
func squareRootRule(c *Call) []*eager.Handle {
	s, m, root := c.S, matrices{c.S}, c.Out[0]
	kronecker := func(a, b *eager.Handle) *eager.Handle {
		return raw.Mul(s, raw.ExpandDims(s, raw.ExpandDims(s, a, -2), -1),
			raw.ExpandDims(s, raw.ExpandDims(s, b, -2), -4))
	}
	identity := m.diagonal(raw.OnesLike(s, root))
	system := m.add(kronecker(m.adjoint(root), identity), kronecker(identity, conjugate(s, root)))
	elements := raw.Square(s, sizeOf(s, root, rowAxis))
	solution := raw.MatrixSolve(s,
		raw.Reshape(s, system, vectorOf(s, -1, elements, elements)),
		raw.Reshape(s, c.Up[0], vectorOf(s, -1, elements, 1)))
	return []*eager.Handle{raw.Reshape(s, solution, shapeOf(s, root))}
}

// adjointBands takes the three diagonals of a matrix, the upper one first, and returns those of its adjoint.
func (m matrices) adjointBands(bands []*eager.Handle) []*eager.Handle {
	return []*eager.Handle{
		conjugate(m.s, m.next(bands[2], columnAxis)),
		conjugate(m.s, bands[1]),
		conjugate(m.s, m.previous(bands[0], columnAxis)),
	}
}

// bandOfMulH returns one of the three diagonals of a·bᴴ, as a matrix of one row.
func (m matrices) bandOfMulH(a, b *eager.Handle, band int) *eager.Handle {
	switch band {
	case 0:
		b = m.next(b, rowAxis)
	case 2:
		b = m.previous(b, rowAxis)
	}
	return raw.ExpandDims(m.s, raw.Sum(m.s, raw.Mul(m.s, a, conjugate(m.s, b)), columnAxis), rowAxis)
}

func tridiagonalProductRule(c *Call) []*eager.Handle {
	m := matrices{c.S}
	band := func(i int) func() *eager.Handle {
		return func() *eager.Handle { return m.bandOfMulH(c.Up[0], c.In[3], i) }
	}
	return partials{band(0), band(1), band(2), func() *eager.Handle {
		bands := m.adjointBands(c.In[:3])
		return raw.TridiagonalMatMul(c.S, bands[0], bands[1], bands[2], c.Up[0])
	}}.of(c)
}

func tridiagonalSolveRule(c *Call) []*eager.Handle {
	s, m := c.S, matrices{c.S}
	adjoint := raw.ConcatV2(s, m.adjointBands(raw.Split(s, rowAxis, c.In[0], 3)), rowAxis)
	rhs := c.sibling("TridiagonalSolve", adjoint, c.Up[0])
	return partials{
		func() *eager.Handle {
			bands := make([]*eager.Handle, 3)
			for i := range bands {
				bands[i] = m.bandOfMulH(rhs, c.Out[0], i)
			}
			return raw.Neg(s, raw.ConcatV2(s, bands, rowAxis))
		},
		func() *eager.Handle { return rhs },
	}.of(c)
}
