// Package graphdef is a graph that can be built, inspected and edited, in TensorFlow's own terms. The package graph is
// its public face.
//
// A message that a graph has handed out never changes: an edit replaces it. So a snapshot copies only pointers.
package graphdef

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
)

// version is that of the GraphDef format which is written and understood.
const version = 2129

// Graph is a list of nodes, with the functions that they may call. The zero value is empty. It is safe for concurrent
// use, and a change that fails leaves it as it was.
type Graph struct {
	mu       sync.RWMutex
	nodes    []*Node
	byName   map[string]*Node
	scopes   map[string]bool // What comes before each slash of each name.
	suffixes map[string]int  // Where the search for a free name goes on.
	library  library
	reserved int            // The stems that ReserveFunctions has tried.
	versions *pb.VersionDef // Nil until something is imported.
	edits    atomic.Uint64

	needsRules bool
}

// Nodes returns the nodes in the order of their creation. The slice must not be modified.
func (g *Graph) Nodes() []*Node {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return slices.Clip(g.nodes)
}

// Node returns the node of a name, or nil.
func (g *Graph) Node(name string) *Node {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return g.byName[name]
}

// Tensor returns the output that is named "node" or "node:index".
func (g *Graph) Tensor(name string) (Output, error) {
	r := parseInput(name)
	n := g.Node(r.node)
	if n == nil || r.index < 0 || r.index >= n.NumOutputs() {
		return Output{}, ops.Invalidf("the graph has no tensor %q", name)
	}
	return Output{n, r.index}, nil
}

// Size counts the nodes and the functions. Only an edit lowers it.
func (g *Graph) Size() int {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return len(g.nodes) + len(g.library.functions)
}

// Edits counts the changes other than additions.
func (g *Graph) Edits() uint64 { return g.edits.Load() }

// Versions returns the versions of the format that the graph is in. They must not be modified.
func (g *Graph) Versions() *pb.VersionDef {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return g.currentVersions()
}

func (g *Graph) currentVersions() *pb.VersionDef {
	if g.versions == nil {
		return &pb.VersionDef{Producer: version}
	}
	return g.versions
}

// Def returns the graph as it is now. Node i of it is that of Nodes. Its messages must not be modified.
func (g *Graph) Def() *pb.GraphDef {
	g.mu.RLock()
	defer g.mu.RUnlock()
	def := &pb.GraphDef{Node: make([]*pb.NodeDef, len(g.nodes)), Library: g.library.def(), Versions: g.currentVersions()}
	for i, n := range g.nodes {
		def.Node[i] = n.def
	}
	return def
}

// Marshal serializes a message, with its maps in order.
func Marshal(m proto.Message) ([]byte, error) {
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(m)
	if err != nil {
		return nil, ops.Invalidf("the %s can't be serialized: %v", m.ProtoReflect().Descriptor().Name(), err)
	}
	return data, nil
}

// Unmarshal parses a message, which then doesn't refer to data.
func Unmarshal(data []byte, m proto.Message) error {
	if err := proto.Unmarshal(data, m); err != nil {
		return ops.Invalidf("the data is not a serialized %s: %v", m.ProtoReflect().Descriptor().Name(), err)
	}
	return nil
}

func (g *Graph) inUse(name string) bool { return g.byName[name] != nil || g.scopes[name] }

// freeName returns base, or base with the first numbered suffix, that neither g nor taken knows. taken may be nil.
func (g *Graph) freeName(base string, taken map[string]bool) string {
	name := base
	for i := max(g.suffixes[base], 1); g.inUse(name) || taken[name]; i++ {
		if g.suffixes == nil {
			g.suffixes = map[string]int{}
		}
		name, g.suffixes[base] = fmt.Sprintf("%s_%d", base, i), i
	}
	return name
}

// commit makes checked nodes part of the graph.
func (g *Graph) commit(nodes ...*Node) {
	if g.byName == nil {
		g.byName, g.scopes = make(map[string]*Node, len(nodes)), map[string]bool{}
	}
	for _, n := range nodes {
		n.id, g.byName[n.name], g.nodes = len(g.nodes), n, append(g.nodes, n)
		for at := strings.LastIndexByte(n.name, '/'); at > 0 && !g.scopes[n.name[:at]]; {
			g.scopes[n.name[:at]], at = true, strings.LastIndexByte(n.name[:at], '/')
		}
		n.link()
	}
}

// Control is the index that stands for a control edge.
const Control = -1

// ref is an input as a NodeDef names it.
type ref struct {
	node  string
	index int
}

func parseInput(input string) ref {
	if name, ok := strings.CutPrefix(input, "^"); ok {
		return ref{name, Control}
	}
	if at := strings.LastIndexByte(input, ':'); at >= 0 {
		if index, err := strconv.ParseUint(input[at+1:], 10, 31); err == nil {
			return ref{input[:at], int(index)}
		}
	}
	return ref{input, 0}
}

func (r ref) String() string {
	switch r.index {
	case Control:
		return "^" + r.node
	case 0:
		return r.node
	}
	return r.node + ":" + strconv.Itoa(r.index)
}
