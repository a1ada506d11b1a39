package plan

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tenon-ml/tenon/internal/compile"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

var floatItems = ops.Attrs{"element_dtype": dense.Float32}

// recurrence is a recurrent layer over [steps,batch,width], and the ways in which it may stray from Keras' form.
type recurrence struct {
	steps, batch, width int

	passes                                      int
	backwards, lastOnly, branches, nested, swap bool
}

func (l recurrence) build(n network, x ref) (sequence, state ref) {
	item, length := []int{l.batch, l.width}, l.steps
	if l.lastOnly {
		length = 1
	}
	input, recurrent, bias := n.weights(0.3, l.width, 2*l.width), n.weights(0.3, l.width, 2*l.width), n.weights(1, 2*l.width)
	start := []ref{
		n.Op("TensorListFromTensor", x, item), n.Op("TensorListReserve", item, length, floatItems),
		n.Const(n.weights(1, item...)), n.Const(n.weights(1, item...)),
	}
	end := n.Repeat(n.Const(l.passes), start, func(f *builder, i ref, s []ref) []ref {
		from, to := i, i
		if l.backwards {
			from = f.Op("Sub", l.steps-1, i)
		}
		if l.lastOnly {
			to = f.Const(0)
		}
		projected := f.Op("BiasAdd", f.Op("MatMul", f.Op("TensorListGetItem", s[0], from, item, floatItems), input), bias)
		gates := f.Ops("Split", 1, f.Op("AddV2", projected, f.Op("MatMul", s[2], recurrent)), ops.Attrs{"num_split": 2})
		keep := f.Op("Sigmoid", gates[0])
		cell := f.Op("AddV2", f.Op("Mul", keep, s[3]), f.Op("Mul", f.Op("Sub", 1.0, keep), f.Op("Tanh", gates[1])))
		h := f.Op("Tanh", cell)
		if l.branches {
			h = f.If(f.Op("FloorMod", i, 2), []ref{h},
				func(f *builder, a []ref) ref { return f.Op("Neg", a) }, func(_ *builder, a []ref) ref { return a[0] })
		}
		if l.nested {
			h = f.Repeat(f.Const(2), []ref{h}, func(f *builder, _ ref, s []ref) []ref { return []ref{f.Op("Sin", s)} })[0]
		}
		if l.swap {
			cell = s[2]
		}
		return []ref{s[0], f.Op("TensorListSetItem", s[1], to, h), h, cell}
	})
	return n.Op("TensorListStack", end[1], item, floatItems), end[3]
}

func TestLoopPassesKeepTheResultsOfRandomRecurrences(t *testing.T) {
	all := compile.Optimisations()
	for seed := range uint64(200) {
		b, rng := newBench(t), rand.New(rand.NewPCG(seed, 5))
		sometimes := func() bool { return rng.IntN(4) == 0 }
		l := recurrence{steps: 1 + rng.IntN(5), batch: 1 + rng.IntN(3), width: 1 + rng.IntN(40)}
		if l.passes = l.steps; sometimes() {
			l.passes = rng.IntN(l.steps + 1)
		}
		l.backwards, l.lastOnly, l.branches, l.nested, l.swap = sometimes(), sometimes(), sometimes(), sometimes(), sometimes()
		n, x := network{builder: b.builder, rng: rng}, b.Input("x", dense.Float32)
		sequence, state := l.build(n, x)
		fetches := []ref{sequence, state}
		if !l.lastOnly {
			stacked, _ := l.build(n, b.Op("Transpose", b.Op("Transpose", sequence, []int{1, 0, 2}), []int{1, 0, 2}))
			fetches = append(fetches, stacked)[rng.IntN(3):]
		}
		off := all
		if seed%2 == 0 {
			off = all[int(seed/2)%len(all):][:1]
		}
		if b.compareWithout(off, x, normal(rng, l.steps, l.batch, l.width), fetches...); t.Failed() {
			t.Fatalf("seed %d: %+v", seed, l)
		}
	}
}

func TestRecurrentLayerIsOneStepAfterItsProjection(t *testing.T) {
	for _, l := range []recurrence{{batch: 1, width: 8}, {batch: 7, width: 128}} {
		b, rng := newBench(t), rand.New(rand.NewPCG(1, 6))
		x := b.Input("x", dense.Float32)
		l.steps, l.passes = 5, 5
		sequence, _ := l.build(network{builder: b.builder, rng: rng}, x)
		steps := b.compareWithout(compile.Optimisations(), x, normal(rng, l.steps, l.batch, l.width), sequence)
		if want := []string{"FusedMatMul", "Recurrence"}; !slices.Equal(steps, want) {
			t.Errorf("%+v: the steps are %v, want %v", l, steps, want)
		}
	}
}
