package array

import (
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels/strided"
	"github.com/tenon-ml/tenon/internal/ops"
)

// diagonals is a range of a matrix's diagonals, numbered upwards from the main one. Packed, they are rows of one
// length, the highest first.
type diagonals struct {
	low, high int
	// Whether the shorter diagonals above and below the main one end, rather than begin, with their rows.
	rightAbove, rightBelow bool
}

// diagonalRule is the shape rule of an op on diagonals, once it is known which.
type diagonalRule func(s *ops.Shapes, d diagonals) error

// onDiagonals returns the kernel that reads the diagonals from input at, or takes the main one in an op that has no
// such input. Until they are known, the output has the shape that meanwhile gives.
func onDiagonals(n *ops.Node, at int, meanwhile func(in dense.Shape) dense.Shape, rule diagonalRule) ops.Kernel {
	var aligned diagonals
	if strings.HasSuffix(n.Op(), "V3") {
		align := n.String("align")
		aligned.rightAbove, aligned.rightBelow = strings.HasPrefix(align, "RIGHT"), strings.HasSuffix(align, "RIGHT")
	}
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		if at >= s.NumIn() {
			return rule(s, aligned)
		}
		if shape := s.In(at); len(shape) > 1 || shape.Len() == 0 || shape.Len() > 2 {
			return ops.Invalidf("k must be one diagonal or a vector of two, and has the shape %v", shape)
		}
		k, known := s.Ints(at)
		if !known {
			s.Set(0, meanwhile(s.In(0)))
			return nil
		}
		d := aligned
		if d.low, d.high = k[0], k[len(k)-1]; d.low > d.high {
			return ops.Invalidf("k must give the lower diagonal first, and is %v", k)
		}
		return rule(s, d)
	}}
}

func anyShape(dense.Shape) dense.Shape { return dense.AnyShape() }

// packedShape returns the shape of the diagonals of input 0, or an error if it lacks some.
func (d diagonals) packedShape(s *ops.Shapes) (dense.Shape, error) {
	rows, cols, err := matrices(s)
	if err != nil {
		return nil, err
	}
	length := dense.Unknown
	if rows != dense.Unknown && cols != dense.Unknown {
		if d.low != 0 && (d.low <= -rows || d.low >= cols) || d.high != 0 && (d.high <= -rows || d.high >= cols) {
			return nil, ops.Invalidf("a matrix of %d by %d has no diagonals from %d to %d", rows, cols, d.low, d.high)
		}
		length = min(rows+min(d.high, 0), cols-max(d.low, 0))
	}
	shape := s.In(0)[:len(s.In(0))-2].Clone()
	if d.low != d.high {
		shape = append(shape, d.high-d.low+1)
	}
	return append(shape, length), nil
}

// pieces returns the copies from packed diagonals to their places in matrices.
func (d diagonals) pieces(matrix, packed dense.Shape) []piece {
	batch, rows, cols := matrix[:len(matrix)-2].Len(), matrix[len(matrix)-2], matrix[len(matrix)-1]
	longest := packed[len(packed)-1]
	along, across := []int{rows * cols, cols + 1}, []int{(d.high - d.low + 1) * longest, 1}
	var pieces []piece
	for k := max(d.low, 1-rows); k <= min(d.high, cols-1) && packed.Len() > 0; k++ {
		length, start := min(rows+min(k, 0), cols-max(k, 0)), (d.high-k)*longest
		if (k < 0 || d.rightAbove) && (k > 0 || d.rightBelow) {
			start += longest - length
		}
		pieces = append(pieces, piece{
			[]int{batch, length},
			strided.View{Offset: max(k, 0) - min(k, 0)*cols, Strides: along},
			strided.View{Offset: start, Strides: across},
		})
	}
	return pieces
}

// paddingAt returns the source of the value that fills the rest of an output: input i, or zero if there is none.
func paddingAt(s *ops.Shapes, i int) (int, error) {
	if i >= s.NumIn() {
		return fromZero, nil
	}
	return i, checkSingle(s, i)
}

func matrixDiagPart(n *ops.Node) ops.Kernel {
	return onDiagonals(n, 1, anyShape, func(s *ops.Shapes, d diagonals) error {
		out, err := d.packedShape(s)
		if err != nil {
			return err
		}
		padding, err := paddingAt(s, 2)
		if err != nil {
			return err
		}
		return planMoves(n, s, func(m *mover) {
			if d.low != d.high {
				m.take(out, 0, padding, strided.View{})
			}
			for _, p := range d.pieces(s.In(0), out) {
				m.add(p.box, 0, p.src, 0, p.dst)
			}
		}, out)
	})
}

