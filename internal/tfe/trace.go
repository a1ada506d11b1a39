package tfe

import (
	"fmt"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/graphdef"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
)

// Trace is a function that is built from ops with names. It is not safe for concurrent use.
type Trace struct {
	graph graphdef.Graph
	spec  graphdef.FunctionSpec
}

// NewTrace starts a function.
func NewTrace(name string) *Trace { return &Trace{spec: graphdef.FunctionSpec{Name: name}} }

// AddParameter adds an input, whose shape may be partly unknown.
func (t *Trace) AddParameter(dtype dense.DType, shape dense.Shape) (graphdef.Output, error) {
	n, err := t.graph.Add(graphdef.Spec{Op: "Placeholder", Attrs: ops.Attrs{"dtype": dtype, "shape": shape}.Encode()})
	if err != nil {
		return graphdef.Output{}, err
	}
	t.spec.Inputs = append(t.spec.Inputs, graphdef.Output{Node: n})
	return graphdef.Output{Node: n}, nil
}

// Add adds an op, under another name if its own is taken. Stateful ops run at each call, in the order of their adding.
func (t *Trace) Add(op, name string, attrs ops.Attrs, inputs []graphdef.Output) (outputs []graphdef.Output, err error) {
	spec := graphdef.Spec{Op: op, Name: name, Attrs: attrs.Encode(), Inputs: inputs}
	for i := 1; t.graph.Node(spec.Name) != nil; i++ {
		spec.Name = fmt.Sprintf("%s_%d", name, i)
	}
	def, _ := t.graph.Signature(op) // Add says if there is none.
	if effects := t.spec.Targets; def.GetIsStateful() {
		spec.After = slices.Clone(effects[max(len(effects)-1, 0):])
	}
	n, err := t.graph.Add(spec)
	if err != nil {
		return nil, err
	}
	if def.GetIsStateful() {
		t.spec.Targets = append(t.spec.Targets, n)
	}
	for i := range n.NumOutputs() {
		outputs = append(outputs, graphdef.Output{Node: n, Index: i})
	}
	return outputs, nil
}

// Finish returns the function with some results.
func (t *Trace) Finish(results []graphdef.Output) (*pb.FunctionDef, error) {
	t.spec.Outputs = results
	f, err := t.graph.ToFunction(t.spec)
	if err != nil {
		return nil, err
	}
	return f.Def(), nil
}
