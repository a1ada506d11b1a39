package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
)

// Concrete is a finished trace in TensorFlow's form.
type Concrete struct {
	// Def takes the trace's parameters, named arg0 and so on, and then the captures. Its results are result0 and so on.
	Def *pb.FunctionDef
	// Library holds Def and the functions of its loops and branches.
	Library []*pb.FunctionDef
	// Captures are the resources and variants that it uses. All other values from outside are constants in it.
	Captures []*dense.Tensor
	In, Out  []ops.Info

	captured []*Handle
	apart    bool // See order.
}

// Concretize traces body on parameters of the given dtypes and shapes. The names of the functions begin with name.
// Nodes are named after the calls that made them if withSites is set.
func (s *Scope) Concretize(name string, params []ops.Info, body Body, withSites bool) (*Concrete, error) {
	c, err := s.concretize(name, params, body, withSites, isBoxed)
	if err != nil {
		return nil, err
	}
	for _, h := range c.captured {
		t, err := h.Keep(s.ctx)
		if v := h.Variable(); v != nil {
			t, err = dense.Box(dense.Resource, v), nil
		}
		if err != nil {
			return nil, err
		}
		c.Captures = append(c.Captures, t)
	}
	return c, nil
}

func isBoxed(h *Handle) bool { return h.DType().Storage() == dense.Variant }

// concretize makes inputs of the handles from outside that are chosen, and constants of the others.
func (s *Scope) concretize(name string, params []ops.Info, body Body, withSites bool, chosen func(*Handle) bool) (
	c *Concrete, err error,
) {
	t := s.Eagerly().On("").newTrace(params)
	defer func() { t.closed = true }()
	if err := t.fill(body); err != nil {
		return nil, err
	}
	defer ops.Recover(&err)
	c = &Concrete{In: infosOf(t.Params), Out: infosOf(t.Results), apart: len(t.collectiveDevices(map[string]bool{})) > 1}
	inputs := slices.DeleteFunc(captures(t), func(h *Handle) bool { return !chosen(h.settled()) })
	for _, h := range inputs {
		c.captured = append(c.captured, h.settled())
	}
	w := &libraryWriter{Concrete: c, ctx: s.ctx, name: name, withSites: withSites}
	c.Def = w.function(t, slices.Concat(t.Params, inputs), t.Results)
	return c, w.err
}

type libraryWriter struct {
	*Concrete
	name      string
	withSites bool
	ctx       context.Context
	err       error // The first constant that could not be read.
}

type functionWriter struct {
	*libraryWriter
	def   *pb.FunctionDef
	names map[*Handle]string
	order order
}

func (w *libraryWriter) function(t *Trace, args, results []*Handle) *pb.FunctionDef {
	signature := &pb.OpDef{Name: fmt.Sprintf("%s_%d", w.name, len(w.Library)), IsStateful: t.hasEffects()}
	f := &functionWriter{
		libraryWriter: w, names: map[*Handle]string{}, order: order{apart: w.apart},
		def: &pb.FunctionDef{Signature: signature, Ret: map[string]string{}, ControlRet: map[string]string{}},
	}
	w.Library = append(w.Library, f.def)
	for i, h := range args {
		f.names[h] = fmt.Sprintf("arg%d", i)
		signature.InputArg = append(signature.InputArg, &pb.OpDef_ArgDef{Name: f.names[h], Type: pb.DataType(h.DType())})
	}
	// A loop's gradient gives it variables whose starts are traced after it, so names come before any node.
	named := make([]string, len(t.Nodes))
	for i, n := range t.Nodes {
		named[i] = f.nameOutputs(n, i)
	}
	for i, n := range t.Nodes {
		f.node(n, named[i])
	}
	for i, h := range results {
		name := fmt.Sprintf("result%d", i)
		identity := f.add(name+"_value", "Identity", ops.Attrs{"T": h.DType()}.Encode(), h)
		if n := h.Producer(); n != nil {
			identity.Device = n.Device
		}
		f.def.Ret[name] = name + "_value:output:0"
		signature.OutputArg = append(signature.OutputArg, &pb.OpDef_ArgDef{Name: name, Type: pb.DataType(h.DType())})
	}
	for i, end := range f.order.ends {
		name := strings.TrimSuffix(fmt.Sprintf("effects_%d", i), "_0")
		signature.ControlOutput, f.def.ControlRet[name] = append(signature.ControlOutput, name), end
	}
	return f.def
}

