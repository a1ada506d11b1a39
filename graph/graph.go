package graph

import (
	"context"

	"github.com/tenon-ml/tenon/internal/graphdef"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/request"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

// Graph is a list of nodes, with the functions that they may call. It is safe for concurrent use, also while sessions
// run it.
type Graph graphdef.Graph

// New returns an empty graph.
func New() *Graph { return new(Graph) }

func (g *Graph) core() *graphdef.Graph { return (*graphdef.Graph)(g) }

// Attrs are attributes under their TensorFlow names. A value is an int, float32, bool, string, [tensor.DType],
// [tensor.Shape] or [*Function], a slice of one of those, an int64, a float64 or a [*tensor.Tensor].
type Attrs map[string]any

// Op describes a node.
type Op struct {
	// Type is one of TensorFlow's ops, whether or not Tenon can run it, or one of the graph's functions.
	Type string
	// Name must be free. If it is empty, one is made from Type.
	Name string
	// Inputs has lists flattened. Lists whose lengths Attrs doesn't give share the spare inputs equally.
	Inputs []Output
	// Attrs needs neither those with defaults nor those that follow from the inputs.
	Attrs Attrs
	// After are the control inputs, which run first.
	After []*Node
	// Device, which may be a partial name, and With say where it runs.
	Device string
	With   []*Node
}

// Add adds a node, infers its shapes, and adds the functions among its attributes.
func (g *Graph) Add(op Op) *Node {
	attrs, functions, err := op.Attrs.encode()
	if err != nil {
		return failed(status.Annotate(err, "node %q (%s)", op.Name, op.Type))
	}
	n, err := g.core().Add(graphdef.Spec{
		Op: op.Type, Name: op.Name, Device: op.Device, Inputs: coreOutputs(op.Inputs), After: coreNodes(op.After),
		With: coreNodes(op.With), Attrs: attrs, Functions: functions,
	})
	if err != nil {
		return failed(err)
	}
	return (*Node)(n)
}

// Apply adds a node that needs no attributes, and returns its first output.
func (g *Graph) Apply(op string, inputs ...Output) Output {
	return g.Add(Op{Type: op, Inputs: inputs}).Output(0)
}

// Placeholder adds a tensor that runs are to feed. Sizes of -1 are open, and a nil shape has any rank.
func (g *Graph) Placeholder(name string, dtype tensor.DType, shape tensor.Shape) Output {
	return g.Add(Op{Type: "Placeholder", Name: name, Attrs: Attrs{"dtype": dtype, "shape": shape}}).Output(0)
}

// Const adds a copy of a [*tensor.Tensor], or of what [tensor.From] takes.
func (g *Graph) Const(value any) Output {
	t, isTensor := value.(*tensor.Tensor)
	if !isTensor {
		var err error
		if t, err = tensor.From(value); err != nil {
			return failed(status.Annotate(err, "a constant")).Output(0)
		}
	}
	return g.Add(Op{Type: "Const", Attrs: Attrs{"dtype": t.DType(), "value": t}}).Output(0)
}

// Node returns the node of a name. If there is none, it stands for a NOT_FOUND error.
func (g *Graph) Node(name string) *Node {
	if n := g.core().Node(name); n != nil {
		return (*Node)(n)
	}
	return failed(status.Errorf(status.NotFound, "the graph has no node %q", name))
}

// Output returns the tensor that is named "node" or "node:index".
func (g *Graph) Output(name string) Output {
	o, err := g.core().Tensor(name)
	if err != nil {
		return failed(err).Output(0)
	}
	return publicOutput(o)
}

// Nodes returns the nodes in the order of their creation.
func (g *Graph) Nodes() []*Node { return publicNodes(g.core().Nodes()) }

// Evaluate returns the value of a tensor that depends only on constants and known shapes. It returns nil and no error
// if it depends on a feed, on state, on control flow or on a call.
func (g *Graph) Evaluate(ctx context.Context, o Output) (*tensor.Tensor, error) {
	t, err := g.core().Evaluate(ctx, o.core())
	return (*tensor.Tensor)(t), err
}

// CheckKernel returns NOT_FOUND unless a type of device, such as "CPU", can run an op with these attributes. It needs
// only those that matter to the caller, which are usually the types.
func CheckKernel(op, deviceType string, attrs Attrs) error {
	encoded, _, err := attrs.encode()
	if err != nil {
		return err
	}
	return graphdef.CheckKernel(op, deviceType, encoded)
}

func (a Attrs) encode() (encoded map[string]*pb.AttrValue, functions []*pb.FunctionDef, err error) {
	encoded = make(map[string]*pb.AttrValue, len(a))
	refer := func(f *Function) *pb.NameAttrList {
		if functions = append(functions, f.core().Library()...); f.core().Def() == nil {
			err = ops.Invalidf("a function among the attributes is nil")
		}
		return &pb.NameAttrList{Name: f.Name()}
	}
	for name, value := range a {
		switch v := value.(type) {
		case *Function:
			encoded[name] = ops.Attr(refer(v))
		case []*Function:
			encoded[name] = ops.Attr(convert(v, refer))
		default:
			if encoded[name] = request.WireAttr(value); encoded[name] == nil {
				return nil, nil, ops.Invalidf("attribute %q can't be a %T", name, value)
			}
		}
	}
	return encoded, functions, err
}

// decodeAttr is the inverse of encode, but gives a function by its name.
func decodeAttr(value *pb.AttrValue, kind string) any {
	switch kind {
	case "func":
		return value.GetFunc().GetName()
	case "list(func)":
		return convert(value.GetList().GetFunc(), (*pb.NameAttrList).GetName)
	case "list(tensor)":
		return convert(value.GetList().GetTensor(), func(p *pb.TensorProto) *tensor.Tensor {
			t, _ := decodeAttr(&pb.AttrValue{Value: &pb.AttrValue_Tensor{Tensor: p}}, "tensor").(*tensor.Tensor)
			return t
		})
	}
	const name = "value"
	carrier, err := ops.NewNodeOf("", &pb.OpDef{Attr: []*pb.OpDef_AttrDef{{Name: name, Type: kind}}},
		map[string]*pb.AttrValue{name: value})
	if err != nil {
		return nil
	}
	return request.PublicAttr(carrier, name)
}

func convert[From, To any](values []From, f func(From) To) []To {
	if values == nil {
		return nil
	}
	converted := make([]To, len(values))
	for i, value := range values {
		converted[i] = f(value)
	}
	return converted
}
