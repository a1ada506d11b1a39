package ops

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

// maxOperands bounds the length attributes, which size allocations before anything else is known.
const maxOperands = 1 << 20

// Node is one use of an op: its signature with every attribute settled.
//
// Its getters don't return errors. The first fault is kept, and fails [Registry.Build], so a builder reads all that
// it needs and checks only what it would index with.
type Node struct {
	Name string
	Def  *pb.OpDef
	// In and Out are the dtypes, with list arguments flattened. A Ref(T) argument is a Resource: the reference is a
	// handle to a variable, table or queue.
	In, Out []dense.DType
	// Off names the optimisations that are switched off.
	Off []string
	// Library has the functions that the attributes name, if the node is part of a graph.
	Library Library

	attrs map[string]*pb.AttrValue
	err   error
}

// Attrs are a node's attributes by name. Values are those that [Attr] takes.
type Attrs map[string]any

// NewNode checks attrs against the signature of an op of the catalogue. It keeps the map, which must not change.
// Attributes that the signature lacks are allowed, since newer producers add them.
func NewNode(name, op string, attrs map[string]*pb.AttrValue) (*Node, error) {
	def, ok := catalog.Lookup(op)
	if !ok {
		return nil, status.Errorf(status.NotFound, "there is no op %q", op)
	}
	return NewNodeOf(name, def, attrs)
}

// NewNodeOf is like NewNode for any signature.
func NewNodeOf(name string, def *pb.OpDef, attrs map[string]*pb.AttrValue) (*Node, error) {
	n := &Node{Name: name, Def: def, attrs: attrs}
	for _, attr := range def.GetAttr() {
		n.check(attr)
	}
	if n.err == nil {
		n.In, n.Out = n.argTypes(def.GetInputArg()), n.argTypes(def.GetOutputArg())
	}
	if n.err != nil {
		return nil, n.err
	}
	return n, nil
}

// Synthetic returns a node without attributes, for an op that the compiler makes and no graph can name.
func Synthetic(name, op string, in, out []dense.DType) *Node {
	return &Node{Name: name, Def: &pb.OpDef{Name: op}, In: in, Out: out}
}

// With returns a copy of n in which some attributes have other values.
func (n *Node) With(changes Attrs) (*Node, error) {
	attrs := changes.Encode()
	for name, value := range n.attrs {
		if attrs[name] == nil {
			attrs[name] = value
		}
	}
	changed, err := NewNodeOf(n.Name, n.Def, attrs)
	if err == nil {
		changed.Off, changed.Library = n.Off, n.Library
	}
	return changed, err
}

// Op returns the op's name.
func (n *Node) Op() string { return n.Def.GetName() }

// Attrs returns the attributes that were given, without defaults. The map must not be modified.
func (n *Node) Attrs() map[string]*pb.AttrValue { return n.attrs }

// Disabled reports whether the user has switched off the named optimisation.
func (n *Node) Disabled(optimisation string) bool { return slices.Contains(n.Off, optimisation) }

// Err returns the first fault that a getter met or the builder reported.
func (n *Node) Err() error { return n.err }

// Fail records err, unless it is nil or there is a fault already.
func (n *Node) Fail(err error) {
	if n.err == nil {
		n.err = err
	}
}

// Invalidf records an INVALID_ARGUMENT fault.
func (n *Node) Invalidf(format string, args ...any) { n.Fail(Invalidf(format, args...)) }

// Unsupported records that the op has no kernel for a dtype.
func (n *Node) Unsupported(dtype dense.DType) {
	n.Fail(status.Errorf(status.NotFound, "%s has no kernel for %v", n.Op(), dtype))
}

// Invalidf returns an INVALID_ARGUMENT error. Whoever runs the kernel adds the node's name and op.
func Invalidf(format string, args ...any) error {
	return status.Errorf(status.InvalidArgument, format, args...)
}

// ArgLen returns how many tensors an argument of n's signature stands for.
func (n *Node) ArgLen(arg *pb.OpDef_ArgDef) int {
	switch {
	case arg.GetNumberAttr() != "":
		return n.Int(arg.GetNumberAttr())
	case arg.GetTypeListAttr() != "":
		return len(n.Attr(arg.GetTypeListAttr()).GetList().GetType())
	}
	return 1
}

// InArg returns the argument that input i belongs to.
func (n *Node) InArg(i int) *pb.OpDef_ArgDef { return n.argAt(n.Def.GetInputArg(), i) }

// OutArg returns the argument that output i belongs to.
func (n *Node) OutArg(i int) *pb.OpDef_ArgDef { return n.argAt(n.Def.GetOutputArg(), i) }

func (n *Node) argAt(args []*pb.OpDef_ArgDef, i int) *pb.OpDef_ArgDef {
	for _, arg := range args {
		if i -= n.ArgLen(arg); i < 0 {
			return arg
		}
	}
	return nil
}

// ArgType returns the dtype of an argument that is not a list of types, or the one that it refers to.
func (n *Node) ArgType(arg *pb.OpDef_ArgDef) dense.DType {
	if arg.GetTypeAttr() != "" {
		return n.Type(arg.GetTypeAttr())
	}
	return dense.BaseType(arg.GetType())
}

func (n *Node) argTypes(args []*pb.OpDef_ArgDef) []dense.DType {
	types := make([]dense.DType, 0, len(args))
	for _, arg := range args {
		if arg.GetTypeListAttr() != "" {
			types = append(types, n.Types(arg.GetTypeListAttr())...)
			continue
		}
		count, dtype := n.ArgLen(arg), n.ArgType(arg)
		if count < 0 || count > maxOperands {
			n.Invalidf("attribute %q is %d, and must be from 0 to %d", arg.GetNumberAttr(), count, maxOperands)
			return nil
		}
		if arg.GetIsRef() {
			dtype = dense.Resource
		}
		for range count {
			types = append(types, dtype)
		}
	}
	return types
}
