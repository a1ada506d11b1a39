package dataflow

import (
	"context"
	"slices"

	"github.com/tenon-ml/tenon/internal/flat"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/kernels"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/rendezvous"
)

// cutter turns a graph into units.
type cutter struct {
	*flat.Graph
	source  *Source
	partial bool

	// By the ID of a node.
	kinds  []kind
	states []ops.State
	envs   []*ops.Env
	groups []*group

	loops map[*flat.Frame]*loop
}

func (s *Source) newCutter(g *flat.Graph, partial bool) (*cutter, error) {
	c := &cutter{Graph: g, source: s, partial: partial, loops: map[*flat.Frame]*loop{nil: {}}}
	for _, n := range g.Nodes {
		if kind := kindOf(n.Op.Op()); kind == computing || kind == blocking {
			continue
		}
		for i, p := range n.In {
			if p.IsRef() && !n.TakesRef(i) {
				g.Dereference(n, i)
			}
		}
	}
	if err := g.Sort(); err != nil {
		return nil, err
	}
	for _, n := range g.Nodes {
		env, err := s.env(n.Device)
		if err != nil {
			return nil, n.Blame(err)
		}
		kind := kindOf(n.Op.Op())
		if n.Is("For") && slices.ContainsFunc(g.Within(n), Waits) {
			kind = blocking
		}
		c.kinds, c.envs = append(c.kinds, kind), append(c.envs, env)
	}
	for _, n := range g.Inputs {
		c.kinds[n.ID] = feeding
	}
	return c, nil
}

// onlyEnv returns the environment of all the nodes, or nil if there are several or some node waits or communicates.
func (c *cutter) onlyEnv() *ops.Env {
	var only *ops.Env
	for id, kind := range c.kinds {
		switch {
		case kind == feeding:
		case kind == sending || kind == receiving || kind == blocking || only != nil && only != c.envs[id]:
			return nil
		default:
			only = c.envs[id]
		}
	}
	if only == nil {
		return new(ops.Env) // There is no node to use it.
	}
	return only
}

func (c *cutter) cut(ctx context.Context) (*Executable, error) {
	for _, n := range c.Nodes {
		c.states = append(c.states, stateOf(n))
	}
	e := &Executable{outside: c.loops[nil], readers: make([]*ops.Kernel, len(c.Outputs))}
	groups := c.group()
	for _, g := range groups {
		g.unit = c.newUnit(g.nodes[0])
	}
	for _, g := range groups {
		c.wire(g)
	}
	for i, p := range c.Outputs {
		fetch := &unit{kind: fetching, label: &ir.Node{Name: p.Node.Name, Op: "Fetch"}, result: i}
		c.connect(p, fetch)
		e.outside.add(fetch)
		if e.Out = append(e.Out, p.DType()); p.IsRef() {
			read, err := ops.NewNode(p.Node.Name, "ReadVariableOp", ops.Attrs{"dtype": p.DType()}.Encode())
			if err == nil {
				e.readers[i], err = kernels.Registry().Build(read)
			}
			if err != nil {
				return nil, p.Node.Blame(err)
			}
		}
	}
	for _, g := range groups {
		u := g.unit
		if c.loops[g.nodes[0].Frame].add(u); u.waits+u.operands == 0 && u.kind != feeding {
			e.first = append(e.first, u)
		}
		if u.segment != nil {
			if err := c.compile(ctx, g); err != nil {
				return nil, err
			}
		}
	}
	for _, n := range c.Inputs {
		e.In, e.feeds = append(e.In, n.Op.Out[0]), append(e.feeds, c.groups[n.ID].unit)
	}
	if c.partial {
		e.needs = c.feedsOfOutputs()
	}
	return e, nil
}

func (l *loop) add(u *unit) {
	u.index, u.first = l.units, l.operands
	l.units, l.operands = l.units+1, l.operands+u.operands
}

// newUnit returns the unit of the group that n is the first of.
func (c *cutter) newUnit(n *flat.Node) *unit {
	u := &unit{kind: c.kinds[n.ID], label: &ir.Node{Name: n.Name, Op: n.Op.Op()}}
	switch u.kind {
	case computing, blocking:
		u.segment = new(segment)
	case sending:
		u.key = rendezvous.KeyOf(n.Op)
	case receiving:
		u.key, u.dtype = rendezvous.KeyOf(n.Op), n.Op.Out[0]
	case switching:
		u.branches = len(n.Op.Out)
	case entering:
		if c.loops[n.Reach] == nil {
			c.loops[n.Reach] = &loop{name: n.Reach.Name, parallel: n.Reach.Parallel}
		}
		u.inner, u.constant = c.loops[n.Reach], n.Op.Bool("is_constant")
		u.inner.enters++
	case exiting:
		c.loops[n.Frame].exits = append(c.loops[n.Frame].exits, u)
	default:
	}
	return u
}

// wire adds the edges that lead into a group. A segment takes each tensor once.
func (c *cutter) wire(g *group) {
	s, seen := g.unit.segment, map[flat.Port]bool{}
	for _, n := range g.nodes {
		for _, p := range c.needs(n) {
			from := c.groups[p.Node.ID]
			if p.Index == control {
				p.Node = from.nodes[0]
			}
			if s != nil && (from == g || seen[p]) {
				continue
			}
			if seen[p] = true; s != nil && p.Index != control {
				s.inputs = append(s.inputs, p)
			}
			c.connect(p, g.unit)
		}
	}
}

func (c *cutter) connect(p flat.Port, to *unit) {
	from, port := c.groups[p.Node.ID].unit, p.Index
	if s := from.segment; s != nil && port != control {
		if port = slices.Index(s.outputs, p); port < 0 {
			port, s.outputs = len(s.outputs), append(s.outputs, p)
		}
	}
	connect(from, port, to)
}

// feedsOfOutputs returns the inputs that each output depends on.
func (c *cutter) feedsOfOutputs() [][]int {
	needs := make([][]int, len(c.Outputs))
	for i, p := range c.Outputs {
		seen := make([]bool, len(c.Nodes))
		for pending := []*flat.Node{p.Node}; len(pending) > 0; pending = pending[1:] {
			if n := pending[0]; !seen[n.ID] {
				seen[n.ID], pending = true, append(pending, n.Sources()...)
			}
		}
		for feed, n := range c.Inputs {
			if seen[n.ID] {
				needs[i] = append(needs[i], feed)
			}
		}
	}
	return needs
}
