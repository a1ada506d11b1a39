package flat

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/ops"
)

// Frame is a loop of TensorFlow 1. Nil is the outside of all loops.
type Frame struct {
	Name   string
	Parent *Frame
	// Parallel is how many passes may be under way at once.
	Parallel int
}

// IsBackEdge reports whether an edge closes a loop.
func IsBackEdge(from, to *Node) bool { return from.Is("NextIteration") && to.Is("Merge") }

// Sort drops the nodes that nothing needs, puts each after its sources, back edges aside, and finds their frames.
func (g *Graph) Sort() error {
	if g.err != nil {
		return g.err
	}
	var roots []int
	for id, n := range g.Nodes {
		if n.ID = id; n.Keep {
			roots = append(roots, id)
		}
		for i, p := range n.In {
			n.In[i] = p.resolved()
		}
	}
	for i, p := range g.Outputs {
		g.Outputs[i] = p.resolved()
		roots = append(roots, g.Outputs[i].Node.ID)
	}
	for _, n := range slices.Concat(g.Targets, g.Inputs) {
		roots = append(roots, n.ID)
	}
	order, cyclic := ir.PostOrder(&roots, func(id int) (needs []int) {
		for _, from := range g.Nodes[id].Sources() {
			if IsBackEdge(from, g.Nodes[id]) {
				roots = append(roots, from.ID)
			} else {
				needs = append(needs, from.ID)
			}
		}
		return needs
	})
	if cyclic >= 0 {
		return g.Nodes[cyclic].Blame(ops.Invalidf("it depends on itself"))
	}
	sorted := make([]*Node, len(order))
	for i, id := range order {
		sorted[i] = g.Nodes[id]
		sorted[i].ID = i
	}
	g.Nodes = sorted
	return g.findFrames()
}

func (g *Graph) findFrames() error {
	frames := map[Frame]*Frame{}
	for _, n := range g.Nodes {
		n.Frame = nil
		for _, from := range n.Sources() {
			if !IsBackEdge(from, n) {
				n.Frame = from.Reach
			}
		}
		switch n.Reach = n.Frame; {
		case n.Is("Enter"):
			key := Frame{Name: n.Op.String("frame_name"), Parent: n.Frame}
			if frames[key] == nil {
				frames[key] = &Frame{key.Name, key.Parent, max(n.Op.Int("parallel_iterations"), 1)}
			}
			n.Reach = frames[key]
		case n.Frame == nil && n.Is("Exit", "NextIteration"):
			return n.Blame(ops.Invalidf("it is not in a loop"))
		case n.Is("Exit"):
			n.Reach = n.Frame.Parent
		}
	}
	for _, n := range g.Nodes {
		for _, from := range n.Sources() {
			if from.Reach != n.Frame {
				return n.Blame(ops.Invalidf("its input %q is not in the same loop as its others", from.Name))
			}
		}
	}
	for _, p := range g.Outputs {
		if n := p.Node; n.Reach != nil {
			return n.Blame(ops.Invalidf("it is inside the loop %q, and so can't be fetched", n.Reach.Name))
		}
	}
	return nil
}
