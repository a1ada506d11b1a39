package op_test

import (
	"math"
	"slices"
	"testing"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/eagertest"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/tensor"
)

func TestTheFirstDrawIsTensorFlows(t *testing.T) {
	s := eager.NewScope(t.Context())
	// From tf.random.Generator.from_key_counter(7, [0, 0], "philox").uniform([3]).
	eagertest.Close(t, op.NewRandom(s, "random", 7).Uniform(s, tensor.Float32, 3),
		vector{0.7537285, 0.0779376, 0.45880914}, 1e-7)
}

func TestDrawsAdvanceAlikeInEveryWay(t *testing.T) {
	s := eager.NewScope(t.Context())
	reference := op.NewRandom(s, "reference", 1)
	var want []handle
	for range 4 {
		want = append(want, reference.Normal(s, tensor.Float32, 5))
	}
	if same, _ := eager.Item[bool](op.Any(s, op.Equal(s, op.ExpandDims(s, want[0], 1), want[1]))); same {
		t.Errorf("two draws share numbers: %v and %v", want[0], want[1])
	}
	eagertest.EachWay(t, func(t *testing.T, way eagertest.Way) {
		r := op.NewRandom(s, "random", 1)
		start := r.State().Read(s)
		f := way(func(s scope, in []handle) []handle {
			return []handle{r.Normal(s, tensor.Float32, op.Shape(s, in[0])), r.Normal(s, tensor.Float32, 5)}
		})
		for call := range 3 {
			if call == 2 {
				r.State().Assign(s, start)
			}
			got, err := f(s, make(vector, 5))
			if err != nil {
				t.Fatal(err)
			}
			eagertest.Close(t, op.Stack(s, 0, got), op.Stack(s, 0, want[call%2*2:][:2]), 0)
		}
	})
}

func TestDistributions(t *testing.T) {
	const n = 20000
	s := eager.NewScope(t.Context())
	r := op.NewRandom(s, "random", 1)
	logits := op.BroadcastTo(s, op.Log(s, vector{0.25, 0, 0.75}), n, 3)
	for name, c := range map[string]struct {
		got             handle
		mean, deviation float64
	}{
		"Uniform":         {r.Uniform(s, tensor.Float64, n), 0.5, math.Sqrt(1. / 12)},
		"Normal":          {r.Normal(s, tensor.Float32, n), 0, 1},
		"TruncatedNormal": {r.TruncatedNormal(s, tensor.Float32, n), 0, 0.8796},
		"Ints":            {r.Ints(s, int64(3), n), 1, math.Sqrt(2. / 3)},
		"Categorical":     {r.Categorical(s, logits), 1.5, math.Sqrt(0.75)},
	} {
		t.Run(name, func(t *testing.T) {
			x := op.Cast(s, c.got, tensor.Float32)
			eagertest.Close(t, op.Add(s, op.Sub(s, op.Mean(s, x), c.mean), 1), 1.0, 0.02)
			eagertest.Close(t, op.Sqrt(s, op.Mean(s, op.Square(s, op.Sub(s, x, c.mean)))), c.deviation, 0.02)
		})
	}
}

func TestShuffleKeepsRowsWhole(t *testing.T) {
	s := eager.NewScope(t.Context())
	numbers := op.Range(s, 0, 20, 1)
	rows := op.NewRandom(s, "random", 1).Shuffle(s, op.Stack(s, 1, numbers, numbers))
	eagertest.Close(t, op.Slice(s, rows, ":, 0"), op.Slice(s, rows, ":, 1"), 0)
	order, err := eager.Data[int32](op.Slice(s, rows, ":, 0"))
	if err != nil || slices.IsSorted(order) {
		t.Fatalf("the order is %v, with the error %v", order, err)
	}
	slices.Sort(order)
	eagertest.Close(t, order, numbers, 0)
}
