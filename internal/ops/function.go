package ops

import (
	"context"

	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/pb"
)

// Library finds a function by name. It returns nil and no error if there is none.
type Library func(name string) (*pb.FunctionDef, error)

// Compiler lets a kernel run graphs, as the ops of tf.data do with the functions that they are given.
type Compiler interface {
	// Compile prepares the part of a graph that computes some tensors from others, to run in env. A fetch that begins
	// with "^" names a node that must run, and has no result.
	Compile(env *Env, graph *pb.GraphDef, feeds, fetches []string) (Compiled, error)
}

// Compiled is a graph that is ready to run. It is safe for concurrent use.
type Compiled interface {
	// Run fills results with Heap tensors. The inputs must have the feeds' dtypes.
	Run(ctx context.Context, inputs, results []*dense.Tensor) error
}

// Reachable returns the named function and all that it refers to, each once. It leaves out those that l lacks.
func (l Library) Reachable(name string) ([]*pb.FunctionDef, error) {
	var found []*pb.FunctionDef
	seen := map[string]bool{}
	for pending := []string{name}; len(pending) > 0 && l != nil; {
		name, pending = pending[0], pending[1:]
		if seen[name] {
			continue
		}
		seen[name] = true
		f, err := l(name)
		if err != nil {
			return nil, err
		}
		if f != nil {
			found = append(found, f)
		}
		for _, node := range f.GetNodeDef() {
			if _, isOp := catalog.Lookup(node.GetOp()); !isOp {
				pending = append(pending, node.GetOp())
			}
			pending = appendFunctions(pending, node.GetAttr())
		}
	}
	return found, nil
}

func appendFunctions(names []string, attrs map[string]*pb.AttrValue) []string {
	for _, value := range attrs {
		if f := value.GetFunc(); f != nil {
			names = appendFunctions(append(names, f.GetName()), f.GetAttr())
		}
		for _, f := range value.GetList().GetFunc() {
			names = appendFunctions(append(names, f.GetName()), f.GetAttr())
		}
	}
	return names
}
