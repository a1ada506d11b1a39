package graphdef

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

// Node is one use of an op, or of a function as an op. Its methods need one whose Err is nil.
type Node struct {
	graph *Graph
	id    int
	name  string
	op    string
	err   error

	// The graph's lock guards the rest.
	def       *pb.NodeDef
	signature *ops.Node
	in        []Output
	after     []*Node
	out       []fact
	consumers []Input
	followers []*Node
}

// Output is a tensor that a node gives.
type Output struct {
	Node  *Node
	Index int
}

// Input is a place where a node takes a tensor.
type Input struct {
	Node  *Node
	Index int
}

// Failed returns a node that is in no graph, and stands for an error.
func Failed(err error) *Node { return &Node{err: err} }

// Err returns the error that n stands for. It may be called on any node, nil too.
func (n *Node) Err() error {
	if n == nil || n.graph == nil && n.err == nil {
		return ops.Invalidf("a node is nil")
	}
	return n.err
}

// Graph returns the graph that n is in.
func (n *Node) Graph() *Graph { return n.graph }

// ID returns n's place among the graph's nodes.
func (n *Node) ID() int { return n.id }

// Name returns the node's name.
func (n *Node) Name() string { return n.name }

// Op returns the name of the op or the function.
func (n *Node) Op() string { return n.op }

// Is reports whether n's op is the named one, or its form for references.
func (n *Node) Is(op string) bool { return strings.TrimPrefix(n.op, "Ref") == op }

func read[T any](n *Node, get func() T) T {
	n.graph.mu.RLock()
	defer n.graph.mu.RUnlock()
	return get()
}

// Def returns the node with all its attributes. It must not be modified.
func (n *Node) Def() *pb.NodeDef { return read(n, func() *pb.NodeDef { return n.def }) }

// Signature returns a copy of the op's signature with n's attributes settled.
func (n *Node) Signature() *ops.Node { return read(n, func() *ops.Node { return new(*n.signature) }) }

// NumOutputs returns how many tensors n gives.
func (n *Node) NumOutputs() int { return read(n, func() int { return len(n.out) }) }

// Inputs returns the data inputs. The slice must not be modified.
func (n *Node) Inputs() []Output { return read(n, func() []Output { return n.in }) }

// After returns the control inputs. The slice must not be modified.
func (n *Node) After() []*Node { return read(n, func() []*Node { return n.after }) }

// Followers returns the nodes that have n as a control input.
func (n *Node) Followers() []*Node {
	return read(n, func() []*Node { return slices.Clone(n.followers) })
}

func (n *Node) blame(err error) error { return status.Annotate(err, "node %q (%s)", n.name, n.op) }

func (n *Node) link() {
	for i, from := range n.in {
		from.Node.consumers = append(from.Node.consumers, Input{n, i})
	}
	for _, from := range n.after {
		from.followers = append(from.followers, n)
	}
}

func (n *Node) unlink() {
	for _, from := range n.in {
		from.Node.consumers = slices.DeleteFunc(from.Node.consumers, func(at Input) bool { return at.Node == n })
	}
	for _, from := range n.after {
		from.followers = slices.DeleteFunc(from.followers, func(other *Node) bool { return other == n })
	}
}

// inputNames returns the inputs as a NodeDef has them.
func (n *Node) inputNames() []string {
	names := make([]string, 0, len(n.in)+len(n.after))
	for _, from := range n.in {
		names = append(names, ref{from.Node.name, from.Index}.String())
	}
	for _, from := range n.after {
		names = append(names, "^"+from.name)
	}
	return names
}

// Owns returns an error unless n is one of g's nodes.
func (g *Graph) Owns(n *Node) error {
	if err := n.Err(); err != nil {
		return err
	}
	if n.graph != g {
		return ops.Invalidf("node %q belongs to another graph", n.name)
	}
	return nil
}

// Check returns an error unless each of the outputs is one of g's tensors.
func (g *Graph) Check(outputs ...Output) error {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return g.check(outputs...)
}

func (g *Graph) check(outputs ...Output) error {
	for _, o := range outputs {
		if err := g.Owns(o.Node); err != nil {
			return err
		}
		if o.Index < 0 || o.Index >= len(o.Node.out) {
			return status.Errorf(status.OutOfRange, "node %q (%s) has %d outputs, and none at %d",
				o.Node.name, o.Node.op, len(o.Node.out), o.Index)
		}
	}
	return nil
}

// Err returns an error unless o is a tensor of a graph. The other methods need one that is.
func (o Output) Err() error {
	if err := o.Node.Err(); err != nil {
		return err
	}
	return o.Node.graph.Check(o)
}

func (o Output) fact() *fact { return &o.Node.out[o.Index] }

// Info returns what is known of the tensor. For a reference it describes the value. A variable's handle has for its
// constant a stand-in, which only tells the dtype and the shape.
func (o Output) Info() ops.Info { return read(o.Node, func() ops.Info { return o.fact().Info }) }

// DType returns the type of the elements.
func (o Output) DType() dense.DType { return o.Info().DType }

// IsRef reports whether o is a reference to a variable of TensorFlow 1.
func (o Output) IsRef() bool { return read(o.Node, func() bool { return o.fact().isRef }) }

// Consumers returns the inputs that o is given to.
func (o Output) Consumers() []Input {
	return read(o.Node, func() (found []Input) {
		for _, at := range o.Node.consumers {
			if at.Node.in[at.Index] == o {
				found = append(found, at)
			}
		}
		return found
	})
}

// String gives "node:index".
func (o Output) String() string { return o.Node.name + ":" + strconv.Itoa(o.Index) }

// Names returns the names of some tensors.
func Names(outputs []Output) []string {
	names := make([]string, len(outputs))
	for i, o := range outputs {
		names[i] = o.String()
	}
	return names
}
