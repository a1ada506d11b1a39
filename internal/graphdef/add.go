package graphdef

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
)

// colocation is the attribute that lists, each after locationPrefix, the nodes that a node is to be placed with.
const (
	colocation     = "_class"
	locationPrefix = "loc:@"
)

// Spec describes a node to add.
type Spec struct {
	Op     string
	Name   string // If empty, a free one is made from Op.
	Device string
	Inputs []Output // With lists flattened.
	// Lengths, unless nil, says how many of Inputs each argument has. Single stands for one that is not a list.
	Lengths []int
	After   []*Node
	With    []*Node                  // What it is to be placed with.
	Attrs   map[string]*pb.AttrValue // The values must not change afterwards.
	// Functions are added to the graph along with the node.
	Functions []*pb.FunctionDef
}

// Single is the length of an argument that is given as one tensor.
const Single = -1

// Add infers a node's type and length attributes from its inputs, fills in the defaults, and infers its shapes.
func (g *Graph) Add(s Spec) (_ *Node, err error) {
	defer ops.Recover(&err)
	g.mu.Lock()
	defer g.mu.Unlock()
	n := &Node{graph: g, name: s.Name, op: s.Op, in: slices.Clone(s.Inputs), after: distinct(s.After)}
	for _, other := range slices.Concat(s.After, s.With, nodesOf(s.Inputs)) {
		if err := other.Err(); err != nil {
			return nil, err // It names the node at fault already.
		}
	}
	if n.name == "" {
		n.name = g.freeName(strings.TrimLeft(s.Op, "_"), nil)
	}
	library, err := g.library.with(&pb.FunctionDefLibrary{Function: s.Functions})
	if err == nil {
		err = g.describe(n, s, library)
	}
	if err != nil {
		return nil, n.blame(err)
	}
	g.library = library
	g.commit(n)
	return n, nil
}

func (g *Graph) describe(n *Node, s Spec, library library) error {
	op := library.signature(s.Op)
	if op == nil {
		return ops.Invalidf("there is no op or function %q", s.Op)
	}
	err := cmp.Or(g.checkName(n.name), g.check(s.Inputs...))
	for _, other := range slices.Concat(s.After, s.With) {
		err = cmp.Or(err, g.Owns(other))
	}
	if err != nil {
		return err
	}
	attrs := make(map[string]*pb.AttrValue, len(op.GetAttr()))
	maps.Copy(attrs, s.Attrs)
	if err := inferAttrs(op, attrs, s); err != nil {
		return err
	}
	if len(s.With) > 0 {
		places := new(pb.AttrValue_ListValue)
		for _, place := range slices.Compact(slices.Sorted(slices.Values(placesOf(attrs, s.With)))) {
			places.S = append(places.S, []byte(place))
		}
		attrs[colocation] = &pb.AttrValue{Value: &pb.AttrValue_List{List: places}}
	}
	n.def = &pb.NodeDef{Name: n.name, Op: n.op, Input: n.inputNames(), Device: s.Device, Attr: attrs}
	if err := n.settle(op); err != nil {
		return err
	}
	if err := n.checkInputs(); err != nil {
		return err
	}
	if g.needsRules && library.functions[n.op] == nil && !hasShapeRule(n.signature) {
		return ops.Invalidf("the op has no shape function, and the graph requires one")
	}
	return n.infer(g.currentVersions().GetProducer())
}

// RequireShapeRules says whether Add refuses a user's op that has no shape rule.
func (g *Graph) RequireShapeRules(require bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.needsRules = require
}

func hasShapeRule(op *ops.Node) bool {
	if k := kernelOf(op); k != nil && k.Shape != nil {
		return true
	}
	_, isBuiltIn := slices.BinarySearch(catalog.Names(), op.Op())
	return isBuiltIn
}

func placesOf(attrs map[string]*pb.AttrValue, with []*Node) (places []string) {
	for _, place := range attrs[colocation].GetList().GetS() {
		places = append(places, string(place))
	}
	for _, other := range with {
		places = append(places, locationPrefix+other.name)
	}
	return places
}

func nodesOf(outputs []Output) []*Node {
	nodes := make([]*Node, len(outputs))
	for i, o := range outputs {
		nodes[i] = o.Node
	}
	return nodes
}

func distinct(nodes []*Node) (each []*Node) {
	seen := make(map[*Node]bool, len(nodes))
	for _, n := range nodes {
		if !seen[n] {
			each, seen[n] = append(each, n), true
		}
	}
	return each
}

