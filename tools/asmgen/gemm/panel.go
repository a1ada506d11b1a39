package main

import (
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	tileRows = 6
	unroll   = 4
	line     = 64 // Of the cache.
)

// The registers of the panel kernel.
var (
	rowStarts = []reg.Register{reg.R8, reg.R9, reg.R10, reg.R11, reg.R12, reg.R13}
	position  = reg.RBX // From each row's start: in elements, or on NEON in bytes.
	counter   = reg.RCX
	weights   = reg.RDX
	rowStep   = reg.RSI // Between rows of weights, in bytes.
	ahead     = reg.RDI // What to prefetch next.
	tap       = reg.R14
	aheadStep = reg.R15

	// A tile of several panels has few rows, and so these to spare.
	panelStep, threePanels = reg.R12, reg.R13
)

// panel emits the kernel that multiplies a run of rows by a panel of columns, one register tile after another.
type panel struct {
	*emitter
	rowsLeft, tapsLeft, left, offsets, output, residual Mem
}

// tile is the shape of a block of accumulators.
type tile struct {
	rows, vectors int
	masked        bool // The last vector is partial.
	// On NEON, which has no masks, only so many lanes of each vector are used, and the last ends with the columns.
	lanes int
}

func emitPanel(e *emitter) {
	e.begin("panel", "call")
	p := &panel{
		emitter:  e,
		rowsLeft: e.local("rows", counter), left: e.local("left", counter), offsets: e.local("offsets", counter),
		output: e.local("output", counter), residual: e.local("residual", counter), tapsLeft: e.AllocLocal(8),
	}
	e.MOVQ(e.field("rightStep"), rowStep)
	e.MOVQ(e.field("ahead"), ahead)
	e.MOVQ(e.field("aheadStep"), aheadStep)
	done := e.newLabel("done")
	for _, widest := range p.widths() {
		other := e.newLabel("other_width")
		p.requireWidth(widest, other)
		p.run(widest, done)
		e.mark(other)
	}
	e.mark(done)
	e.end()
}

// requireWidth jumps away unless a tile suits the columns.
func (p *panel) requireWidth(t tile, other LabelRef) {
	if p.arm {
		p.requireColumns(t, other)
		return
	}
	p.CMPQ(p.field("vectors"), U8(t.vectors))
	p.JNE(other)
	if !t.masked {
		p.CMPQ(p.field("laneBits"), U8(0))
		p.JNE(other)
	}
}

// widths lists the tallest tile of each width, in the order in which they are tried.
func (p *panel) widths() []tile {
	if p.arm {
		return overlappingWidths
	}
	full := p.panelVectors
	tiles := []tile{{rows: tileRows, vectors: full}, {rows: 1, vectors: 4 * full}, {rows: 3, vectors: 2 * full}}
	for vectors := full; vectors > 0; vectors-- {
		if vectors < full && !p.hasOpmasks() { // VMASKMOVPS stores slowly.
			tiles = append(tiles, tile{rows: tileRows, vectors: vectors})
		}
		tiles = append(tiles, tile{rows: tileRows, vectors: vectors, masked: true})
	}
	return tiles
}

// run emits the loop over the tiles of one width.
func (p *panel) run(tallest tile, done LabelRef) {
	if tallest.masked {
		p.loadMask()
	}
	entries := make([]LabelRef, tallest.rows+1)
	entries[0] = done
	for rows := 1; rows <= tallest.rows; rows++ {
		entries[rows] = p.newLabel("tile")
	}
	next := p.here("next_tile")
	p.MOVQ(p.rowsLeft, counter)
	if tallest.rows == tileRows {
		// One or two rows alone can't hide the latency of an FMA, so seven and eight are split as 4+3 and 4+4.
		p.CMPQ(counter, U8(tileRows+2))
		p.JGT(entries[tileRows])
		p.CMPQ(counter, U8(tileRows))
		p.JGT(entries[4])
	}
	for rows := tallest.rows; rows > 0; rows-- {
		p.CMPQ(counter, U8(rows))
		p.JGE(entries[rows])
	}
	p.JMP(done)
	for rows := tallest.rows; rows > 0; rows-- {
		t := tile{rows, tallest.vectors, tallest.masked, tallest.lanes}
		p.mark(entries[rows])
		p.start(t)
		p.findRows(t)
		p.multiply(t)
		p.finish(t)
		p.SUBQ(U8(rows), p.rowsLeft)
		p.JMP(next)
	}
}

func (p *panel) sum(t tile, row, vector int) reg.Register { return p.vector(row*t.vectors + vector) }

func (p *panel) spare(t tile, n int) reg.Register { return p.vector(t.rows*t.vectors + n) }

// start clears the accumulators, or loads them from the output.
func (p *panel) start(t tile) {
	for n := range t.rows * t.vectors {
		p.zero(p.vector(n))
	}
	p.fetchOutputs(t)
	p.loadSums(t)
}

func (p *panel) loadSums(t tile) {
	p.ifSet(p.field("accumulate"), counter, func() {
		p.MOVQ(p.output, weights)
		p.eachOutput(t, weights, func(sum reg.Register, m Mem, masked bool) { p.load(t, m, sum, masked) })
	})
}

