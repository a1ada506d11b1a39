package graphgrad

import (
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/flat"
	"github.com/tenon-ml/tenon/internal/graphdef"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/pb"
)

// inline returns the nodes that a trace's results are computed from, and the names by which they know its inputs,
// and those of the results.
func inline(traced *engine.Concrete) (def *pb.GraphDef, inputs, results []string, err error) {
	library := ir.LibraryOf(traced.Library)
	body, err := flat.FromFunction(traced.Def, nil, library)
	if err != nil {
		return nil, nil, nil, err
	}
	// A trace keeps its stateful nodes in order, and runs them all. These only read, so neither is wanted.
	body.Targets = nil
	for _, n := range body.Nodes {
		n.After, n.Keep = nil, false
	}
	if err := body.Sort(); err != nil {
		return nil, nil, nil, err
	}
	def = new(pb.GraphDef)
	for _, n := range body.Nodes {
		if !n.Is("_Arg") {
			def.Node = append(def.Node, n.Def(flat.Port.String, nil))
		}
	}
	def.Library = &pb.FunctionDefLibrary{Function: graphdef.Needed(library, def.GetNode())}
	for _, port := range body.Outputs {
		results = append(results, port.String())
	}
	for _, n := range body.Inputs {
		inputs = append(inputs, n.Name)
	}
	return def, inputs, results, nil
}
