package plan

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tenon-ml/tenon/internal/compile"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// denseLayer adds a layer to x, which has some rows and columns, and returns the columns of its result.
func (n network) denseLayer(x ref, rows, columns int) (ref, int) {
	width := []int{1, 6, 32, 64, 128, 144}[n.rng.IntN(6)]
	shape, flipped := []int{columns, width}, n.rng.IntN(3) == 0
	if flipped {
		slices.Reverse(shape)
	}
	y := n.Op("MatMul", x, n.weights(0.1, shape...), ops.Attrs{"transpose_b": flipped})
	for range n.rng.IntN(4) {
		switch choice := n.rng.IntN(7); {
		case choice == 0:
			y = n.Op("BiasAdd", y, n.weights(1, width))
		case choice == 1:
			y = n.Op("Relu", y)
		case choice == 2:
			y = n.Op("Mul", y, n.Op("Cos", y))
		case choice == 3 && width == columns:
			y = n.Op("AddV2", y, x)
		case choice == 4 && width%2 == 0:
			halves := n.Ops("Split", 1, y, ops.Attrs{"num_split": 2})
			y, width = n.Op("Mul", halves[0], n.Op("Sigmoid", halves[1])), width/2
		default:
			shapes := [][]int{{}, {width}, {rows, 1}, {rows, width}}
			y = n.Op("Sub", n.either(y, n.weights(1, shapes[n.rng.IntN(len(shapes))]...))...)
		}
	}
	return y, width
}

func TestBlocksOfRowsKeepTheResultsOfDenseLayers(t *testing.T) {
	const seeds = 200
	fused := 0
	for seed := range uint64(seeds) {
		b, rng := newBench(t), rand.New(rand.NewPCG(seed, 9))
		n, x := network{builder: b.builder, rng: rng}, b.Input("x", dense.Float32)
		rows, columns := []int{1, 2, 9, 32, 131}[rng.IntN(5)], 64
		input, values := normal(rng, rows, columns), []ref{x}
		for i := range 2 + rng.IntN(3) {
			values = append(values, x)
			values[i+1], columns = n.denseLayer(values[i], rows, columns)
		}
		fetches := []ref{values[len(values)-1], values[rng.IntN(len(values))]}
		if slices.Contains(b.compareWithout(compile.Optimisations(), x, input, fetches...), "DenseLayers") {
			fused++
		}
		b.config.Off = nil
		shared := b.run(b.compile([]ref{x}, fetches...), input)[0]
		b.config.Threads = 1
		if !dense.Identical(shared, b.run(b.compile([]ref{x}, fetches...), input)[0]) || t.Failed() {
			t.Fatalf("seed %d is wrong, or depends on the number of threads", seed)
		}
	}
	if fused < seeds/2 {
		t.Errorf("only %d of %d networks ran in blocks of rows", fused, seeds)
	}
}
