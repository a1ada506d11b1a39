package grad_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/grad"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/op/raw"
	"github.com/tenon-ml/tenon/tensor"
)

// expression computes from a vector x of three doubles, a count n and outer values.
type expression func(s *eager.Scope, x, n *eager.Handle, outer handles) *eager.Handle

func repeat(s *eager.Scope, n *eager.Handle, step func(s *eager.Scope, i *eager.Handle, state handles) handles,
	start ...eager.Operand,
) handles {
	return must(s.While(
		func(s *eager.Scope, v handles) *eager.Handle { return op.Less(s, v[0], n) },
		func(s *eager.Scope, v handles) handles {
			return append(handles{op.Add(s, v[0], 1)}, step(s, v[0], v[1:])...)
		},
		append([]eager.Operand{0}, start...)...))[1:]
}

func randomExpression(rng *rand.Rand, depth int, table *eager.Variable) expression {
	choice, pick := rng.IntN(3+4*min(depth, 1)), rng.IntN(100)
	var a, b expression
	if choice >= 3 {
		a, b = randomExpression(rng, depth-1, table), randomExpression(rng, depth-1, table)
	}
	return func(s *eager.Scope, x, n *eager.Handle, outer handles) *eager.Handle {
		switch choice {
		case 0:
			return op.Sin(s, op.Mul(s, x, outer[pick%len(outer)]))
		case 1:
			return op.Tanh(s, op.Mul(s, x, op.Gather(s, table, op.Mod(s, n, 2), 0)))
		case 2:
			return outer[pick%len(outer)]
		case 3:
			return must(s.If(op.Equal(s, op.Mod(s, n, 2), 0),
				func(s *eager.Scope) handles { return handles{a(s, x, n, outer)} },
				func(s *eager.Scope) handles { return handles{b(s, x, n, outer)} }))[0]
		case 4:
			return repeat(s, n, func(s *eager.Scope, i *eager.Handle, v handles) handles {
				return handles{op.Add(s, a(s, v[1], op.Add(s, i, 1), append(handles{x}, outer...)), v[0]), v[0]}
			}, x, outer[0])[pick%2]
		case 5: // The variable grows.
			grown := repeat(s, n, func(s *eager.Scope, i *eager.Handle, v handles) handles {
				last := raw.EnsureShape(s, op.Slice(s, v[0], "-3:"), tensor.Shape{3})
				return handles{op.Concat(s, 0, v[0], a(s, last, i, outer))}
			}, x)[0]
			return op.Sum(s, op.Reshape(s, grown, -1, 3), 0)
		}
		y := a(s, x, n, outer)
		return op.Mul(s, y, b(s, y, n, outer))
	}
}

// Eagerly, loops and branches are plain Go, and the tape sees only their ops. That is the reference for their traces.
func TestTracedControlFlowHasTheEagerGradientsOfTwoOrders(t *testing.T) {
	base := eager.NewScope(t.Context())
	doubles := func(x eager.Operand) *eager.Handle { return base.HandleAs(x, tensor.Float64) }
	table := eager.NewVariable(base, "table", doubles([][]float64{{0.5, -1, 2}, {1.5, 0.3, -0.7}}))
	for seed := range uint64(80) {
		f := randomExpression(rand.New(rand.NewPCG(seed, 7)), 1+int(seed%3), table)
		body := func(s *eager.Scope, in handles) (results handles) {
			s, outer := grad.Record(s)
			recorded, inner := grad.Record(s)
			outer.Watch(in[:2]...)
			inner.Watch(in[:2]...)
			target := f(recorded, in[0], in[2], in[1:2])
			for _, tape := range []*grad.Tape{inner, outer} {
				gradients := must(tape.Gradient(target, in[:2], table))
				target = op.Zeros(s, tensor.Float64)
				for _, g := range gradients {
					if g == nil {
						g = op.Zeros(s, tensor.Float64)
					}
					target = op.Add(s, target, op.Sum(s, op.Square(s, g)))
					results = append(results, op.Add(s, g, op.Zeros(s, tensor.Float64, 2, 3)))
				}
			}
			return results
		}
		traced := eager.Trace(body)
		for n := range 4 {
			in := handles{doubles([]float64{0.3, -0.8, 1.1}), doubles([]float64{0.9, 0.4, -1.2}), base.Handle(n)}
			got, err := traced.Call(base, in[0], in[1], in[2])
			if err != nil {
				t.Fatalf("seed %d, n %d: %v", seed, n, err)
			}
			for i, want := range body(base, in) {
				g, w := must(eager.Data[float64](got[i])), must(eager.Data[float64](want))
				for j := range w {
					if !(math.Abs(g[j]-w[j]) <= 1e-9*(1+math.Abs(w[j]))) {
						t.Fatalf("seed %d, n %d, gradient %d: got %v, want %v", seed, n, i, g, w)
					}
				}
			}
		}
	}
}

func TestLoopGradientUsesTheValuesThatItsPassesSaw(t *testing.T) {
	base := eager.NewScope(t.Context())
	factor := eager.NewVariable(base, "factor", 2.0)
	got := must(eager.Trace(func(s *eager.Scope, in handles) handles {
		s, tape := grad.Record(s)
		tape.Watch(in[0])
		y := repeat(s, in[1], func(s *eager.Scope, _ *eager.Handle, v handles) handles {
			factor.AssignAdd(s, 1)
			noise := raw.RandomUniform(s, []int{}, tensor.Float32)
			return handles{op.Mul(s, op.Mul(s, v[0], factor), op.Add(s, noise, 1))}
		}, in[0])[0]
		return append(must(tape.Gradient(y, in[0])), y)
	}).Call(base, 1.0, 3))
	gradient, y := must(eager.Item[float32](got[0])), must(eager.Item[float32](got[1]))
	if math.Abs(float64(gradient/y-1)) > 1e-5 || y < 3*4*5 {
		t.Errorf("y is %v times x, and its gradient %v", y, gradient)
	}
	want(t, factor.Read(base), "float32 [] {5}")
}

func TestGatherHasASparseGradient(t *testing.T) {
	s, tape := grad.Record(eager.NewScope(t.Context()))
	table := eager.NewVariable(s, "table", [][]float32{{1}, {2}, {3}})
	y := op.Add(s, op.Sum(s, op.Gather(s, table, []int{2, 2}, 0)), op.Sum(s, op.Gather(s, table, []int64{0}, 0)))
	g := must(tape.Gradient(y, table))[0]
	if indices, _, ok := grad.Sparse(g); !ok || indices.Shape()[0] != 3 {
		t.Errorf("the gradient has the indices %v", indices)
	}
	want(t, g, "float32 [3,1] {1 0 2}")
	want(t, op.Neg(s, g), "float32 [3,1] {-1 -0 -2}")
}
