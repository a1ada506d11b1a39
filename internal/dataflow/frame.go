package dataflow

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/rendezvous"
)

// frame is one run of a loop.
type frame struct {
	*loop
	parent *pass            // Nil for the outside of all loops.
	next   rendezvous.Frame // Names the pass that begins next.
	passes []*pass          // Those under way, oldest first.
	spare  []*pass          // Those that have ended, for their memory.

	entered   int
	constants []output // What the Enter nodes give to every pass.
	deferred  []output // What the next pass gets, once there is room for it.
	exited    []*unit
}

// pass is one iteration of a frame.
type pass struct {
	frame    *frame
	name     rendezvous.Frame
	states   []state         // By unit.
	operands []*dense.Tensor // Nil for those that are dead or yet to come.
	active   int             // The units that are ready or running.
	inner    []*frame
}

// state counts the edges that have reached a unit.
type state struct {
	arrived, dead int32
	fired, live   bool // A Merge's.
}

// output is what a unit gave. A nil value is dead, and so are all edges if dead is set.
type output struct {
	from   *unit
	values []*dense.Tensor
	dead   bool
}

// task is a unit that is ready in a pass.
type task struct {
	*unit
	pass *pass
	dead bool
}

// begin starts a frame's next pass.
func (r *run) begin(f *frame) *pass {
	var p *pass
	if last := len(f.spare) - 1; last >= 0 {
		p, f.spare = f.spare[last], f.spare[:last]
	} else {
		p = &pass{frame: f, states: make([]state, f.units), operands: make([]*dense.Tensor, f.operands)}
	}
	p.name, f.passes = f.next, append(f.passes, p)
	f.next.Iteration++
	for _, out := range f.constants {
		r.deliver(out, p)
	}
	for _, out := range f.deferred {
		r.deliver(out, p)
	}
	f.deferred = nil
	return p
}

// deliver takes an output along its edges into a pass, and queues the units that this makes ready.
func (r *run) deliver(out output, p *pass) {
	for _, e := range out.from.edges {
		to, dead := e.to, out.dead
		s := &p.states[to.index]
		if e.port != control && !dead {
			if dead = out.values[e.port] == nil; !dead && !s.live {
				p.operands[to.first+e.operand], s.live = out.values[e.port], to.kind == merging
			}
		}
		if to.kind != merging || e.port == control {
			s.arrived++
		}
		if dead && (to.kind != merging || e.port != control) {
			s.dead++
		}
		ready := int(s.arrived) == to.waits
		if dead = s.dead > 0; to.kind == merging {
			dead = !s.live
			ready = ready && (s.live || int(s.dead) == to.choices)
		}
		if ready && !s.fired {
			s.fired = true
			r.enqueue(task{to, p, dead})
		}
	}
}

func (r *run) enqueue(t task) {
	t.pass.active++
	r.ready = append(r.ready, t)
}

// finish hands on what a task gave, and ends the passes and frames that are then over.
func (r *run) finish(t task, values []*dense.Tensor) {
	p, f, out := t.pass, t.pass.frame, output{t.unit, values, t.dead}
	clear(p.operands[t.first:][:t.operands])
	switch t.kind {
	case entering:
		r.enter(out, p)
	case exiting: // A dead one counts only if the loop ends without a live one.
		if !t.dead && !slices.Contains(f.exited, t.unit) {
			f.exited = append(f.exited, t.unit)
			r.deliver(out, f.parent)
		}
	case repeating:
		if !t.dead {
			r.repeat(out, p)
		}
	default:
		r.deliver(out, p)
	}
	p.active--
	r.retire(f)
}

func (r *run) enter(out output, p *pass) {
	l := out.from.inner
	at := slices.IndexFunc(p.inner, func(f *frame) bool { return f.loop == l })
	if at < 0 {
		at, p.inner = len(p.inner), append(p.inner, &frame{loop: l, parent: p, next: p.name.Enter(l.name)})
		r.begin(p.inner[at])
	}
	f := p.inner[at]
	if f.entered++; out.from.constant {
		f.constants = append(f.constants, out)
		for _, each := range f.passes {
			r.deliver(out, each)
		}
	} else {
		r.deliver(out, f.passes[0])
	}
	r.retire(f)
}

func (r *run) repeat(out output, p *pass) {
	f := p.frame
	if at := int(p.name.Iteration-f.passes[0].name.Iteration) + 1; at < len(f.passes) {
		r.deliver(out, f.passes[at])
	} else if f.deferred = append(f.deferred, out); len(f.passes) < f.parallel {
		r.begin(f)
	}
}

// retire ends a frame's oldest passes if nothing more can happen in them, and with the last the frame itself.
func (r *run) retire(f *frame) {
	for f.parent != nil && f.entered == f.enters && len(f.passes) > 0 {
		p := f.passes[0]
		if p.active > 0 || len(p.inner) > 0 {
			return
		}
		clear(p.states)
		clear(p.operands)
		if f.passes, f.spare = slices.Delete(f.passes, 0, 1), append(f.spare, p); len(f.deferred) > 0 {
			r.begin(f)
		}
		if len(f.passes) > 0 {
			continue
		}
		for _, exit := range f.exits {
			if !slices.Contains(f.exited, exit) {
				r.deliver(output{from: exit, dead: true}, f.parent)
			}
		}
		f.parent.inner = slices.DeleteFunc(f.parent.inner, func(other *frame) bool { return other == f })
		f = f.parent.frame
	}
}
