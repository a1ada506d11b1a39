package graph_test

import (
	"context"
	"testing"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/graph"
	st "github.com/tenon-ml/tenon/internal/sessiontest"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

// sinToCos registers a pass for the length of a test, and counts its runs.
func sinToCos(t *testing.T) (runs *int) {
	runs = new(int)
	t.Cleanup(graph.RegisterPass(func(_ context.Context, p *graph.Plan) error {
		*runs++
		for _, n := range p.Graph.Nodes() {
			if n.Type() == "Sin" {
				if err := p.Replace(n.Output(0), p.Graph.Apply("Cos", n.Inputs()...)); err != nil {
					return err
				}
			}
		}
		return nil
	}))
	return runs
}

func TestPassRewritesARunAndItsFunctionsOnce(t *testing.T) {
	runs, g := sinToCos(t), graph.New()
	statustest.Want(t, g.AddFunction(st.Unary("f", "Sin"), nil), status.OK)
	x, s := g.Placeholder("x", tensor.Float32, nil), st.Open(t, g)
	sine := g.Apply("Sin", x)
	sum := g.Apply("AddV2", sine, g.Apply("f", x))
	for range 2 {
		st.Want(t, s, st.Feed(x, float32(0)), sine, "float32 [] {1}")
		st.Want(t, s, st.Feed(x, float32(0)), sum, "float32 [] {2}")
	}
	if *runs != 3 || sum.Node.Inputs()[0] != sine {
		t.Errorf("the pass ran %d times, and the graph's sum reads %v", *runs, sum.Node.Inputs())
	}
}

func TestPassRewritesATracedFunctionAndKeepsItsEffects(t *testing.T) {
	runs, s := sinToCos(t), eager.NewScope(t.Context())
	v := eager.NewVariable(s, "v", 0.0)
	f := eager.Trace(func(s *eager.Scope, in []*eager.Handle) []*eager.Handle {
		v.AssignAdd(s, op.Sin(s, in[0]))
		return []*eager.Handle{in[0]}
	})
	for range 2 {
		st.Must(f.Call(s, 0.0))
	}
	if got := st.Must(eager.Item[float32](v.Read(s))); got != 2 || *runs != 1 {
		t.Errorf("the variable is %v after %d runs of the pass", got, *runs)
	}
}

func TestPassErrorFailsTheRunUntilItIsRemoved(t *testing.T) {
	remove := graph.RegisterPass(func(context.Context, *graph.Plan) error { return status.Errorf(status.Aborted, "no") })
	g := graph.New()
	y, s := g.Const(float32(1)), st.Open(t, g)
	_, err := s.Run(t.Context(), nil, outputs{y})
	remove()
	statustest.Want(t, err, status.Aborted, "pass")
	st.Want(t, s, nil, y, "float32 [] {1}")
}
