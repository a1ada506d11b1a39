package gradients

import (
	"slices"
	"testing"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
)

func TestGoldens(t *testing.T) {
	for _, g := range readGoldens(t) {
		t.Run(g.Name, func(t *testing.T) {
			s := eager.NewScope(t.Context())
			if !t.Run("eager", func(t *testing.T) { g.checkEagerly(t, s) }) {
				return
			}
			t.Run("asynchronous", func(t *testing.T) { g.checkEagerly(t, s.WithExecutor(eager.NewExecutor(0))) })
			for _, v := range views {
				if v.applies(g) {
					t.Run(v.name, func(t *testing.T) { g.checkTraced(t, s, v) })
				}
			}
			if g.Smooth && g.precision() == 8 {
				t.Run("differences", func(t *testing.T) { g.checkDifferences(t, s) })
			}
		})
	}
}

func watching(s *eager.Scope, handles []*eager.Handle) (*eager.Scope, *Tape) {
	s, tape := NewTape(s, false)
	for _, h := range handles {
		tape.Watch(h)
	}
	return s, tape
}

// gradients returns those of the first order, and then those of the second if the golden has any.
func (g *golden) gradients(t *testing.T, s *eager.Scope, arguments, seeds []*eager.Handle) []*eager.Handle {
	sources := pick(arguments, g.sources())
	s, outer := watching(s, slices.Concat(sources, seeds))
	s, inner := watching(s, sources)
	first, err := inner.Gradient(g.forward(s, arguments), seeds, sources)
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range g.First {
		if (first[i] == nil) != (want.Tensor == nil) {
			t.Fatalf("gradient %d is %v, want %v", i, first[i], want.Tensor)
		}
	}
	if g.Second == nil {
		return first
	}
	present := positions(len(first), func(i int) bool { return first[i] != nil })
	targets := pick(first, present)
	for i, h := range targets { // A sparse gradient is made whole where the outer tape sees it.
		targets[i] = execute(s, "Identity", h)
	}
	second, err := outer.Gradient(targets, pick(wrapAll(g.Weights), present), slices.Concat(sources, seeds))
	if err != nil {
		t.Fatalf("second order: %v", err)
	}
	return append(first, second...)
}

// compare lets zeros and an absent gradient stand for each other, which depends on how a rule is put.
func (g *golden) compare(t *testing.T, gradients []*eager.Handle) {
	zeros := func(like *dense.Tensor) *dense.Tensor {
		z := like.Clone()
		z.Zero()
		return z
	}
	for i, want := range slices.Concat(g.First, g.Second) {
		var got *dense.Tensor
		switch {
		case gradients[i] != nil:
			if got = valueOf(t, gradients[i]); want.Tensor == nil {
				want.Tensor = zeros(got)
			}
		case want.Tensor != nil:
			got = zeros(want.Tensor)
		default:
			continue
		}
		if err := opstest.Compare(got, want.Tensor, g.tolerance()); err != nil && i < len(g.First) {
			t.Errorf("gradient %d: %v", i, err)
		} else if err != nil {
			t.Errorf("gradient %d of the second order: %v", i-len(g.First), err)
		}
	}
}

func valueOf(t *testing.T, h *eager.Handle) *dense.Tensor {
	t.Helper()
	value, err := core(h).Tensor()
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func (g *golden) checkEagerly(t *testing.T, s *eager.Scope) {
	arguments, seeds := g.arguments(s, g.Inputs), wrapAll(g.Seeds)
	gradients := g.gradients(t, s, arguments, seeds)
	g.compare(t, gradients)
	for i, at := range g.sources() {
		if gradients[i] == nil {
			continue
		}
		if _, isSparse := SlicesOf(gradients[i]); g.Sparse[i] && !isSparse {
			t.Errorf("gradient %d is dense, and TensorFlow's is sparse", i)
		}
		recorded, tape := watching(s, arguments[at:at+1])
		alone, err := tape.Gradient(g.forward(recorded, arguments), seeds, arguments[at:at+1])
		if err != nil || alone[0] == nil {
			t.Fatalf("gradient %d, when no other is wanted, is %v: %v", i, alone, err)
		}
		opstest.Close(t, valueOf(t, alone[0]), g.First[i].Tensor, g.tolerance())
	}
}

// A view is how much a trace knows of the inputs.
type view struct {
	name     string
	blur     func(dense.Shape) dense.Shape
	operands bool // Inputs without gradients are parameters too, and not constants.
	applies  func(*golden) bool
}

var views = []view{
	{"static", dense.Shape.Clone, false, func(*golden) bool { return true }},
	{"unknown batch", func(shape dense.Shape) dense.Shape {
		return slices.Concat(dense.OfRank(min(len(shape), 1)), shape[min(len(shape), 1):])
	}, false, func(*golden) bool { return true }},
	{"unknown sizes", blurSizes, false, func(*golden) bool { return true }},
	{"unknown operands", blurSizes, true, func(g *golden) bool {
		return g.AnyOperand && len(g.sources()) < len(g.Inputs)
	}},
	{"unknown ranks", blurRank, true, func(g *golden) bool { return g.AnyRank }},
}

func blurRank(dense.Shape) dense.Shape { return dense.AnyShape() }

func blurSizes(shape dense.Shape) dense.Shape { return dense.OfRank(len(shape)) }

func (g *golden) checkTraced(t *testing.T, s *eager.Scope, v view) {
	all, sources := slices.Concat(g.arguments(s, g.Inputs), wrapAll(g.Seeds)), g.sources()
	fed := positions(len(all), func(i int) bool {
		return i >= len(g.Inputs) || !g.Variables[i] && (v.operands || slices.Contains(sources, i))
	})
	var params []ops.Info
	for _, h := range pick(all, fed) {
		params = append(params, ops.Info{DType: core(h).DType(), Shape: v.blur(core(h).Shape())})
	}
	var present []int
	body := func(s *engine.Scope, in []*engine.Handle) []*engine.Handle {
		traced := slices.Clone(all)
		for i, at := range fed {
			traced[at] = (*eager.Handle)(in[i])
		}
		gradients := g.gradients(t, (*eager.Scope)(s), traced[:len(g.Inputs)], traced[len(g.Inputs):])
		present = positions(len(gradients), func(i int) bool { return gradients[i] != nil })
		return engine.Convert[engine.Handle](pick(gradients, present))
	}
	concrete, err := (*engine.Scope)(s).Concretize("gradients", params, body, false)
	if err != nil {
		t.Fatal(err)
	}
	results, err := concrete.Call((*engine.Scope)(s), engine.Convert[engine.Handle](pick(all, fed)))
	if err != nil {
		t.Fatal(err)
	}
	g.compare(t, place(results, present, len(g.First)+len(g.Second)))
}
