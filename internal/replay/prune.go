package replay

import "slices"

// pruner finds what the results and the effects of a program depend on. The rest must not run: it may read
// variables that were never restored.
type pruner struct {
	makers  []maker // By slot.
	within  map[*step]*step
	live    map[*step]bool
	needed  []bool
	pending []slot
}

type maker struct {
	step   *step
	output int
}

// prune drops the steps, loop variables and results of branches that nothing needs, and returns the error of
// the first node that is needed but could not be built.
func prune(main *block, slots int) error {
	p := pruner{
		makers: make([]maker, slots), needed: make([]bool, slots), within: map[*step]*step{}, live: map[*step]bool{},
	}
	p.survey(main, nil)
	p.need(main.results...)
	for len(p.pending) > 0 {
		m := p.makers[p.pending[len(p.pending)-1]]
		p.pending = p.pending[:len(p.pending)-1]
		if p.keep(m.step); m.step == nil {
			continue
		}
		if m.step.kind == loop {
			p.need(m.step.in[m.output], m.step.blocks[1].results[m.output])
		} else {
			for _, b := range m.step.blocks {
				p.need(b.results[m.output])
			}
		}
	}
	return p.sweep(main, true)
}

func (p *pruner) survey(b *block, within *step) {
	for _, st := range b.steps {
		p.within[st] = within
		for i, at := range st.out {
			p.makers[at] = maker{st, i}
		}
		if st.effect {
			p.keep(st)
		}
		for _, inner := range st.blocks {
			p.survey(inner, st)
		}
	}
}

func (p *pruner) need(slots ...slot) {
	for _, at := range slots {
		if !p.needed[at] {
			p.needed[at], p.pending = true, append(p.pending, at)
		}
	}
}

func (p *pruner) keep(st *step) {
	for ; st != nil && !p.live[st]; st = p.within[st] {
		if p.live[st] = true; st.kind == loop {
			p.need(st.blocks[0].results...)
		} else {
			p.need(st.in...)
		}
	}
}

// sweep reports a failure only if it is certain to be reached.
func (p *pruner) sweep(b *block, certain bool) error {
	b.steps = slices.DeleteFunc(b.steps, func(st *step) bool { return !p.live[st] })
	for _, st := range b.steps {
		if st.kind == failure && certain {
			return st.blame(st.err)
		}
		if len(st.blocks) > 0 {
			st.keepOutputs(func(i int) bool { return p.needed[st.out[i]] })
		}
		for _, inner := range st.blocks {
			_ = p.sweep(inner, false) // Nothing is certain there.
		}
	}
	return nil
}

// keepOutputs drops some of the variables of a loop, or some of the results of branches.
func (st *step) keepOutputs(keep func(i int) bool) {
	lists := []*[]slot{&st.out}
	if st.kind == loop {
		lists = append(lists, &st.in, &st.blocks[1].results)
	} else {
		for _, b := range st.blocks {
			lists = append(lists, &b.results)
		}
	}
	kept := make([][]slot, len(lists))
	for i := range st.out {
		if keep(i) {
			for j, list := range lists {
				kept[j] = append(kept[j], (*list)[i])
			}
		}
	}
	for j, list := range lists {
		*list = kept[j]
	}
}
