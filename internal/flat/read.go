package flat

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

// reader adds to a graph those nodes of one body that are asked for, and all that they depend on.
type reader struct {
	*Graph
	defs   map[string]*pb.NodeDef
	caller *Node                    // Nil for the outermost body.
	args   map[string][]Port        // Nil unless the body is a function's.
	bound  map[string]*pb.AttrValue // The values of the function's attributes.
	feeds  map[tensorName]Port

	made  map[string]*Node
	order []*pb.NodeDef // Those of made.
}

type tensorName struct {
	node  string
	index int
}

func parseTensorName(name string) tensorName {
	if at := strings.LastIndexByte(name, ':'); at >= 0 {
		if index, err := strconv.ParseUint(name[at+1:], 10, 31); err == nil {
			return tensorName{name[:at], int(index)}
		}
	}
	return tensorName{name, 0}
}

func newGraph(library ir.Library) *Graph {
	if library == nil {
		library = ir.LibraryOf(nil)
	}
	return &Graph{library: library, names: map[string]int{}}
}

func (g *Graph) newReader(defs []*pb.NodeDef, caller *Node) (*reader, error) {
	r := &reader{Graph: g, caller: caller, defs: make(map[string]*pb.NodeDef, len(defs)), made: map[string]*Node{}}
	for i, def := range defs {
		if r.defs[def.GetName()] = def; len(r.defs) <= i {
			return nil, ops.Invalidf("two nodes are named %q", def.GetName())
		}
		if caller == nil {
			g.names[def.GetName()] = 0
		}
	}
	return r, nil
}

// signature returns the definition of an op, or that of a function and the function.
func (g *Graph) signature(op string) (*pb.OpDef, *pb.FunctionDef, error) {
	if def, ok := catalog.Lookup(op); ok {
		return def, nil, nil
	}
	f, err := g.library(op)
	if f == nil && err == nil {
		err = status.Errorf(status.NotFound, "there is no op or function %q", op)
	}
	return f.GetSignature(), f, err
}

func (g *Graph) addInput(name string, dtype dense.DType) Port {
	n := g.Add(&Node{Name: name}, "_Arg", ops.Attrs{"T": dtype, "index": len(g.Inputs)})
	g.Inputs = append(g.Inputs, n)
	return n.Out(0)
}

// FromGraph returns the part of a GraphDef that some tensors and nodes need, sorted. A nil library stands for the
// graph's own.
func FromGraph(def *pb.GraphDef, library ir.Library, feeds, fetches, targets []string) (*Graph, error) {
	if library == nil {
		library = ir.LibraryOf(def.GetLibrary().GetFunction())
	}
	g := newGraph(library)
	r, err := g.newReader(def.GetNode(), nil)
	if err != nil {
		return nil, err
	}
	r.feeds = make(map[tensorName]Port, len(feeds))
	for _, name := range feeds {
		if err := r.feed(name); err != nil {
			return nil, err
		}
	}
	for _, name := range fetches {
		if g.Outputs, err = r.ports(name, g.Outputs); err != nil {
			return nil, err
		}
	}
	for _, name := range targets {
		n, err := r.node(parseTensorName(name).node)
		if err != nil {
			return nil, err
		}
		g.Targets = append(g.Targets, n)
	}
	if err := r.connect(); err != nil {
		return nil, err
	}
	return g, g.Sort()
}

func (r *reader) feed(name string) error {
	at := parseTensorName(name)
	if _, twice := r.feeds[at]; twice {
		return ops.Invalidf("the tensor %q is fed twice", name)
	}
	n, err := r.declare(at.node)
	if err != nil {
		return err
	}
	if at.index >= len(n.Op.Out) {
		return ops.Invalidf("there is no tensor %q: node %q has %d outputs", name, at.node, len(n.Op.Out))
	}
	input := r.addInput(at.node, n.Out(at.index).DType())
	if input.Node.Device, r.feeds[at] = n.Device, input; n.Is("Placeholder", "PlaceholderV2") {
		r.made[at.node] = input.Node // For its control edges.
	}
	return nil
}

