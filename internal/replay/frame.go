package replay

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

// frame is the main graph, or one call of a function. Its nodes get the names that the compiler gives them, so that
// they name the same resources.
type frame struct {
	*builder
	prefix string
	call   *ops.Node // Nil for the main graph.
	defs   []*pb.NodeDef
	index  map[string]int
	given  map[string][]edge // The feeds, as "node:index", or the arguments.
	built  []built
}

type built struct {
	node *ops.Node
	out  []edge
}

func (b *builder) newFrame(prefix string, call *ops.Node, defs []*pb.NodeDef) (*frame, error) {
	b.nodes += len(defs) + 1
	if err := b.Env.Limits.CheckNodes(b.nodes); err != nil {
		return nil, err
	}
	f := &frame{
		builder: b, prefix: prefix, call: call, defs: defs,
		index: make(map[string]int, len(defs)), given: map[string][]edge{}, built: make([]built, len(defs)),
	}
	for i, def := range defs {
		if f.index[def.GetName()] = i; len(f.index) <= i {
			return nil, ops.Invalidf("two nodes are named %q", prefix+def.GetName())
		}
	}
	return f, nil
}

func portName(tensor string) string {
	if strings.Contains(tensor, ":") {
		return tensor
	}
	return tensor + ":0"
}

// reference is an input as a NodeDef writes it: "^node", in a graph "node:index", and in a function
// "argument:index" or "node:output:index". The index may be left out.
type reference struct {
	given   []edge
	node    int // -1 if the tensor is given.
	output  string
	index   int // -1 for a whole list.
	control bool
}

func (f *frame) parse(input string) (reference, error) {
	name, control := strings.CutPrefix(input, "^")
	r := reference{node: -1, index: -1, control: control}
	if f.call == nil && !control {
		if name = portName(name); f.given[name] != nil {
			r.given = f.given[name]
			return r, nil
		}
	}
	parts := strings.Split(name, ":")
	if index, err := strconv.ParseUint(parts[len(parts)-1], 10, 31); err == nil && len(parts) > 1 {
		r.index, parts = int(index), parts[:len(parts)-1]
	}
	var found bool
	if r.given, found = f.given[parts[0]]; found && len(parts) == 1 {
		return r, nil
	}
	if r.node, found = f.index[parts[0]]; !found {
		return r, ops.Invalidf("the graph has no node %q", f.prefix+parts[0])
	}
	r.output = strings.Join(parts[1:], ":")
	return r, nil
}

// edges returns the tensors of some inputs whose nodes have been built.
func (f *frame) edges(inputs []string) ([]edge, error) {
	var edges []edge
	for _, input := range inputs {
		r, err := f.parse(input)
		if err != nil {
			return nil, err
		}
		list := r.given
		if r.node >= 0 {
			list = f.built[r.node].named(r.output)
		}
		switch {
		case r.control:
		case r.index < 0:
			edges = append(edges, list...)
		case r.index < len(list):
			edges = append(edges, list[r.index])
		default:
			return nil, ops.Invalidf("there is no tensor %q", f.prefix+input)
		}
	}
	return edges, nil
}

// named returns the tensors of one output argument, or for "" of all.
func (b built) named(output string) []edge {
	if output == "" {
		return b.out
	}
	rest := b.out
	for _, arg := range b.node.Def.GetOutputArg() {
		n := b.node.ArgLen(arg)
		if arg.GetName() == output {
			return rest[:n]
		}
		rest = rest[n:]
	}
	return nil
}

// blamed is an error that names its node already, so that the calls around it need not.
type blamed struct{ error }

func (b blamed) Unwrap() error { return b.error }

// unmarked returns the error that a blamed one wraps, which can be annotated without repeating its code.
func unmarked(err error) error {
	if named, ok := errors.AsType[blamed](err); ok {
		return named.error
	}
	return err
}

func (f *frame) blame(node int, err error) error {
	if _, named := errors.AsType[blamed](err); named || err == nil {
		return err
	}
	return blamed{status.Annotate(err, "node %q (%s)", f.prefix+f.defs[node].GetName(), f.defs[node].GetOp())}
}

