package graphdef

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

// Block is the condition or the body of a loop being built: a graph of its own, with a placeholder for each variable.
type Block struct {
	Graph     *Graph
	Variables []Output
}

// Loop is a while loop being built. Its graph has nothing of it before Finish.
type Loop struct {
	Cond, Body Block

	graph *Graph
	start []Output
}

// NewLoop begins a loop whose variables start as some tensors. Its blocks can call the graph's functions.
func (g *Graph) NewLoop(start []Output) (*Loop, error) {
	if len(start) == 0 {
		return nil, ops.Invalidf("a loop needs at least one variable")
	}
	if err := g.Check(start...); err != nil {
		return nil, err
	}
	l := &Loop{graph: g, start: slices.Clone(start)}
	for _, b := range []*Block{&l.Cond, &l.Body} {
		b.Graph = &Graph{library: g.currentLibrary()}
		for i, o := range start {
			attrs := ops.Attrs{"dtype": o.DType()}.Encode()
			n, err := b.Graph.Add(Spec{Op: "Placeholder", Name: fmt.Sprint("variable", i), Attrs: attrs})
			if err != nil {
				return nil, err
			}
			b.Variables = append(b.Variables, Output{n, 0})
		}
	}
	return l, nil
}

// Finish adds the loop under a name, to which it adds a number if that is in use, and returns the variables' last
// values. test is a tensor of Cond, and next are the variables' next values in Body.
func (l *Loop) Finish(name string, test Output, next []Output) ([]Output, error) {
	if err := l.check(name, test, next); err != nil {
		return nil, status.Annotate(err, "loop %q", name)
	}
	def := &pb.GraphDef{Library: new(pb.FunctionDefLibrary), Versions: &pb.VersionDef{Producer: version}}
	add := func(op string, i int, attrs ops.Attrs, inputs ...string) string {
		name := fmt.Sprintf("%s_%d", op, i)
		def.Node = append(def.Node, &pb.NodeDef{Name: name, Op: op, Input: inputs, Attr: attrs.Encode()})
		return name
	}
	options := ImportOptions{Prefix: name, UniquePrefix: true, Inputs: map[string]Output{}}
	var merges, variables []string
	for i, o := range l.start {
		start := fmt.Sprint("start", i)
		options.Inputs[start] = o
		enter := add("Enter", i, ops.Attrs{"T": o.DType(), "frame_name": "frame"}, start)
		merges = append(merges, add("Merge", i, ops.Attrs{"T": o.DType(), "N": 2}, enter, fmt.Sprint("NextIteration_", i)))
	}
	goesOn := add("LoopCond", 0, nil, l.Cond.write(def, "cond/", merges)(test))
	for i, o := range l.start {
		typed := ops.Attrs{"T": o.DType()}
		fork := add("Switch", i, typed, merges[i], goesOn)
		options.Tensors = append(options.Tensors, add("Exit", i, typed, fork))
		variables = append(variables, add("Identity", i, typed, fork+":1"))
	}
	inBody := l.Body.write(def, "body/", variables)
	for i, o := range next {
		add("NextIteration", i, ops.Attrs{"T": o.DType()}, inBody(o))
	}
	result, err := l.graph.Import(context.Background(), def, options)
	return result.Tensors, status.Annotate(err, "loop %q", name)
}

func (l *Loop) check(name string, test Output, next []Output) error {
	err := cmp.Or(status.Annotate(l.Cond.Graph.Check(test), "the condition"),
		status.Annotate(l.Body.Graph.Check(next...), "the body's results"))
	switch {
	case name == "":
		return ops.Invalidf("it needs a name")
	case err != nil:
		return err
	case test.DType() != dense.Bool || test.Info().Shape.Rank() > 0:
		return ops.Invalidf("the condition must be a bool scalar, and is %v %v", test.DType(), test.Info().Shape)
	case len(next) != len(l.start):
		return ops.Invalidf("there are %d variables, and the body has %d results", len(l.start), len(next))
	}
	for i, o := range next {
		if want := l.start[i].DType(); o.DType() != want {
			return ops.Invalidf("variable %d is %v, and the body gives it %v", i, want, o.DType())
		}
	}
	return nil
}

// write copies the block into def, with other nodes for its variables, and returns what names its tensors there.
func (b Block) write(def *pb.GraphDef, prefix string, variables []string) func(Output) string {
	rename := func(node string) string {
		if n := b.Graph.Node(node); n != nil && n.id < len(variables) {
			return variables[n.id]
		}
		return prefix + node
	}
	own := b.Graph.Def()
	for _, n := range own.GetNode()[len(variables):] {
		n := renamed(n, prefix, rename)
		n.Input = slices.Clone(n.GetInput())
		for i, input := range n.GetInput() {
			r := parseInput(input)
			n.Input[i] = ref{rename(r.node), r.index}.String()
		}
		if len(n.GetInput()) == 0 { // Only an edge puts it in the loop's frame.
			n.Input = []string{"^" + variables[0]}
		}
		def.Node = append(def.Node, n)
	}
	def.Library.Function = append(def.Library.Function, own.GetLibrary().GetFunction()...)
	def.Library.Gradient = append(def.Library.Gradient, own.GetLibrary().GetGradient()...)
	return func(o Output) string { return ref{rename(o.Node.name), o.Index}.String() }
}
