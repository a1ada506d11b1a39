package graphdef

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

// Function is a FunctionDef, with those that it is known to call. It never changes. A nil one has no definition.
type Function struct{ library []*pb.FunctionDef }

// NewFunction takes over a definition, and those of its callees.
func NewFunction(def *pb.FunctionDef, callees ...*pb.FunctionDef) *Function {
	return &Function{append([]*pb.FunctionDef{def}, callees...)}
}

// ParseFunction reads a serialized FunctionDef.
func ParseFunction(data []byte) (*Function, error) {
	def := new(pb.FunctionDef)
	if err := Unmarshal(data, def); err != nil {
		return nil, err
	}
	return NewFunction(def), nil
}

// Library returns the function's definition, and then those of its callees. None may be modified.
func (f *Function) Library() []*pb.FunctionDef {
	if f == nil {
		return nil
	}
	return f.library
}

// Def returns the definition, which must not be modified.
func (f *Function) Def() *pb.FunctionDef {
	if len(f.Library()) == 0 {
		return nil
	}
	return f.library[0]
}

// Name returns the name that nodes call it by.
func (f *Function) Name() string { return f.Def().GetSignature().GetName() }

// WithAttr returns a copy in which an attribute of the definition has another value.
func (f *Function) WithAttr(name string, value *pb.AttrValue) *Function {
	def := proto.CloneOf(f.Def())
	if def.Attr == nil {
		def.Attr = map[string]*pb.AttrValue{}
	}
	def.Attr[name] = value
	return NewFunction(def, f.library[1:]...)
}

// FunctionSpec names the part of a graph that is to become a function.
type FunctionSpec struct {
	Name, Description string
	Hashed            bool // A hash of the definition is added to the name.
	// Body is the nodes. If it is nil, they are all but those that give the inputs.
	Body            []*Node
	Inputs, Outputs []Output
	Targets         []*Node // They run on every call.
	// OutputNames and TargetNames may be nil, for names that are made from those of the nodes.
	OutputNames, TargetNames []string
}

// functionWriter gives the arguments, the results and the nodes of a function names that differ.
type functionWriter struct {
	FunctionSpec
	def   *pb.FunctionDef
	taken map[string]bool
	args  map[Output]string
	nodes map[*Node]string
}

// ToFunction makes a function of a part of the graph.
func (g *Graph) ToFunction(s FunctionSpec) (_ *Function, err error) {
	defer ops.Recover(&err)
	g.mu.RLock()
	defer g.mu.RUnlock()
	w := &functionWriter{
		FunctionSpec: s, taken: map[string]bool{}, args: map[Output]string{}, nodes: map[*Node]string{},
		def: &pb.FunctionDef{Signature: &pb.OpDef{Name: s.Name, Description: s.Description}, Ret: map[string]string{}},
	}
	for _, step := range []func(*Graph) error{w.check, w.declare, w.chooseBody, w.writeBody, w.writeResults} {
		if err := step(g); err != nil {
			return nil, status.Annotate(err, "function %q", s.Name)
		}
	}
	if s.Hashed {
		data, err := Marshal(w.def)
		if err != nil {
			return nil, err
		}
		hash := fnv.New64a()
		_, _ = hash.Write(data) // It can't fail.
		w.def.Signature.Name = fmt.Sprintf("%s_%016x", s.Name, hash.Sum64())
	}
	return g.library.function(w.def), nil
}

func (w *functionWriter) check(g *Graph) error {
	ends := slices.Concat(w.Inputs, w.Outputs)
	err := g.check(ends...)
	for _, n := range slices.Concat(w.Body, w.Targets) {
		err = cmp.Or(err, g.Owns(n))
	}
	switch {
	case err != nil:
		return err
	case w.Name == "":
		return ops.Invalidf("it needs a name")
	case w.OutputNames != nil && len(w.OutputNames) != len(w.Outputs):
		return ops.Invalidf("there are %d outputs, and %d names for them", len(w.Outputs), len(w.OutputNames))
	case w.TargetNames != nil && len(w.TargetNames) != len(w.Targets):
		return ops.Invalidf("there are %d targets, and %d names for them", len(w.Targets), len(w.TargetNames))
	}
	for _, o := range ends {
		if o.fact().isRef {
			return ops.Invalidf("%v is a reference, and can't be an input or an output", o)
		}
	}
	return nil
}

func (w *functionWriter) unique(base string) string {
	name := base
	for i := 0; w.taken[name]; i++ {
		name = fmt.Sprintf("%s_%d", base, i)
	}
	w.taken[name] = true
	return name
}

// argumentName makes lower-case letters, digits and underscores of a node's name, with a letter first.
func argumentName(node string) string {
	name := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToLower(node))
	return cmp.Or(strings.TrimLeft(name, "_0123456789"), "unknown")
}

