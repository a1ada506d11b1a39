package compile

import (
	"slices"
	"time"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/ops"
)

// dead stands for a value that no run computes: its branch is never taken, or a step before it always fails.
var dead = &ir.Value{ID: -1}

// mostCopies is how often, on average, a graph's values are copied before its loops stop making assumptions. Each level
// of nesting multiplies the rounds of the loops inside it.
const mostCopies = 32

// inferrer copies a graph, and works out on the way the shapes, the constants and the branches that are certain.
type inferrer struct {
	Options
	freezer *Freezer
	graph   *ir.Graph
	copies  []*ir.Value // By the ID of the original.
	infos   []ops.Info

	mostValues int // From so many on, loops assume nothing.

	foldedBytes int
	foldingTime time.Duration
}

func infer(g *ir.Graph, inputs []ops.Info, freezer *Freezer, o Options) *ir.Graph {
	c := &inferrer{Options: o, freezer: freezer, graph: new(ir.Graph), copies: make([]*ir.Value, g.NumValues)}
	for n := range g.All() {
		c.mostValues += mostCopies * len(n.Out)
	}
	for i, v := range g.Inputs {
		c.copies[v.ID] = c.graph.NewValue(inputs[i])
		c.graph.Inputs = append(c.graph.Inputs, c.copies[v.ID])
	}
	c.graph.Nodes = c.block(g.Nodes)
	for _, v := range g.Outputs {
		copied := c.value(v)
		if copied == dead {
			copied = c.graph.NewValue(ir.Unknown(v.DType))
		}
		c.graph.Outputs = append(c.graph.Outputs, copied)
	}
	c.graph.Prune()
	return c.graph
}

func (c *inferrer) value(v *ir.Value) *ir.Value {
	switch {
	case v == nil || v.Const != nil:
		return v
	case c.copies[v.ID] == nil:
		return dead
	}
	return c.copies[v.ID]
}

func (c *inferrer) values(list []*ir.Value) []*ir.Value {
	copied := make([]*ir.Value, len(list))
	for i, v := range list {
		copied[i] = c.value(v)
	}
	return copied
}

// flag is like value, but gives nil for a flag that is always true, and dead for one that never is.
func (c *inferrer) flag(v *ir.Value) *ir.Value {
	switch v = c.value(v); {
	case v == nil || v.Const == nil:
		return v
	case dense.Data[bool](v.Const.Tensor())[0]:
		return nil
	}
	return dead
}

func (c *inferrer) block(nodes []*ir.Node) []*ir.Node {
	block := make([]*ir.Node, 0, len(nodes))
	for _, old := range nodes {
		for n := range old.All() {
			for _, v := range n.Out {
				c.copies[v.ID] = dead
			}
		}
		n := &ir.Node{Kind: old.Kind, Name: old.Name, Op: old.Op, In: c.values(old.In), Guard: c.flag(old.Guard)}
		if n.Guard == dead || old.Kind != ir.Merge && slices.Contains(n.In, dead) {
			continue
		}
		var needed bool
		switch old.Kind {
		case ir.Compute:
			needed = c.compute(old, n)
		case ir.Merge:
			needed = c.merge(old, n)
		case ir.Loop:
			needed = c.loop(old, n)
		case ir.Fail:
			needed, n.Err, n.In = true, old.Err, nil
		}
		if needed {
			block = append(block, n)
		}
	}
	return block
}

// compute completes n as the copy of old, or finds its outputs among earlier values and returns false.
func (c *inferrer) compute(old, n *ir.Node) bool {
	if frozen := c.freezer.read(old, n.In); frozen != nil {
		c.copies[old.Out[0].ID] = frozen
		return false
	}
	k := old.Kernel
	c.infos = c.infos[:0]
	for _, v := range n.In {
		c.infos = append(c.infos, v.Info)
	}
	out, aliases, err := k.Infer(c.infos)
	if err != nil {
		n.Kind, n.Err, n.In = ir.Fail, err, nil
		return true
	}
	if k.View && k.Run == nil && len(out) == 1 && out[0].Shape.Known() && n.In[0].Shape.Known() && !c.wantsValue(n) {
		aliases = []ops.Alias{{}}
	}
	if k.State != ops.Pure || len(out) == 0 {
		aliases = nil
	}
	unchanged := func(a ops.Alias) bool {
		return a.Start == 0 && out[a.Out].Shape.Equal(n.In[a.In].Shape) && out[a.Out].DType == n.In[a.In].DType
	}
	if aliases != nil && !slices.ContainsFunc(aliases, func(a ops.Alias) bool { return !unchanged(a) }) {
		for _, a := range aliases {
			c.copies[old.Out[a.Out].ID] = n.In[a.In]
		}
		return false
	}
	n.Kernel, n.Aliases = k, aliases
	c.fold(n, out)
	for i, info := range out {
		if info.Const != nil {
			c.copies[old.Out[i].ID] = &ir.Value{Info: info, ID: -1}
			info.Const = nil
			c.graph.AddOutput(n, info)
		} else {
			c.copies[old.Out[i].ID] = c.graph.AddOutput(n, info)
		}
	}
	return true
}

// wantsValue reports whether a view has operands that a run must still check, such as a computed shape.
func (c *inferrer) wantsValue(n *ir.Node) bool {
	return slices.ContainsFunc(n.In[1:], func(v *ir.Value) bool { return v.Const == nil })
}

func (c *inferrer) merge(old, n *ir.Node) bool {
	choices := n.In
	n.In = nil
	for i, v := range choices {
		if when := c.flag(old.When[i]); v != dead && when != dead {
			if n.In, n.When = append(n.In, v), append(n.When, when); when == nil {
				break
			}
		}
	}
	if len(n.In) == 0 {
		return false
	}
	info, same := n.In[0].Info, true
	for _, v := range n.In[1:] {
		info, same = info.Relax(v.Info), same && v == n.In[0]
	}
	if same {
		c.copies[old.Out[0].ID] = n.In[0]
		return false
	}
	info.Const = nil
	c.copies[old.Out[0].ID] = c.graph.AddOutput(n, info)
	return true
}

// loop copies the body until what is assumed of the variables also holds for their next values. That ends, since
// each round knows less.
func (c *inferrer) loop(old, n *ir.Node) bool {
	n.Passes = old.Passes
	for i, start := range n.In {
		info := start.Info
		if info.Const = nil; c.graph.NumValues > c.mostValues {
			info = ir.Unknown(info.DType)
		}
		c.copies[old.Out[i].ID] = c.graph.AddOutput(n, info)
	}
	for settled := false; !settled; {
		settled = true
		n.Body, n.Next = c.block(old.Body), c.values(old.Next)
		for i, v := range n.Out {
			if n.Next[i] == dead {
				n.Next[i] = v
			}
			if relaxed := v.Relax(n.Next[i].Info); !relaxed.Equal(v.Info) {
				v.Info, settled = relaxed, false
			}
		}
	}
	if n.Continue = c.value(old.Continue); n.Continue == dead {
		n.Continue = ir.Literal(dense.Scalar(false))
	}
	return true
}
