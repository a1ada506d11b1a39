package ir

import "slices"

// Prune drops the nodes and loop variables that neither an output nor an effect depends on.
func (g *Graph) Prune() {
	p := pruner{needed: make([]bool, g.NumValues)}
	p.reset(g.Nodes, nil)
	for n := range g.All() {
		if n.HasEffect() {
			p.keep(n)
		}
	}
	for _, v := range g.Outputs {
		p.need(v)
	}
	for len(p.pending) > 0 {
		v := p.pending[len(p.pending)-1]
		p.pending = p.pending[:len(p.pending)-1]
		if p.keep(v.Node); v.Node.Kind == Loop {
			p.need(v.Node.In[v.Index])
			p.need(v.Node.Next[v.Index])
		}
	}
	g.Nodes = p.sweep(g.Nodes)
}

type pruner struct {
	needed  []bool
	pending []*Value
}

func (p *pruner) reset(nodes []*Node, within *Node) {
	for _, n := range nodes {
		n.live, n.within = false, within
		p.reset(n.Body, n)
	}
}

func (p *pruner) need(v *Value) {
	if v != nil && v.Node != nil && !p.needed[v.ID] {
		p.needed[v.ID] = true
		p.pending = append(p.pending, v)
	}
}

func (p *pruner) keep(n *Node) {
	for ; n != nil && !n.live; n = n.within {
		if n.live = true; n.Kind == Loop {
			p.need(n.Guard)
			p.need(n.Continue)
		} else {
			n.Uses(func(use **Value) { p.need(*use) })
		}
	}
}

func (p *pruner) sweep(nodes []*Node) []*Node {
	nodes = slices.DeleteFunc(nodes, func(n *Node) bool { return !n.live })
	for _, n := range nodes {
		if n.Kind == Loop {
			n.Body = p.sweep(n.Body)
			n.keepVariables(func(i int) bool { return p.needed[n.Out[i].ID] })
		}
	}
	return nodes
}

func (n *Node) keepVariables(keep func(i int) bool) {
	kept := 0
	for i := range n.Out {
		if keep(i) {
			n.In[kept], n.Out[kept], n.Next[kept] = n.In[i], n.Out[i], n.Next[i]
			n.Out[kept].Index = kept
			kept++
		}
	}
	n.In, n.Out, n.Next = n.In[:kept], n.Out[:kept], n.Next[:kept]
}
