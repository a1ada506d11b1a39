// Package partition cuts a function or a graph into pieces for the devices of a cluster, in the form that
// TensorFlow's own workers run.
//
// Calls are inlined, and each node is placed. A functional loop or branch that spans devices is lowered to the control
// flow of TensorFlow 1. An edge between devices then becomes a _Send and a _Recv.
package partition

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/flat"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/limits"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/rendezvous"
	"github.com/tenon-ml/tenon/status"
)

// Device is a device of the cluster, by its full name.
type Device struct {
	Name        string
	Incarnation uint64
}

// Options say where nodes may go.
type Options struct {
	Devices []Device
	// Default is where a node goes that asks for nothing, and fills in what a request leaves open. If it is empty, it
	// is the first device.
	Default string
	// Soft lets a node that asks for a type or an index that its task lacks go to another device of that task.
	Soft bool
	// Limits bound what inlining and lowering make of the graph.
	Limits limits.Limits
}

// Input says where an input of a function is.
type Input struct {
	Device string   // Empty for the default.
	Parts  []string // For a packed handle, in place of Device: where each of its parts is.
}

// Pieces is a function, cut. All the pieces must run at once, in one step.
type Pieces struct {
	Pieces  []Piece // In the order of the devices. Those that have nothing to do are left out.
	Outputs []Output
}

// Output describes a result of the whole function.
type Output struct {
	Device string
	DType  dense.DType
}

// Piece is what one device runs.
type Piece struct {
	Device   string
	Function *pb.FunctionDef   // Its name is new, and it has no attributes to set.
	Library  []*pb.FunctionDef // What it calls.
	Inputs   []Argument        // Each is on Device already.
	Outputs  []int             // For each of its results, the place among those of the whole function.
}

// Argument is an input of the whole function, or a part of one.
type Argument struct {
	Index int
	Part  int // Whole, unless the input is packed.
}

// Whole is the Part of an input that is not packed.
const Whole = -1

// Function cuts the call of a function with the given attributes. The library may be nil, and so may inputs if all
// are on the default device. The pieces share attributes with f and the library, and must not be modified.
func Function(f *pb.FunctionDef, attrs map[string]*pb.AttrValue, library ir.Library, inputs []Input, o Options) (
	pieces *Pieces, err error,
) {
	name := f.GetSignature().GetName()
	defer func() { err = status.Annotate(err, "function %q", name) }()
	defer ops.Recover(&err)
	g, err := flat.FromFunction(f, attrs, library)
	if err != nil {
		return nil, err
	}
	if inputs != nil && len(inputs) != len(g.Inputs) {
		return nil, ops.Invalidf("want %d inputs, got %d", len(g.Inputs), len(inputs))
	}
	c, err := split(g, inputs, o)
	if err != nil {
		return nil, err
	}
	pieces = new(Pieces)
	prefix := fmt.Sprintf("%s_partitioned_%d", name, rand.Uint64())
	for _, p := range g.Outputs {
		pieces.Outputs = append(pieces.Outputs, Output{p.Node.Device, p.DType()})
	}
	for _, d := range c.devices {
		piece := c.piece(fmt.Sprintf("%s_%d", prefix, len(pieces.Pieces)), d.String())
		if len(piece.Function.GetNodeDef())+len(piece.Outputs) > 0 {
			pieces.Pieces = append(pieces.Pieces, piece)
		}
	}
	return pieces, nil
}

func (c *cutter) piece(name, where string) Piece {
	signature := &pb.OpDef{Name: name}
	f := &pb.FunctionDef{Signature: signature, Ret: map[string]string{}, ControlRet: map[string]string{}}
	piece, args := Piece{Device: where, Function: f}, map[*flat.Node]string{}
	tensor := func(p flat.Port) string {
		argument, isInput := c.arguments[p.Node]
		if !isInput {
			return p.InFunction()
		}
		if args[p.Node] == "" {
			arg := c.newArg("input", argument.Index, p)
			args[p.Node], piece.Inputs = arg.GetName(), append(piece.Inputs, argument)
			signature.InputArg = append(signature.InputArg, arg)
		}
		return args[p.Node]
	}
	for _, n := range c.Nodes {
		if _, isInput := c.arguments[n]; isInput || n.Device != where {
			continue
		}
		f.NodeDef = append(f.NodeDef, n.Def(tensor, n.After))
		signature.IsStateful = signature.GetIsStateful() || n.Op.Def.GetIsStateful()
		if n.Keep && n.Reach == nil { // What is stateful runs anyway, and a loop has no one end to wait for.
			f.ControlRet[n.Name], signature.ControlOutput = n.Name, append(signature.ControlOutput, n.Name)
		}
	}
	for i, p := range c.Outputs {
		if p.Node.Device == where {
			result := c.newArg("output", i, p)
			signature.OutputArg, f.Ret[result.GetName()] = append(signature.OutputArg, result), tensor(p)
			piece.Outputs = append(piece.Outputs, i)
		}
	}
	piece.Library = c.Needs(f.GetNodeDef())
	return piece
}

