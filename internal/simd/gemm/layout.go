package gemm

import (
	"github.com/tenon-ml/tenon/internal/simd"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// Layout rearranges right operands into panels: runs of columns, each stored row by row. The last panel of a matrix
// is as narrow as what is left, so nothing is padded. It is a dense.Layout.
type Layout struct {
	ISA            simd.ISA
	Depth, Columns int
	// The strides of a matrix in the plain form, one of which is 1, and the distance to the next matrix.
	DepthStride, ColumnStride, MatrixStride int
}

// RowMajor returns the layout of consecutive depth×columns matrices.
func RowMajor(isa simd.ISA, depth, columns int) Layout {
	return Layout{isa, depth, columns, columns, 1, depth * columns}
}

// Transposed returns the layout of consecutive matrices that are stored as columns×depth.
func Transposed(isa simd.ISA, depth, columns int) Layout {
	return Layout{isa, depth, columns, 1, depth, depth * columns}
}

// Matrix returns one of the matrices in packed data.
func (l Layout) Matrix(packed []float32, i int) Right {
	size := l.Depth * l.Columns
	return Right{Data: packed[i*size:][:size], Depth: l.Depth, Columns: l.Columns, Packed: true}
}

// Pack fills dst with the packed form of as many matrices as it holds.
func (l Layout) Pack(dst, src []float32) { l.convert(dst, src, true) }

// Unpack undoes Pack.
func (l Layout) Unpack(dst, src []float32) { l.convert(src, dst, false) }

func (l Layout) convert(packed, plain []float32, pack bool) {
	const band = 8 // Rows that are dealt out to all panels together, so that both sides move in long runs.
	size, width := l.Depth*l.Columns, PanelWidth(l.ISA)
	height := band
	if l.ColumnStride != 1 {
		height = l.Depth
	}
	for i := 0; i*size < len(packed); i++ {
		for row := 0; row < l.Depth; row += height {
			rows := min(height, l.Depth-row)
			for column := 0; column < l.Columns; column += width {
				columns := min(width, l.Columns-column)
				panel := packed[i*size+column*l.Depth+row*columns:]
				part := plain[i*l.MatrixStride+row*l.DepthStride+column*l.ColumnStride:]
				switch {
				case pack:
					gather(panel, part, rows, columns, l.DepthStride, l.ColumnStride)
				case l.ColumnStride == 1:
					CopyRows(part, l.DepthStride, panel, columns, rows, columns)
				default:
					vec.Transpose32(bitsOf(part), l.ColumnStride, bitsOf(panel), columns, rows, columns)
				}
			}
		}
	}
}

// gather copies a strided matrix into a dense row-major one.
func gather(dst, src []float32, rows, columns, rowStride, columnStride int) {
	switch {
	case columnStride == 1 || columns == 1:
		CopyRows(dst, columns, src, rowStride, rows, columns)
	case rowStride == 1 || rows == 1:
		vec.Transpose32(bitsOf(dst), columns, bitsOf(src), columnStride, columns, rows)
	default:
		for row := range rows {
			for column := range columns {
				dst[row*columns+column] = src[row*rowStride+column*columnStride]
			}
		}
	}
}

// CopyRows copies a matrix between row-major storages.
func CopyRows(dst []float32, dstStride int, src []float32, srcStride, rows, columns int) {
	switch {
	case dstStride == columns && srcStride == columns:
		copy(dst[:rows*columns], src[:rows*columns])
	case columns == 16: // A line is too short to pay for a call.
		for row := range rows {
			line := [16]float32(src[row*srcStride:])
			*(*[16]float32)(dst[row*dstStride:]) = line
		}
	default:
		for row := range rows {
			copy(dst[row*dstStride:][:columns], src[row*srcStride:][:columns])
		}
	}
}
