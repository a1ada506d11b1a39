package graphdef

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

// library is a graph's functions. Its maps never change, so that a change can be prepared and then dropped.
type library struct {
	functions map[string]*pb.FunctionDef
	gradients map[string]string
}

// signature returns that of an op or a function, or nil.
func (l library) signature(name string) *pb.OpDef {
	if op, ok := catalog.Lookup(name); ok {
		return op
	}
	return l.functions[name].GetSignature()
}

func (l library) with(more *pb.FunctionDefLibrary) (library, error) {
	if len(more.GetFunction())+len(more.GetGradient()) == 0 {
		return l, nil
	}
	next := library{map[string]*pb.FunctionDef{}, map[string]string{}}
	maps.Copy(next.functions, l.functions)
	maps.Copy(next.gradients, l.gradients)
	for _, f := range more.GetFunction() {
		name := f.GetSignature().GetName()
		_, isOp := catalog.Lookup(name)
		switch old := next.functions[name]; {
		case name == "":
			return l, ops.Invalidf("a function has no name")
		case isOp:
			return l, ops.Invalidf("a function can't be named %q, since an op is", name)
		case old == nil:
			next.functions[name] = f
		case !proto.Equal(old, f):
			return l, ops.Invalidf("the graph has another function named %q already", name)
		}
	}
	for _, pair := range more.GetGradient() {
		name, gradient := pair.GetFunctionName(), pair.GetGradientFunc()
		if old := next.gradients[name]; old != "" && old != gradient {
			return l, ops.Invalidf("function %q has the gradient %q already, and can't have %q", name, old, gradient)
		}
		next.gradients[name] = gradient
	}
	return next, nil
}

func (l library) def() *pb.FunctionDefLibrary {
	def := new(pb.FunctionDefLibrary)
	for _, name := range slices.Sorted(maps.Keys(l.functions)) {
		def.Function = append(def.Function, l.functions[name])
	}
	for _, name := range slices.Sorted(maps.Keys(l.gradients)) {
		def.Gradient = append(def.Gradient, &pb.GradientDef{FunctionName: name, GradientFunc: l.gradients[name]})
	}
	return def
}

func (g *Graph) currentLibrary() library {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return g.library
}

// AddFunction lets nodes call a function. Its gradient may be nil.
func (g *Graph) AddFunction(f, gradient *Function) (err error) {
	if f.Def() == nil {
		return ops.Invalidf("the function is nil")
	}
	more := &pb.FunctionDefLibrary{Function: slices.Concat(f.Library(), gradient.Library())}
	if gradient.Def() != nil {
		more.Gradient = []*pb.GradientDef{{FunctionName: f.Name(), GradientFunc: gradient.Name()}}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.library, err = g.library.with(more)
	return err
}

// RemoveFunction takes away a function, and its link to a gradient.
func (g *Graph) RemoveFunction(name string) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.library.functions[name] == nil {
		return ops.Invalidf("the graph has no function %q", name)
	}
	g.library = library{maps.Clone(g.library.functions), maps.Clone(g.library.gradients)}
	delete(g.library.functions, name)
	delete(g.library.gradients, name)
	g.edits.Add(1)
	return nil
}

// Functions returns the graph's functions, sorted by name.
func (g *Graph) Functions() (all []*Function) {
	l := g.currentLibrary()
	for _, def := range l.def().GetFunction() {
		all = append(all, l.function(def))
	}
	return all
}

// FindFunction is the graph's ir.Library.
func (g *Graph) FindFunction(name string) (*pb.FunctionDef, error) {
	return g.currentLibrary().functions[name], nil
}

// Gradient returns the name of the function that was given as another's gradient, or "".
func (g *Graph) Gradient(function string) string { return g.currentLibrary().gradients[function] }

// Signature returns that of an op, or of one of the graph's functions. It must not be modified.
func (g *Graph) Signature(name string) (*pb.OpDef, error) {
	if op := g.currentLibrary().signature(name); op != nil {
		return op, nil
	}
	return nil, status.Errorf(status.NotFound, "there is no op or function %q", name)
}

// ReserveFunctions returns a new stem for the names of functions, which are to be stem_0, stem_1 and so on.
func (g *Graph) ReserveFunctions(base string) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	for {
		stem := fmt.Sprint(base, g.reserved)
		if g.reserved++; g.library.functions[stem+"_1"] == nil {
			return stem
		}
	}
}

// function returns def with the functions that it needs.
func (l library) function(def *pb.FunctionDef) *Function {
	find := func(name string) (*pb.FunctionDef, error) { return l.functions[name], nil }
	callees := slices.DeleteFunc(Needed(find, def.GetNodeDef()), func(f *pb.FunctionDef) bool { return f == def })
	return NewFunction(def, callees...)
}

// Needed returns the functions that some nodes name, and those that these name. It leaves out what find lacks.
func Needed(find func(name string) (*pb.FunctionDef, error), nodes []*pb.NodeDef) (found []*pb.FunctionDef) {
	seen := map[string]bool{}
	var visit func(name string, attrs map[string]*pb.AttrValue)
	visit = func(name string, attrs map[string]*pb.AttrValue) {
		if !seen[name] {
			seen[name] = true
			if f, _ := find(name); f != nil {
				found = append(found, f)
				for _, n := range f.GetNodeDef() {
					visit(n.GetOp(), n.GetAttr())
				}
			}
		}
		for _, value := range attrs {
			for _, f := range append(slices.Clip(value.GetList().GetFunc()), value.GetFunc()) {
				visit(f.GetName(), f.GetAttr())
			}
		}
	}
	for _, n := range nodes {
		visit(n.GetOp(), n.GetAttr())
	}
	slices.SortFunc(found, func(a, b *pb.FunctionDef) int {
		return strings.Compare(a.GetSignature().GetName(), b.GetSignature().GetName())
	})
	return found
}