func (w *functionWriter) declare(*Graph) error {
	for _, name := range w.OutputNames {
		if w.taken[name] || name == "" {
			return ops.Invalidf("the name %q of an output is empty or repeated", name)
		}
		w.taken[name] = true
	}
	signature := w.def.GetSignature()
	for _, o := range w.Inputs {
		if w.args[o] != "" {
			return ops.Invalidf("%v is given as an input twice", o)
		}
		w.args[o] = w.unique(argumentName(o.Node.name))
		signature.InputArg = append(signature.InputArg, &pb.OpDef_ArgDef{Name: w.args[o], Type: pb.DataType(o.fact().DType)})
	}
	for i, o := range w.Outputs {
		arg := &pb.OpDef_ArgDef{Type: pb.DataType(o.fact().DType)}
		if w.OutputNames != nil {
			arg.Name = w.OutputNames[i]
		} else {
			arg.Name = w.unique(argumentName(o.Node.name))
		}
		signature.OutputArg = append(signature.OutputArg, arg)
	}
	return nil
}

func (w *functionWriter) chooseBody(g *Graph) error {
	if w.Body == nil {
		for _, o := range w.Inputs {
			if len(o.Node.out) != 1 {
				return ops.Invalidf("input %v is one of %d outputs of its node; list the body's nodes", o, len(o.Node.out))
			}
		}
		w.Body = slices.DeleteFunc(slices.Clone(g.nodes), func(n *Node) bool { return w.args[Output{n, 0}] != "" })
	}
	w.Body = distinct(w.Body)
	for _, n := range w.Body {
		w.nodes[n] = w.unique(n.name)
	}
	return nil
}

// tensor returns an output as the function's body names it.
func (w *functionWriter) tensor(o Output) (string, error) {
	if name := w.args[o]; name != "" {
		return name, nil
	}
	if w.nodes[o.Node] == "" {
		return "", ops.Invalidf("%v is neither an input nor in the body", o)
	}
	op := o.Node.signature
	arg, index := op.OutArg(o.Index), o.Index
	for _, before := range op.Def.GetOutputArg()[:slices.Index(op.Def.GetOutputArg(), arg)] {
		index -= op.ArgLen(before)
	}
	return fmt.Sprintf("%s:%s:%d", w.nodes[o.Node], arg.GetName(), index), nil
}

func (w *functionWriter) writeBody(*Graph) error {
	signature := w.def.GetSignature()
	for _, n := range w.Body {
		def := renamed(n.def, "", func(name string) string { return cmp.Or(w.nodes[n.graph.byName[name]], name) })
		def.Input = nil
		for _, from := range n.in {
			name, err := w.tensor(from)
			if err != nil {
				return n.blame(err)
			}
			def.Input = append(def.Input, name)
		}
		for _, from := range n.after {
			name := w.nodes[from]
			for i := 0; name == "" && i < len(from.out); i++ {
				name = w.args[Output{from, i}]
			}
			if name == "" {
				return n.blame(ops.Invalidf("its control input %q is neither an input nor in the body", from.name))
			}
			def.Input = append(def.Input, "^"+name)
		}
		if err := w.declareAttrs(n); err != nil {
			return n.blame(err)
		}
		signature.IsStateful = signature.GetIsStateful() || n.signature.Def.GetIsStateful()
		w.def.NodeDef = append(w.def.NodeDef, def)
	}
	return nil
}

// declareAttrs gives the function the attributes that n's refer to.
func (w *functionWriter) declareAttrs(n *Node) error {
	signature := w.def.GetSignature()
	for _, name := range slices.Sorted(maps.Keys(n.def.GetAttr())) {
		wanted := n.def.GetAttr()[name].GetPlaceholder()
		if wanted == "" || FindAttr(signature, wanted) != nil {
			continue
		}
		attr := FindAttr(n.signature.Def, name)
		if attr == nil {
			return ops.Invalidf("attribute %q is to come from the function, and the op doesn't tell its kind", name)
		}
		signature.Attr = append(signature.Attr, &pb.OpDef_AttrDef{Name: wanted, Type: attr.GetType()})
	}
	return nil
}

func (w *functionWriter) writeResults(*Graph) (err error) {
	signature := w.def.GetSignature()
	for i, o := range w.Outputs {
		if w.def.Ret[signature.GetOutputArg()[i].GetName()], err = w.tensor(o); err != nil {
			return err
		}
	}
	w.def.ControlRet = map[string]string{}
	for i, n := range w.Targets {
		name := n.name
		if w.TargetNames != nil {
			name = w.TargetNames[i]
		}
		switch {
		case w.nodes[n] == "":
			return ops.Invalidf("the target %q is not in the body", n.name)
		case w.def.ControlRet[name] != "":
			return ops.Invalidf("the name %q of a target is repeated", name)
		}
		w.def.ControlRet[name], signature.ControlOutput = w.nodes[n], append(signature.ControlOutput, name)
	}
	return nil
}
