// Package graphgrad adds gradients to a graph, with the rules that tapes use.
//
// The graph's tensors become the parameters of a trace, and a tape is told of the nodes between them. So the trace
// holds only the backward pass, which then joins the graph. A loop or a call is traced anew, since the values inside it
// are not there to be read.
package graphgrad

import (
	"cmp"
	"context"
	"slices"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/gradients"
	"github.com/tenon-ml/tenon/internal/graphdef"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/plan"
	"github.com/tenon-ml/tenon/status"
)

// Request asks for the derivatives of the sum of the Ys by each of the Xs.
type Request struct {
	Ys, Xs []graphdef.Output
	// Upstream is nil, or has for each of Ys the gradient that arrives at it. One without a node is ones.
	Upstream []graphdef.Output
	// Prefix, which must be new, is what the nodes go under. If it is empty they go under gradients, gradients_1, ...
	Prefix string
}

type pass struct {
	Request
	graph *graphdef.Graph
	ctx   context.Context
	loops map[*graphdef.Node]*loop // By their LoopCond.

	steps  []*step           // Those between the xs and the ys, in running order.
	params []graphdef.Output // What the trace's parameters stand for.
	values map[graphdef.Output]*engine.Handle
	// variables finds the handles in the graph by the stand-ins that the trace captures.
	variables map[any]graphdef.Output
}

// Add adds the nodes of the gradients, all of them or none, and returns one for each x.
func Add(ctx context.Context, g *graphdef.Graph, r Request) (results []graphdef.Output, err error) {
	defer ops.Recover(&err)
	given := slices.DeleteFunc(slices.Clone(r.Upstream), func(o graphdef.Output) bool { return o.Node == nil })
	if err := g.Check(slices.Concat(r.Ys, r.Xs, given)...); err != nil {
		return nil, err
	}
	if r.Upstream != nil && len(r.Upstream) != len(r.Ys) {
		return nil, ops.Invalidf("there are %d ys and %d upstream gradients", len(r.Ys), len(r.Upstream))
	}
	p := &pass{
		Request: r, graph: g, ctx: ctx, loops: map[*graphdef.Node]*loop{},
		values: map[graphdef.Output]*engine.Handle{}, variables: map[any]graphdef.Output{},
	}
	if err := p.findSteps(); err != nil {
		return nil, err
	}
	used := slices.Concat(r.Ys, r.Xs, given)
	for _, st := range p.steps {
		used = append(append(used, st.in...), st.out...)
	}
	var fault error
	traced, err := engine.NewContext(plan.Config{}).Scope(ctx).Concretize(g.ReserveFunctions("gradient"), p.declare(used),
		func(s *engine.Scope, in []*engine.Handle) (out []*engine.Handle) {
			for i, o := range p.params {
				p.values[o] = in[i]
			}
			out, fault = p.differentiate(s)
			return out
		}, false)
	if err = cmp.Or(fault, err); err != nil {
		return nil, err
	}
	return p.splice(traced)
}

// declare makes parameters of tensors, but for variables' handles and constant integers, which rules must see.
func (p *pass) declare(used []graphdef.Output) (params []ops.Info) {
	for _, o := range used {
		if _, seen := p.values[o]; seen {
			continue
		}
		switch info := o.Info(); {
		case info.Const != nil && info.DType == dense.Resource:
			standIn := info.Const.Tensor()
			if _, seen := p.variables[standIn.Boxed()]; !seen {
				p.variables[standIn.Boxed()] = o
			}
			p.values[o] = engine.Wrap(standIn)
		case info.Const != nil && info.DType.IsInteger():
			p.values[o] = engine.Literal(info.Const.Tensor())
		default:
			p.values[o], p.params, params = nil, append(p.params, o), append(params, info)
		}
	}
	return params
}

func (p *pass) handles(outputs []graphdef.Output) []*engine.Handle {
	handles := make([]*engine.Handle, len(outputs))
	for i, o := range outputs {
		handles[i] = p.values[o]
	}
	return handles
}

func (p *pass) differentiate(s *engine.Scope) ([]*engine.Handle, error) {
	recorded, tape := gradients.NewTape((*eager.Scope)(s), false)
	xs := engine.Convert[eager.Handle](p.handles(p.Xs))
	for _, x := range xs {
		tape.Watch(x)
	}
	for _, st := range p.steps {
		if err := p.record((*engine.Scope)(recorded), tape, st); err != nil {
			return nil, status.Annotate(err, "node %q (%s)", st.node.Name(), st.node.Op())
		}
	}
	seeds := make([]*eager.Handle, len(p.Ys))
	copy(seeds, engine.Convert[eager.Handle](p.handles(p.Upstream)))
	found, err := tape.Gradient(engine.Convert[eager.Handle](p.handles(p.Ys)), seeds, xs)
	if err != nil {
		return nil, err
	}
	results := engine.Convert[engine.Handle](found)
	for i, x := range p.handles(p.Xs) {
		if results[i] != nil {
			continue
		}
		if v := x.Variable(); v != nil {
			x = s.Op("ReadVariableOp", ops.Attrs{"dtype": v.DType()}, x)[0]
		}
		if !x.DType().IsFloat() && !x.DType().IsComplex() {
			return nil, ops.Invalidf("%q is %v, and only floats and complex numbers have gradients", p.Xs[i], x.DType())
		}
		results[i] = s.Op("ZerosLike", nil, x)[0] // All its paths are cut, as by StopGradient.
	}
	return results, nil
}

// record tells the tape of a step.
func (p *pass) record(s *engine.Scope, tape *gradients.Tape, st *step) error {
	in, out := p.handles(st.in), p.handles(st.out)
	op := st.node.Signature()
	rule := p.givenRule(st.node)
	if st.loop == nil && (rule != nil || !hasBody(st.node)) {
		n := &engine.Node{
			Type: op.Op(), Name: st.node.Name(), Op: &engine.Operation{Node: op}, Inputs: in, Outputs: out,
			Device: st.node.Def().GetDevice(),
		}
		if rule != nil {
			n.Rule = rule
		}
		tape.Record(n)
		return nil
	}
	again, err := p.retrace(s.On(st.node.Def().GetDevice()), st, in)
	if err != nil {
		return err
	}
	for i, h := range out { // Later nodes go on reading the graph's own results.
		if h.DType() == dense.Resource {
			continue
		}
		link, err := engine.InferOperation("Identity", nil, again[i:i+1])
		if err != nil {
			return err
		}
		tape.Record(&engine.Node{Type: "Identity", Op: link, Inputs: again[i : i+1], Outputs: out[i : i+1]})
	}
	return nil
}

// splice adds the nodes of the trace that its results need.
func (p *pass) splice(traced *engine.Concrete) ([]graphdef.Output, error) {
	options := graphdef.ImportOptions{
		Prefix: cmp.Or(p.Prefix, "gradients"), UniquePrefix: p.Prefix == "", NewPrefix: true,
		Inputs: map[string]graphdef.Output{},
	}
	def, inputs, fetches, err := inline(traced)
	if err != nil {
		return nil, err
	}
	args := slices.Clone(p.params)
	for _, capture := range traced.Captures {
		o, known := p.variables[capture.Boxed()]
		if !known {
			return nil, status.Errorf(status.Unimplemented,
				"a loop, a call or a rule uses a %v that is no tensor of the graph; pass it in as an input", capture.DType())
		}
		args = append(args, o)
	}
	for i, o := range args {
		options.Inputs[inputs[i]] = o
	}
	options.Tensors = fetches
	imported, err := p.graph.Import(p.ctx, def, options)
	return imported.Tensors, err
}