// FromFunction returns what a call of a function with the given attributes runs, sorted.
func FromFunction(f *pb.FunctionDef, attrs map[string]*pb.AttrValue, library ir.Library) (*Graph, error) {
	g := newGraph(library)
	op, err := ops.NewNodeOf(f.GetSignature().GetName(), f.GetSignature(), attrs)
	if err != nil {
		return nil, err
	}
	r, err := g.newReader(f.GetNodeDef(), nil)
	if err != nil {
		return nil, err
	}
	args := make([]Port, len(op.In))
	for i, dtype := range op.In {
		args[i] = g.addInput(op.InArg(i).GetName(), dtype)
	}
	if g.Outputs, _, err = r.function(f, op, args); err != nil {
		return nil, err
	}
	return g, g.Sort()
}

// function reads a function's body, where op is its signature. It returns the results, and the nodes that must have
// run before the call counts as done. As in TensorFlow, all stateful nodes run.
func (r *reader) function(f *pb.FunctionDef, op *ops.Node, args []Port) (results []Port, effects []*Node, err error) {
	r.args, r.bound = map[string][]Port{}, map[string]*pb.AttrValue{}
	for _, arg := range op.Def.GetInputArg() {
		r.args[arg.GetName()], args = args[:op.ArgLen(arg)], args[op.ArgLen(arg):]
	}
	for _, attr := range op.Def.GetAttr() {
		r.bound[attr.GetName()] = op.Attr(attr.GetName())
	}
	declared, mayBeDead := slices.Collect(maps.Values(f.GetControlRet())), r.hasFrames()
	for _, def := range f.GetNodeDef() {
		signature, _, _ := r.signature(def.GetOp())
		if isDeclared := slices.Contains(declared, def.GetName()); isDeclared || signature.GetIsStateful() {
			n, err := r.node(def.GetName())
			if err != nil {
				return nil, nil, err
			}
			if n.Keep = true; isDeclared || !mayBeDead {
				effects = append(effects, n)
			}
		}
	}
	for _, arg := range op.Def.GetOutputArg() {
		if results, err = r.ports(f.GetRet()[arg.GetName()], results); err != nil {
			return nil, nil, status.Annotate(err, "result %q", arg.GetName())
		}
	}
	if got := dtypesOf(results); !slices.Equal(got, op.Out) {
		return nil, nil, ops.Invalidf("function %q returns %v, and declares %v", op.Op(), got, op.Out)
	}
	return results, effects, r.connect()
}

func dtypesOf(ports []Port) []dense.DType {
	dtypes := make([]dense.DType, len(ports))
	for i, p := range ports {
		dtypes[i] = p.DType()
	}
	return dtypes
}

// hasFrames reports whether the tensors of the body may be dead, or in loops.
func (r *reader) hasFrames() bool {
	for _, def := range r.defs {
		switch strings.TrimPrefix(def.GetOp(), "Ref") {
		case "Enter", "Switch", "_SwitchN", "_Recv", "_HostRecv", "Recv":
			return true
		}
	}
	return false
}

// declare makes a node that has no edges, and is not yet in the graph.
func (r *reader) declare(name string) (*Node, error) {
	def := r.defs[name]
	if def == nil {
		return nil, status.Errorf(status.NotFound, "the graph has no node %q", name)
	}
	n := &Node{Name: name, Device: def.GetDevice()}
	if caller := r.caller; caller != nil {
		n.Name, n.Outer, n.depth = r.Unique(caller.Name+"/"+name), caller.Outer, caller.depth+1
		if n.Device == "" {
			n.Device = caller.Device
		} else if caller.Device != "" {
			n.Outer = append([]string{caller.Device}, caller.Outer...)
		}
	}
	signature, _, err := r.signature(def.GetOp())
	if err == nil {
		attrs := r.substitute(def.GetAttr())
		delete(attrs, "_class")
		n.Op, err = ops.NewNodeOf(n.Name, signature, attrs)
	}
	return n, status.Annotate(err, "node %q (%s)", n.Name, def.GetOp())
}

// substitute returns a copy of attrs in which those that refer to the function's own are filled in.
func (r *reader) substitute(attrs map[string]*pb.AttrValue) map[string]*pb.AttrValue {
	filled := make(map[string]*pb.AttrValue, len(attrs))
	for name, value := range attrs {
		if len(r.bound) > 0 && len(functionsOf(value)) > 0 {
			value = proto.CloneOf(value)
			for _, f := range functionsOf(value) {
				f.Attr = r.substitute(f.GetAttr())
			}
		}
		filled[name] = cmp.Or(r.bound[value.GetPlaceholder()], value)
	}
	return filled
}

