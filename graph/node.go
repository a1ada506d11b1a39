package graph

import (
	"github.com/tenon-ml/tenon/internal/graphdef"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/request"
	"github.com/tenon-ml/tenon/tensor"
)

// Node is one use of an op in a graph, and is always the same pointer. One that stands for an error gives zero values.
type Node graphdef.Node

// Output is a tensor that a node gives. It can be a map's key.
type Output struct {
	Node  *Node
	Index int
}

// Input is a place where a node takes a tensor.
type Input struct {
	Node  *Node
	Index int
}

func (n *Node) core() *graphdef.Node { return (*graphdef.Node)(n) }

func (o Output) core() graphdef.Output { return graphdef.Output{Node: o.Node.core(), Index: o.Index} }

func failed(err error) *Node { return (*Node)(graphdef.Failed(err)) }

func publicOutput(o graphdef.Output) Output { return Output{(*Node)(o.Node), o.Index} }

func coreOutputs(outputs []Output) []graphdef.Output { return convert(outputs, Output.core) }

func coreNodes(nodes []*Node) []*graphdef.Node { return convert(nodes, (*Node).core) }

func publicNodes(nodes []*graphdef.Node) []*Node {
	return convert(nodes, func(n *graphdef.Node) *Node { return (*Node)(n) })
}

// get returns a property of a node or an output, unless that stands for an error.
func get[Of interface{ Err() error }, T any](of Of, property func(Of) T) (value T) {
	if of.Err() != nil {
		return value
	}
	return property(of)
}

// Err returns the error that n stands for, or nil.
func (n *Node) Err() error { return n.core().Err() }

// Name returns the node's name.
func (n *Node) Name() string { return get(n.core(), (*graphdef.Node).Name) }

// Type returns the name of its op or function.
func (n *Node) Type() string { return get(n.core(), (*graphdef.Node).Op) }

// Device returns the device that it asks for, or "".
func (n *Node) Device() string { return get(n.core(), (*graphdef.Node).Def).GetDevice() }

// Output returns one of its outputs, which are counted with lists flattened.
func (n *Node) Output(index int) Output { return Output{n, index} }

// Outputs returns all its outputs.
func (n *Node) Outputs() []Output {
	outputs := make([]Output, get(n.core(), (*graphdef.Node).NumOutputs))
	for i := range outputs {
		outputs[i] = n.Output(i)
	}
	return outputs
}

// Inputs returns the tensors that it takes.
func (n *Node) Inputs() []Output {
	return convert(get(n.core(), (*graphdef.Node).Inputs), publicOutput)
}

// After returns its control inputs.
func (n *Node) After() []*Node { return publicNodes(get(n.core(), (*graphdef.Node).After)) }

// Before returns the nodes that have it as a control input.
func (n *Node) Before() []*Node { return publicNodes(get(n.core(), (*graphdef.Node).Followers)) }

// AttrNames returns the names of its attributes, those with defaults included, sorted.
func (n *Node) AttrNames() []string { return get(n.core(), (*graphdef.Node).AttrNames) }

// Attr returns a copy of an attribute in the form that [Attrs] has, or nil. A function is given by its name.
func (n *Node) Attr(name string) any {
	return get(n.core(), func(n *graphdef.Node) any {
		value, kind, err := n.Attr(name)
		if err != nil {
			return nil
		}
		return decodeAttr(value, kind)
	})
}

func (n *Node) edit(change func(g *graphdef.Graph, n *graphdef.Node) error) error {
	if err := n.Err(); err != nil {
		return err
	}
	return change(n.core().Graph(), n.core())
}

// SetInput gives an input another tensor, of the same dtype and of a shape that agrees. Like the other edits, it makes
// local sessions plan their runs again. A remote session can't take in an edit of a node that it has.
func (n *Node) SetInput(index int, from Output) error {
	return n.edit(func(g *graphdef.Graph, n *graphdef.Node) error {
		return g.SetInput(graphdef.Input{Node: n, Index: index}, from.core())
	})
}

// SetAfter replaces the control inputs.
func (n *Node) SetAfter(first ...*Node) error {
	return n.edit(func(g *graphdef.Graph, n *graphdef.Node) error { return g.SetAfter(n, coreNodes(first)) })
}

// SetDevice changes the device that n asks for.
func (n *Node) SetDevice(device string) error {
	return n.edit(func(g *graphdef.Graph, n *graphdef.Node) error {
		return g.EditDef(n, func(def *pb.NodeDef) { def.Device = device })
	})
}

// SetAttr changes an attribute. With nil it goes back to its default, or if the op doesn't declare it, away.
// A function must be in the graph.
func (n *Node) SetAttr(name string, value any) error {
	return n.edit(func(g *graphdef.Graph, n *graphdef.Node) error {
		if value == nil {
			return g.SetAttr(n, name, nil)
		}
		encoded, _, err := Attrs{name: value}.encode()
		if err != nil {
			return err
		}
		return g.SetAttr(n, name, encoded[name])
	})
}

// Err returns the error that o's node stands for, or OUT_OF_RANGE if that has no such output.
func (o Output) Err() error { return o.core().Err() }

// DType returns the type of the elements. For a reference to a variable of TensorFlow 1, it is that of the value.
func (o Output) DType() tensor.DType { return tensor.DType(get(o.core(), graphdef.Output.DType)) }

// Shape returns what is known of the shape. An unknown size is -1, and nil has an unknown rank.
func (o Output) Shape() tensor.Shape {
	return get(o.core(), func(o graphdef.Output) tensor.Shape { return request.PublicShape(o.Info().Shape) })
}

// SetShape merges a shape with what is known. Nodes that are added later infer from it; runs don't check it.
func (o Output) SetShape(shape tensor.Shape) error {
	return o.Node.edit(func(g *graphdef.Graph, _ *graphdef.Node) error {
		return g.SetShape(o.core(), request.InternalShape(shape))
	})
}

// Consumers returns the inputs that o is given to.
func (o Output) Consumers() []Input {
	return convert(get(o.core(), graphdef.Output.Consumers), func(at graphdef.Input) Input {
		return Input{(*Node)(at.Node), at.Index}
	})
}

// String gives "node:index", or the error that o stands for.
func (o Output) String() string {
	if err := o.Err(); err != nil {
		return err.Error()
	}
	return o.core().String()
}
