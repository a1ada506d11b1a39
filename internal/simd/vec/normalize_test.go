package vec

import (
	"fmt"
	"math"
	"slices"
	"testing"
)

func TestSoftmax(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		for i, shape := range shapes() {
			n, cols, centre := shape[0]*shape[1], shape[1], float64(i%3-1)*800
			x, dst := random(t, n, centre-4, centre+4), output(t, n)
			if n > 0 && cols > 2 {
				x[1], x[2] = -inf, -1e9
			}
			var logs []float64
			for row := range slices.Chunk(x, cols) {
				sum := sumOf(cols, func(c int) float64 { return math.Exp(float64(row[c]) - centre) })
				for _, v := range row {
					logs = append(logs, float64(v)-centre-math.Log(sum))
				}
			}
			Softmax(dst, x, cols)
			expect(t, "Softmax", dst, 12, 0, func(i int) float64 { return math.Exp(logs[i]) })
			LogSoftmax(x, x, cols)
			expect(t, "LogSoftmax", x, 4, 1, func(i int) float64 { return logs[i] })
		}
	})
}

func TestSoftmaxWithoutAnAnswerIsNaN(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		for _, row := range [][]float32{{1, nan, 2}, {nan, 1, 2}, {1, inf, 2}, {-inf, -inf, -inf}} {
			dst := make([]float32, 6)
			Softmax(dst[:3], row, 3)
			LogSoftmax(dst[3:], row, 3)
			expect(t, fmt.Sprint(row), dst, 0, 0, func(int) float64 { return math.NaN() })
		}
	})
}

func TestLayerNorm(t *testing.T) {
	const eps = 0.125
	eachISA(t, func(t *testing.T) {
		for i, shape := range shapes() {
			n, cols := shape[0]*shape[1], shape[1]
			x, gamma, beta := random(t, n, 2, 8), random(t, cols*(i&1), -2, 2), random(t, cols*(i>>1&1), -1, 1)
			var want []float64
			for row := range slices.Chunk(x, cols) {
				mean := sumOf(cols, func(c int) float64 { return float64(row[c]) }) / float64(cols)
				variance := sumOf(cols, func(c int) float64 {
					return math.Pow(float64(row[c])-mean, 2)
				}) / float64(cols)
				for c, v := range row {
					y := (float64(v) - mean) / math.Sqrt(variance+eps)
					if len(gamma) > 0 {
						y *= float64(gamma[c])
					}
					if len(beta) > 0 {
						y += float64(beta[c])
					}
					want = append(want, y)
				}
			}
			LayerNorm(x, x, cols, gamma, beta, eps)
			expect(t, fmt.Sprint("LayerNorm", shape), x, 8, 4, func(i int) float64 { return want[i] })
		}
	})
}

func BenchmarkNormalize(b *testing.B) {
	for _, cols := range []int{10, 128, 1000} {
		n := 4000 / cols * cols
		x := random(b, n+64, -4, 4)
		b.Run(fmt.Sprint("Softmax/", cols), func(b *testing.B) {
			measure(b, n, func(dst []float32) { Softmax(dst, x, cols) })
		})
		b.Run(fmt.Sprint("LayerNorm/", cols), func(b *testing.B) {
			measure(b, n, func(dst []float32) { LayerNorm(dst, x, cols, x[:cols], x[:cols], 1e-5) })
		})
	}
}