func functionsOf(value *pb.AttrValue) []*pb.NameAttrList {
	if f := value.GetFunc(); f != nil {
		return []*pb.NameAttrList{f}
	}
	return value.GetList().GetFunc()
}

// node returns the named node, which gets its edges in connect.
func (r *reader) node(name string) (*Node, error) {
	if n := r.made[name]; n != nil {
		return n, nil
	}
	n, err := r.declare(name)
	if err == nil {
		r.made[name], r.order, r.Nodes = n, append(r.order, r.defs[name]), append(r.Nodes, n)
	}
	return n, err
}

// ports appends the tensors that a data input of a NodeDef names. In a function that may be a whole list.
func (r *reader) ports(input string, into []Port) ([]Port, error) {
	at := parseTensorName(input)
	if p, fed := r.feeds[at]; fed {
		return append(into, p), nil
	}
	choices, isArg := r.args[at.node]
	if !isArg {
		name, output := at.node, ""
		if r.args != nil {
			name, output, _ = strings.Cut(name, ":")
		}
		n, err := r.node(name)
		if err != nil {
			return nil, err
		}
		first := 0
		for _, arg := range n.Op.Def.GetOutputArg() {
			for i := range n.Op.ArgLen(arg) {
				if r.args == nil || arg.GetName() == output {
					choices = append(choices, n.Out(first+i))
				}
			}
			first += n.Op.ArgLen(arg)
		}
	}
	switch {
	case r.args != nil && at.node == input:
		return append(into, choices...), nil
	case at.index >= len(choices):
		return nil, ops.Invalidf("there is no tensor %q", input)
	}
	return append(into, choices[at.index]), nil
}

// connect gives the nodes their edges, and so adds more nodes.
func (r *reader) connect() error {
	amidFrames := r.hasFrames()
	for i := 0; i < len(r.order); i++ {
		n := r.made[r.order[i].GetName()]
		n.amidFrames = amidFrames
		if err := r.connectNode(n, r.order[i]); err != nil {
			return n.Blame(err)
		}
	}
	for _, def := range r.order {
		r.colocate(r.made[def.GetName()], def)
	}
	return nil
}

func (r *reader) connectNode(n *Node, def *pb.NodeDef) (err error) {
	for _, input := range def.GetInput() {
		name, isControl := strings.CutPrefix(input, "^")
		if _, isArg := r.args[name]; !isControl {
			n.In, err = r.ports(input, n.In)
		} else if !isArg {
			var from *Node
			from, err = r.node(name)
			n.After = append(n.After, from)
		}
		if err != nil {
			return err
		}
	}
	return checkInputs(n.Op, n.In)
}

func checkInputs(op *ops.Node, in []Port) error {
	if len(in) != len(op.In) {
		return ops.Invalidf("want %d inputs, got %d", len(op.In), len(in))
	}
	for i, p := range in {
		want := op.In[i]
		if p.IsRef() && op.InArg(i).GetIsRef() {
			want = op.ArgType(op.InArg(i))
		}
		if p.DType() != want {
			return ops.Invalidf("input %d must be %v, and is %v", i, want, p.DType())
		}
	}
	return nil
}

// colocate heeds the attribute _class. A partner that is not needed still lends its device, so that a variable is in
// one place whichever part of the graph runs.
func (r *reader) colocate(n *Node, def *pb.NodeDef) {
	for range len(r.defs) {
		partner := ""
		for _, class := range def.GetAttr()["_class"].GetList().GetS() {
			if name, ok := strings.CutPrefix(string(class), "loc:@"); ok && name != def.GetName() {
				partner = cmp.Or(partner, name)
			}
		}
		if arg := r.args[partner]; len(arg) > 0 {
			n.With = arg[0].Node
			return
		}
		if n.With, def = r.made[partner], r.defs[partner]; n.With != nil || def == nil {
			return
		}
		n.Device = cmp.Or(def.GetDevice(), n.Device)
	}
}
