package dataset

import (
	"fmt"
	"slices"
	"sync"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

// function is what an attribute of a node names.
type function struct {
	caller *ops.Node
	attr   *pb.NameAttrList

	mu        sync.Mutex
	library   []*pb.FunctionDef // Its definition, and then those that it needs.
	signature *ops.Node
}

func functionsOf(n *ops.Node) map[string]*function {
	functions := map[string]*function{}
	for _, attr := range n.Def.GetAttr() {
		if attr.GetType() == "func" {
			functions[attr.GetName()] = &function{caller: n, attr: n.Attr(attr.GetName()).GetFunc()}
		}
	}
	return functions
}

// resolve takes hold of the definitions, since a dataset may outlive their place in the library.
func (f *function) resolve(env *ops.Env) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.signature != nil {
		return nil
	}
	library := f.caller.Library
	if library == nil {
		library = env.Library
	}
	found, err := library.Reachable(f.attr.GetName())
	if err != nil {
		return err
	}
	if len(found) == 0 {
		return status.Errorf(status.NotFound, "there is no function %q", f.attr.GetName())
	}
	f.library = found
	f.signature, err = ops.NewNodeOf(f.attr.GetName(), found[0].GetSignature(), f.attr.GetAttr())
	return status.Annotate(err, "function %q", f.attr.GetName())
}

// compile needs f to be resolved.
func (f *function) compile(env *ops.Env) (ops.Compiled, error) {
	call := &pb.NodeDef{Name: f.attr.GetName(), Op: f.attr.GetName(), Attr: f.attr.GetAttr()}
	graph := &pb.GraphDef{Node: []*pb.NodeDef{call}, Library: &pb.FunctionDefLibrary{Function: f.library}}
	for i, dtype := range f.signature.In {
		name := fmt.Sprintf("%s_argument_%d", call.GetName(), i)
		call.Input = append(call.Input, name)
		graph.Node = append(graph.Node,
			&pb.NodeDef{Name: name, Op: "Placeholder", Attr: ops.Attrs{"dtype": dtype}.Encode()})
	}
	fetches := []string{"^" + call.GetName()}
	for i := range f.signature.Out {
		fetches = append(fetches, fmt.Sprintf("%s:%d", call.GetName(), i))
	}
	return compile(env, graph, call.GetInput(), fetches)
}

func compile(env *ops.Env, graph *pb.GraphDef, feeds, fetches []string) (ops.Compiled, error) {
	if env.Compiler == nil {
		return nil, status.Errorf(status.FailedPrecondition, "the op runs a function, which it can't do here")
	}
	return env.Compiler.Compile(env, graph, feeds, fetches)
}

func (f *function) run(env *ops.Env, compiled ops.Compiled, args []*dense.Tensor) (element, error) {
	args = args[:min(len(args), len(f.signature.In))] // Python captures more than it passes, to keep that alive.
	if !slices.Equal(f.signature.In, structureOf(args).dtypes) {
		return nil, ops.Invalidf("function %q takes %v, and got %v", f.attr.GetName(), f.signature.In, args)
	}
	results := make(element, len(f.signature.Out))
	if err := compiled.Run(env.Context, args, results); err != nil {
		return nil, err
	}
	return results, nil
}

// closure is a function with its last arguments.
type closure struct {
	*function
	captures []*dense.Tensor
}

func (t *traversal) call(f closure, args ...element) (element, error) {
	compiled := t.compiled[f.function]
	if compiled == nil {
		var err error
		if compiled, err = f.compile(t.env); err != nil {
			return nil, err
		}
		t.compiled[f.function] = compiled
	}
	return f.run(t.env, compiled, slices.Concat(append(args, f.captures)...))
}

// remoteCall runs its function where it is, whatever the target. The iterators of distribution strategies use it to
// reach the host of their own task.
func remoteCall(n *ops.Node) ops.Kernel {
	f := functionsOf(n)["f"]
	var mu sync.Mutex
	var compiled ops.Compiled
	prepare := func(env *ops.Env) (_ ops.Compiled, err error) {
		mu.Lock()
		defer mu.Unlock()
		if err = f.resolve(env); err == nil && compiled == nil {
			compiled, err = f.compile(env)
		}
		return compiled, err
	}
	return ops.Kernel{State: ops.Effect, Run: func(c *ops.Call) error {
		ready, err := prepare(c.Env)
		if err != nil {
			return err
		}
		results, err := f.run(c.Env, ready, c.In[1:])
		if err != nil {
			return err
		}
		return deliver(c, structure{dtypes: n.Out}, results)
	}}
}
