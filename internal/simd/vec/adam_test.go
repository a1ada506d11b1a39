package vec

import (
	"math"
	"slices"
	"testing"
)

func TestAdam(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		for _, n := range lengths() {
			weights, mean, square, g := random(t, n, 2, 3), random(t, n, 1, 2), random(t, n, 1, 4), random(t, n, -2, 2)
			w, m, v := slices.Clone(weights), slices.Clone(mean), slices.Clone(square)
			Adam(weights, mean, square, g, AdamRates{Step: 0.5, Mean: 0.125, Square: 0.25, Epsilon: 1})
			expect(t, "mean", mean, 4, 0, func(i int) float64 { return 0.875*float64(m[i]) + 0.125*float64(g[i]) })
			expect(t, "square", square, 4, 0, func(i int) float64 { return 0.75*float64(v[i]) + 0.25*float64(g[i]*g[i]) })
			expect(t, "weights", weights, 4, 0, func(i int) float64 {
				return float64(w[i]) - 0.5*float64(mean[i])/(math.Sqrt(float64(square[i]))+1)
			})
		}
	})
}
