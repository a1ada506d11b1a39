// Package ir is the one intermediate form: a computation as a list of kernels in running order.
//
// [Source.Import] makes it from a GraphDef. Calls are inlined, and control edges become order. Both of TensorFlow's
// styles of control flow become three things: a node may have a guard, a Merge takes whichever of its inputs was
// computed, and a Loop repeats a list of nodes.
package ir

import (
	"iter"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// Value is a tensor: a constant, an input of the graph, or an output of a node.
type Value struct {
	ops.Info
	Node  *Node // Nil for a constant or an input.
	Index int   // Its place among the node's outputs.
	ID    int   // Below Graph.NumValues. Constants have none, and belong to no one graph.
}

// Constant returns the value of a constant.
func Constant(c *dense.Constant) *Value { return &Value{Info: ops.ConstInfo(c), ID: -1} }

// Literal returns the value of a Heap tensor that nothing will change.
func Literal(t *dense.Tensor) *Value { return Constant(dense.Share(t)) }

// Kind says what a node does.
type Kind uint8

const (
	// Compute runs Kernel.
	Compute Kind = iota
	// Merge gives the first input whose flag in When is nil or true.
	Merge
	// Loop has a variable for each output, which starts as the input of that index. It runs Body, and then, for as
	// long as Continue is true, gives the variables the values of Next and runs Body again. Body sees the variables
	// and all earlier values, and later nodes see the values of its last pass.
	Loop
	// Fail ends the run with Err.
	Fail
)

// Node is a step of a graph.
type Node struct {
	Kind     Kind
	Name, Op string
	In, Out  []*Value
	// Guard is nil, or a bool scalar: while that is false, the node is skipped and nothing reads its outputs.
	Guard *Value

	Kernel  *ops.Kernel
	Aliases []ops.Alias // If set, each output is this part of an input, and Kernel need not run.
	Fuses   []*Node     // The products and convolutions whose work a fused kernel does, for profiles.

	When []*Value

	Body     []*Node
	Continue *Value
	Next     []*Value
	// Passes, if above 0, is how often Body runs. Then the first variable counts the passes from 0, as an int32.
	Passes int
	// Accumulates says that a node in a loop writes only part of its output in each pass, and leaves the rest as it is.
	Accumulates bool

	Err error
	// Missing marks a Fail that stands for an op without a kernel, and Lazy one that matters only if it is read.
	Missing, Lazy bool

	live   bool
	within *Node
}

// Graph is a computation from Inputs to Outputs.
type Graph struct {
	Inputs, Outputs []*Value
	Nodes           []*Node
	NumValues       int
}

// NewValue returns a value of g that no node makes yet.
func (g *Graph) NewValue(info ops.Info) *Value {
	g.NumValues++
	return &Value{Info: info, ID: g.NumValues - 1}
}

// AddOutput gives n one more output.
func (g *Graph) AddOutput(n *Node, info ops.Info) *Value {
	v := g.NewValue(info)
	v.Node, v.Index = n, len(n.Out)
	n.Out = append(n.Out, v)
	return v
}

// Unknown describes a tensor of which only the dtype is known.
func Unknown(dtype dense.DType) ops.Info { return ops.Info{DType: dtype, Shape: dense.AnyShape()} }

// All yields every node in running order, a loop before its body.
func (g *Graph) All() iter.Seq[*Node] {
	return func(yield func(*Node) bool) { walk(g.Nodes, yield) }
}

func walk(nodes []*Node, yield func(*Node) bool) bool {
	for _, n := range nodes {
		if !yield(n) || !walk(n.Body, yield) {
			return false
		}
	}
	return true
}

// Uses calls visit with each place in n, but not in its body, that refers to a value.
func (n *Node) Uses(visit func(use **Value)) {
	for _, list := range [...][]*Value{n.In, n.When, n.Next} {
		for i := range list {
			if list[i] != nil {
				visit(&list[i])
			}
		}
	}
	if n.Guard != nil {
		visit(&n.Guard)
	}
	if n.Continue != nil {
		visit(&n.Continue)
	}
}

// Uses calls visit with each place in g that refers to a value.
func (g *Graph) Uses(visit func(use **Value)) {
	for n := range g.All() {
		n.Uses(visit)
	}
	for i := range g.Outputs {
		visit(&g.Outputs[i])
	}
}

// HasEffect reports whether n itself must run even if nothing reads its outputs.
func (n *Node) HasEffect() bool {
	return n.Kind == Fail && !n.Lazy || n.Kind == Compute && n.Kernel.State == ops.Effect
}

// All yields n and, if it is a loop, every node inside it.
func (n *Node) All() iter.Seq[*Node] {
	return func(yield func(*Node) bool) { _ = yield(n) && walk(n.Body, yield) }
}
