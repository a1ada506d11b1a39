// Package sessiontest builds and runs graphs in tests.
package sessiontest

import (
	"testing"

	"github.com/tenon-ml/tenon/graph"
	"github.com/tenon-ml/tenon/session"
	"github.com/tenon-ml/tenon/tensor"
)

// Must returns a value, and panics on an error.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Open returns a session that is closed with the test.
func Open(t testing.TB, g *graph.Graph, options ...session.Option) *session.Session {
	t.Helper()
	s := Must(session.New(g, options...))
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

// Feed gives one tensor what tensor.From makes of a value.
func Feed(o graph.Output, value any) session.Feeds { return session.Feeds{o: Must(tensor.From(value))} }

// Want fails the test unless a run gives a tensor that prints as want.
func Want(t testing.TB, s *session.Session, feeds session.Feeds, fetch graph.Output, want string) {
	t.Helper()
	got, err := s.Run(t.Context(), feeds, []graph.Output{fetch})
	if err != nil {
		t.Errorf("%v: %v", fetch, err)
	} else if got[0].String() != want {
		t.Errorf("%v is %v, want %s", fetch, got[0], want)
	}
}

// Variable is a float32 variable's nodes.
type Variable struct {
	Handle, Value graph.Output
	Init          *graph.Node
}

// NewVariable adds a variable that Init gives a value.
func NewVariable(g *graph.Graph, name string, initial any) Variable {
	value := g.Const(initial)
	handle := g.Add(graph.Op{Type: "VarHandleOp", Name: name,
		Attrs: graph.Attrs{"dtype": tensor.Float32, "shape": value.Shape(), "shared_name": name}}).Output(0)
	return Variable{handle, Read(g, handle), g.Apply("AssignVariableOp", handle, value).Node}
}

// Read adds a read of a float32 variable.
func Read(g *graph.Graph, handle graph.Output) graph.Output {
	return g.Add(graph.Op{
		Type: "ReadVariableOp", Inputs: []graph.Output{handle}, Attrs: graph.Attrs{"dtype": tensor.Float32},
	}).Output(0)
}

// Repeat adds a loop that applies step to some variables a number of times.
func Repeat(g *graph.Graph, times int32, step func(g *graph.Graph, v []graph.Output) []graph.Output,
	start ...graph.Output,
) []graph.Output {
	return Must(g.While("repeat",
		func(g *graph.Graph, v []graph.Output) graph.Output { return g.Apply("Less", v[0], g.Const(times)) },
		func(g *graph.Graph, v []graph.Output) []graph.Output {
			return append([]graph.Output{g.Apply("AddV2", v[0], g.Const(int32(1)))}, step(g, v[1:])...)
		}, append([]graph.Output{g.Const(int32(0))}, start...)...))[1:]
}

// Unary returns a function that applies an op to a float32 tensor.
func Unary(name, op string) *graph.Function {
	g := graph.New()
	x := g.Placeholder("x", tensor.Float32, nil)
	ends := graph.FunctionOptions{Inputs: []graph.Output{x}, Outputs: []graph.Output{g.Apply(op, x)}}
	return Must(g.ToFunction(name, ends))
}
