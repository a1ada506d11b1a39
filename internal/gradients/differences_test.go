package gradients

import (
	"math"
	"slices"
	"testing"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/dense"
)

// floatsOf returns the elements of a float64 tensor, or the parts of those of a complex128 one.
func floatsOf(t *dense.Tensor) []float64 {
	return dense.Data[float64](t.Bitcast(dense.Float64, dense.Shape{len(t.Bytes()) / 8}))
}

// checkDifferences compares the gradients with central differences of the sum of the results times their seeds.
func (g *golden) checkDifferences(t *testing.T, s *eager.Scope) {
	const step, tolerance, mostProbes = 1e-6, 1e-5, 24
	inputs, gradients := slices.Clone(g.Inputs), g.gradients(t, s, g.arguments(s, g.Inputs), wrapAll(g.Seeds))
	loss := func() float64 {
		total := 0.0
		for i, result := range g.forward(s, g.arguments(s, inputs)) {
			seed := floatsOf(g.Seeds[i].Tensor)
			for j, y := range floatsOf(valueOf(t, result)) {
				if !math.IsInf(y, 0) && math.Abs(y) != math.MaxFloat64 { // Those are the results of empty reductions.
					total += y * seed[j]
				}
			}
		}
		return total
	}
	for i, at := range g.sources() {
		if gradients[i] == nil {
			continue
		}
		inputs[at].Tensor = inputs[at].Clone()
		elements, got := floatsOf(inputs[at].Tensor), floatsOf(valueOf(t, gradients[i]))
		for j := 0; j < len(elements); j += len(elements)/mostProbes | 1 {
			x := elements[j]
			elements[j] = x + step
			above := loss()
			elements[j] = x - step
			want := (above - loss()) / (2 * step)
			if elements[j] = x; !(math.Abs(got[j]-want) <= tolerance*(1+math.Abs(want))) {
				t.Fatalf("number %d of gradient %d is %v, and differences give %v", j, i, got[j], want)
			}
		}
	}
}
