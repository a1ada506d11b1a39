package graph

import (
	"context"

	"github.com/tenon-ml/tenon/internal/graphdef"
	"github.com/tenon-ml/tenon/internal/pb"
)

// Export returns the graph as a serialized GraphDef, with its functions.
func (g *Graph) Export() ([]byte, error) { return graphdef.Marshal(g.core().Def()) }

// ImportOptions say how the nodes of a GraphDef join a graph. Names are those that the GraphDef has.
type ImportOptions struct {
	// Prefix goes, with a slash, before each name.
	Prefix string
	// Unique adds a number to the prefix if that is in use, or without a prefix to each name that is.
	Unique bool
	// Device is for the nodes that name none.
	Device string
	// Inputs replaces tensors, such as "x" or "split:1", by the graph's own. A key "^x" replaces a control input by
	// the output's node.
	Inputs map[string]Output
	// After are nodes that all the new ones run after.
	After []*Node
	// Outputs and Nodes are those to return.
	Outputs, Nodes []string
}

// Imported is what an import was asked to return.
type Imported struct {
	Outputs []Output
	Nodes   []*Node
	// Unused are the keys of the options' Inputs that match nothing, sorted.
	Unused []string
}

// Import adds the nodes and the functions of a serialized GraphDef: all of them, or if it fails or ctx ends, none.
func (g *Graph) Import(ctx context.Context, graphDef []byte, options ImportOptions) (Imported, error) {
	def := new(pb.GraphDef)
	if err := graphdef.Unmarshal(graphDef, def); err != nil {
		return Imported{}, err
	}
	inputs := make(map[string]graphdef.Output, len(options.Inputs))
	for name, o := range options.Inputs {
		inputs[name] = o.core()
	}
	result, err := g.core().Import(ctx, def, graphdef.ImportOptions{
		Prefix: options.Prefix, UniquePrefix: options.Unique, UniqueNames: options.Unique, Device: options.Device,
		Inputs: inputs, After: coreNodes(options.After), Tensors: options.Outputs, Nodes: options.Nodes,
	})
	return Imported{convert(result.Tensors, publicOutput), publicNodes(result.Nodes), result.Unused}, err
}
