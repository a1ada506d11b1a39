package plan

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/ops"
)

const noJump = -1

func (p *plan) emit(in instruction) int {
	p.code = append(p.code, in)
	return len(p.code) - 1
}

// jumpUnless emits a jump whose target land sets. A nil flag makes it unconditional.
func (p *plan) jumpUnless(n *ir.Node, flag *ir.Value) int {
	jump := instruction{op: opJump, node: n}
	if flag != nil {
		jump.in = []*ir.Value{flag}
	}
	return p.emit(jump)
}

func (p *plan) land(jump int) {
	if jump != noJump {
		p.code[jump].arg = len(p.code)
	}
}

// own gives a value memory of its own.
func (p *plan) own(v *ir.Value) {
	s := &p.slots[v.ID]
	*s = slot{value: v, owner: s, placed: v.DType.IsPlain() && v.Shape.Known(), life: span{first: -1}}
}

func (p *plan) ownerOf(v *ir.Value) *slot {
	if v.Const != nil {
		return nil
	}
	return p.slots[v.ID].owner
}

func (p *plan) lowerBlock(nodes []*ir.Node, loans []*loan) {
	begun, ended := map[*ir.Node]int{}, map[*ir.Node][]int{}
	for i, l := range loans {
		begun[l.read], ended[l.last] = i, append(ended[l.last], i)
	}
	var guard *ir.Value
	skip := noJump
	for _, n := range nodes {
		if n.Guard != guard {
			p.land(skip)
			if guard, skip = n.Guard, noJump; guard != nil {
				skip = p.jumpUnless(n, guard)
			}
		}
		switch n.Kind {
		case ir.Compute:
			if i, ok := begun[n]; ok {
				p.slots[n.Out[0].ID] = slot{value: n.Out[0]}
				p.emit(instruction{op: opBorrow, arg: i, node: n, out: n.Out})
			} else {
				p.lowerCompute(n)
			}
		case ir.Merge:
			p.lowerMerge(n)
		case ir.Loop:
			p.lowerLoop(n)
		case ir.Fail:
			p.emit(instruction{op: opFail, node: n})
		}
		if ended[n] != nil { // They end whether or not n ran.
			p.land(skip)
			guard, skip = nil, noJump
		}
		for _, i := range ended[n] {
			p.emit(instruction{op: opReturn, arg: i, node: n})
		}
	}
	p.land(skip)
}

func (p *plan) lowerCompute(n *ir.Node) {
	for _, alias := range n.Aliases {
		v, source := n.Out[alias.Out], n.In[alias.In]
		s := slot{value: v, owner: p.ownerOf(source)}
		if s.placed = s.owner != nil && p.slots[source.ID].placed; s.placed {
			s.offset = p.slots[source.ID].offset + alias.Start*v.DType.Size()
		} else {
			p.emit(instruction{op: opSection, arg: alias.Start, node: n, in: []*ir.Value{source}, out: []*ir.Value{v}})
		}
		p.slots[v.ID] = s
	}
	if n.Aliases != nil {
		return
	}
	for _, v := range n.Out {
		p.own(v)
	}
	if n.Kernel.View {
		p.slots[n.Out[0].ID] = slot{value: n.Out[0], owner: p.ownerOf(n.In[0])}
	}
	p.emit(instruction{op: opRun, node: n, kernel: n.Kernel, in: n.In, out: n.Out})
}

func (p *plan) lowerMerge(n *ir.Node) {
	p.own(n.Out[0])
	var done []int
	last := len(n.In) - 1
	for i, v := range n.In[:last] {
		next := p.jumpUnless(n, n.When[i])
		p.copy(n, n.Out[0], v)
		done = append(done, p.jumpUnless(n, nil))
		p.land(next)
	}
	p.copy(n, n.Out[0], n.In[last])
	for _, jump := range done {
		p.land(jump)
	}
}

func (p *plan) lowerLoop(n *ir.Node) {
	for i, v := range n.Out {
		p.own(v)
		p.copy(n, v, n.In[i])
	}
	for _, inner := range n.Body {
		if inner.Accumulates { // Its output's life begins before the loop, and so lasts through it.
			p.own(inner.Out[0])
			p.emit(instruction{op: opReserve, node: inner, out: inner.Out})
		}
	}
	index := len(p.loops)
	p.loops = append(p.loops, span{first: len(p.code)})
	p.lowerBlock(n.Body, nil)
	exit := p.jumpUnless(n, n.Continue)
	next := make([]*ir.Value, len(n.Next))
	for i, v := range n.Next {
		// All variables change at once, so a value that lies in one of them is set aside first.
		if owner := p.ownerOf(v); v != n.Out[i] && owner != nil && owner.value.Node == n {
			p.slots = append(p.slots, slot{}) // Within its capacity, so that owners stay valid.
			v = p.graph.NewValue(v.Info)
			p.own(v)
			p.copy(n, v, n.Next[i])
		}
		next[i] = v
	}
	for i, v := range next {
		if v != n.Out[i] {
			p.copy(n, n.Out[i], v)
		}
	}
	back := p.jumpUnless(n, nil)
	p.code[back].arg, p.loops[index].last = p.loops[index].first, back
	p.land(exit)
}

func (p *plan) copy(n *ir.Node, to, from *ir.Value) {
	dtype := []dense.DType{to.DType}
	p.emit(instruction{op: opRun, node: n, in: []*ir.Value{from}, out: []*ir.Value{to}, kernel: &ops.Kernel{
		Node: ops.Synthetic(n.Name, n.Op, dtype, dtype), State: ops.Pure,
		Run: func(c *ops.Call) error { return c.Set(0, c.In[0]) },
	}})
}