func (c *cutter) newArg(role string, index int, p flat.Port) *pb.OpDef_ArgDef {
	return &pb.OpDef_ArgDef{Name: c.Unique(fmt.Sprintf("%s_%d", role, index)), Type: pb.DataType(p.DType())}
}

// Request names the part of a graph to run.
type Request struct {
	Feeds, Fetches []string // Tensors.
	Targets        []string // Nodes that must run.
}

// TaskGraph is what one task runs of a graph. Every node of it must run, and has a full device name.
type TaskGraph struct {
	Task  string // Such as "/job:worker/replica:0/task:0".
	Graph *pb.GraphDef
	// Feeds are what the caller must send to the step's rendezvous on the task, and Fetches what it takes from there.
	// A feed that nothing reads is in no task's.
	Feeds, Fetches []Transfer
}

// Transfer is a feed or a fetch.
type Transfer struct {
	Index int // In the request.
	DType dense.DType
	Key   rendezvous.Key
}

// Graph cuts a part of a graph into one for each task that has something to do. All must run at once, in one step.
// A nil library stands for the graph's own. The results share attributes with def, and must not be modified.
func Graph(def *pb.GraphDef, library ir.Library, r Request, o Options) (graphs []TaskGraph, err error) {
	defer ops.Recover(&err)
	g, err := flat.FromGraph(def, library, r.Feeds, r.Fetches, r.Targets)
	if err != nil {
		return nil, err
	}
	c, err := split(g, nil, o)
	if err != nil {
		return nil, err
	}
	task := func(n *flat.Node) *TaskGraph {
		name := c.byName[n.Device].Process().String()
		at := slices.IndexFunc(graphs, func(t TaskGraph) bool { return t.Task == name })
		if at < 0 {
			at = len(graphs)
			graphs = append(graphs, TaskGraph{Task: name, Graph: &pb.GraphDef{Versions: def.GetVersions()}})
		}
		return &graphs[at]
	}
	for i, p := range g.Outputs {
		send, t := c.Add(p.Node, "_Send", c.callerAttrs(p.Node, "fetch", i), p), task(p.Node)
		t.Fetches = append(t.Fetches, Transfer{i, p.DType(), rendezvous.KeyOf(send.Op)})
	}
	fed := map[*flat.Node]*flat.Node{}
	tensor := func(p flat.Port) string {
		argument, isInput := c.arguments[p.Node]
		if !isInput {
			return p.String()
		}
		if fed[p.Node] == nil {
			attrs, t := c.callerAttrs(p.Node, "feed", argument.Index), task(p.Node)
			attrs["tensor_type"] = p.DType()
			fed[p.Node] = c.Add(p.Node, "_Recv", attrs)
			t.Feeds = append(t.Feeds, Transfer{argument.Index, p.DType(), rendezvous.KeyOf(fed[p.Node].Op)})
		}
		return fed[p.Node].Name
	}
	for i := 0; i < len(g.Nodes); i++ {
		if n := g.Nodes[i]; !n.Is("_Arg") {
			graph := task(n).Graph
			graph.Node = append(graph.Node, n.Def(tensor, n.After))
		}
	}
	for _, t := range graphs {
		t.Graph.Library = &pb.FunctionDefLibrary{Function: g.Needs(t.Graph.GetNode())}
	}
	return graphs, nil
}

// callerAttrs returns the attributes of a transfer between the caller and n's device.
func (c *cutter) callerAttrs(n *flat.Node, role string, index int) ops.Attrs {
	attrs := c.transferAttrs(fmt.Sprintf("%s_%d", role, index), n.Device, n.Device)
	attrs["client_terminated"] = true
	return attrs
}

// split places a graph, and leaves it without an edge between devices.
func split(g *flat.Graph, inputs []Input, o Options) (*cutter, error) {
	g.Limits = o.Limits
	p, err := newPlacer(g, inputs, o)
	if err == nil {
		err = p.placeAll()
	}
	if err != nil {
		return nil, err
	}
	c := &cutter{
		placer: p, arguments: map[*flat.Node]Argument{}, isPart: map[*flat.Node]bool{},
		copies: map[onDevice[*flat.Node]]*flat.Node{}, received: map[onDevice[flat.Port]]*flat.Node{},
		pulses: map[onDevice[*flat.Frame]]*flat.Node{},
	}
	for i, n := range g.Inputs {
		c.arguments[n] = Argument{i, Whole}
	}
	if err := c.localize(); err != nil {
		return nil, err
	}
	return c, c.cutEdges()
}
