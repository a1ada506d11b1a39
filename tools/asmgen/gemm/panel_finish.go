package main

import (
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func (t tile) masks(vector int) bool { return t.masked && vector == t.vectors-1 }

// finish applies the epilogue, stores the tile, and moves the output and the residual past it.
func (p *panel) finish(t tile) {
	operand := p.spare(t, 0)
	perColumn := func(name string, op func(...Op)) {
		p.ifSet(p.field(name), weights, func() {
			for v := range t.vectors {
				p.load(t, p.column(t, weights, v), operand, t.masks(v))
				for row := range t.rows {
					op(operand, p.sum(t, row, v), p.sum(t, row, v))
				}
			}
		})
	}
	perColumn("scale", p.VMULPS)
	perColumn("shift", p.VADDPS)
	p.ifSet(p.residual, weights, func() {
		p.eachOutput(t, weights, func(sum reg.Register, m Mem, masked bool) {
			if masked || p.arm {
				p.load(t, m, operand, masked)
				p.VADDPS(operand, sum, sum)
			} else {
				p.VADDPS(m, sum, sum)
			}
		})
		p.MOVQ(weights, p.residual)
	})
	p.ifSet(p.field("clamp"), weights, func() {
		sums := make([]reg.Register, t.rows*t.vectors)
		for n := range sums {
			sums[n] = p.vector(n)
		}
		p.clamp(sums, p.spare(t, 0), p.spare(t, 1))
	})
	p.storeSums(t)
}

// storeSums writes the tile, and moves the output past it.
func (p *panel) storeSums(t tile) {
	p.MOVQ(p.output, weights)
	p.eachOutput(t, weights, func(sum reg.Register, m Mem, masked bool) { p.store(t, sum, m, masked) })
	p.MOVQ(weights, p.output)
}

// eachOutput visits the tile in a matrix with the output's stride, and leaves cursor at the row after it.
func (p *panel) eachOutput(t tile, cursor reg.Register, visit func(sum reg.Register, m Mem, masked bool)) {
	p.MOVQ(p.field("outputStep"), counter)
	for row := range t.rows {
		for v := range t.vectors {
			visit(p.sum(t, row, v), p.column(t, cursor, v), t.masks(v))
		}
		p.ADDQ(counter, cursor)
	}
}

// column addresses a vector of the tile in a row of a matrix.
func (p *panel) column(t tile, row reg.Register, vector int) Mem {
	if t.lanes > 0 && vector > 0 && vector == t.vectors-1 {
		return indexed(row, lastVector, 1, 0)
	}
	return at(row, vector*p.vectorBytes())
}

func (p *panel) maskVector() reg.Register { return p.vector(p.registers - 1) }

func (p *panel) loadMask() {
	if !p.hasOpmasks() {
		p.MOVQ(p.field("laneMask"), counter)
		p.VMOVUPS(at(counter, 0), p.maskVector())
		return
	}
	p.KXNORW(reg.K1, reg.K1, reg.K1)
	p.ifSet(p.field("laneBits"), counter, func() { p.KMOVW(reg.ECX, reg.K1) })
}

func (p *panel) load(t tile, m Mem, v reg.Register, masked bool) {
	switch {
	case t.lanes > 0:
		p.moveLanes(t.lanes, m, v)
	case !masked:
		p.VMOVUPS(m, v)
	case p.hasOpmasks():
		p.VMOVUPS_Z(m, reg.K1, v)
	default:
		p.VMASKMOVPS(m, p.maskVector(), v)
	}
}

func (p *panel) store(t tile, v reg.Register, m Mem, masked bool) {
	switch {
	case t.lanes > 0:
		p.moveLanes(t.lanes, v, m)
	case !masked:
		p.VMOVUPS(v, m)
	case p.hasOpmasks():
		p.VMOVUPS(v, reg.K1, m)
	default:
		p.VMASKMOVPS(v, p.maskVector(), m)
	}
}
