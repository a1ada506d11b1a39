package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/tenon-ml/tenon/tools/asmgen/neon"
)

// A span is a length, with the mask of the lanes that are left over after its whole vectors.
type span struct {
	n    reg.Register
	tail reg.Register // Nil if the length is known to be whole vectors.
}

func (g *gen) spanOf(n reg.Register) span {
	left := g.copyOf(n)
	g.ANDQ(operand.U8(g.lanes-1), left)
	return span{n, g.firstLanes(left)}
}

// firstLanes returns the mask of the first count lanes, which may be none or all.
func (g *gen) firstLanes(count reg.Register) reg.Register {
	scratch := g.GP64()
	if g.opmasks() {
		mask := g.K()
		g.MOVQ(operand.I32(-1), scratch)
		g.BZHIQ(count, scratch, scratch)
		g.KMOVW(scratch.As32(), mask)
		return mask
	}
	mask, back := g.vector(), g.copyOf(count)
	g.NEGQ(back)
	g.LEAQ(operand.NewDataAddr(operand.NewStaticSymbol("masks"), 4*g.lanes), scratch)
	g.VMOVUPS(operand.Mem{Base: scratch, Index: back, Scale: 4}, mask)
	return mask
}

// A cursor is one step of a sweep: some whole vectors, or one masked vector, at an index.
type cursor struct {
	g       *gen
	index   reg.Register
	vectors int
	mask    reg.Register // Nil for whole vectors.
}

// sweep covers a span with steps of unroll vectors, then of one, and then with a masked one.
func (g *gen) sweep(s span, unroll int, body func(c cursor)) {
	index, left := g.GP64(), g.copyOf(s.n)
	g.XORL(index.As32(), index.As32())
	for _, vectors := range []int{unroll, 1} {
		top, done, step := g.label("sweep"), g.label("swept"), operand.U32(vectors*g.lanes)
		g.CMPQ(left, step)
		g.JL(done)
		g.place(top)
		body(cursor{g, index, vectors, nil})
		g.ADDQ(step, index)
		g.SUBQ(step, left)
		g.CMPQ(left, step)
		g.JGE(top)
		g.place(done)
	}
	if s.tail != nil {
		g.ifNonzero(left, func() { body(cursor{g, index, 1, s.tail}) })
	}
}

// address locates the step's i-th vector in an array of elements of the given size.
func (c cursor) address(base reg.Register, i, size int) operand.Mem {
	return operand.Mem{Base: base, Index: c.index, Scale: uint8(size), Disp: i * c.g.lanes * size}
}

// load reads the step's part of an array. Lanes past the end are zero.
func (c cursor) load(base reg.Register) value {
	return c.g.each(c.vectors, func(i int, out reg.VecVirtual) { c.g.loadVector(c.address(base, i, 4), c.mask, out) })
}

func (c cursor) store(base reg.Register, v value) {
	for i := range c.vectors {
		c.g.storeVector(c.address(base, i, 4), c.mask, v.at(i))
	}
}

// pad replaces the lanes past the end with a number.
func (c cursor) pad(v value, filler float64) value {
	if c.mask == nil {
		return v
	}
	g, mask := c.g, c.mask
	if g.arm() {
		mask = g.vector()
		neon.SpreadMask(g.Context, mask, c.mask, g.constantVector(0)[0])
	}
	return g.choose(condition{mask}, v, g.number(filler))
}

func (g *gen) loadVector(from operand.Mem, mask, to reg.Register) {
	switch {
	case mask == nil:
		g.VMOVUPS(from, to)
	case g.opmasks():
		g.VMOVUPS_Z(from, mask, to)
	default:
		g.VMASKMOVPS(from, mask, to)
	}
}

func (g *gen) storeVector(to operand.Mem, mask, from reg.Register) {
	switch {
	case mask == nil:
		g.VMOVUPS(from, to)
	case g.opmasks():
		g.VMOVUPS(from, mask, to)
	default:
		g.VMASKMOVPS(from, mask, to)
	}
}

// shortUnroll suits formulas that need few registers.
const shortUnroll = 4

// longUnroll suits formulas that keep up to six values alive.
func (g *gen) longUnroll() int {
	if g.wide() || g.arm() { // They have 32 registers.
		return 4
	}
	return 2
}
