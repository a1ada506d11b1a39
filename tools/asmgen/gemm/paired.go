package main

import (
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// These agree with package gemm, which explains the method.
const (
	pairedRows = 5
	pairGroup  = 16 // Steps of depth: a pair and a single step, five times, and one more single step.
	pairPeriod = 3
)

// paired emits the kernel that does two multiplications in one, for whole panels and groups.
type paired struct {
	*panel
	done Mem // The bytes of the tables of rows that earlier tiles have used.
}

func emitPaired(e *emitter) {
	emitPairedPanel(e)
	emitBalance(e)
}

func emitPairedPanel(e *emitter) {
	e.begin("paired", "call")
	p := paired{done: e.AllocLocal(8), panel: &panel{
		emitter:  e,
		rowsLeft: e.local("rows", counter), left: e.local("left", counter), offsets: e.local("offsets", counter),
		output: e.local("output", counter), residual: e.local("residual", counter),
	}}
	e.MOVQ(U32(0), p.done)
	e.MOVQ(e.field("ahead"), ahead)
	e.MOVQ(e.field("aheadStep"), aheadStep)
	var entries [pairedRows + 1]LabelRef
	for rows := range entries {
		entries[rows] = e.newLabel("tile")
	}
	next := e.here("next_tile")
	e.MOVQ(p.rowsLeft, counter)
	// Short tiles wait for the weights, so the last rows are shared out evenly.
	for _, split := range [][2]int{{6, 3}, {7, 4}, {8, 4}, {11, 4}, {12, 4}, {16, 4}} {
		e.CMPQ(counter, U8(split[0]))
		e.JEQ(entries[split[1]])
	}
	for rows := pairedRows; rows > 0; rows-- {
		e.CMPQ(counter, U8(rows))
		e.JGE(entries[rows])
	}
	e.JMP(entries[0])
	for rows := pairedRows; rows > 0; rows-- {
		t := tile{rows: rows, vectors: e.panelVectors}
		e.mark(entries[rows])
		p.start(t)
		p.findRows(t)
		p.multiply(t)
		p.correct(t)
		p.finish(t)
		e.SUBQ(U8(rows), p.rowsLeft)
		e.JMP(next)
	}
	e.mark(entries[0])
	e.end()
}

func (p paired) multiply(t tile) {
	p.MOVQ(p.field("right"), weights)
	p.MOVQ(p.field("depth"), counter)
	done := p.newLabel("groups_done")
	loop := p.here("groups")
	p.group(t, 0)
	p.JLE(done)
	p.group(t, 1)
	p.JGT(loop)
	p.mark(done)
}

// group emits an even or an odd group, and counts it off the depth. Pairs alternate in sign throughout.
func (p paired) group(t tile, parity int) {
	for k := 0; k < pairGroup; k += pairPeriod {
		p.PREFETCHT1(at(ahead, 0))
		p.ADDQ(aheadStep, ahead)
		if k+pairPeriod > pairGroup {
			p.single(t, k)
			continue
		}
		p.pair(t, k, k/pairPeriod%2 != parity)
		p.single(t, k+2)
	}
	for _, start := range rowStarts[:t.rows] {
		p.ADDQ(U8(4*pairGroup), start)
	}
	p.ADDQ(U32(pairGroup*t.vectors*p.vectorBytes()), weights)
	p.SUBQ(U8(pairGroup), counter)
}

// loadWeights puts step k of the panel in the spare registers from the first on.
func (p paired) loadWeights(t tile, k, first int) {
	for v := range t.vectors {
		p.VMOVUPS(at(weights, (k*t.vectors+v)*p.vectorBytes()), p.spare(t, first+v))
	}
}

func (p paired) single(t tile, k int) {
	p.loadWeights(t, k, 1)
	for row := range t.rows {
		p.VBROADCASTSS(at(rowStarts[row], 4*k), p.spare(t, 0))
		for v := range t.vectors {
			p.VFMADD231PS(p.spare(t, 1+v), p.spare(t, 0), p.sum(t, row, v))
		}
	}
}

// pair adds (a₀+b₁)(a₁+b₀), or if negative subtracts (a₀-b₁)(a₁-b₀).
func (p paired) pair(t tile, k int, negative bool) {
	const firstWeight = 4
	a0, a1, x, y := p.spare(t, 0), p.spare(t, 1), p.spare(t, 2), p.spare(t, 3)
	combine, accumulate := p.VADDPS, p.VFMADD231PS
	if negative {
		combine, accumulate = p.VSUBPS, p.VFNMADD231PS
	}
	p.loadWeights(t, k, firstWeight)
	p.loadWeights(t, k+1, firstWeight+t.vectors)
	for row := range t.rows {
		p.VBROADCASTSS(at(rowStarts[row], 4*k), a0)
		p.VBROADCASTSS(at(rowStarts[row], 4*k+4), a1)
		for v := range t.vectors {
			combine(p.spare(t, firstWeight+t.vectors+v), a0, x)
			combine(p.spare(t, firstWeight+v), a1, y)
			accumulate(x, y, p.sum(t, row, v))
		}
	}
}

// correct takes the excess of rows and columns from complete sums, and undoes the scaling of the rows.
func (p paired) correct(t tile) {
	p.ifSet(p.field("columnExcess"), weights, func() {
		p.loadWeights(t, 0, 2)
		p.MOVQ(p.field("balances"), counter)
		p.ADDQ(p.done, counter)
		p.ADDQ(U8(8*t.rows), p.done)
		for row := range t.rows {
			p.VBROADCASTSS(at(counter, 8*row), p.spare(t, 0))
			p.VBROADCASTSS(at(counter, 8*row+4), p.spare(t, 1))
			for v := range t.vectors {
				sum := p.sum(t, row, v)
				p.VSUBPS(p.spare(t, 0), sum, sum)
				p.VSUBPS(p.spare(t, 2+v), sum, sum)
				p.VMULPS(p.spare(t, 1), sum, sum)
			}
		}
	})
}

// emitBalance emits the kernel that copies each row times a power of two, and notes its excess and the inverse power.
func emitBalance(e *emitter) {
	const exponentBits, twiceBias = 0x7f800000, 0x7f000000
	src, dst, notes, rows, size := reg.RSI, reg.RDI, reg.RDX, reg.R8, reg.R9
	x, y, squares, excess, signs, energy := e.vector(0), e.vector(1), e.vector(2), e.vector(3), e.vector(4), e.vector(5)
	exponent, bias := e.vector(6), e.vector(7)
	e.begin("balance", "balancing")
	for _, load := range []struct {
		name string
		into reg.Register
	}{{"src", src}, {"dst", dst}, {"balances", notes}, {"rows", rows}, {"rowBytes", size}} {
		e.MOVQ(e.field(load.name), load.into)
	}
	e.VMOVUPS(e.field("signs"), signs)
	e.VBROADCASTSS(e.field("energy"), energy)
	e.MOVL(U32(exponentBits), reg.ECX)
	e.VPBROADCASTD(reg.ECX, exponent)
	e.MOVL(U32(twiceBias), reg.ECX)
	e.VPBROADCASTD(reg.ECX, bias)
	sweep := func(body func()) {
		e.XORQ(position, position)
		loop := e.here("vector")
		body()
		e.ADDQ(U8(e.vectorBytes()), position)
		e.CMPQ(position, size)
		e.JLT(loop)
	}
	nextRow := e.here("next_row")
	e.zero(squares)
	e.zero(excess)
	sweep(func() {
		e.VMOVUPS(indexed(src, position, 1, 0), x)
		e.VALIGND(U8(1), x, x, y)
		e.VMULPS(x, y, y)
		e.VMULPS(x, x, x)
		e.VSUBPS(excess, y, excess) // Groups alternate in sign.
		e.VADDPS(x, squares, squares)
	})
	e.VMULPS(signs, excess, excess)
	e.sumLanes(squares, x)
	e.sumLanes(excess, y)
	scale := squares
	e.VDIVPS(squares, energy, scale)
	e.VSQRTPS(scale, scale)
	e.VANDPS(exponent, scale, scale)
	e.VMULPS(scale, excess, excess)
	e.VMULPS(scale, excess, excess)
	e.VPSUBD(scale, bias, y)
	e.VUNPCKLPS(y, excess, x)
	e.VMOVSD(reg.X0, at(notes, 0))
	sweep(func() {
		e.VMULPS(indexed(src, position, 1, 0), scale, x)
		e.VMOVUPS(x, indexed(dst, position, 1, 0))
	})
	e.ADDQ(e.field("srcStep"), src)
	e.ADDQ(e.field("dstStep"), dst)
	e.ADDQ(U8(8), notes)
	e.DECQ(rows)
	e.JNZ(nextRow)
	e.end()
}

// sumLanes leaves the sum of v's sixteen lanes in each of them.
func (e *emitter) sumLanes(v, spare reg.Register) {
	const swapHalves, swapNeighbours = 0x4e, 0xb1
	for _, shuffle := range []func(...Op){e.VSHUFF32X4, e.VSHUFPS} {
		for _, order := range []U8{swapHalves, swapNeighbours} {
			shuffle(order, v, v, spare)
			e.VADDPS(spare, v, v)
		}
	}
}
