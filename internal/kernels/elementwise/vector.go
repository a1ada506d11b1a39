package elementwise

import (
	"math"

	"github.com/tenon-ml/tenon/internal/broadcast"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// vectorBinary returns the kernel of a float32 op that package vec has for every kind of broadcast.
func vectorBinary(op vec.Binary) ops.Kernel {
	vectors := spread(costVector, func(c *ops.Call, lo, hi int) {
		op.Vectors(floats(c.Out[0])[lo:hi], floats(c.In[0])[lo:], floats(c.In[1])[lo:])
	})
	vectorScalar := spread(costVector, func(c *ops.Call, lo, hi int) {
		op.VectorScalar(floats(c.Out[0])[lo:hi], floats(c.In[0])[lo:], floats(c.In[1])[0])
	})
	scalarVector := spread(costVector, func(c *ops.Call, lo, hi int) {
		op.ScalarVector(floats(c.Out[0])[lo:hi], floats(c.In[0])[0], floats(c.In[1])[lo:])
	})
	return ops.Kernel{InPlace: true, Shape: func(s *ops.Shapes) error {
		shape, err := broadcastShape(s)
		if err != nil {
			return err
		}
		switch n, left, right := shape.Len(), s.In(0).Len(), s.In(1).Len(); {
		case !s.Binding():
			aliasNeutral(s, op)
		case n == 0 || left == n && right == n:
			s.Bind(vectors)
		case right == 1:
			s.Bind(vectorScalar)
		case left == 1:
			s.Bind(scalarVector)
		default:
			s.Bind(spread(costVector, vectorBlocks(op, broadcast.New(shape, s.In(0), s.In(1)))))
		}
		return nil
	}}
}

func floats(t *dense.Tensor) []float32 { return dense.Data[float32](t) }

// aliasNeutral spots x·1, 1·x, x/1 and x-0. The sum x+0 is not x, since it turns -0 into 0.
func aliasNeutral(s *ops.Shapes, op vec.Binary) {
	switch {
	case (op == vec.Mul || op == vec.Div) && isConstant(s, 1, 1), op == vec.Sub && isConstant(s, 1, 0):
		s.Alias(0, 0, 0)
	case op == vec.Mul && isConstant(s, 0, 1):
		s.Alias(0, 1, 0)
	}
}

// isConstant reports whether input i is a constant with one element, which has the bits of value.
func isConstant(s *ops.Shapes, i int, value float32) bool {
	if s.In(i).Len() != 1 {
		return false
	}
	t := s.Peek(i)
	return t != nil && math.Float32bits(floats(t)[0]) == math.Float32bits(value)
}

func vectorBlocks(op vec.Binary, plan *broadcast.Plan) func(c *ops.Call, lo, hi int) {
	return func(c *ops.Call, lo, hi int) {
		out, x, y := floats(c.Out[0]), floats(c.In[0]), floats(c.In[1])
		var b broadcast.Block
		for ; lo < hi; lo += b.Len() {
			plan.Block(&b, lo, hi)
			vectorBlock(op, &b, out[lo:][:b.Len()], x[b.At[0]:], y[b.At[1]:])
		}
	}
}

func vectorBlock(op vec.Binary, b *broadcast.Block, dst, x, y []float32) {
	switch {
	case b.ColStep[1] == 0 && b.RowStep[0] != 0:
		op.MatrixColumn(dst, x, y[:b.Rows])
	case b.ColStep[0] == 0 && b.RowStep[1] != 0:
		op.ColumnMatrix(dst, x[:b.Rows], y)
	case b.ColStep[1] == 0:
		for r, value := range y[:b.Rows] {
			op.VectorScalar(dst[r*b.Cols:][:b.Cols], x, value)
		}
	case b.ColStep[0] == 0:
		for r, value := range x[:b.Rows] {
			op.ScalarVector(dst[r*b.Cols:][:b.Cols], value, y)
		}
	case b.Cols < narrowRow && len(dst) >= 2*strip:
		narrowRows(op, b, dst, x, y)
	case b.RowStep[1] == 0:
		op.MatrixRow(dst, x, y[:b.Cols])
	default:
		op.RowMatrix(dst, x[:b.Cols], y)
	}
}

// narrowRow is the width below which a row, such as a pixel's three channels, is too short for a vector loop.
const narrowRow = 32

// narrowRows combines a matrix with a short row, which it first repeats to a whole number of vectors.
func narrowRows(op vec.Binary, b *broadcast.Block, dst, x, y []float32) {
	var scratch [strip]float32
	row := scratch[:strip/(16*b.Cols)*16*b.Cols]
	whole := len(dst) / len(row) * len(row)
	if b.RowStep[1] == 0 {
		broadcast.Repeat(row, y[:b.Cols])
		op.MatrixRow(dst[:whole], x, row)
		op.Vectors(dst[whole:], x[whole:], row)
	} else {
		broadcast.Repeat(row, x[:b.Cols])
		op.RowMatrix(dst[:whole], row, y)
		op.Vectors(dst[whole:], row, y[whole:])
	}
}
