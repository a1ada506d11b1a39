package vec

// Binary is an elementwise operation on two operands. Its methods differ in how the operands are broadcast, and are
// named for the left operand and then the right.
type Binary int

// The binary operations.
const (
	Add Binary = iota
	Sub
	Mul
	Div
	Max // NaN if either operand is.
	Min // NaN if either operand is.
	SquaredDifference
	subReversed
	divReversed
)

// reversed returns the operation that gives the same result with its operands exchanged.
func (op Binary) reversed() Binary {
	switch op {
	case Sub:
		return subReversed
	case Div:
		return divReversed
	default:
		return op
	}
}

// layout says how the right operand of a binary kernel spreads over the left, a matrix.
type layout int

const (
	perColumn layout = iota // One value for each column.
	perRow                  // One value for each row.
)

// Vectors computes dst[i] = a[i] op b[i].
func (op Binary) Vectors(dst, a, b []float32) {
	need(a, len(dst))
	need(b, len(dst))
	for len(dst) > chunk {
		binaryKernel(op, perColumn, dst, a, b, 1, chunk)
		dst, a, b = dst[chunk:], a[chunk:], b[chunk:]
	}
	if len(dst) > 0 {
		binaryKernel(op, perColumn, dst, a, b, 1, len(dst))
	}
}

// VectorScalar computes dst[i] = a[i] op b.
func (op Binary) VectorScalar(dst, a []float32, b float32) {
	need(a, len(dst))
	scalar := [1]float32{b}
	for len(dst) > 0 {
		n := min(len(dst), chunk)
		binaryKernel(op, perRow, dst, a, scalar[:], 1, n)
		dst, a = dst[n:], a[n:]
	}
}

// ScalarVector computes dst[i] = a op b[i].
func (op Binary) ScalarVector(dst []float32, a float32, b []float32) {
	op.reversed().VectorScalar(dst, b, a)
}

// MatrixRow computes dst[r,c] = matrix[r,c] op row[c], where the matrices have len(row) columns.
func (op Binary) MatrixRow(dst, matrix, row []float32) {
	need(matrix, len(dst))
	rows, cols := rowsOf(len(dst), len(row)), len(row)
	switch {
	case cols > chunk:
		for at := 0; at < len(dst); at += cols {
			op.Vectors(dst[at:at+cols], matrix[at:], row)
		}
	case worthTiling(rows, cols):
		var buffer tile
		long := buffer.repeat(row)
		whole := len(dst) - len(dst)%len(long)
		op.MatrixRow(dst[:whole], matrix, long)
		op.Vectors(dst[whole:], matrix[whole:], long)
	default:
		for r, step := 0, rowsPerCall(rows, cols); r < rows; r += step {
			binaryKernel(op, perColumn, dst[r*cols:], matrix[r*cols:], row, min(step, rows-r), cols)
		}
	}
}

// RowMatrix computes dst[r,c] = row[c] op matrix[r,c], where the matrices have len(row) columns.
func (op Binary) RowMatrix(dst, row, matrix []float32) { op.reversed().MatrixRow(dst, matrix, row) }

// MatrixColumn computes dst[r,c] = matrix[r,c] op column[r], where the matrices have len(column) rows.
func (op Binary) MatrixColumn(dst, matrix, column []float32) {
	need(matrix, len(dst))
	rows, cols := len(column), rowsOf(len(dst), len(column))
	switch {
	case cols == 0:
	case cols == 1:
		op.Vectors(dst, matrix, column)
	case cols > chunk:
		for r, b := range column {
			op.VectorScalar(dst[r*cols:(r+1)*cols], matrix[r*cols:], b)
		}
	default:
		for r, step := 0, rowsPerCall(rows, cols); r < rows; r += step {
			binaryKernel(op, perRow, dst[r*cols:], matrix[r*cols:], column[r:], min(step, rows-r), cols)
		}
	}
}

// ColumnMatrix computes dst[r,c] = column[r] op matrix[r,c], where the matrices have len(column) rows.
func (op Binary) ColumnMatrix(dst, column, matrix []float32) {
	op.reversed().MatrixColumn(dst, matrix, column)
}

// ScaleShift computes dst[r,c] = src[r,c]·scale[c] + shift[c], where the matrices have len(scale) columns.
func ScaleShift(dst, src, scale, shift []float32) {
	need(src, len(dst))
	need(shift, len(scale))
	rows, cols := rowsOf(len(dst), len(scale)), len(scale)
	switch {
	case cols > chunk:
		for row := 0; row < len(dst); row += cols {
			for c := 0; c < cols; c += chunk {
				scaleShiftKernel(dst[row+c:], src[row+c:], scale[c:], shift[c:], 1, min(chunk, cols-c))
			}
		}
	case worthTiling(rows, cols):
		var scales, shifts tile
		scale, shift = scales.repeat(scale), shifts.repeat(shift[:cols])
		whole := len(dst) - len(dst)%len(scale)
		ScaleShift(dst[:whole], src, scale, shift)
		ScaleShift(dst[whole:], src[whole:], scale[:len(dst)-whole], shift)
	default:
		for r, step := 0, rowsPerCall(rows, cols); r < rows; r += step {
			scaleShiftKernel(dst[r*cols:], src[r*cols:], scale, shift, min(step, rows-r), cols)
		}
	}
}

// Axpy computes dst[i] += alpha·x[i].
func Axpy(dst []float32, alpha float32, x []float32) { mix(mixAxpy, dst, dst, x, alpha) }

// Lerp computes dst[i] = a[i] + (b[i]-a[i])·t.
func Lerp(dst, a, b []float32, t float32) { mix(mixLerp, dst, a, b, t) }

// mixOp selects a formula of two vectors and a scalar.
type mixOp int

const (
	mixAxpy mixOp = iota
	mixLerp
	mixGate
)

func mix(op mixOp, dst, a, b []float32, t float32) {
	need(a, len(dst))
	need(b, len(dst))
	for len(dst) > 0 {
		n := min(len(dst), chunk)
		mixKernel(op, dst[:n], a, b, t)
		dst, a, b = dst[n:], a[n:], b[n:]
	}
}

// A tile holds a short row repeated until it fills whole vectors, so that many such rows can be treated as a long one.
type tile [tileCopies * tileCols]float32

const (
	tileCopies = 16
	tileCols   = 32
)

func worthTiling(rows, cols int) bool {
	return cols < tileCols && cols%tileCopies != 0 && rows >= 4*tileCopies
}

func (t *tile) repeat(row []float32) []float32 {
	long := t[:len(row)*tileCopies*max(1, 4/len(row))]
	for n := copy(long, row); n < len(long); n *= 2 {
		copy(long[n:], long[:n])
	}
	return long
}
