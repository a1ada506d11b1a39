package graph

import (
	"github.com/tenon-ml/tenon/internal/ops"
)

// While adds a loop that applies body to some variables for as long as cond gives a true bool scalar, and returns their
// last values. Each of the two is called once, with a graph of its own, and can use no tensor from outside but the
// variables. Loops nest. The nodes go under name, with a number if that is in use, and on a failure none is added.
func (g *Graph) While(name string, cond func(g *Graph, variables []Output) Output,
	body func(g *Graph, variables []Output) []Output, start ...Output,
) ([]Output, error) {
	if cond == nil || body == nil {
		return nil, ops.Invalidf("loop %q needs a condition and a body", name)
	}
	loop, err := g.core().NewLoop(coreOutputs(start))
	if err != nil {
		return nil, err
	}
	test := cond((*Graph)(loop.Cond.Graph), convert(loop.Cond.Variables, publicOutput))
	next := body((*Graph)(loop.Body.Graph), convert(loop.Body.Variables, publicOutput))
	last, err := loop.Finish(name, test.core(), coreOutputs(next))
	return convert(last, publicOutput), err
}
