package tfe

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/flat"
	"github.com/tenon-ml/tenon/internal/graphdef"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/replay"
	"github.com/tenon-ml/tenon/status"
)

// functions holds a context's functions, and what has been compiled of them.
type functions struct {
	recording atomic.Bool

	mu       sync.RWMutex
	named    map[string]*pb.FunctionDef
	calls    map[string]*call // By the key of the op.
	recorded []*call          // Those that have run while recording, each once.
}

// call is a function with its attributes settled.
type call struct {
	*engine.Callable
	library []*pb.FunctionDef // The function, and then those that it reaches.
	lacks   []string          // Names that it refers to, and that were not there.
	wrapper bool              // It stands for an op.
}

const mostCalls = 4096

func (fs *functions) find(name string) (*pb.FunctionDef, error) {
	fs.mu.RLock()
	defer fs.mu.RUnlock()
	return fs.named[name], nil
}

// Function returns the function of a name, which must not be modified, or nil.
func (c *Context) Function(name string) *pb.FunctionDef {
	def, _ := c.functions.find(name)
	return def
}

// AddFunctions adds all of some functions, or none. They must not change, and may have been added before.
func (c *Context) AddFunctions(defs ...*pb.FunctionDef) error {
	fs := &c.functions
	fs.mu.Lock()
	defer fs.mu.Unlock()
	for _, def := range defs {
		name := def.GetSignature().GetName()
		if _, isOp := catalog.Lookup(name); isOp || name == "" {
			return ops.Invalidf("a function can't have the name %q, which is empty or that of an op", name)
		}
		if old := fs.named[name]; old != nil && !proto.Equal(old, def) {
			return ops.Invalidf("the context has another function named %q; remove that first", name)
		}
	}
	if fs.named == nil {
		fs.named = map[string]*pb.FunctionDef{}
	}
	for _, def := range defs {
		if name := def.GetSignature().GetName(); fs.named[name] == nil {
			fs.named[name] = def
			maps.DeleteFunc(fs.calls, func(_ string, f *call) bool { return slices.Contains(f.lacks, name) })
		}
	}
	return nil
}

// RemoveFunction drops a function, and all that was compiled from it.
func (c *Context) RemoveFunction(name string) error {
	defer c.Engine.ClearCaches() // A kernel may have been built around it.
	fs := &c.functions
	fs.mu.Lock()
	defer fs.mu.Unlock()
	def := fs.named[name]
	if def == nil {
		return ops.Invalidf("the context has no function %q to remove", name)
	}
	delete(fs.named, name)
	maps.DeleteFunc(fs.calls, func(_ string, f *call) bool { return slices.Contains(f.library, def) })
	return nil
}

// ClearCaches drops kernels and compiled functions, apart from those whose state shows in their results.
func (c *Context) ClearCaches() {
	c.Engine.ClearCaches()
	c.functions.mu.Lock()
	defer c.functions.mu.Unlock()
	c.functions.forget()
}

// forget needs the lock.
func (fs *functions) forget() {
	seeded := func(n *pb.NodeDef) bool { return n.GetAttr()["seed"].GetI()|n.GetAttr()["seed2"].GetI() != 0 }
	maps.DeleteFunc(fs.calls, func(_ string, f *call) bool {
		return !slices.ContainsFunc(f.library, func(def *pb.FunctionDef) bool {
			return slices.ContainsFunc(def.GetNodeDef(), seeded)
		})
	})
}

func (fs *functions) cached(key []byte) *call {
	fs.mu.RLock()
	defer fs.mu.RUnlock()
	return fs.calls[string(key)]
}

