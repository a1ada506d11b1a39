package graphdef

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

// ImportOptions say how the nodes of a GraphDef join a graph. Names are those that the GraphDef has.
type ImportOptions struct {
	Prefix string // It goes, with a slash, before each name.
	Device string // For the nodes that name none.
	// UniqueNames and UniquePrefix add a number to a name or a prefix that is in use.
	UniqueNames, UniquePrefix bool
	// NewPrefix refuses a prefix that is in use.
	NewPrefix bool
	// Inputs replaces tensors, "node" or "node:1", by the graph's own, and control inputs, "^node", by its nodes.
	Inputs map[string]Output
	// Open lets inputs name nodes that the graph has already.
	Open bool
	// Empty refuses a graph that has nodes already.
	Empty bool
	// Colocated refuses a node that is to be placed with one that is not there.
	Colocated bool
	After     []*Node // Every new node runs after them.
	// Tensors and Nodes are those to return.
	Tensors, Nodes []string
}

// Imported is what an import was asked to return.
type Imported struct {
	Tensors []Output
	Nodes   []*Node
	Unused  []string // The keys of Inputs that match nothing, sorted.
}

type importer struct {
	ImportOptions
	ctx     context.Context
	graph   *Graph
	def     *pb.GraphDef
	library library
	mapped  map[ref]Output
	used    map[ref]bool
	nodes   []*Node
	byName  map[string]*Node // By the names in def.
}

// Import adds all of a GraphDef, whose messages must not change afterwards, or nothing.
func (g *Graph) Import(ctx context.Context, def *pb.GraphDef, options ImportOptions) (result Imported, err error) {
	defer ops.Recover(&err)
	g.mu.Lock()
	defer g.mu.Unlock()
	m := &importer{
		ImportOptions: options, ctx: ctx, graph: g, def: def, mapped: map[ref]Output{}, used: map[ref]bool{},
		byName: make(map[string]*Node, len(def.GetNode())),
	}
	for _, step := range []func() error{m.check, m.name, m.declare, m.connect, m.sort} {
		if err := cmp.Or(step(), ir.Stopped(ctx)); err != nil {
			return Imported{}, err
		}
	}
	joined := func(n *Node) bool { return slices.ContainsFunc(n.in, func(o Output) bool { return !m.isNew(o.Node) }) }
	if err := inferAll(ctx, m.nodes, def.GetVersions().GetProducer(), joined); err != nil {
		return Imported{}, err
	}
	if result, err = m.results(); err != nil {
		return Imported{}, err
	}
	g.library, g.versions = m.library, m.versions()
	g.commit(m.nodes...)
	return result, nil
}

func (m *importer) isNew(n *Node) bool { return m.graph.byName[n.name] != n }

func (m *importer) check() (err error) {
	if v := m.def.GetVersions(); v.GetMinConsumer() > version || slices.Contains(v.GetBadConsumers(), version) {
		return ops.Invalidf("the graph needs a reader of version %d or later, other than %v, and Tenon is one of "+
			"version %d", v.GetMinConsumer(), v.GetBadConsumers(), version)
	}
	if m.Empty && len(m.graph.nodes) > 0 {
		return ops.Invalidf("want an empty graph, and this one has %d nodes", len(m.graph.nodes))
	}
	for _, key := range slices.Sorted(maps.Keys(m.Inputs)) {
		from, to := parseInput(key), m.Inputs[key]
		if err = m.graph.Owns(to.Node); from.index != Control {
			err = m.graph.check(to)
		}
		if err != nil {
			return status.Annotate(err, "what replaces %q", key)
		}
		m.mapped[from] = to
	}
	for _, n := range m.After {
		if err := m.graph.Owns(n); err != nil {
			return err
		}
	}
	m.library, err = m.graph.library.with(m.def.GetLibrary())
	return err
}

// versions are those of the oldest writer and of the strictest demands on a reader.
func (m *importer) versions() *pb.VersionDef {
	old, added := m.graph.currentVersions(), m.def.GetVersions()
	if added == nil {
		return m.graph.versions
	}
	bad := slices.Concat(old.GetBadConsumers(), added.GetBadConsumers())
	return &pb.VersionDef{
		Producer:     min(old.GetProducer(), added.GetProducer()),
		MinConsumer:  max(old.GetMinConsumer(), added.GetMinConsumer()),
		BadConsumers: slices.Compact(slices.Sorted(slices.Values(bad))),
	}
}

func (m *importer) name() error {
	g := m.graph
	if m.Prefix = strings.TrimSuffix(m.Prefix, "/"); m.Prefix != "" {
		if m.UniquePrefix {
			m.Prefix = g.freeName(m.Prefix, nil)
		} else if m.NewPrefix && g.inUse(m.Prefix) {
			return ops.Invalidf("the prefix %q is in use; choose another", m.Prefix)
		}
		m.Prefix += "/"
	}
	taken := map[string]bool{}
	for _, def := range m.def.GetNode() {
		if m.UniqueNames {
			taken[m.Prefix+def.GetName()] = true
		}
	}
	for _, def := range m.def.GetNode() {
		n := &Node{graph: g, name: m.Prefix + def.GetName(), op: def.GetOp()}
		if m.UniqueNames && g.inUse(n.name) {
			n.name = g.freeName(n.name, taken)
			taken[n.name] = true
		}
		if m.byName[def.GetName()] != nil || def.GetName() == "" {
			return ops.Invalidf("the name %q of a node is empty or repeated", def.GetName())
		}
		if err := g.checkName(n.name); err != nil {
			return n.blame(err)
		}
		m.nodes, m.byName[def.GetName()] = append(m.nodes, n), n
	}
	return nil
}

