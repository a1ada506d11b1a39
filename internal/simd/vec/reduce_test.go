package vec

import (
	"fmt"
	"math"
	"slices"
	"testing"
)

func sumOf(n int, term func(i int) float64) (sum float64) {
	for i := range n {
		sum += term(i)
	}
	return sum
}

func TestRowReductions(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		for _, shape := range shapes() {
			rows, cols := shape[0], shape[1]
			a, b, dst := random(t, rows*cols, 1, 3), random(t, rows*cols, -4, -1), output(t, rows)
			SumRows(dst, a, cols)
			expect(t, "SumRows", dst, 8, 0, func(r int) float64 {
				return sumOf(cols, func(c int) float64 { return float64(a[r*cols+c]) })
			})
			MaxRows(dst, b, cols)
			expect(t, "MaxRows", dst, 0, 0, func(r int) float64 { return float64(slices.Max(b[r*cols:][:cols])) })
			MinRows(dst, a, cols)
			expect(t, "MinRows", dst, 0, 0, func(r int) float64 { return float64(slices.Min(a[r*cols:][:cols])) })
		}
	})
}

func TestReductionsFindNaNAnywhere(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		for at := range 101 {
			x := random(t, 101, -1, 1)
			x[at] = nan
			pooled := output(t, 2)
			MaxColumns(pooled[:1], x, len(x), 1)
			MinColumns(pooled[1:], x, len(x), 1)
			got := append(slices.Clone(pooled), MaxOf(x), MinOf(x), Sum(x), SumSquares(x))
			expect(t, fmt.Sprint("NaN at ", at), got, 0, 0, func(int) float64 { return math.NaN() })
		}
	})
}

func TestWindows(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		for _, channels := range []int{1, 3, 8, 15, 16, 17, 40, 64, 91, 2100} {
			for _, size := range [][2]int{{1, 1}, {2, 2}, {3, 2}, {9, 8}, {1, 130}} {
				const outputs = 3
				w := Window{Channels: channels, Rows: size[0], Cols: size[1], ColStride: channels + 1}
				w.RowStride, w.Step = w.Cols*w.ColStride+5, 2*channels
				src := random(t, (outputs-1)*w.Step+(w.Rows-1)*w.RowStride+(w.Cols-1)*w.ColStride+channels, -3, -1)
				element := func(i, k int) float64 {
					return float64(src[i/channels*w.Step+k/w.Cols*w.RowStride+k%w.Cols*w.ColStride+i%channels])
				}
				dst, n := output(t, outputs*channels), w.Rows*w.Cols
				AvgPool(dst, src, w)
				expect(t, fmt.Sprint("AvgPool", w), dst, 8, 0, func(i int) float64 {
					return sumOf(n, func(k int) float64 { return element(i, k) }) / float64(n)
				})
				peaks := output(t, len(dst))
				PeakPool(peaks, src, w)
				MaxPool(dst, src, w)
				expect(t, fmt.Sprint("PeakPool", w), peaks, 0, 0, func(i int) float64 { return float64(dst[i]) })
				expect(t, fmt.Sprint("MaxPool", w), dst, 0, 0, func(i int) float64 {
					largest := math.Inf(-1)
					for k := range n {
						largest = max(largest, element(i, k))
					}
					return largest
				})
			}
		}
	})
}

func TestPeakPoolIgnoresNaN(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		got := make([]float32, 3)
		PeakPool(got, []float32{nan, 1, 2, nan, -inf, nan},
			Window{Channels: 1, Rows: 1, Cols: 2, ColStride: 1, Step: 2})
		if want := []float32{1, 2, -math.MaxFloat32}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

func BenchmarkReductions(b *testing.B) {
	x := random(b, 3*113*64, -1, 1)
	b.Run("SumRows/64x64", func(b *testing.B) { measure(b, 64, func(dst []float32) { SumRows(dst, x, 64) }) })
	b.Run("MaxRows/4x1000", func(b *testing.B) { measure(b, 4, func(dst []float32) { MaxRows(dst, x, 1000) }) })
	w := Window{Channels: 64, Rows: 3, Cols: 3, RowStride: 113 * 64, ColStride: 64, Step: 128}
	b.Run("MaxPool/3x3", func(b *testing.B) { measure(b, 56*64, func(dst []float32) { MaxPool(dst, x, w) }) })
	b.Run("AvgPool/3x3", func(b *testing.B) { measure(b, 56*64, func(dst []float32) { AvgPool(dst, x, w) }) })
}