// newCall prepares and caches the call of a function: one of c's, or else wrapper.
func (c *Context) newCall(key string, function *pb.NameAttrList, wrapper *pb.FunctionDef) (f *call, err error) {
	fs := &c.functions
	fs.mu.Lock()
	defer fs.mu.Unlock()
	f = &call{wrapper: wrapper != nil}
	library := ops.Library(func(name string) (*pb.FunctionDef, error) {
		if wrapper != nil && name == function.GetName() {
			return wrapper, nil
		}
		if fs.named[name] == nil {
			f.lacks = append(f.lacks, name)
		}
		return fs.named[name], nil
	})
	// The attributes may name functions too.
	roots := append([]*pb.NameAttrList{function}, namedIn(function.GetAttr())...)
	for _, root := range roots {
		reached, _ := library.Reachable(root.GetName()) // The library above never fails.
		f.library = append(f.library, slices.DeleteFunc(reached, func(def *pb.FunctionDef) bool {
			return slices.Contains(f.library, def)
		})...)
	}
	if f.Callable, err = c.Engine.NewCallable(function, f.library, replay.Stepwise); err != nil {
		return nil, err
	}
	if first := fs.calls[key]; first != nil {
		return first, nil
	}
	if len(fs.calls)%mostCalls == mostCalls-1 {
		fs.forget()
	}
	if fs.calls == nil {
		fs.calls = map[string]*call{}
	}
	fs.calls[key] = f
	return f, nil
}

func namedIn(attrs map[string]*pb.AttrValue) (found []*pb.NameAttrList) {
	for _, value := range attrs {
		for _, f := range append(slices.Clip(value.GetList().GetFunc()), value.GetFunc()) {
			if f != nil {
				found = append(append(found, f), namedIn(f.GetAttr())...)
			}
		}
	}
	return found
}

func (fs *functions) run(f *call, s *engine.Scope, inputs, results []*engine.Handle) ([]*engine.Handle, error) {
	if fs.recording.Load() {
		fs.mu.Lock()
		if !slices.Contains(fs.recorded, f) {
			fs.recorded = append(fs.recorded, f)
		}
		fs.mu.Unlock()
	}
	out, err := f.Call(s.WithOwnErr(), append([]*engine.Handle(nil), inputs...))
	if err == nil {
		if err = engine.FirstFault(out); err != nil {
			engine.ReleaseAll(out)
		}
	}
	return append(results, out...), err
}

// Record says whether the functions that run are noted for TakeMetadata.
func (c *Context) Record(on bool) { c.functions.recording.Store(on) }

// TakeMetadata returns the graph of each function that has been recorded since the last time.
func (c *Context) TakeMetadata() (*pb.RunMetadata, error) {
	fs := &c.functions
	fs.mu.Lock()
	recorded := fs.recorded
	fs.recorded = nil
	fs.mu.Unlock()
	metadata := new(pb.RunMetadata)
	for _, f := range recorded {
		body, err := flat.FromFunction(f.library[0], f.Node().Attrs(), ir.LibraryOf(f.library))
		if err != nil {
			return nil, status.Annotate(err, "function %q", f.Node().Op())
		}
		graph := graphOf(body)
		metadata.FunctionGraphs = append(metadata.FunctionGraphs, &pb.RunMetadata_FunctionGraphs{
			PreOptimizationGraph: graph, PostOptimizationGraph: graph, PartitionGraphs: []*pb.GraphDef{graph},
		})
	}
	return metadata, nil
}

func graphOf(body *flat.Graph) *pb.GraphDef {
	graph := new(pb.GraphDef)
	name := func(p flat.Port) string { return graphdef.InputName(p.Node.Name, p.Index) }
	for _, n := range body.Nodes {
		graph.Node = append(graph.Node, n.Def(name, n.After))
	}
	for i, result := range body.Outputs {
		graph.Node = append(graph.Node, &pb.NodeDef{
			Name: body.Unique("result"), Op: "_Retval", Input: []string{name(result)},
			Attr: ops.Attrs{"T": result.Node.Op.Out[result.Index], "index": i}.Encode(),
		})
	}
	graph.Library = &pb.FunctionDefLibrary{Function: body.Needs(graph.GetNode())}
	return graph
}