// renamed returns a copy of a node, but for its inputs, in a graph where nodes and frames have other names.
func renamed(def *pb.NodeDef, framePrefix string, rename func(node string) string) *pb.NodeDef {
	def = copyDef(def)
	def.Name = rename(def.GetName())
	if frame := def.GetAttr()["frame_name"]; frame != nil && strings.TrimPrefix(def.GetOp(), "Ref") == "Enter" {
		def.Attr["frame_name"] = ops.Attr(framePrefix + string(frame.GetS()))
	}
	if places := placesOf(def.GetAttr(), nil); places != nil {
		for i, place := range places {
			if node, ok := strings.CutPrefix(place, locationPrefix); ok {
				places[i] = locationPrefix + rename(node)
			}
		}
		def.Attr[colocation] = ops.Attr(places)
	}
	return def
}

func (m *importer) declare() error {
	framePrefix := m.Prefix
	for old, n := range m.byName {
		if n.name != m.Prefix+old { // Its loops must not join those of an earlier copy.
			framePrefix = fmt.Sprintf("%simport_%d/", m.Prefix, len(m.graph.nodes))
		}
	}
	for i, n := range m.nodes {
		if err := ir.Stopped(m.ctx); err != nil {
			return err
		}
		op := m.library.signature(n.op)
		if op == nil {
			return n.blame(status.Errorf(status.NotFound, "there is no op or function %q", n.op))
		}
		absent := ""
		n.def = renamed(m.def.GetNode()[i], framePrefix, func(name string) string {
			if other := m.find(name); other != nil {
				return other.name
			}
			absent = name
			return m.Prefix + name
		})
		if n.def.Device = cmp.Or(n.def.GetDevice(), m.Device); m.Colocated && absent != "" {
			return n.blame(ops.Invalidf("it is to be placed with %q, which is not there", absent))
		}
		if err := n.settle(op); err != nil {
			return n.blame(err)
		}
	}
	return nil
}

func (m *importer) find(name string) *Node {
	if n := m.byName[name]; n != nil || !m.Open {
		return n
	}
	return m.graph.byName[name]
}

func (m *importer) resolve(r ref) (Output, error) {
	if to, ok := m.mapped[r]; ok {
		m.used[r] = true
		return to, nil
	}
	n := m.find(r.node)
	switch {
	case n == nil:
		return Output{}, ops.Invalidf("there is no node %q", r.node)
	case r.index >= len(n.out):
		return Output{}, ops.Invalidf("there is no tensor %q: the node has %d outputs", r, len(n.out))
	}
	return Output{n, r.index}, nil
}

func (m *importer) connect() error {
	for _, n := range m.nodes {
		if err := ir.Stopped(m.ctx); err != nil {
			return err
		}
		follows := false // It waits for a new node, and so for After.
		for _, input := range n.def.GetInput() {
			r := parseInput(input)
			from, err := m.resolve(r)
			switch {
			case err != nil:
				return n.blame(err)
			case r.index == Control:
				n.after = append(n.after, from.Node)
			case len(n.after) > 0:
				return n.blame(ops.Invalidf("the input %q comes after a control input", input))
			default:
				n.in = append(n.in, from)
			}
			follows = follows || m.isNew(from.Node)
		}
		if !follows {
			n.after = append(n.after, m.After...)
		}
		n.after = distinct(n.after)
		n.def.Input = n.inputNames()
		if err := n.checkInputs(); err != nil {
			return n.blame(err)
		}
	}
	return nil
}

// sort puts each node after its inputs, but for those that close loops.
func (m *importer) sort() error {
	roots := make([]int, len(m.nodes))
	for i, n := range m.nodes {
		n.id, roots[i] = i, i
	}
	order, cyclic := ir.PostOrder(&roots, func(i int) (needs []int) {
		n := m.nodes[i]
		for _, from := range slices.Concat(nodesOf(n.in), n.after) {
			if m.isNew(from) && (!n.Is("Merge") || !from.Is("NextIteration")) {
				needs = append(needs, from.id)
			}
		}
		return needs
	})
	if cyclic >= 0 {
		return m.nodes[cyclic].blame(ops.Invalidf("it depends on itself, and not by way of a loop"))
	}
	sorted := make([]*Node, len(order))
	for i, at := range order {
		sorted[i] = m.nodes[at]
	}
	m.nodes = sorted
	return nil
}

func (m *importer) results() (result Imported, err error) {
	for _, name := range m.Tensors {
		o, err := m.resolve(parseInput(name))
		if err != nil {
			return result, status.Annotate(err, "a tensor to return")
		}
		result.Tensors = append(result.Tensors, o)
	}
	for _, name := range m.Nodes {
		if m.byName[name] == nil {
			return result, ops.Invalidf("there is no node %q to return", name)
		}
		result.Nodes = append(result.Nodes, m.byName[name])
	}
	for _, key := range slices.Sorted(maps.Keys(m.Inputs)) {
		r := parseInput(key)
		if n := m.byName[r.node]; !m.used[r] && (n == nil || r.index >= len(n.out)) {
			result.Unused = append(result.Unused, key)
		}
	}
	return result, nil
}

// InputName returns a tensor, or with [Control] a control input, as a NodeDef names it.
func InputName(node string, index int) string { return ref{node, index}.String() }

// SplitInput is the inverse of InputName.
func SplitInput(input string) (node string, index int) {
	r := parseInput(input)
	return r.node, r.index
}
