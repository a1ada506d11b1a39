package vec

import (
	"fmt"
	"math"
	"testing"
)

func reference(op Binary, x, y float32) float64 {
	a, b := float64(x), float64(y)
	return [...]float64{Add: a + b, Sub: a - b, Mul: a * b, Div: a / b, Max: max(a, b), Min: min(a, b),
		SquaredDifference: math.Pow(float64(x-y), 2)}[op]
}

func TestBinaryBroadcasts(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		for _, shape := range shapes() {
			rows, cols := shape[0], shape[1]
			a, b, dst := random(t, rows*cols, -3, 3), random(t, rows*cols, -2, 4), output(t, rows*cols)
			row, column := random(t, cols, -5, 5), random(t, rows, -6, 6)
			for op := Add; op <= SquaredDifference; op++ {
				check := func(form string, operands func(i int) (x, y float32)) {
					expect(t, fmt.Sprint(form, op, shape), dst, 0, 0, func(i int) float64 {
						x, y := operands(i)
						return reference(op, x, y)
					})
				}
				op.Vectors(dst, a, b)
				check("Vectors", func(i int) (x, y float32) { return a[i], b[i] })
				op.VectorScalar(dst, a, 1.25)
				check("VectorScalar", func(i int) (x, y float32) { return a[i], 1.25 })
				op.ScalarVector(dst, 1.25, a)
				check("ScalarVector", func(i int) (x, y float32) { return 1.25, a[i] })
				op.MatrixRow(dst, a, row)
				check("MatrixRow", func(i int) (x, y float32) { return a[i], row[i%cols] })
				op.RowMatrix(dst, row, a)
				check("RowMatrix", func(i int) (x, y float32) { return row[i%cols], a[i] })
				op.MatrixColumn(dst, a, column)
				check("MatrixColumn", func(i int) (x, y float32) { return a[i], column[i/cols] })
				op.ColumnMatrix(dst, column, a)
				check("ColumnMatrix", func(i int) (x, y float32) { return column[i/cols], a[i] })
			}
		}
	})
}

func TestBinarySpecialValues(t *testing.T) {
	x := specials()
	dst := make([]float32, len(x))
	eachISA(t, func(t *testing.T) {
		for op := Add; op <= SquaredDifference; op++ {
			for _, y := range x {
				op.VectorScalar(dst, x, y)
				expect(t, fmt.Sprint(op, y), dst, 0, 0, func(i int) float64 { return reference(op, x[i], y) })
			}
		}
	})
}

func TestScaleShiftAndMixes(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		for _, shape := range shapes() {
			n, cols := shape[0]*shape[1], shape[1]
			a, b, dst := random(t, n, -3, 3), random(t, n, -2, 4), output(t, n)
			scale, shift := random(t, cols, -1, 1), random(t, cols, -2, 2)
			ScaleShift(dst, a, scale, shift)
			expect(t, "ScaleShift", dst, 1, 2, func(i int) float64 {
				return float64(a[i])*float64(scale[i%cols]) + float64(shift[i%cols])
			})
			Lerp(dst, a, b, 0.3)
			expect(t, "Lerp", dst, 0, 0, func(i int) float64 { return float64(a[i] + float32((b[i]-a[i])*0.3)) })
			copy(dst, a)
			Axpy(dst, 0.75, b)
			expect(t, "Axpy", dst, 1, 2, func(i int) float64 { return float64(a[i]) + 0.75*float64(b[i]) })
		}
	})
}

func BenchmarkBinary(b *testing.B) {
	for _, n := range []int{10, 2048} {
		x := random(b, n+64, 1, 2)[:n]
		b.Run(fmt.Sprint("Add/", n), func(b *testing.B) {
			measure(b, n, func(dst []float32) { Add.Vectors(dst, x, x) })
		})
		b.Run(fmt.Sprint("Mul/", n), func(b *testing.B) {
			measure(b, n, func(dst []float32) { Mul.Vectors(dst, x, x) })
		})
	}
}
