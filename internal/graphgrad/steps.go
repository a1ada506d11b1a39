package graphgrad

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/graphdef"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

// step is a node, or a whole loop of TensorFlow 1, for which its LoopCond stands.
type step struct {
	node    *graphdef.Node
	loop    *loop
	in, out []graphdef.Output
}

// loop is the nodes that make a frame. The first three lists have an element for each variable.
type loop struct {
	step
	merges, forks []*graphdef.Node
	next          []graphdef.Output
	exits         []int            // The variable of each of the step's outputs.
	constants     []*graphdef.Node // The Enters of the step's inputs that follow the variables' starts.
}

func (p *pass) stepOf(n *graphdef.Node) (*step, error) {
	if n.Is("Exit") {
		if fork := n.Inputs()[0].Node; fork.Is("Switch") && fork.Inputs()[1].Node.Is("LoopCond") {
			l, err := p.loopOf(fork.Inputs()[1].Node)
			if err != nil {
				return nil, err
			}
			return &l.step, nil
		}
	}
	st := &step{node: n, in: n.Inputs()}
	for i := range n.NumOutputs() {
		st.out = append(st.out, graphdef.Output{Node: n, Index: i})
	}
	return st, nil
}

func (p *pass) loopOf(cond *graphdef.Node) (*loop, error) {
	if l := p.loops[cond]; l != nil {
		return l, nil
	}
	l := &loop{step: step{node: cond}}
	l.loop, p.loops[cond] = l, l
	for _, at := range (graphdef.Output{Node: cond}).Consumers() {
		if fork := at.Node; fork.Is("Switch") {
			if err := l.addVariable(fork); err != nil {
				return nil, err
			}
		}
	}
	seen := map[*graphdef.Node]bool{}
	for pending := slices.Concat(cond.Inputs(), l.next); len(pending) > 0; pending = pending[1:] {
		n := pending[0].Node
		if seen[n] || slices.Contains(l.merges, n) || slices.Contains(l.forks, n) {
			continue
		}
		if seen[n] = true; n.Is("Enter") {
			l.constants, l.in = append(l.constants, n), append(l.in, n.Inputs()[0])
			continue
		}
		inner, err := p.stepOf(n)
		if err != nil {
			return nil, err
		}
		pending = append(pending, inner.in...)
	}
	return l, nil
}

func (l *loop) addVariable(fork *graphdef.Node) error {
	merge := fork.Inputs()[0].Node
	sources := slices.Clone(merge.Inputs())
	if len(sources) == 2 && !sources[0].Node.Is("Enter") {
		slices.Reverse(sources)
	}
	if !merge.Is("Merge") || len(sources) != 2 || !sources[0].Node.Is("Enter") || !sources[1].Node.Is("NextIteration") {
		return status.Errorf(status.Unimplemented, "node %q is not the Switch of a plain loop variable", fork.Name())
	}
	for _, at := range (graphdef.Output{Node: fork}).Consumers() {
		if at.Node.Is("Exit") {
			l.out, l.exits = append(l.out, graphdef.Output{Node: at.Node}), append(l.exits, len(l.forks))
		}
	}
	l.merges, l.forks = append(l.merges, merge), append(l.forks, fork)
	l.in, l.next = append(l.in, sources[0].Node.Inputs()[0]), append(l.next, sources[1].Node.Inputs()[0])
	return nil
}

// findSteps keeps the steps that a y depends on, and that depend on an x.
func (p *pass) findSteps() error {
	varies, needed := map[any]bool{}, map[any]bool{}
	for _, x := range p.Xs {
		varies[identity(x)] = true
	}
	seen := map[*graphdef.Node]bool{}
	var visit func(outputs []graphdef.Output) error
	visit = func(outputs []graphdef.Output) error {
		for _, o := range outputs {
			needed[identity(o)] = true
			st, err := p.stepOf(o.Node)
			if err != nil {
				return err
			}
			if seen[st.node] {
				continue
			}
			seen[st.node] = true
			if err := visit(st.in); err != nil {
				return err
			}
			if slices.ContainsFunc(st.in, func(in graphdef.Output) bool { return varies[identity(in)] }) {
				p.steps = append(p.steps, st)
				for _, out := range st.out {
					varies[identity(out)] = true
				}
			}
		}
		return nil
	}
	if err := visit(p.Ys); err != nil {
		return err
	}
	for _, x := range p.Xs {
		if !needed[identity(x)] {
			return ops.Invalidf("none of %q depends on %q", p.Ys, x)
		}
	}
	return nil
}

// identity is what a gradient belongs to: a variable, whichever tensor is its handle, or else the tensor.
func identity(o graphdef.Output) any {
	if info := o.Info(); info.DType == dense.Resource && info.Const != nil {
		return info.Const.Tensor().Boxed()
	}
	return o
}
