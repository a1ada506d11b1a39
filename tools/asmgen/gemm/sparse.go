package main

import (
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	chunkDepth              = 64 // A word of marks.
	leastPanels, mostPanels = 4, 6
	notEqualOrUnordered     = 4
)

// The registers of the sparse kernels, besides the panel kernel's.
var (
	marks, pending    = reg.R9, reg.R10 // The next word, and what is left of this one.
	chunk, farWeights = reg.R11, reg.R14
	chunkLeft         = reg.R15
)

// sparse emits kernels that take the depth in chunks, and in each chunk one row after another.
type sparse struct {
	panel
	depthLeft Mem
}

func emitSparse(e *emitter) {
	newSparse(e, "mark").markElements()
	newSparse(e, "sparse").multiply()
}

func newSparse(e *emitter, name string) *sparse {
	e.begin(name, "call")
	s := &sparse{
		panel: panel{
			emitter: e, rowsLeft: e.AllocLocal(8), left: e.AllocLocal(8), offsets: e.AllocLocal(8),
			output: e.AllocLocal(8), residual: e.local("residual", counter),
		},
		depthLeft: e.local("depth", counter),
	}
	e.MOVQ(e.field("marks"), marks)
	e.MOVQ(e.field("skipped"), chunkLeft)
	e.SHLQ(U8(2), chunkLeft)
	e.ADDQ(e.field("left"), chunkLeft)
	return s
}

// eachChunk emits the loops over chunks and rows. In row, the first of rowStarts points to the chunk's elements.
func (s *sparse) eachChunk(begin, row, end func()) {
	nextChunk := s.here("next_chunk")
	for _, slot := range []struct {
		name  string
		local Mem
	}{{"rows", s.rowsLeft}, {"offsets", s.offsets}, {"output", s.output}} {
		s.MOVQ(s.field(slot.name), counter)
		s.MOVQ(counter, slot.local)
	}
	s.MOVQ(chunkLeft, s.left)
	begin()
	nextRow := s.here("next_row")
	s.findRows(tile{rows: 1})
	row()
	s.ADDQ(U8(8), marks)
	s.DECQ(s.rowsLeft)
	s.JNZ(nextRow)
	end()
	s.ADDQ(U32(4*chunkDepth), chunkLeft)
	s.SUBQ(U8(chunkDepth), s.depthLeft)
	s.JGT(nextChunk)
}

// markElements emits the kernel that sets a bit for each element that is not zero.
func (s *sparse) markElements() {
	zero, flags := s.vector(0), s.vector(1)
	s.zero(zero)
	s.eachChunk(func() { s.MOVQ(s.depthLeft, position) }, func() {
		marked := s.newLabel("marked")
		s.XORQ(pending, pending)
		for first := 0; first < chunkDepth; first += s.lanes {
			if first > 0 {
				s.CMPQ(position, U8(first))
				s.JEQ(marked)
			}
			s.VCMPPS(U8(notEqualOrUnordered), at(rowStarts[0], 4*first), zero, flags)
			s.VMOVMSKPS(flags, reg.ECX)
			if first > 0 {
				s.SHLQ(U8(first), counter)
			}
			s.ORQ(counter, pending)
		}
		s.mark(marked)
		s.MOVQ(pending, at(marks, 0))
	}, func() {})
	s.end()
}

// multiply emits the kernel that adds the marked elements' rows of weights, for a tile of one row and several panels.
func (s *sparse) multiply() {
	s.MOVQ(s.field("right"), chunk)
	s.MOVQ(s.field("panelStep"), panelStep)
	s.LEAQ(indexed(panelStep, panelStep, 2, 0), threePanels)
	done := s.newLabel("done")
	for panels := leastPanels; panels <= mostPanels; panels++ {
		t, other := tile{rows: 1, vectors: panels * s.panelVectors}, s.newLabel("other_width")
		s.CMPQ(s.field("vectors"), U8(t.vectors))
		s.JNE(other)
		s.eachChunk(s.aimAhead, func() { s.row(t) }, func() {
			s.MOVQ(U32(1), s.field("accumulate"))
			s.ADDQ(U32(chunkDepth*line), chunk)
		})
		s.JMP(done)
		s.mark(other)
	}
	s.mark(done)
	s.end()
}

// aimAhead points to the next chunk of weights, which after the last is the next call's.
func (s *sparse) aimAhead() {
	s.LEAQ(at(chunk, chunkDepth*line), ahead)
	s.CMPQ(s.depthLeft, U8(chunkDepth))
	s.CMOVQLE(s.field("ahead"), ahead)
}

// inPanel addresses one of the panels, of which near points into the first, and farWeights into the fourth.
func inPanel(near reg.Register, panel, offset int) Mem {
	base := []reg.Register{near, farWeights}[panel/3]
	if panel%3 == 0 {
		return at(base, offset)
	}
	return indexed(base, panelStep, uint8(panel%3), offset)
}

func (s *sparse) row(t tile) {
	for v := range t.vectors {
		s.zero(s.sum(t, 0, v))
	}
	s.loadSums(t)
	s.fetch(t)
	s.ifSet(at(marks, 0), pending, func() {
		element := s.spare(t, 0)
		next := s.here("next_element")
		s.TZCNTQ(pending, weights) // Without BMI it is BSF, which does as well.
		s.VBROADCASTSS(indexed(rowStarts[0], weights, 4, 0), element)
		s.SHLQ(U8(6), weights)
		s.ADDQ(chunk, weights)
		s.LEAQ(indexed(weights, threePanels, 1, 0), farWeights)
		for v := range t.vectors {
			s.VFMADD231PS(inPanel(weights, v/s.panelVectors, v%s.panelVectors*s.vectorBytes()), element, s.sum(t, 0, v))
		}
		s.LEAQ(at(pending, -1), counter)
		s.ANDQ(counter, pending)
		s.JNZ(next)
	})
	partial, stored := s.newLabel("partial"), s.newLabel("stored")
	s.CMPQ(s.depthLeft, U8(chunkDepth))
	s.JGT(partial)
	s.finish(t)
	s.JMP(stored)
	s.mark(partial)
	s.storeSums(t)
	s.mark(stored)
}

// fetch asks for aheadStep lines of each panel's next chunk, until the chunk's rows have asked for all of them.
func (s *sparse) fetch(t tile) {
	s.ifSet(s.field("aheadStep"), counter, func() {
		fetched := s.newLabel("fetched")
		s.MOVQ(s.rowsLeft, weights)
		s.DECQ(weights)
		s.IMULQ(counter, weights)
		s.CMPQ(weights, U8(chunkDepth))
		s.JGE(fetched)
		next := s.here("next_line")
		s.LEAQ(indexed(ahead, threePanels, 1, 0), farWeights)
		for panel := range t.vectors / s.panelVectors {
			s.PREFETCHT1(inPanel(ahead, panel, 0))
		}
		s.ADDQ(U8(line), ahead)
		s.DECQ(counter)
		s.JNZ(next)
		s.mark(fetched)
	})
}
