// Package replay applies the nodes of a graph or a function to a scope, one by one, so that its tapes and its trace
// see them as if they had been written in Go.
//
// Calls are inlined, and branches and loops go through the scope's own control flow. What only a compiled graph has,
// TensorFlow 1's Switch, Merge and loop frames, is refused.
package replay

import (
	"context"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

// Config is what a program is built from, besides its nodes.
type Config struct {
	Library ir.Library
	// Env has the resources that nodes name. All else that an op reaches is that of the scope that it is applied to.
	Env ops.Env
	// Off names the optimisations that kernels are to leave out.
	Off []string
	// Placed sends each node to the device that it names, where it also finds the resource that it names. Otherwise
	// those names are ignored.
	Placed bool
}

// Program is a computation whose operations have been built. It is safe for concurrent use.
type Program struct {
	main      block
	params    []slot
	in        []dense.DType
	constants []*engine.Handle // By slot, and nil for any slot that is no constant.
}

// slot numbers a tensor of a program. An op that only passes a tensor on has the slot of its input.
type slot int

// block is steps in running order. They may read the slots of the blocks around them.
type block struct {
	steps   []*step
	results []slot
}

type kind uint8

const (
	compute kind = iota
	// failure stands for a node that could not be built, which matters only if it is needed.
	failure
	// branches runs the block that its one input selects.
	branches
	// loop has a variable for each output, which starts as the input of that index. Its blocks, the condition and
	// the body, find the variables in the slots of the outputs.
	loop
)

type step struct {
	kind      kind
	name, op  string
	device    string
	in, out   []slot
	operation *engine.Operation
	blocks    []*block
	byTruth   bool // The branches are those of an If.
	err       error
	effect    bool // It runs even if nothing reads its outputs.
}

func (st *step) blame(err error) error { return status.Annotate(err, "node %q (%s)", st.name, st.op) }

// Feed is a tensor of a graph that a program takes as an input.
type Feed struct {
	Name  string
	DType dense.DType
}

// OfGraph returns the program that computes some tensors of a graph from others. It fails if it needs one of
// the withheld tensors, with the error that is given for that.
func OfGraph(ctx context.Context, config Config, graph *pb.GraphDef, feeds []Feed, fetches []string,
	withheld map[string]error,
) (p *Program, err error) {
	defer ops.Recover(&err)
	b := newBuilder(ctx, config)
	f, err := b.newFrame("", nil, graph.GetNode())
	if err != nil {
		return nil, err
	}
	for name, err := range withheld {
		f.given[portName(name)] = b.add(&step{kind: failure, name: name, op: "Const", err: err}, dense.Invalid)
	}
	for _, feed := range feeds {
		f.given[portName(feed.Name)] = []edge{b.addParam(feed.DType)}
	}
	results, err := f.build(fetches, nil)
	if err != nil {
		return nil, unmarked(err)
	}
	return b.finish(results)
}

// OfFunction returns the program of a function of the library, with values for its attributes.
func OfFunction(ctx context.Context, config Config, function *pb.NameAttrList) (p *Program, err error) {
	defer ops.Recover(&err)
	b := newBuilder(ctx, config)
	def, signature, err := b.instantiate(function.GetName(), function.GetName(), function.GetAttr())
	if err != nil {
		return nil, err
	}
	var params []edge
	for _, dtype := range signature.In {
		params = append(params, b.addParam(dtype))
	}
	results, err := b.inline(def, signature, params)
	if err != nil {
		return nil, unmarked(err)
	}
	return b.finish(results)
}

// Stepwise is an engine.Stepper.
func Stepwise(ctx context.Context, c *engine.Context, library ir.Library, function *pb.NameAttrList) (
	engine.Steps, error,
) {
	p, err := OfFunction(ctx, Config{Library: library, Off: c.Config().Off, Placed: true}, function)
	if err != nil {
		return nil, err
	}
	return p.Run, nil
}

// Run applies the program to s. It stops at the first op that is known to have failed, and returns its error.
func (p *Program) Run(s *engine.Scope, inputs []*engine.Handle) ([]*engine.Handle, error) {
	if len(inputs) != len(p.params) {
		return nil, ops.Invalidf("want %d inputs, got %d", len(p.params), len(inputs))
	}
	if err := engine.FirstFault(inputs); err != nil {
		return nil, err
	}
	for i, h := range inputs {
		if h.DType() != p.in[i] {
			return nil, ops.Invalidf("input %d must be %v, and is %v", i, p.in[i], h.DType())
		}
	}
	v := values(slices.Clone(p.constants))
	v.set(p.params, inputs)
	results, err := v.run(s, &p.main)
	for i, h := range results {
		// Every call shares the constants, which no tape can watch.
		if h.DType() != dense.Resource && h.Known() != nil && slices.Contains(p.constants, h) {
			results[i] = engine.Wrap(h.Known())
		}
	}
	return results, err
}
