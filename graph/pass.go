package graph

import (
	"cmp"
	"context"
	"slices"

	"github.com/tenon-ml/tenon/internal/graphdef"
	"github.com/tenon-ml/tenon/internal/passes"
)

// Plan is what is about to be compiled: the part of a graph that a run needs, or the body of a function.
type Plan struct {
	// Graph is a copy, which a pass may edit or replace.
	Graph *Graph
	// Feeds, Fetches and Targets are in Graph. A function's arguments are placeholders.
	Feeds, Fetches []Output
	Targets        []*Node
}

// Replace makes the fetches, and the nodes that read old, take another tensor, unless that is made by such a node.
func (p *Plan) Replace(old, with Output) error {
	if err := cmp.Or(old.Err(), with.Err()); err != nil {
		return err
	}
	for _, at := range old.Consumers() {
		if at.Node == with.Node {
			continue
		}
		if err := at.Node.SetInput(at.Index, with); err != nil {
			return err
		}
	}
	for i, o := range p.Fetches {
		if o == old {
			p.Fetches[i] = with
		}
	}
	return nil
}

// RegisterPass adds a rewrite for the whole program, after the others, until remove is called. It runs when a local
// session first plans a run, and when a traced or added function is first called, and not when that plan is reused.
// The functions that those call go through it one by one. Its error fails the run or the call.
func RegisterPass(pass func(ctx context.Context, plan *Plan) error) (remove func()) {
	return passes.Register(func(ctx context.Context, item passes.Item) (passes.Item, error) {
		g, fed := new(graphdef.Graph), len(item.Feeds)
		ends, err := g.Import(ctx, item.Graph, graphdef.ImportOptions{
			Tensors: slices.Concat(item.Feeds, item.Fetches), Nodes: item.Targets,
		})
		if err != nil {
			return item, err
		}
		tensors := convert(ends.Tensors, publicOutput)
		plan := &Plan{(*Graph)(g), slices.Clip(tensors[:fed]), tensors[fed:], publicNodes(ends.Nodes)}
		if err := pass(ctx, plan); err != nil {
			return item, err
		}
		return plan.item()
	})
}

func (p *Plan) item() (passes.Item, error) {
	g, feeds, fetches := p.Graph.core(), coreOutputs(p.Feeds), coreOutputs(p.Fetches)
	err := cmp.Or(g.Check(feeds...), g.Check(fetches...))
	for _, n := range p.Targets {
		err = cmp.Or(err, g.Owns(n.core()))
	}
	if err != nil {
		return passes.Item{}, err
	}
	return passes.Item{
		Graph: g.Def(), Feeds: graphdef.Names(feeds), Fetches: graphdef.Names(fetches),
		Targets: convert(p.Targets, (*Node).Name),
	}, nil
}
