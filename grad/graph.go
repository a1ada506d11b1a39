package grad

import (
	"context"

	"github.com/tenon-ml/tenon/graph"
	"github.com/tenon-ml/tenon/internal/graphdef"
	"github.com/tenon-ml/tenon/internal/graphgrad"
	"github.com/tenon-ml/tenon/status"
)

// GraphOptions say how gradients join a graph.
type GraphOptions struct {
	// Upstream has the gradient that arrives at each y. A zero Output, or a nil slice of them, is ones.
	Upstream []graph.Output
	// Prefix, which must be new, is what the nodes go under. By default it is gradients, then gradients_1, and so on.
	Prefix string
}

// Graph adds to a graph the derivatives of the sum of the ys by each x, with the rules that a tape uses. An x may be
// the handle of a variable. The results can be differentiated again. If it fails, it adds nothing.
//
// An x that no y depends on is INVALID_ARGUMENT, and one whose paths are all stopped gets zeros. The gradient of a loop
// or a call runs it again, so it is UNIMPLEMENTED for one that draws random numbers or changes state.
func Graph(g *graph.Graph, ys, xs []graph.Output, options GraphOptions) ([]graph.Output, error) {
	core := func(outputs []graph.Output) (converted []graphdef.Output) {
		for _, o := range outputs {
			converted = append(converted, graphdef.Output{Node: (*graphdef.Node)(o.Node), Index: o.Index})
		}
		return converted
	}
	added, err := graphgrad.Add(context.Background(), (*graphdef.Graph)(g), graphgrad.Request{
		Ys: core(ys), Xs: core(xs), Upstream: core(options.Upstream), Prefix: options.Prefix,
	})
	var results []graph.Output
	for _, o := range added {
		results = append(results, (*graph.Node)(o.Node).Output(o.Index))
	}
	return results, status.Annotate(err, "gradient")
}
