// Package flat is a GraphDef or a function with its edges resolved, in a form that is easy to rewrite and to cut.
//
// Unlike package ir, it keeps TensorFlow's own nodes, with their devices and control edges, and can write them out
// again. Calls can be inlined, and functional control flow lowered to that of TensorFlow 1.
package flat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/limits"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

// Graph is a computation from Inputs to Outputs and Targets.
type Graph struct {
	Nodes   []*Node
	Inputs  []*Node // Each is an _Arg, and is among Nodes.
	Outputs []Port
	Targets []*Node
	Limits  limits.Limits // What Expand may make of it.

	library ir.Library
	names   map[string]int // The names in use, each with the last suffix that was tried after it.
	err     error          // The first fault of Add.
}

// Node is one use of an op, or of a function as an op.
type Node struct {
	Name  string
	Op    *ops.Node
	In    []Port
	After []*Node // Its control inputs.
	Keep  bool    // It runs even if nothing needs it.

	// Device is the one that it asks for, and Outer are those of the calls that it came from, innermost first.
	Device string
	Outer  []string
	With   *Node // What it asks to be placed with.

	// Sort sets these.
	ID    int    // Its place in Nodes.
	Frame *Frame // That of its inputs.
	Reach *Frame // That of its outputs.

	forward    []Port // What stands for its outputs, once it has been expanded.
	amidFrames bool   // It came with control flow of TensorFlow 1, so its inputs may be dead or in a loop.
	depth      int    // How many expansions it came from.
}

// Port is an output of a node.
type Port struct {
	Node  *Node
	Index int
}

// IsRef reports whether p is a reference to a variable of TensorFlow 1.
func (p Port) IsRef() bool {
	p = p.resolved()
	return p.Node.Op.Out[p.Index] == dense.Resource && p.Node.Op.OutArg(p.Index).GetIsRef()
}

// DType returns the dtype of the tensor, which for a reference is the one referred to.
func (p Port) DType() dense.DType {
	p = p.resolved()
	if op := p.Node.Op; p.IsRef() {
		return op.ArgType(op.OutArg(p.Index))
	}
	return p.Node.Op.Out[p.Index]
}

// String gives "node:index".
func (p Port) String() string { return fmt.Sprintf("%s:%d", p.Node.Name, p.Index) }

func (p Port) resolved() Port {
	for p.Node.forward != nil {
		p = p.Node.forward[p.Index]
	}
	return p
}

// Out returns one of n's outputs.
func (n *Node) Out(index int) Port { return Port{n, index} }

// Is reports whether n's op is one of those named, or its form for references.
func (n *Node) Is(names ...string) bool {
	return slices.Contains(names, strings.TrimPrefix(n.Op.Op(), "Ref"))
}

// TakesRef reports whether input i takes a reference as such, and not its value.
func (n *Node) TakesRef(i int) bool { return n.Op.In[i] == dense.Resource && n.Op.InArg(i).GetIsRef() }

// Blame puts n's name and op in front of an error.
func (n *Node) Blame(err error) error { return status.Annotate(err, "node %q (%s)", n.Name, n.Op.Op()) }

// Sources returns the nodes that n has data or control edges from.
func (n *Node) Sources() []*Node {
	sources := make([]*Node, 0, len(n.In)+len(n.After))
	for _, p := range n.In {
		sources = append(sources, p.Node)
	}
	return append(sources, n.After...)
}

// Unique reserves a name that no node has, which is the given one if that is free.
func (g *Graph) Unique(name string) string {
	for candidate := name; ; candidate = fmt.Sprintf("%s_%d", name, g.names[name]) {
		if _, taken := g.names[candidate]; !taken {
			g.names[candidate] = 0
			return candidate
		}
		g.names[name]++
	}
}

// Add adds a node of the catalogue, named after another and on its device. The attributes that follow from the
// inputs may be left out. Sort reports a fault, and until then the node is a stand-in with two outputs.
func (g *Graph) Add(beside *Node, op string, attrs ops.Attrs, in ...Port) *Node {
	n := &Node{Name: g.Unique(beside.Name + "/" + strings.TrimPrefix(op, "_")), In: in, Device: beside.Device,
		Outer: beside.Outer}
	encoded, dtypes := attrs.Encode(), make([]dense.DType, len(in))
	for i, p := range in {
		dtypes[i] = p.DType()
	}
	def, _, err := g.signature(op)
	if err == nil {
		ops.InferAttrs(def, encoded, dtypes)
		n.Op, err = ops.NewNodeOf(n.Name, def, encoded)
	}
	if err != nil {
		n.Op, g.err = ops.Synthetic(n.Name, op, dtypes, make([]dense.DType, 2)), cmp.Or(g.err, beside.Blame(err))
	}
	g.Nodes = append(g.Nodes, n)
	return n
}

// Constant adds a Const that runs after some nodes.
func (g *Graph) Constant(beside *Node, t *dense.Tensor, after ...*Node) *Node {
	n := g.Add(beside, "Const", ops.Attrs{"value": t, "dtype": t.DType()})
	n.After = after
	return n
}

// Identity adds an Identity that runs after some nodes.
func (g *Graph) Identity(beside *Node, p Port, after ...*Node) *Node {
	n := g.Add(beside, "Identity", nil, p)
	n.After = after
	return n
}

// Join adds a NoOp that runs after some nodes.
func (g *Graph) Join(beside *Node, after ...*Node) *Node {
	n := g.Add(beside, "NoOp", nil)
	n.After = after
	return n
}

// Copy adds a node like n.
func (g *Graph) Copy(n *Node) *Node {
	twin := *n
	twin.Name, twin.In, twin.After = g.Unique(n.Name), slices.Clone(n.In), slices.Clone(n.After)
	g.Nodes = append(g.Nodes, &twin)
	return &twin
}

// Dereference makes a node of its own read the reference that is input i of n, once n is otherwise ready.
func (g *Graph) Dereference(n *Node, i int) *Node {
	read := g.Identity(n.In[i].Node, n.In[i])
	if !n.Is("Merge") {
		read.After = slices.DeleteFunc(n.Sources(), func(from *Node) bool { return from == n.In[i].Node })
	}
	n.In[i] = read.Out(0)
	return read
}
