package plan

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
)

// measureLives finds the instructions between which each owner's memory must be left alone.
func (p *plan) measureLives() {
	var open []span // The loops around the instruction, outermost first.
	touch := func(values []*ir.Value, pc int) {
		for _, v := range values {
			owner := p.ownerOf(v)
			if owner == nil {
				continue
			}
			if owner.life.first < 0 {
				owner.life.first = pc
			}
			last := pc
			if i := slices.IndexFunc(open, func(loop span) bool { return loop.first > owner.life.first }); i >= 0 {
				last = open[i].last
			}
			owner.life.last = max(owner.life.last, last)
		}
	}
	loops := p.loops
	for pc, in := range p.code {
		for len(open) > 0 && open[len(open)-1].last < pc {
			open = open[:len(open)-1]
		}
		for len(loops) > 0 && loops[0].first == pc {
			open, loops = append(open, loops[0]), loops[1:]
		}
		touch(in.in, pc)
		touch(in.out, pc)
	}
	open = nil
	touch(p.graph.Outputs, len(p.code))
}

// layOut gives each owner a place in the arena or a buffer, which others have before and after its life.
func (p *plan) layOut(inPlace bool) {
	var arena freeList
	var spareHomes []int
	ending := make([][]*slot, len(p.code)+1)
	for pc := range p.code {
		in := &p.code[pc]
		for i, v := range in.out {
			s := &p.slots[v.ID]
			if s.owner != s || s.life.first != pc {
				continue
			}
			ending[s.life.last] = append(ending[s.life.last], s)
			if last := len(spareHomes) - 1; !s.placed && last >= 0 {
				s.at, spareHomes = spareHomes[last], spareHomes[:last]
			} else if !s.placed {
				s.at = p.homes
				p.homes++
			} else if donor := p.donor(in, pc); inPlace && i == 0 && donor != nil {
				s.at = donor.at
				ending[pc] = slices.DeleteFunc(ending[pc], func(other *slot) bool { return other == donor })
			} else {
				s.at = arena.take(s.size())
			}
		}
		for _, s := range ending[pc] {
			if s.placed {
				arena.give(s.at, s.size())
			} else {
				spareHomes = append(spareHomes, s.at)
			}
		}
	}
	p.arenaSize = arena.end
}

// donor returns the owner whose memory an instruction's first output can overwrite, or nil.
func (p *plan) donor(in *instruction, pc int) *slot {
	if in.op != opRun || !in.kernel.InPlace {
		return nil
	}
	out := in.out[0]
	for _, v := range in.in {
		owner := p.ownerOf(v)
		if owner == nil || !owner.placed || owner.life.last != pc {
			continue
		}
		isPart := func(other *ir.Value) bool {
			return p.ownerOf(other) == owner && (!p.slots[other.ID].placed || other.DType != out.DType ||
				other.Shape.Len() != out.Shape.Len() || p.slots[other.ID].size() != owner.size())
		}
		if !slices.ContainsFunc(in.in, isPart) {
			return owner
		}
	}
	return nil
}

// freeList lays out an arena that grows at its end.
type freeList struct {
	holes []hole // In order, and none touches the next.
	end   int
}

type hole struct{ at, size int }

func aligned(size int) int { return (size + dense.Alignment - 1) &^ (dense.Alignment - 1) }

// take returns the start of the smallest hole that is large enough.
func (f *freeList) take(size int) int {
	if size = aligned(size); size == 0 {
		return 0
	}
	const mostTried = 1024 // More would make the layout of a very wide graph quadratic.
	best := -1
	for i := max(len(f.holes)-mostTried, 0); i < len(f.holes); i++ {
		if h := f.holes[i]; h.size >= size && (best < 0 || h.size < f.holes[best].size) {
			best = i
		}
	}
	if best < 0 {
		at := f.end
		if last := len(f.holes) - 1; last >= 0 && f.holes[last].at+f.holes[last].size == f.end {
			at, f.holes = f.holes[last].at, f.holes[:last]
		}
		f.end = at + size
		return at
	}
	h := &f.holes[best]
	at := h.at
	if h.at, h.size = h.at+size, h.size-size; h.size == 0 {
		f.holes = slices.Delete(f.holes, best, best+1)
	}
	return at
}

func (f *freeList) give(at, size int) {
	if size = aligned(size); size == 0 {
		return
	}
	i, _ := slices.BinarySearchFunc(f.holes, at, func(h hole, at int) int { return h.at - at })
	if i < len(f.holes) && f.holes[i].at == at+size {
		size += f.holes[i].size
		f.holes = slices.Delete(f.holes, i, i+1)
	}
	if i > 0 && f.holes[i-1].at+f.holes[i-1].size == at {
		f.holes[i-1].size += size
		return
	}
	f.holes = slices.Insert(f.holes, i, hole{at, size})
}
