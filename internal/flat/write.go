package flat

import (
	"fmt"
	"slices"

	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/pb"
)

// Def returns n as a NodeDef, in which name gives each data input.
func (n *Node) Def(name func(Port) string, after []*Node) *pb.NodeDef {
	def := &pb.NodeDef{Name: n.Name, Op: n.Op.Op(), Device: n.Device, Attr: n.Op.Attrs()}
	for _, p := range n.In {
		def.Input = append(def.Input, name(p))
	}
	seen := make(map[*Node]bool, len(after))
	for _, from := range after {
		if !seen[from] {
			seen[from], def.Input = true, append(def.Input, "^"+from.Name)
		}
	}
	return def
}

// InFunction gives "node:argument:index", as the body of a function names p.
func (p Port) InFunction() string {
	op, index := p.Node.Op, p.Index
	for _, arg := range op.Def.GetOutputArg() {
		if index < op.ArgLen(arg) {
			break
		}
		index -= op.ArgLen(arg)
	}
	return fmt.Sprintf("%s:%s:%d", p.Node.Name, op.OutArg(p.Index).GetName(), index)
}

// Within returns the nodes of all the functions that some nodes run as part of their graph, however deep. It leaves
// out functions that the library lacks.
func Within(library ir.Library, defs ...*pb.NodeDef) []*pb.NodeDef {
	var within []*pb.NodeDef
	callees := func(def *pb.NodeDef) []*pb.NameAttrList { return Callees(def.GetOp(), def.GetAttr()) }
	for _, f := range reach(library, defs, callees) {
		within = append(within, f.GetNodeDef()...)
	}
	return within
}

// Within returns the nodes of all the functions that n runs as part of the graph.
func (g *Graph) Within(n *Node) []*pb.NodeDef {
	return Within(g.library, &pb.NodeDef{Op: n.Op.Op(), Attr: n.Op.Attrs()})
}

// Needs returns all the functions that some nodes name, and those that these name.
func (g *Graph) Needs(defs []*pb.NodeDef) []*pb.FunctionDef {
	return reach(g.library, defs, func(def *pb.NodeDef) []*pb.NameAttrList {
		named := Callees(def.GetOp(), def.GetAttr())
		for _, value := range def.GetAttr() {
			named = slices.Concat(named, functionsOf(value))
		}
		return named
	})
}

func reach(library ir.Library, defs []*pb.NodeDef, named func(*pb.NodeDef) []*pb.NameAttrList) []*pb.FunctionDef {
	var found []*pb.FunctionDef
	seen := map[string]bool{}
	for pending := slices.Clone(defs); len(pending) > 0; pending = pending[1:] {
		for _, callee := range named(pending[0]) {
			if seen[callee.GetName()] {
				continue
			}
			seen[callee.GetName()] = true
			if f, _ := library(callee.GetName()); f != nil {
				found, pending = append(found, f), append(pending, f.GetNodeDef()...)
			}
		}
	}
	return found
}
