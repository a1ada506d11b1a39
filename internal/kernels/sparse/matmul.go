package sparse

import (
	"math/cmplx"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// product is a sparse matrix times a dense one, either of which may be transposed.
type product struct {
	a    coo
	b    *dense.Tensor
	rowA int // The column of a's indices that gives the result's row.
	// The element of b for term k of the result's column j is at k·termStride + j·columnStride.
	termStride, columnStride int
}

func matMul(n *ops.Node) ops.Kernel {
	var rowA, termB int
	if n.Bool("adjoint_a") {
		rowA = 1
	}
	if n.Bool("adjoint_b") {
		termB = 1
	}
	multiply := ops.Choose(n, n.Out[0],
		[]dense.DType{dense.Float32, dense.Float64, dense.Int32, dense.Int64, dense.Complex64, dense.Complex128},
		multiplyFloats, multiply[float64], multiply[int32], multiply[int64], multiply[complex64], multiply[complex128])
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			if _, _, err := cooSizes(s, 0, 1, 2); err != nil {
				return err
			}
			a, err := s.ShapeFrom(2)
			if !a.HasRank() {
				a = dense.OfRank(2)
			}
			b := s.In(3)
			if err == nil && (len(a) != 2 || len(b) != 2 || !dense.SizesAgree(a[1-rowA], b[termB])) {
				err = ops.Invalidf("a sparse %v and a dense %v are not matrices that can be multiplied", a, b)
			}
			if err == nil {
				s.SetDims(0, a[rowA], b[1-termB])
			}
			return err
		},
		Run: func(c *ops.Call) error {
			p := product{a: cooAt(c, 0), b: c.In[3], rowA: rowA, termStride: c.In[3].Shape()[1], columnStride: 1}
			if err := p.a.checkBounds(); err != nil {
				return err
			}
			if rowA == 1 {
				p.a.values = conjugated(p.a.values)
			}
			if termB == 1 {
				p.b, p.termStride, p.columnStride = conjugated(p.b), 1, p.termStride
			}
			c.Out[0].Zero()
			multiply(c.Out[0], p)
			return nil
		},
	}
}

func conjugated(t *dense.Tensor) *dense.Tensor {
	switch t.DType() {
	case dense.Complex64:
		return conjugatedAs[complex64](t)
	case dense.Complex128:
		return conjugatedAs[complex128](t)
	}
	return t
}

func conjugatedAs[T dense.Complex](t *dense.Tensor) *dense.Tensor {
	out := dense.Like(t)
	to := dense.Data[T](out)
	for i, z := range dense.Data[T](t) {
		to[i] = T(cmplx.Conj(complex128(z)))
	}
	return out
}

func multiply[T dense.Number](out *dense.Tensor, p product) {
	result, b, width := dense.Data[T](out), dense.Data[T](p.b), out.Shape()[1]
	for i, value := range dense.Data[T](p.a.values) {
		row := result[int(p.a.indices[2*i+p.rowA])*width:][:width]
		terms := b[int(p.a.indices[2*i+1-p.rowA])*p.termStride:]
		for j := range row {
			row[j] += value * terms[j*p.columnStride]
		}
	}
}

func multiplyFloats(out *dense.Tensor, p product) {
	const shortestVector = 8
	result, b, width := dense.Data[float32](out), dense.Data[float32](p.b), out.Shape()[1]
	if width < shortestVector || p.columnStride != 1 {
		multiply[float32](out, p)
		return
	}
	for i, value := range dense.Data[float32](p.a.values) {
		row := result[int(p.a.indices[2*i+p.rowA])*width:][:width]
		vec.Axpy(row, value, b[int(p.a.indices[2*i+1-p.rowA])*p.termStride:])
	}
}
