// Package compile rewrites imported graphs for speed. Each pass is a file, matches structure alone, and can be
// switched off by name.
//
// A graph is compiled in two stages. [Generalize] does once what needs no input shapes, and its result shares the
// weights among all plans. [Specialize] then makes a graph for one set of input shapes.
package compile

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pool"
)

// Options are what a compilation runs in.
type Options struct {
	Env  *ops.Env
	Team *pool.Team
	// Off names the optimisations to leave out.
	Off []string
}

func (o Options) on(optimisation string) bool { return !slices.Contains(o.Off, optimisation) }

// Generalize returns g with the variables that freezer accepts as constants, and all folded that follows.
func Generalize(g *ir.Graph, freezer *Freezer, o Options) *ir.Graph {
	if !o.on("freeze") {
		freezer = nil
	}
	return infer(g, inputInfos(g), freezer, o)
}

func inputInfos(g *ir.Graph) []ops.Info {
	inputs := make([]ops.Info, len(g.Inputs))
	for i, v := range g.Inputs {
		inputs[i] = v.Info
	}
	return inputs
}

// Specialize returns a new graph that does what g does on inputs of the given shapes. An op that can't take them
// becomes a node that fails. If the team is stopped, it leaves out the remaining passes.
func Specialize(g *ir.Graph, inputs []ops.Info, o Options) *ir.Graph {
	r := rewriter{
		graph: infer(g, inputs, nil, o), options: o, fusions: map[*ir.Node]fusion{},
		activations: map[*ir.Node]func(dst, src []float32){}, replaced: map[*ir.Value]*ir.Value{},
	}
	for _, p := range passes {
		if o.on(p.name) && !o.Team.Stopped() {
			r.run(p)
		}
	}
	return r.graph
}

var passes = []pass{
	{"counted-loop", countLoops}, // First, since inference follows it, and knows only the registry's ops.
	{"scan", scanTensors},
	{"transpose", cancelTransposes},
	{"hoist", hoistProjections},
	{"activation", each(fuseActivation)},
	{"layer-norm", each(fuseLayerNorm)},
	{"dilation", each(fuseDilation)},
	{"padding", each(foldPadding)},
	{"attention", fuseAttention},
	{"epilogue", fuseEpilogues},
	{"subsample", pushSubsampling},
	{"gate", each(foldGate)},
	{"bottleneck", fuseBottlenecks},
	{"early", summariseEarly},
	{"recurrence", fuseRecurrences},
	{"rows", fuseRows},
	{"elementwise", fuseElementwise},
	{"slice-batch", sliceBatches},
}

// Optimisations returns the names that can be switched off: the passes', and those that plans and kernels heed.
func Optimisations() []string {
	names := []string{"freeze", "fold", "in-place", "borrow", "winograd", "pairing", "zeros"}
	for _, p := range passes {
		names = append(names, p.name)
	}
	return names
}