func (f *functionWriter) nameOutputs(n *Node, position int) string {
	name := fmt.Sprintf("%s_%d", strings.TrimLeft(n.Type, "_"), position)
	if f.withSites {
		if file, line := n.site.caller(); file != "" {
			name = fmt.Sprintf("%s at %s line %d", name, strings.ReplaceAll(file, ":", "_"), line)
		}
	}
	if n.Op == nil {
		for i, h := range n.Outputs {
			f.names[h] = fmt.Sprintf("%s:output:%d", name, i)
		}
		return name
	}
	outputs := n.Outputs
	for _, arg := range n.Op.Node.Def.GetOutputArg() {
		for i := range n.Op.Node.ArgLen(arg) {
			f.names[outputs[0]], outputs = fmt.Sprintf("%s:%s:%d", name, arg.GetName(), i), outputs[1:]
		}
	}
	return name
}

func (f *functionWriter) add(name, op string, attrs map[string]*pb.AttrValue, inputs ...*Handle) *pb.NodeDef {
	def := &pb.NodeDef{Name: name, Op: op, Attr: attrs}
	for _, h := range inputs {
		if f.names[h] == "" {
			value, err := h.Lend(f.ctx)
			if err != nil {
				f.err = cmp.Or(f.err, err)
				continue
			}
			constant := fmt.Sprintf("Const_%d_", len(f.names))
			f.add(constant, "Const", ops.Attrs{"value": value, "dtype": value.DType()}.Encode())
			f.names[h] = constant + ":output:0"
		}
		def.Input = append(def.Input, f.names[h])
	}
	f.def.NodeDef = append(f.def.NodeDef, def)
	return def
}

func (f *functionWriter) node(n *Node, name string) {
	var def *pb.NodeDef
	switch {
	case n.Op != nil:
		def = f.add(name, n.Type, n.Op.Node.Attrs(), n.Inputs...)
	case n.Type == WhileType:
		def = f.loop(n, name)
	default:
		def = f.branches(n, name)
	}
	if def.Device = n.Device; n.effects {
		for _, before := range f.order.follow(n, name) {
			def.Input = append(def.Input, "^"+before)
		}
	}
}

func (f *functionWriter) callee(t *Trace, args, results []*Handle) *pb.NameAttrList {
	return &pb.NameAttrList{Name: f.function(t, args, results).GetSignature().GetName()}
}

func statelessUnless(effects bool, op string) string {
	if effects {
		return op
	}
	return "Stateless" + op
}

func shapesOf(handles []*Handle) []dense.Shape {
	shapes := make([]dense.Shape, len(handles))
	for i, h := range handles {
		shapes[i] = h.Shape()
	}
	return shapes
}

// loop passes the captures as further variables, which never change.
func (f *functionWriter) loop(n *Node, name string) *pb.NodeDef {
	test, body := n.Blocks[0], n.Blocks[1]
	inputs := slices.Concat(n.Inputs[len(n.Captures):], n.Captures)
	return f.add(name, statelessUnless(n.effects, "While"), ops.Attrs{
		"T":             dtypesOf(inputs),
		"cond":          f.callee(test, slices.Concat(test.Params, n.Captures), test.Results),
		"body":          f.callee(body, slices.Concat(body.Params, n.Captures), slices.Concat(body.Results, n.Captures)),
		"output_shapes": shapesOf(slices.Concat(n.Outputs, n.Captures)),
	}.Encode(), inputs...)
}

func (f *functionWriter) branches(n *Node, name string) *pb.NodeDef {
	var branches []*pb.NameAttrList
	for _, t := range n.Blocks {
		branches = append(branches, f.callee(t, n.Captures, t.Results))
	}
	return f.add(name, statelessUnless(n.effects, "Case"), ops.Attrs{
		"Tin": dtypesOf(n.Captures), "Tout": dtypesOf(n.Outputs), "branches": branches, "output_shapes": shapesOf(n.Outputs),
	}.Encode(), slices.Concat(n.Inputs[len(n.Captures):], n.Captures)...)
}