func matrixSetDiag(n *ops.Node) ops.Kernel {
	return onDiagonals(n, 2, dense.Shape.Clone, func(s *ops.Shapes, d diagonals) error {
		in := s.In(0)
		packed, err := d.packedShape(s)
		if err != nil {
			return err
		}
		if !packed.Compatible(s.In(1)) {
			return ops.Invalidf("the diagonals of %v have the shape %v, and those given have %v", in, packed, s.In(1))
		}
		return planMoves(n, s, func(m *mover) {
			m.take(in, 0, 0, strided.Whole(in))
			for _, p := range d.pieces(in, packed) {
				m.add(p.box, 0, p.dst, 1, p.src)
			}
		}, in)
	})
}

func matrixDiag(n *ops.Node) ops.Kernel {
	return onDiagonals(n, 1, anyShape, func(s *ops.Shapes, d diagonals) error {
		packed := s.In(0)
		batch := len(packed) - 1
		if d.low != d.high {
			batch--
		}
		if batch < 0 || d.low != d.high && !dense.SizesAgree(packed[batch], d.high-d.low+1) {
			return ops.Invalidf("a tensor of shape %v doesn't hold the diagonals from %d to %d", packed, d.low, d.high)
		}
		sizes, err := d.matrixShape(s, packed[len(packed)-1])
		if err != nil {
			return err
		}
		padding, err := paddingAt(s, 4)
		if err != nil {
			return err
		}
		out := slices.Concat(packed[:batch], sizes)
		return planMoves(n, s, func(m *mover) {
			m.take(out, 0, padding, strided.View{})
			for _, p := range d.pieces(out, packed) {
				m.add(p.box, 0, p.dst, 0, p.src)
			}
		}, out)
	})
}

// matrixShape returns the rows and columns around diagonals of which the longest has a length. A size that is given
// as -1 is the least that will do, and if both are, the matrix is square.
func (d diagonals) matrixShape(s *ops.Shapes, length int) (dense.Shape, error) {
	rows, cols, known := -1, -1, length != dense.Unknown
	if s.NumIn() > 2 {
		if err := s.Ranks(dense.Unknown, dense.Unknown, 0, 0); err != nil {
			return nil, err
		}
		known = known && s.Value(2) != nil && s.Value(3) != nil
		rows, _ = s.Int(2)
		cols, _ = s.Int(3)
	}
	if !known {
		return dense.OfRank(2), nil
	}
	leastRows, leastCols := length-min(d.high, 0), length+max(d.low, 0)
	switch {
	case rows == -1 && cols == -1:
		rows, cols = max(leastRows, leastCols), max(leastRows, leastCols)
	case rows == -1:
		rows = leastRows
	case cols == -1:
		cols = leastCols
	}
	if rows < leastRows || cols < leastCols || rows > leastRows && cols > leastCols {
		return nil, ops.Invalidf("the diagonals need %d rows and %d columns, with more of only one, and got %d and %d",
			leastRows, leastCols, rows, cols)
	}
	return dense.Shape{rows, cols}, nil
}

func diag(n *ops.Node) ops.Kernel {
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		in := s.In(0)
		if len(in) == 0 {
			return ops.Invalidf("diagonal must have at least one axis, and is a scalar")
		}
		out := slices.Concat(in, in)
		return planMoves(n, s, func(m *mover) {
			flat := dense.Shape{in.Len()}
			m.take(out, 0, fromZero, strided.View{})
			m.add(flat, 0, strided.View{Strides: []int{in.Len() + 1}}, 0, strided.Whole(flat))
		}, out)
	}}
}

func diagPart(n *ops.Node) ops.Kernel {
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		in := s.In(0)
		out, ok := in[:len(in)/2].Merge(in[len(in)/2:])
		if !ok {
			return ops.Invalidf("the input's shape must have two equal halves, and is %v", in)
		}
		return planMoves(n, s, func(m *mover) {
			m.take(dense.Shape{out.Len()}, 0, 0, strided.View{Strides: []int{out.Len() + 1}})
		}, out)
	}}
}
