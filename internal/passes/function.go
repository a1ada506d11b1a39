package passes

import (
	"context"
	"slices"

	"github.com/tenon-ml/tenon/internal/flat"
	"github.com/tenon-ml/tenon/internal/graphdef"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

// Function takes a call of a function through the passes, and then each function that it calls. It returns a library
// whose first function has the same name, and no attributes to set.
func Function(ctx context.Context, name string, attrs map[string]*pb.AttrValue, library []*pb.FunctionDef) (
	_ []*pb.FunctionDef, err error,
) {
	defer ops.Recover(&err)
	def, _ := ir.LibraryOf(library)(name)
	if library, err = rewrite(ctx, def, attrs, library); err != nil {
		return nil, err
	}
	callees, err := rewriteAll(ctx, slices.DeleteFunc(slices.Clone(library[1:]), named(name)))
	return append(library[:1], callees...), err
}

func named(name string) func(f *pb.FunctionDef) bool {
	return func(f *pb.FunctionDef) bool { return f.GetSignature().GetName() == name }
}

// rewriteAll leaves out functions with attributes to set, which have no one body.
func rewriteAll(ctx context.Context, library []*pb.FunctionDef) ([]*pb.FunctionDef, error) {
	result := slices.Clone(library)
	for i, def := range library {
		if len(def.GetSignature().GetAttr()) > 0 {
			continue
		}
		rewritten, err := rewrite(ctx, def, nil, library)
		if err != nil {
			return nil, err
		}
		result[i] = rewritten[0]
		for _, callee := range rewritten[1:] {
			if !slices.ContainsFunc(result, named(callee.GetSignature().GetName())) {
				result = append(result, callee)
			}
		}
	}
	return result, nil
}

// rewrite returns the function that takes def's place, and then its callees.
func rewrite(ctx context.Context, def *pb.FunctionDef, attrs map[string]*pb.AttrValue, library []*pb.FunctionDef) (
	rewritten []*pb.FunctionDef, err error,
) {
	item, err := itemOf(def, attrs, library)
	if err == nil {
		item, err = apply(ctx, item)
	}
	if err == nil {
		rewritten, err = functionOf(ctx, item, def)
	}
	return rewritten, status.Annotate(err, "function %q", def.GetSignature().GetName())
}

func itemOf(def *pb.FunctionDef, attrs map[string]*pb.AttrValue, library []*pb.FunctionDef) (Item, error) {
	body, err := flat.FromFunction(def, attrs, ir.LibraryOf(library))
	if err != nil {
		return Item{}, err
	}
	item := Item{Graph: &pb.GraphDef{
		Library: &pb.FunctionDefLibrary{Function: library}, Versions: new(graphdef.Graph).Versions(),
	}}
	for _, n := range body.Nodes {
		node := n.Def(flat.Port.String, n.After)
		if n.Is("_Arg") {
			node = &pb.NodeDef{Name: n.Name, Op: "Placeholder", Attr: ops.Attrs{"dtype": n.Op.Out[0]}.Encode()}
		}
		if item.Graph.Node = append(item.Graph.Node, node); n.Keep || slices.Contains(body.Targets, n) {
			item.Targets = append(item.Targets, n.Name)
		}
	}
	for _, n := range body.Inputs {
		item.Feeds = append(item.Feeds, n.Out(0).String())
	}
	for _, p := range body.Outputs {
		item.Fetches = append(item.Fetches, p.String())
	}
	return item, nil
}

func functionOf(ctx context.Context, item Item, original *pb.FunctionDef) ([]*pb.FunctionDef, error) {
	g := new(graphdef.Graph)
	ends, err := g.Import(ctx, item.Graph, graphdef.ImportOptions{
		Tensors: slices.Concat(item.Feeds, item.Fetches), Nodes: item.Targets,
	})
	if err != nil {
		return nil, err
	}
	signature, fed := original.GetSignature(), len(item.Feeds)
	spec := graphdef.FunctionSpec{
		Name: signature.GetName(), Inputs: ends.Tensors[:fed], Outputs: ends.Tensors[fed:], Targets: ends.Nodes,
	}
	if len(signature.GetAttr()) == 0 { // Other functions know its results by name.
		for _, arg := range signature.GetOutputArg() {
			spec.OutputNames = append(spec.OutputNames, arg.GetName())
		}
	}
	f, err := g.ToFunction(spec)
	if err != nil {
		return nil, err
	}
	f.Def().Attr = original.GetAttr()
	f.Def().Signature.IsStateful = f.Def().GetSignature().GetIsStateful() || signature.GetIsStateful()
	return f.Library(), nil
}
