package dataflow

import (
	"math/big"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/flat"
	"github.com/tenon-ml/tenon/internal/kernels"
	"github.com/tenon-ml/tenon/internal/ops"
)

// group is the nodes that become one unit.
type group struct {
	nodes []*flat.Node
	unit  *unit
}

// signature is what the nodes of one segment have in common.
//
// An event is an output of a node that the scheduler runs itself. Nodes that follow the same events are in the same
// frame, are dead together, and can all run as soon as any can. So a segment of them makes nothing wait for an event
// that it doesn't wait for in the graph. Along an edge the events only grow, and the crossings count the changes of
// device, so segments form no cycle.
type signature struct {
	events    string // A bit for each.
	crossings int
	env       *ops.Env
}

// needs returns the edges that come into n from outside itself. A control edge has the index control.
func (c *cutter) needs(n *flat.Node) []flat.Port {
	var needs []flat.Port
	after := slices.Clone(n.After)
	for _, p := range n.In {
		if c.repeats(n, p.Node) {
			after = append(after, p.Node.After...)
		} else {
			needs = append(needs, p)
		}
	}
	for _, from := range after {
		needs = append(needs, from.Out(control))
	}
	return needs
}

// repeats reports whether n's segment has its own copy of an operand's node, so that the compiler sees a constant.
func (c *cutter) repeats(n, operand *flat.Node) bool {
	if kind := c.kinds[n.ID]; kind != computing && kind != blocking || len(operand.In) > 0 {
		return false
	}
	return operand.Is("Const") || c.states[operand.ID] == ops.Handle && c.envs[operand.ID] == c.envs[n.ID]
}

func stateOf(n *flat.Node) ops.State {
	if !n.Op.Def.GetIsStateful() && !slices.Contains(n.Op.In, dense.Resource) || n.Is("Identity") {
		return ops.Pure
	}
	probe := *n.Op // A builder leaves its faults in the node.
	if k, err := kernels.Registry().Build(&probe); err == nil {
		return k.State
	}
	return ops.Effect
}

// signatures returns that of each node that computes.
func (c *cutter) signatures() []signature {
	signatures, sets := make([]signature, len(c.Nodes)), make([]big.Int, len(c.Nodes))
	events := map[flat.Port]int{}
	for id, n := range c.Nodes {
		if c.kinds[id] != computing {
			continue
		}
		s, set := &signatures[id], &sets[id]
		for _, p := range c.needs(n) {
			switch from := p.Node.ID; {
			case c.kinds[from] == computing:
				set.Or(set, &sets[from])
				if s.crossings = max(s.crossings, signatures[from].crossings); c.envs[from] != c.envs[id] {
					s.crossings = max(s.crossings, signatures[from].crossings+1)
				}
			case c.kinds[from] != feeding || c.partial:
				if kind := c.kinds[from]; kind != switching && kind != receiving {
					p.Index = 0 // Its edges are all dead together.
				}
				if _, known := events[p]; !known {
					events[p] = len(events)
				}
				set.SetBit(set, events[p], 1)
			}
		}
		s.events, s.env = string(set.Bytes()), c.envs[id]
	}
	return signatures
}

// group gives each node its group, and returns the groups. A node without effects goes with its readers if they are
// all in one segment, since nothing can tell that it ran later, and the compiler can then fuse it with them.
func (c *cutter) group() []*group {
	var groups []*group
	signatures, bySignature := c.signatures(), map[signature]*group{}
	readers, wanted := make([]*group, len(c.Nodes)), make([]bool, len(c.Nodes))
	several := new(group)
	for _, n := range c.Targets {
		wanted[n.ID] = true
	}
	for _, p := range c.Outputs {
		wanted[p.Node.ID] = true
	}
	c.groups = make([]*group, len(c.Nodes))
	for id, n := range slices.Backward(c.Nodes) {
		var home *group
		switch reader := readers[id]; {
		case c.kinds[id] != computing:
		case wanted[id] || c.states[id] == ops.Effect:
			home = bySignature[signatures[id]]
		case reader == nil:
			continue // Its readers have copies of it, or it has none.
		case reader != several && c.kinds[reader.nodes[0].ID] == computing && c.envs[reader.nodes[0].ID] == c.envs[id]:
			home = reader
		default:
			home = bySignature[signatures[id]]
		}
		if home == nil {
			home = new(group)
			if groups = append(groups, home); c.kinds[id] == computing {
				bySignature[signatures[id]] = home
			}
		}
		c.groups[id], home.nodes = home, append(home.nodes, n)
		for _, p := range c.needs(n) {
			if from := p.Node.ID; readers[from] == nil {
				readers[from] = home
			} else if readers[from] != home {
				readers[from] = several
			}
		}
	}
	for _, g := range groups {
		slices.Reverse(g.nodes)
	}
	slices.Reverse(groups)
	return groups
}
