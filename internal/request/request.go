// Package request holds what a device is asked to do, in TensorFlow's own form. The types of the package device are
// defined as these, so a device inside the module converts: (*request.Op)(op).Node().Attrs().
package request

import (
	"regexp"
	"strings"
	"sync"

	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
)

// Op is an op or a call, without its inputs.
type Op struct {
	node      *ops.Node
	function  *Function
	requested string
	origin    any
}

// NewOp returns an op, or with a function a call of it. origin is for whoever may be asked to forward it.
func NewOp(node *ops.Node, function *Function, requested string, origin any) *Op {
	return &Op{node, function, requested, origin}
}

// Node returns the signature and the attributes. Ops that come from one cached kernel have the same pointer.
func (o *Op) Node() *ops.Node { return o.node }

// Function returns what a call calls, and nil for any other op.
func (o *Op) Function() *Function { return o.function }

// Requested returns the device that the caller named, or "".
func (o *Op) Requested() string { return o.requested }

// Origin returns what NewOp was given.
func (o *Op) Origin() any { return o.origin }

// Function is a function with all those that it calls.
type Function struct {
	name    string
	library func() []*pb.FunctionDef
}

// NewFunction returns the function of a name in a library, which must not change.
func NewFunction(name string, library []*pb.FunctionDef) *Function {
	return &Function{name, sync.OnceValue(func() []*pb.FunctionDef { return withoutSites(library) })}
}

// Name returns the function's name. That of a trace, like those of its loops and branches, is unique in the process.
func (f *Function) Name() string { return f.name }

// Library returns the function and its callees, with names that TensorFlow takes. It must not be modified.
func (f *Function) Library() []*pb.FunctionDef { return f.library() }

// withoutSites takes out of the names of traced nodes the lines of Go that made them.
func withoutSites(library []*pb.FunctionDef) []*pb.FunctionDef {
	site := regexp.MustCompile(` at [^:]* line \d+`)
	plain := func(name string) string { return site.ReplaceAllLiteralString(name, "") }
	plainValues := func(names map[string]string) map[string]string {
		changed := make(map[string]string, len(names))
		for key, name := range names {
			changed[key] = plain(name)
		}
		return changed
	}
	result := make([]*pb.FunctionDef, len(library))
	for i, f := range library {
		changed := &pb.FunctionDef{
			Signature: f.GetSignature(), Ret: plainValues(f.GetRet()), ControlRet: plainValues(f.GetControlRet()),
		}
		result[i] = f
		for _, n := range f.GetNodeDef() {
			node := &pb.NodeDef{Name: plain(n.GetName()), Op: n.GetOp(), Device: n.GetDevice(), Attr: n.GetAttr()}
			for _, input := range n.GetInput() {
				node.Input = append(node.Input, plain(input))
			}
			if changed.NodeDef = append(changed.NodeDef, node); strings.Contains(n.GetName(), " ") {
				result[i] = changed
			}
		}
	}
	return result
}