func (g *Graph) checkName(name string) error {
	switch {
	case name == "" || name[0] == '^' || strings.Contains(name, ":"):
		return ops.Invalidf("a node's name can't be empty, begin with ^ or have a colon")
	case g.byName[name] != nil:
		return ops.Invalidf("the graph has a node of that name already")
	}
	return nil
}

func inferAttrs(op *pb.OpDef, attrs map[string]*pb.AttrValue, s Spec) error {
	dtypes := make([]dense.DType, len(s.Inputs))
	for i, o := range s.Inputs {
		dtypes[i] = o.fact().DType
	}
	if s.Lengths != nil {
		if err := setLengths(op, attrs, s.Lengths, dtypes); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(op.GetInputArg(), (*pb.OpDef_ArgDef).GetIsRef) { // Here references have their values' dtypes.
		op = proto.CloneOf(op)
		for _, arg := range op.GetInputArg() {
			arg.IsRef = false
		}
	}
	ops.InferAttrs(op, attrs, dtypes)
	return nil
}

func setLengths(op *pb.OpDef, attrs map[string]*pb.AttrValue, lengths []int, dtypes []dense.DType) error {
	if len(lengths) != len(op.GetInputArg()) {
		return ops.Invalidf("want %d inputs, each list counted as one, and got %d", len(op.GetInputArg()), len(lengths))
	}
	for i, arg := range op.GetInputArg() {
		length, name := lengths[i], cmp.Or(arg.GetNumberAttr(), arg.GetTypeListAttr())
		switch {
		case name == "" && length != Single:
			return ops.Invalidf("input %q is one tensor, and was given a list", arg.GetName())
		case name == "":
			length = 1
		case length == Single:
			return ops.Invalidf("input %q is a list, and was given one tensor", arg.GetName())
		case attrs[name] == nil && arg.GetNumberAttr() != "":
			attrs[name] = ops.Attr(length)
		case attrs[name] == nil:
			attrs[name] = ops.Attr(dtypes[:length])
		case max(int(attrs[name].GetI()), len(attrs[name].GetList().GetType())) != length:
			return ops.Invalidf("input %q has %d tensors, which is not what attribute %q says", arg.GetName(), length, name)
		}
		dtypes = dtypes[length:]
	}
	return nil
}

// settle fills in the defaults of n's own message, checks the attributes, and gives n outputs of unknown shapes.
func (n *Node) settle(op *pb.OpDef) (err error) {
	attrs := n.def.GetAttr()
	for _, attr := range op.GetAttr() {
		if attrs[attr.GetName()] == nil && attr.GetDefaultValue() != nil {
			attrs[attr.GetName()] = attr.GetDefaultValue()
		}
	}
	if n.isGeneric() {
		attrs = maps.Clone(attrs)
		for _, attr := range op.GetAttr() {
			if attrs[attr.GetName()].GetPlaceholder() != "" {
				attrs[attr.GetName()] = standIn(attr)
			}
		}
	}
	if n.signature, err = ops.NewNodeOf(n.name, op, attrs); err != nil {
		return err
	}
	n.out = make([]fact, 0, len(n.signature.Out))
	for _, arg := range op.GetOutputArg() {
		for range n.signature.ArgLen(arg) {
			dtype := n.signature.Out[len(n.out)]
			if arg.GetIsRef() {
				dtype = n.signature.ArgType(arg)
			}
			n.out = append(n.out, fact{Info: ops.Info{DType: dtype, Shape: dense.AnyShape()}, isRef: arg.GetIsRef()})
		}
	}
	return nil
}

// isGeneric reports whether an attribute waits for its value from the function that n will be part of.
func (n *Node) isGeneric() bool {
	for _, value := range n.def.GetAttr() {
		if value.GetPlaceholder() != "" {
			return true
		}
	}
	return false
}

func (n *Node) checkInputs() error {
	if len(n.in) != len(n.signature.In) {
		return ops.Invalidf("want %d inputs, got %d", len(n.signature.In), len(n.in))
	}
	for i, from := range n.in {
		arg, want, got := n.signature.InArg(i), n.signature.In[i], from.fact()
		if arg.GetIsRef() {
			if want = n.signature.ArgType(arg); !got.isRef {
				return ops.Invalidf("input %q must be a reference to a variable, and %v is a value", arg.GetName(), from)
			}
		}
		if got.DType != want {
			return ops.Invalidf("input %q must be %v, and %v is %v", arg.GetName(), want, from, got.DType)
		}
	}
	return nil
}