// fetchOutputs asks for the lines that the epilogue will touch, so that they arrive during the multiplications.
func (p *panel) fetchOutputs(t tile) {
	if t.rows < 4 {
		return
	}
	p.MOVQ(p.field("outputStep"), counter)
	fetch := func(matrix Mem, ask func(base reg.Register, offset int)) {
		p.ifSet(matrix, weights, func() {
			for range t.rows {
				for offset := 0; offset < t.vectors*p.vectorBytes(); offset += line {
					ask(weights, offset)
				}
				p.ADDQ(counter, weights)
			}
		})
	}
	fetch(p.residual, func(base reg.Register, offset int) { p.PREFETCHT0(at(base, offset)) })
	fetch(p.output, p.fetchToWrite)
}

// findRows points a register at each row, through the table of offsets if there is one.
func (p *panel) findRows(t tile) {
	found := p.newLabel("found")
	p.MOVQ(p.left, weights)
	p.ifSet(p.offsets, counter, func() {
		for row, start := range rowStarts[:t.rows] {
			p.MOVQ(at(counter, 8*row), start)
			p.LEAQ(indexed(weights, start, 4, 0), start)
		}
		p.ADDQ(U8(8*t.rows), p.offsets)
		p.JMP(found)
	})
	p.stepRows(t)
	p.mark(found)
}

// stepRows points a register at each of evenly spaced rows, of which weights points to the first.
func (p *panel) stepRows(t tile) {
	p.MOVQ(p.field("leftStep"), counter)
	for _, start := range rowStarts[:t.rows] {
		p.MOVQ(weights, start)
		p.ADDQ(counter, weights)
	}
	p.MOVQ(weights, p.left)
}

// multiply emits the loops over taps and depth.
func (p *panel) multiply(t tile) {
	if t.vectors > p.panelVectors {
		p.MOVQ(p.field("panelStep"), panelStep)
		p.LEAQ(indexed(panelStep, panelStep, 2, 0), threePanels)
	}
	p.MOVQ(p.field("right"), weights)
	p.MOVQ(p.field("taps"), tap)
	p.MOVQ(p.field("tapCount"), counter)
	p.MOVQ(counter, p.tapsLeft)

	rest, tapDone := p.newLabel("rest"), p.newLabel("tap_done")
	nextTap := p.here("next_tap")
	p.MOVQ(at(tap, 0), position)
	p.ADDQ(p.field("skipped"), position)
	stride := 1
	if p.arm { // Its loads don't scale an index.
		p.SHLQ(U8(2), position)
		stride = 4
	}
	p.MOVQ(p.field("depth"), counter)
	p.SUBQ(U8(unroll), counter)
	p.JLT(rest)
	loop := p.here("unrolled")
	p.steps(t, unroll)
	p.ADDQ(U8(unroll*stride), position)
	p.SUBQ(U8(unroll), counter)
	p.JGE(loop)

	p.mark(rest)
	p.ADDQ(U8(unroll), counter)
	p.JZ(tapDone)
	single := p.here("single")
	if p.steps(t, 1); p.arm {
		p.ADDQ(U8(stride), position)
	} else {
		p.INCQ(position)
	}
	p.DECQ(counter)
	p.JNZ(single)

	p.mark(tapDone)
	p.ADDQ(U8(8), tap)
	p.DECQ(p.tapsLeft)
	p.JNZ(nextTap)
}

// steps adds count outer products: one, or as many as are unrolled.
func (p *panel) steps(t tile, count int) {
	if p.arm {
		p.stepsByLane(t, count)
		return
	}
	for k := range count {
		if count == unroll && t.vectors <= p.panelVectors && k%(unroll/p.panelVectors) == 0 {
			p.fetchAhead(t)
		}
		p.step(t, k)
	}
}

func (p *panel) fetchAhead(t tile) {
	p.PREFETCHT1(at(ahead, 0))
	if t.vectors*p.vectorBytes() > 128 { // Few rows use up more than a line of weights in a step.
		p.PREFETCHT1(at(ahead, 64))
	}
	p.ADDQ(aheadStep, ahead)
}

// step adds one outer product. It keeps the shorter of the two operands in registers.
func (p *panel) step(t tile, k int) {
	element := func(row int) Mem { return indexed(rowStarts[row], position, 4, 4*k) }
	if t.vectors <= p.panelVectors {
		for v := range t.vectors {
			p.load(t, p.weight(v), p.spare(t, 1+v), t.masks(v))
		}
		for row := range t.rows {
			p.VBROADCASTSS(element(row), p.spare(t, 0))
			for v := range t.vectors {
				p.VFMADD231PS(p.spare(t, 1+v), p.spare(t, 0), p.sum(t, row, v))
			}
		}
	} else {
		for row := range t.rows {
			p.VBROADCASTSS(element(row), p.spare(t, 1+row))
		}
		for v := range t.vectors {
			p.VMOVUPS(p.weight(v), p.spare(t, 0))
			for row := range t.rows {
				p.VFMADD231PS(p.spare(t, 0), p.spare(t, 1+row), p.sum(t, row, v))
			}
		}
	}
	p.ADDQ(rowStep, weights)
}

func (p *panel) weight(vector int) Mem {
	offset := vector % p.panelVectors * p.vectorBytes()
	return []Mem{
		at(weights, offset), indexed(weights, panelStep, 1, offset),
		indexed(weights, panelStep, 2, offset), indexed(weights, threePanels, 1, offset),
	}[vector/p.panelVectors]
}
