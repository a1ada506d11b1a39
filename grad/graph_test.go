package grad_test

import (
	"testing"

	"github.com/tenon-ml/tenon/grad"
	"github.com/tenon-ml/tenon/graph"
	st "github.com/tenon-ml/tenon/internal/sessiontest"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

type outputs = []graph.Output

func slope(g *graph.Graph, y, x graph.Output) graph.Output {
	return must(grad.Graph(g, outputs{y}, outputs{x}, grad.GraphOptions{}))[0]
}

// wantSlopes checks y and its derivatives at x = 2.
func wantSlopes(t *testing.T, g *graph.Graph, y, x graph.Output, want ...string) {
	t.Helper()
	for i, text := range want {
		if i > 0 {
			y = slope(g, y, x)
		}
		copied := graph.New() // What was added must also survive an export.
		must(copied.Import(t.Context(), must(g.Export()), graph.ImportOptions{}))
		feeds := st.Feed(copied.Output(x.String()), float32(2))
		st.Want(t, st.Open(t, copied), feeds, copied.Output(y.String()), "float32 [] {"+text+"}")
	}
}

func TestGraphGradientsOfHigherOrders(t *testing.T) {
	cube := func(g *graph.Graph, x graph.Output) graph.Output { return g.Apply("Mul", g.Apply("Square", x), x) }
	times := func(g *graph.Graph, v outputs) outputs { return outputs{g.Apply("Mul", v[0], v[1]), v[1]} }
	for name, f := range map[string]func(g *graph.Graph, x graph.Output) graph.Output{
		"plain": cube,
		"loop":  func(g *graph.Graph, x graph.Output) graph.Output { return st.Repeat(g, 2, times, x, x)[0] },
		"nested loops": func(g *graph.Graph, x graph.Output) graph.Output {
			inner := func(g *graph.Graph, v outputs) outputs { return st.Repeat(g, 1, times, v...) }
			return st.Repeat(g, 3, inner, g.Const(float32(1)), x)[0]
		},
		"call": func(g *graph.Graph, x graph.Output) graph.Output {
			statustest.Want(t, g.AddFunction(st.Unary("f", "Square"), nil), status.OK)
			return g.Apply("Mul", g.Apply("f", x), x)
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := graph.New()
			x := g.Placeholder("x", tensor.Float32, nil)
			wantSlopes(t, g, f(g, x), x, "8", "12", "12", "6")
		})
	}
}

func TestGraphGradientReadsTheForwardValues(t *testing.T) {
	g := graph.New()
	x := g.Const(float32(1))
	noise := g.Add(graph.Op{Type: "RandomUniform", Inputs: outputs{g.Const([]int32{})},
		Attrs: graph.Attrs{"dtype": tensor.Float32}}).Output(0)
	y := g.Apply("Mul", x, noise)
	st.Want(t, st.Open(t, g), nil, g.Apply("Sub", slope(g, y, x), y), "float32 [] {0}")
}

func TestGraphGradientsOfVariables(t *testing.T) {
	g := graph.New()
	v, zero := st.NewVariable(g, "v", []float32{1, 2, 3}), g.Const(int32(0))
	rows := g.Add(graph.Op{Type: "ResourceGather", Inputs: outputs{g.Apply("Identity", v.Handle), g.Const([]int32{2, 2})},
		Attrs: graph.Attrs{"dtype": tensor.Float32}}).Output(0)
	looped := st.Repeat(g, 2, func(g *graph.Graph, in outputs) outputs {
		return outputs{g.Apply("Mul", in[0], st.Read(g, in[1])), in[1]}
	}, g.Const([]float32{1, 1, 1}), v.Handle)[0]
	ref := g.Add(graph.Op{Type: "VariableV2", Attrs: graph.Attrs{"dtype": tensor.Float32, "shape": tensor.Shape{}}})
	s := st.Open(t, g)
	must(s.Run(t.Context(), nil, nil, v.Init, g.Apply("Assign", ref.Output(0), g.Const(float32(4))).Node))
	y := g.Apply("AddV2", g.Apply("Sum", rows, zero), g.Apply("Sum", g.Apply("Square", v.Value), zero))
	st.Want(t, s, nil, slope(g, y, v.Handle), "float32 [3] {2 4 8}")
	st.Want(t, s, nil, slope(g, looped, v.Handle), "float32 [3] {2 4 6}")
	st.Want(t, s, nil, slope(g, g.Apply("Square", ref.Output(0)), ref.Output(0)), "float32 [] {8}")
}

func TestGraphGradientUsesAFunctionsOwn(t *testing.T) {
	body, g := graph.New(), graph.New()
	in := outputs{body.Placeholder("x", tensor.Float32, nil), body.Placeholder("up", tensor.Float32, nil)}
	scaled := body.Apply("Mul", in[1], body.Const(float32(10)))
	given := must(body.ToFunction("given", graph.FunctionOptions{Inputs: in, Outputs: outputs{scaled}}))
	statustest.Want(t, g.AddFunction(st.Unary("f", "Square"), given), status.OK)
	x := g.Placeholder("x", tensor.Float32, nil)
	wantSlopes(t, g, g.Apply("f", x), x, "4", "10")
	wantSlopes(t, g, st.Repeat(g, 2, func(g *graph.Graph, v outputs) outputs { return outputs{g.Apply("f", v[0])} }, x)[0],
		x, "16", "100")
}

func TestGraphGradientOptionsAndFaults(t *testing.T) {
	g := graph.New()
	x, count := g.Const(float32(3)), g.Const(int32(1))
	y, s := g.Apply("Square", x), st.Open(t, g)
	options := grad.GraphOptions{Upstream: outputs{x, {}}, Prefix: "mine"}
	st.Want(t, s, nil, must(grad.Graph(g, outputs{y, y}, outputs{x}, options))[0], "float32 [] {24}")
	st.Want(t, s, nil, slope(g, g.Apply("StopGradient", y), x), "float32 [] {0}")
	noisy := st.Repeat(g, 2, func(g *graph.Graph, v outputs) outputs {
		return outputs{g.Apply("Mul", v[0], g.Add(graph.Op{Type: "RandomUniform", Inputs: outputs{g.Const([]int32{})},
			Attrs: graph.Attrs{"dtype": tensor.Float32}}).Output(0))}
	}, x)[0]
	opaque, negated := g.Apply("Lu", g.Apply("Fill", g.Const([]int32{1, 1}), x)), g.Apply("Neg", count)
	before := len(g.Nodes())
	for _, c := range []struct {
		y, x graph.Output
		code status.Code
		text string
	}{
		{y, x, status.InvalidArgument, "prefix"},
		{x, y, status.InvalidArgument, "depends"},
		{negated, count, status.InvalidArgument, "int32"},
		{opaque, x, status.NotFound, `node "Lu"`},
		{noisy, x, status.Unimplemented, "random"},
	} {
		_, err := grad.Graph(g, outputs{c.y}, outputs{c.x}, grad.GraphOptions{Prefix: "mine"})
		statustest.Want(t, err, c.code, c.text)
	}
	if len(g.Nodes()) != before {
		t.Error("a failure has added nodes")
	}
}