// build adds the steps of the targets and of the fetches, each after all that it depends on.
func (f *frame) build(fetches, targets []string) ([]edge, error) {
	var fault error
	producers := func(inputs []string) (nodes []int) {
		for _, input := range inputs {
			if r, err := f.parse(input); err != nil {
				fault = err
			} else if r.node >= 0 {
				nodes = append(nodes, r.node)
			}
		}
		return nodes
	}
	roots := producers(slices.Concat(targets, fetches))
	order, cyclic := ir.PostOrder(&roots, func(node int) []int {
		if isFrameOp(f.defs[node].GetOp()) {
			fault = f.blame(node, status.Errorf(status.Unimplemented,
				"TensorFlow 1's control flow can be run, but not "+
					"recorded, traced or saved; export the model with TensorFlow 2, or after enable_control_flow_v2()"))
			return nil
		}
		return producers(f.defs[node].GetInput())
	})
	if fault != nil {
		return nil, fault
	}
	if cyclic >= 0 {
		return nil, f.blame(cyclic, ops.Invalidf("it depends on itself"))
	}
	for _, node := range order {
		if err := f.buildNode(f.defs[node], &f.built[node]); err != nil {
			return nil, f.blame(node, err)
		}
	}
	results, err := f.edges(fetches)
	for i := 0; i < len(results) && err == nil; i++ {
		results[i], err = f.read(results[i], f.prefix+"result")
	}
	return results, err
}

func isFrameOp(op string) bool {
	switch strings.TrimPrefix(op, "Ref") {
	case "Switch", "_SwitchN", "Merge", "Enter", "Exit", "NextIteration", "LoopCond":
		return true
	}
	return false
}

// attrs returns some attributes, with those that refer to the function's own filled in. It leaves out TensorFlow's
// notes to itself, which speak of the graph that they came from, and name custom gradients that only Python has.
func (f *frame) attrs(given map[string]*pb.AttrValue) map[string]*pb.AttrValue {
	attrs := make(map[string]*pb.AttrValue, len(given))
	for name, value := range given {
		if from := value.GetPlaceholder(); from != "" && f.call != nil {
			value = f.call.Attr(from)
		}
		if !strings.HasPrefix(name, "_") {
			attrs[name] = value
		}
	}
	return attrs
}

func (f *frame) buildNode(def *pb.NodeDef, b *built) error {
	name, attrs := f.prefix+def.GetName(), f.attrs(def.GetAttr())
	in, err := f.edges(def.GetInput())
	if err != nil {
		return err
	}
	if outer := f.device; f.Placed && def.GetDevice() != "" {
		inner, err := device.ParseName(def.GetDevice())
		if err != nil {
			return err
		}
		around, _ := device.ParseName(outer)
		f.device = around.Merge(inner).String()
		defer func() { f.device = outer }()
	}
	signature, isOp := catalog.Lookup(def.GetOp())
	if !isOp {
		var function *pb.FunctionDef
		if function, b.node, err = f.instantiate(name, def.GetOp(), attrs); err == nil {
			b.out, err = f.inline(function, b.node, in)
		}
		return err
	}
	if b.node, err = ops.NewNodeOf(name, signature, attrs); err != nil {
		return err
	}
	if in, err = f.operands(b.node, in); err == nil {
		b.out, err = f.buildOp(b.node, in)
	}
	return err
}

func (f *frame) buildOp(n *ops.Node, in []edge) ([]edge, error) {
	if n.Op() == "Identity" && f.device != "" && f.device != in[0].from && n.In[0] != dense.Resource {
		return f.addKernel(n, in) // It is a copy.
	}
	switch n.Op() {
	case "NoOp", "ControlTrigger", "Identity", "IdentityN", "RefIdentity", "Snapshot", "PlaceholderWithDefault":
		return in, nil
	case "Const":
		return f.addConstant(n)
	case "Placeholder", "PlaceholderV2":
		err := ops.Invalidf("the result depends on this %v placeholder, and it was given no value", n.Out[0])
		return f.add(&step{kind: failure, name: n.Name, op: n.Op(), err: err}, n.Out...), nil
	case "PartitionedCall", "StatefulPartitionedCall", "BatchFunction":
		return f.callFunction(n, n.Attr("f").GetFunc(), in, n.Out)
	case "If", "StatelessIf":
		return f.addBranches(n, in, n.Attr("else_branch").GetFunc(), n.Attr("then_branch").GetFunc())
	case "Case", "StatelessCase":
		return f.addBranches(n, in, n.Attr("branches").GetList().GetFunc()...)
	case "While", "StatelessWhile":
		return f.addLoop(n, in)
	}
	return f.addKernel(n, in)
}

// callFunction inlines a function that an attribute names. Unless want is nil, the results must have its dtypes.
func (f *frame) callFunction(caller *ops.Node, function *pb.NameAttrList, in []edge, want []dense.DType) (
	[]edge, error,
) {
	def, call, err := f.instantiate(caller.Name, function.GetName(), f.attrs(function.GetAttr()))
	if err != nil {
		return nil, err
	}
	if want != nil && !slices.Equal(call.Out, want) {
		return nil, ops.Invalidf("function %q: want the results %v, got %v", function.GetName(), want, call.Out)
	}
	return f.inline(def, call, in)
}
