package graphgrad

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/flat"
	"github.com/tenon-ml/tenon/internal/gradients"
	"github.com/tenon-ml/tenon/internal/graphdef"
	"github.com/tenon-ml/tenon/internal/kernels"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/replay"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/status"
)

// hasBody reports whether a node runs functions.
func hasBody(n *graphdef.Node) bool { return len(flat.Callees(n.Op(), n.Def().GetAttr())) > 0 }

// givenRule returns nil unless n calls a function that was given a gradient.
func (p *pass) givenRule(n *graphdef.Node) gradients.Rule {
	called := &pb.NameAttrList{Name: n.Op(), Attr: n.Def().GetAttr()}
	if n.Op() == "PartitionedCall" || n.Op() == "StatefulPartitionedCall" {
		called = n.Def().GetAttr()["f"].GetFunc()
	}
	gradient := p.graph.Gradient(called.GetName())
	if gradient == "" {
		return nil
	}
	return func(c *gradients.Call) []*eager.Handle {
		args := slices.Clone(c.In)
		for i := range c.Out {
			args = append(args, c.Upstream(i))
		}
		def := &pb.NodeDef{Name: n.Name(), Op: gradient, Attr: called.GetAttr()}
		results, err := p.apply((*engine.Scope)(c.S), def, engine.Convert[engine.Handle](args), len(c.In))
		if err != nil {
			return slices.Repeat([]*eager.Handle{eager.Poison(err)}, len(c.In))
		}
		return engine.Convert[eager.Handle](results)
	}
}

// apply traces a node with its functions inlined.
func (p *pass) apply(s *engine.Scope, def *pb.NodeDef, in []*engine.Handle, outputs int) ([]*engine.Handle, error) {
	node := &pb.NodeDef{Name: def.GetName(), Op: def.GetOp(), Attr: def.GetAttr()}
	var feeds []replay.Feed
	for i, h := range in {
		name := fmt.Sprintf("(input %d)", i)
		node.Input, feeds = append(node.Input, name), append(feeds, replay.Feed{Name: name, DType: h.DType()})
	}
	fetches := make([]string, outputs)
	for i := range fetches {
		fetches[i] = fmt.Sprint(node.GetName(), ":", i)
	}
	config := replay.Config{Library: p.graph.FindFunction, Env: ops.Env{Resources: new(resource.Manager)}}
	program, err := replay.OfGraph(p.ctx, config, &pb.GraphDef{Node: []*pb.NodeDef{node}}, feeds, fetches, nil)
	if err != nil {
		return nil, err
	}
	return program.Run(s, in)
}

// checkRepeatable refuses a node that would give other values, or change state again, when the gradient reruns it.
func (p *pass) checkRepeatable(def *pb.NodeDef) error {
	for _, n := range append(flat.Within(p.graph.FindFunction, def), def) {
		op, err := ops.NewNode(n.GetName(), n.GetOp(), n.GetAttr())
		if err != nil {
			continue // It is a call, or is left to the trace to refuse.
		}
		k, err := kernels.Registry().Build(op)
		if err != nil || !op.Def.GetIsStateful() && !slices.Contains(op.In, dense.Resource) {
			continue
		}
		if op.Has("seed2") || k.Writes() && slices.Contains(op.In, dense.Resource) {
			return status.Errorf(status.Unimplemented, "the gradient of a loop or a call runs it again, and this one "+
				"draws random numbers or changes state, in %q (%s); move that out, or use a tape", n.GetName(), n.GetOp())
		}
	}
	return nil
}

// retrace carries out a step in the trace.
func (p *pass) retrace(s *engine.Scope, st *step, in []*engine.Handle) ([]*engine.Handle, error) {
	if st.loop != nil {
		return p.retraceLoop(s, st.loop, in)
	}
	def := st.node.Def()
	if err := p.checkRepeatable(def); err != nil {
		return nil, err
	}
	rule := p.givenRule(st.node)
	if rule == nil {
		return p.apply(s, def, in, len(st.out))
	}
	out, err := p.apply(s.WithoutRecorders(), def, in, len(st.out))
	if err != nil {
		return nil, err
	}
	n := len(out)
	return engine.Convert[engine.Handle](gradients.WithRule((*eager.Scope)(s), engine.Convert[eager.Handle](out),
		engine.Convert[eager.Handle](in), func(c *gradients.Call) []*eager.Handle {
			call := &gradients.Call{S: c.S, In: c.In[n:], Out: c.Out[:n], Up: c.Up[:n], Wanted: c.Wanted[n:]}
			return append(make([]*eager.Handle, n), rule(call)...)
		})), nil
}

type values map[graphdef.Output]*engine.Handle

func (p *pass) retraceLoop(s *engine.Scope, l *loop, in []*engine.Handle) ([]*engine.Handle, error) {
	outside := values{}
	for i, enter := range l.constants {
		outside[graphdef.Output{Node: enter}] = in[len(l.merges)+i]
	}
	block := func(results []graphdef.Output) engine.Body {
		return func(s *engine.Scope, variables []*engine.Handle) []*engine.Handle {
			known := maps.Clone(outside)
			for i, h := range variables {
				known[graphdef.Output{Node: l.merges[i]}], known[graphdef.Output{Node: l.forks[i], Index: 1}] = h, h
			}
			handles, err := p.evaluate(s, known, results)
			if err != nil {
				return []*engine.Handle{engine.Poisoned(err)}
			}
			return handles
		}
	}
	last, err := s.While(block(l.node.Inputs()), block(l.next), in[:len(l.merges)])
	if err != nil {
		return nil, err
	}
	out := make([]*engine.Handle, len(l.exits))
	for i, variable := range l.exits {
		out[i] = last[variable]
	}
	return out, nil
}

// evaluate traces what some tensors inside a loop need, and adds that to what is known.
func (p *pass) evaluate(s *engine.Scope, known values, wanted []graphdef.Output) ([]*engine.Handle, error) {
	handles := make([]*engine.Handle, len(wanted))
	for i, o := range wanted {
		if known[o] == nil {
			st, err := p.stepOf(o.Node)
			if err != nil {
				return nil, err
			}
			for _, out := range st.out { // Only an edit can have made a cycle.
				known[out] = engine.Poisoned(ops.Invalidf("node %q depends on itself", o.Node.Name()))
			}
			in, err := p.evaluate(s, known, st.in)
			if err != nil {
				return nil, err
			}
			results, err := p.retrace(s, st, in)
			if err != nil {
				return nil, err
			}
			for j, out := range st.out {
				known[out] = results[j]
			}
		}
		handles[i] = known[o]
	}
	return handles, nil
}
