package vec

import "math"

// reduceOp selects a reduction.
type reduceOp int

const (
	reduceSum reduceOp = iota
	reduceMax
	reduceMin
	reduceDot
	reducePeak // For windows only.
)

// identity returns the result of reducing nothing.
func (op reduceOp) identity() float32 {
	switch op {
	case reduceMax:
		return -infinity()
	case reduceMin:
		return infinity()
	case reducePeak:
		return -math.MaxFloat32
	default:
		return 0
	}
}

// merge joins two partial results.
func (op reduceOp) merge(a, b float64) float64 {
	switch op {
	case reduceMax:
		return max(a, b)
	case reduceMin:
		return min(a, b)
	default:
		return a + b
	}
}

// Sum returns the sum of x.
func Sum(x []float32) float32 { return reduce(reduceSum, x, x) }

// MaxOf returns the largest element: NaN if any is, and -Inf if there are none.
func MaxOf(x []float32) float32 { return reduce(reduceMax, x, x) }

// MinOf returns the smallest element: NaN if any is, and +Inf if there are none.
func MinOf(x []float32) float32 { return reduce(reduceMin, x, x) }

// Dot returns the sum of a[i]·b[i] over the length of a.
func Dot(a, b []float32) float32 { return reduce(reduceDot, a, b) }

// SumSquares returns the sum of x[i]².
func SumSquares(x []float32) float32 { return reduce(reduceDot, x, x) }

// SumRows sets dst[r] to the [Sum] of row r of a len(dst)×cols matrix.
func SumRows(dst, src []float32, cols int) { reduceRows(reduceSum, dst, src, src, cols) }

// MaxRows sets dst[r] to the [MaxOf] row r of a len(dst)×cols matrix.
func MaxRows(dst, src []float32, cols int) { reduceRows(reduceMax, dst, src, src, cols) }

// MinRows sets dst[r] to the [MinOf] row r of a len(dst)×cols matrix.
func MinRows(dst, src []float32, cols int) { reduceRows(reduceMin, dst, src, src, cols) }

// reduceSpan is the most elements summed in single precision. Longer sums join such parts in double precision.
const reduceSpan = 1 << 13

func reduce(op reduceOp, a, b []float32) float32 {
	need(b, len(a))
	var part [1]float32
	if 0 < len(a) && len(a) <= reduceSpan {
		reduceKernel(op, part[:], a, b, len(a))
		return part[0]
	}
	total := float64(op.identity())
	for at := 0; at < len(a); at += reduceSpan {
		reduceKernel(op, part[:], a[at:], b[at:], min(reduceSpan, len(a)-at))
		total = op.merge(total, float64(part[0]))
	}
	return float32(total)
}

func reduceRows(op reduceOp, dst, a, b []float32, cols int) {
	rows := len(dst)
	if cols <= 0 || cols > reduceSpan {
		for r := range dst {
			need(a, (r+1)*cols)
			dst[r] = reduce(op, a[r*cols:(r+1)*cols], b[r*cols:])
		}
		return
	}
	need(a, rows*cols)
	need(b, rows*cols)
	for r, step := 0, rowsPerCall(rows, cols); r < rows; r += step {
		reduceKernel(op, dst[r:min(r+step, rows)], a[r*cols:], b[r*cols:], cols)
	}
}

func reducePortable(op reduceOp, dst, a, b []float32, cols int) {
	for r := range dst {
		row, extreme, sum := a[r*cols:][:cols], op.identity(), 0.0
		switch op {
		case reduceMax:
			for _, x := range row {
				extreme = max(extreme, x)
			}
		case reduceMin:
			for _, x := range row {
				extreme = min(extreme, x)
			}
		case reduceSum:
			for _, x := range row {
				sum += float64(x)
			}
		case reduceDot:
			for c, y := range b[r*cols:][:cols] {
				sum += float64(row[c]) * float64(y)
			}
		}
		dst[r] = extreme + float32(sum)
	}
}
