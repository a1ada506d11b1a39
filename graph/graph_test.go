package graph_test

import (
	"reflect"
	"slices"
	"testing"

	"github.com/tenon-ml/tenon/graph"
	"github.com/tenon-ml/tenon/internal/contexttest"
	st "github.com/tenon-ml/tenon/internal/sessiontest"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

type outputs = []graph.Output

func wantShape(t *testing.T, o graph.Output, want tensor.Shape) {
	t.Helper()
	if got := o.Shape(); o.Err() != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%v has the shape %v, want %v", o, got, want)
	}
}

func TestNodesKnowTheirEdgesAndAttributes(t *testing.T) {
	g := graph.New()
	a, b, first := g.Placeholder("a", tensor.Float64, nil), g.Const(1.0), g.Add(graph.Op{Type: "NoOp"})
	sum := g.Add(graph.Op{
		Type: "AddN", Name: "sum", Inputs: outputs{a, b, a}, After: []*graph.Node{first, first}, Device: "/cpu:0",
		With: []*graph.Node{a.Node}, Attrs: graph.Attrs{"_note": []int{1, 2}},
	})
	got := []any{
		sum.Err(), sum.Type(), sum.Device(), sum.AttrNames(), sum.Attr("N"), sum.Attr("T"), sum.Attr("_class"),
		sum.Attr("_note"), sum.Attr("none"), g.Apply("Squeeze", a).Node.Attr("squeeze_dims"),
	}
	want := []any{
		nil, "AddN", "/cpu:0", []string{"N", "T", "_class", "_note"}, 3, tensor.Float64, []string{"loc:@a"},
		[]int{1, 2}, nil, []int{},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if !slices.Equal(sum.Inputs(), outputs{a, b, a}) || !slices.Equal(sum.After(), []*graph.Node{first}) ||
		!slices.Equal(first.Before(), []*graph.Node{sum}) || !slices.Equal(b.Consumers(), []graph.Input{{sum, 1}}) ||
		g.Node("sum") != sum || g.Output("sum:0") != sum.Outputs()[0] {
		t.Errorf("the edges are %v after %v", sum.Inputs(), sum.After())
	}
}

func TestAFailedNodeAddsNothingAndPoisonsItsReaders(t *testing.T) {
	g := graph.New()
	x, i := g.Placeholder("x", tensor.Float32, tensor.Shape{2, 3}), g.Const(int32(1))
	for text, op := range map[string]graph.Op{
		"no op":          {Type: "Nope"},
		"already":        {Type: "NoOp", Name: "x"},
		"colon":          {Type: "NoOp", Name: "a:1"},
		"missing":        {Type: "Placeholder"},
		"want 2 inputs":  {Type: "AddV2", Inputs: outputs{x}},
		"is int32":       {Type: "AddV2", Inputs: outputs{x, i}},
		"[2,3]":          {Type: "MatMul", Inputs: outputs{x, x}},
		"reference":      {Type: "Assign", Inputs: outputs{x, x}},
		"another graph":  {Type: "Neg", Inputs: outputs{graph.New().Const(1.0)}},
		"nil":            {Type: "Neg", Inputs: outputs{{}}},
		"can't be a map": {Type: "NoOp", Attrs: graph.Attrs{"_a": map[int]int{}}},
		"whole shape":    {Type: "Const", Attrs: graph.Attrs{"dtype": tensor.Int32, "value": tensor.Scalar(1.0)}},
	} {
		n := g.Add(op)
		statustest.Want(t, g.Apply("Neg", n.Output(0)).Err(), status.InvalidArgument, text)
		if n.Name() != "" || n.Inputs() != nil || n.Output(0).Shape() != nil || n.SetDevice("") == nil {
			t.Errorf("%s: the failed node has properties", text)
		}
	}
	statustest.Want(t, g.Apply("Neg", x.Node.Output(1)).Err(), status.OutOfRange, `"x"`)
	statustest.Want(t, g.Node("y").Err(), status.NotFound, `"y"`)
	if n := len(g.Nodes()); n != 2 {
		t.Errorf("the graph has %d nodes", n)
	}
}

func TestShapesAreInferred(t *testing.T) {
	g := graph.New()
	x, open := g.Placeholder("x", tensor.Float32, tensor.Shape{-1, 6}), g.Placeholder("open", tensor.Float32, nil)
	sizes := g.Apply("Shape", x)
	size := func(i int32) graph.Output {
		return g.Add(graph.Op{Type: "StridedSlice", Attrs: graph.Attrs{"shrink_axis_mask": 1},
			Inputs: outputs{sizes, g.Const([]int32{i}), g.Const([]int32{i + 1}), g.Const([]int32{1})}}).Output(0)
	}
	third := g.Apply("FloorDiv", size(1), g.Const(int32(3)))
	wantShape(t, g.Apply("Reshape", open, sizes), tensor.Shape{-1, 6})
	wantShape(t, g.Apply("Fill", g.Apply("Pack", third, size(0), size(1)), g.Const(0.0)), tensor.Shape{2, -1, 6})
	wantShape(t, st.Read(g, g.Apply("Identity", st.NewVariable(g, "v", []float32{1, 2}).Handle)), tensor.Shape{2})
	wantShape(t, g.Apply("TPUOrdinalSelector"), nil) // It has no kernel.

	ref := g.Add(graph.Op{Type: "VariableV2", Attrs: graph.Attrs{"dtype": tensor.Float32, "shape": tensor.Shape{4, 6}}})
	wantShape(t, g.Apply("Neg", g.Apply("Assign", ref.Output(0), x)), tensor.Shape{4, 6})

	statustest.Want(t, open.SetShape(tensor.Shape{2, -1}), status.OK)
	statustest.Want(t, open.SetShape(tensor.Shape{-1, 3}), status.OK)
	statustest.Want(t, open.SetShape(tensor.Shape{3, 3}), status.InvalidArgument, "[2,3]")
	statustest.Want(t, x.SetShape(tensor.Shape{-5, 6}), status.InvalidArgument, "not a shape")
	wantShape(t, g.Apply("Neg", open), tensor.Shape{2, 3})
}

func TestEvaluateNeedsNoFeedAndNoState(t *testing.T) {
	g := graph.New()
	x, large := g.Placeholder("x", tensor.Float32, tensor.Shape{2}), g.Const(slices.Repeat([]float32{2}, 1000))
	optional := g.Add(graph.Op{Type: "PlaceholderWithDefault", Inputs: outputs{large},
		Attrs: graph.Attrs{"shape": tensor.Shape{-1}}})
	random := g.Add(graph.Op{Type: "RandomUniform", Inputs: outputs{g.Apply("Shape", x)},
		Attrs: graph.Attrs{"dtype": tensor.Float32}})
	got := st.Must(g.Evaluate(t.Context(), g.Apply("Sum", large, g.Const(int32(0)))))
	if got.String() != "float32 [] {2000}" {
		t.Errorf("got %v", got)
	}
	for _, o := range (outputs{g.Apply("Neg", x), optional.Output(0), random.Output(0)}) {
		if got := st.Must(g.Evaluate(t.Context(), o)); got != nil {
			t.Errorf("%v has the value %v", o, got)
		}
	}
}

func TestEditsReachSessionsAndFoldedValues(t *testing.T) {
	g := graph.New()
	a, b := g.Const([][]float32{{1, 2}, {3, 4}}), g.Const([][]float32{{0, 1}, {0, 0}})
	product := g.Apply("MatMul", a, a)
	y, s := g.Apply("Neg", product), st.Open(t, g)
	st.Want(t, s, nil, y, "float32 [2,2] {-7 -10 -15 -22}")
	statustest.Want(t, product.Node.SetInput(1, g.Const([]float32{1})), status.InvalidArgument, "shape")
	statustest.Want(t, product.Node.SetInput(2, b), status.OutOfRange)
	statustest.Want(t, product.Node.SetAttr("transpose_a", "yes"), status.InvalidArgument, "transpose_a")
	statustest.Want(t, product.Node.SetInput(1, b), status.OK)
	statustest.Want(t, product.Node.SetAttr("transpose_a", true), status.OK)
	const edited = "float32 [2,2] {-0 -1 -0 -2}"
	if st.Want(t, s, nil, y, edited); st.Must(g.Evaluate(t.Context(), y)).String() != edited || len(a.Consumers()) != 1 {
		t.Error("the graph still knows the old edge")
	}
	statustest.Want(t, product.Node.SetAfter(y.Node), status.OK)
	_, err := s.Run(t.Context(), nil, outputs{y})
	statustest.Want(t, err, status.InvalidArgument)
}

func TestImportMapsRenamesAndIsAtomic(t *testing.T) {
	source := graph.New()
	twice := func(g *graph.Graph, v outputs) outputs { return outputs{g.Apply("AddV2", v[0], v[0])} }
	doubled := st.Repeat(source, 3, twice, source.Placeholder("x", tensor.Float32, nil))[0]
	def, g := st.Must(source.Export()), graph.New()
	y, first := g.Const(float32(1)), g.Add(graph.Op{Type: "NoOp"})
	for _, prefix := range []string{"", "", "m", "m"} { // The copies' loops must stay apart.
		imported := st.Must(g.Import(t.Context(), def, graph.ImportOptions{
			Prefix: prefix, Unique: true, Inputs: map[string]graph.Output{"x": y, "absent:2": y}, Device: "/cpu:0",
			Outputs: []string{doubled.String()}, Nodes: []string{"Const"}, After: []*graph.Node{first},
		}))
		if y = imported.Outputs[0]; !slices.Equal(imported.Unused, []string{"absent:2"}) ||
			!slices.Equal(imported.Nodes[0].After(), []*graph.Node{first}) || y.Node.Device() != "/cpu:0" {
			t.Errorf("got %+v", imported)
		}
	}
	st.Want(t, st.Open(t, g), nil, y, "float32 [] {4096}")
	statustest.Want(t, g.Node("m_1/x").Err(), status.OK)
	before := len(g.Nodes())
	for text, options := range map[string]graph.ImportOptions{
		"already":   {},
		"is int32":  {Prefix: "p", Inputs: map[string]graph.Output{"x": g.Node("m/Const").Output(0)}},
		"to return": {Prefix: "p", Outputs: []string{"x:1"}},
	} {
		_, err := g.Import(t.Context(), def, options)
		statustest.Want(t, err, status.InvalidArgument, text)
	}
	_, err := g.Import(t.Context(), def[:len(def)/2], graph.ImportOptions{Prefix: "p"})
	if statustest.Want(t, err, status.InvalidArgument, "GraphDef"); len(g.Nodes()) != before {
		t.Error("a failed import has added nodes")
	}
}

func TestAnImportCanBeStoppedAtEachNode(t *testing.T) {
	const length = 50
	source, g := graph.New(), graph.New()
	for x := source.Const(1.0); len(source.Nodes()) < length; {
		x = source.Apply("Neg", x)
	}
	def, chances := st.Must(source.Export()), 0
	for ; ; chances++ {
		_, err := g.Import(contexttest.EndingAfter(t.Context(), chances), def, graph.ImportOptions{})
		if err == nil {
			break
		}
		if status.CodeOf(err) != status.Cancelled || len(g.Nodes()) > 0 {
			t.Fatalf("got %v, and %d nodes", err, len(g.Nodes()))
		}
	}
	if chances < length || len(g.Nodes()) != length {
		t.Errorf("the import had %d chances to stop, and added %d nodes", chances, len(g.Nodes()))
	}
}

func TestLoopsNestAndRelaxTheShapesThatChange(t *testing.T) {
	g := graph.New()
	last := st.Repeat(g, 2, func(g *graph.Graph, v outputs) outputs {
		grown := st.Repeat(g, 2, func(g *graph.Graph, v outputs) outputs {
			return outputs{g.Apply("ConcatV2", v[0], g.Const([]float32{7}), g.Const(int32(0)))}
		}, v[0])
		return outputs{grown[0], g.Apply("Neg", v[1])}
	}, g.Const([]float32{1}), g.Const([]float32{1, 2}))
	wantShape(t, last[0], tensor.Shape{-1})
	wantShape(t, last[1], tensor.Shape{2})
	st.Want(t, st.Open(t, g), nil, last[0], "float32 [5] {1 7 7 7 7}")

	before, same := len(g.Nodes()), func(_ *graph.Graph, v outputs) outputs { return v }
	_, err := g.While("w", func(_ *graph.Graph, v outputs) graph.Output { return v[0] }, same, last[0])
	statustest.Want(t, err, status.InvalidArgument, "bool")
	capturing := func(g *graph.Graph, v outputs) graph.Output { return g.Apply("Less", v[0], last[1]) }
	_, err = g.While("w", capturing, same, last[0])
	if statustest.Want(t, err, status.InvalidArgument, "another graph"); len(g.Nodes()) != before {
		t.Error("a failed loop has added nodes")
	}
}

func TestFunctionsRoundTripAndBringTheirCallees(t *testing.T) {
	inner := st.Must(st.Unary("inner", "Square").WithAttr("_noinline", true))
	inner = st.Must(graph.ImportFunction(st.Must(inner.Export())))
	body := graph.New()
	statustest.Want(t, body.AddFunction(inner, nil), status.OK)
	statustest.Want(t, body.AddFunction(st.Unary("inner", "Neg"), nil), status.InvalidArgument, "another function")
	x := body.Placeholder("X/1", tensor.Float32, nil)
	options := graph.FunctionOptions{Inputs: outputs{x}, Outputs: outputs{x, body.Apply("inner", x)}, Hashed: true}
	outer, g := st.Must(body.ToFunction("outer", options)), graph.New()
	call := g.Add(graph.Op{Type: "PartitionedCall", Inputs: outputs{g.Const(float32(3))},
		Attrs: graph.Attrs{"f": outer, "Tout": []tensor.DType{tensor.Float32, tensor.Float32}}})
	st.Want(t, st.Open(t, g), nil, call.Output(1), "float32 [] {9}")
	if all := g.Functions(); len(all) != 2 || all[0].Attr("_noinline") != true || call.Attr("f") != outer.Name() {
		t.Errorf("the graph has the functions %v", all)
	}
	options.Body = []*graph.Node{}
	_, err := body.ToFunction("outer", options)
	statustest.Want(t, err, status.InvalidArgument, "neither an input nor in the body")
}

func TestCheckKernel(t *testing.T) {
	for _, c := range []struct {
		op, device string
		dtype      tensor.DType
		want       status.Code
	}{
		{"MatMul", "CPU", tensor.Float32, status.OK},
		{"Conv2D", "CPU", tensor.Float32, status.OK},
		{"Switch", "CPU", tensor.String, status.OK},
		{"MatMul", "CPU", tensor.String, status.NotFound},
		{"MatMul", "GPU", tensor.Float32, status.NotFound},
		{"TPUReplicatedInput", "CPU", tensor.Float32, status.NotFound},
	} {
		statustest.Want(t, graph.CheckKernel(c.op, c.device, graph.Attrs{"T": c.dtype}), c.want)
	}
}
