package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A value is a group of vectors that go through a formula in step, which hides the latency of each instruction.
// A group of one combines with a group of any size. Operations return new registers unless they say otherwise.
type value []reg.VecVirtual

func (v value) at(i int) reg.VecVirtual { return v[i%len(v)] }

// A condition holds one lane mask for each vector of a value.
type condition []reg.Register

func (c condition) at(i int) reg.Register { return c[i%len(c)] }

// each makes a value of n vectors.
func (g *gen) each(n int, emit func(i int, out reg.VecVirtual)) value {
	v := make(value, n)
	for i := range v {
		v[i] = g.vector()
		emit(i, v[i])
	}
	return v
}

// instruction is the type of avo's methods for instructions that have masked forms.
type instruction func(...operand.Op)

func (g *gen) apply1(op instruction, a value) value {
	return g.each(len(a), func(i int, out reg.VecVirtual) { op(a[i], out) })
}

func (g *gen) apply2(op instruction, a, b value) value {
	return g.each(max(len(a), len(b)), func(i int, out reg.VecVirtual) { op(b.at(i), a.at(i), out) })
}

func (g *gen) immediate(op instruction, a value, imm uint8) value {
	return g.each(len(a), func(i int, out reg.VecVirtual) { op(operand.U8(imm), a[i], out) })
}

// copies returns a group of n vectors that may be overwritten.
func (g *gen) copies(a value, n int) value {
	return g.each(n, func(i int, out reg.VecVirtual) { g.VMOVAPS(a.at(i), out) })
}

// assign overwrites dst, as a loop must to carry a value.
func (g *gen) assign(dst, src value) {
	for i := range dst {
		g.VMOVAPS(src.at(i), dst[i])
	}
}

func (g *gen) add(a, b value) value    { return g.apply2(g.VADDPS, a, b) }
func (g *gen) sub(a, b value) value    { return g.apply2(g.VSUBPS, a, b) }
func (g *gen) mul(a, b value) value    { return g.apply2(g.VMULPS, a, b) }
func (g *gen) div(a, b value) value    { return g.apply2(g.VDIVPS, a, b) }
func (g *gen) and(a, b value) value    { return g.apply2(g.VANDPS, a, b) }
func (g *gen) or(a, b value) value     { return g.apply2(g.VORPS, a, b) }
func (g *gen) xor(a, b value) value    { return g.apply2(g.VXORPS, a, b) }
func (g *gen) addInt(a, b value) value { return g.apply2(g.VPADDD, a, b) }
func (g *gen) subInt(a, b value) value { return g.apply2(g.VPSUBD, a, b) }
func (g *gen) sqrt(a value) value      { return g.apply1(g.VSQRTPS, a) }
func (g *gen) square(a value) value    { return g.mul(a, a) }

func (g *gen) shiftLeft(a value, n uint8) value        { return g.immediate(g.VPSLLD, a, n) }
func (g *gen) shiftRight(a value, n uint8) value       { return g.immediate(g.VPSRLD, a, n) }
func (g *gen) shiftRightSigned(a value, n uint8) value { return g.immediate(g.VPSRAD, a, n) }

const signBit = 1 << 31

func (g *gen) neg(a value) value    { return g.xor(a, g.bits(signBit)) }
func (g *gen) abs(a value) value    { return g.and(a, g.bits(signBit-1)) }
func (g *gen) negAbs(a value) value { return g.or(a, g.bits(signBit)) }
func (g *gen) sign(a value) value   { return g.and(a, g.bits(signBit)) }

// atLeast and atMost keep a NaN in x. What they make of one in bound depends on the set.
func (g *gen) atLeast(x, bound value) value { return g.apply2(g.VMAXPS, bound, x) }
func (g *gen) atMost(x, bound value) value  { return g.apply2(g.VMINPS, bound, x) }

// improve returns candidate where it is larger than best, and so passes over a NaN in it.
func (g *gen) improve(best, candidate value) value {
	if g.arm() {
		return g.choose(g.compare(best, less, candidate), candidate, best)
	}
	return g.atLeast(best, candidate)
}

// maximum and minimum return NaN if either operand is NaN.
func (g *gen) maximum(a, b value) value {
	if g.arm() {
		return g.atLeast(a, b)
	}
	return g.nanWhere(g.compare(b, unordered, b), g.atLeast(a, b))
}

func (g *gen) minimum(a, b value) value {
	if g.arm() {
		return g.atMost(a, b)
	}
	return g.nanWhere(g.compare(b, unordered, b), g.atMost(a, b))
}

// fma returns a·b + c, rounded once.
func (g *gen) fma(a, b, c value) value {
	sum := g.copies(c, max(len(a), len(b), len(c)))
	g.accumulate(sum, a, b)
	return sum
}

// accumulate adds a·b to sum in place.
func (g *gen) accumulate(sum, a, b value) {
	for i := range sum {
		g.VFMADD231PS(b.at(i), a.at(i), sum[i])
	}
}

// polynomial evaluates coefficients, constant term first, by Horner's rule.
func (g *gen) polynomial(x value, coefficients []float64) value {
	last := len(coefficients) - 1
	if g.arm() { // Its FMA overwrites the addend, and loading that afresh is cheaper than copying it.
		p := g.number(coefficients[last])
		for k := last - 1; k >= 0; k-- {
			next := make(value, len(x))
			for i := range next {
				next[i] = g.number(coefficients[k])[0]
				g.VFMADD231PS(p.at(i), x[i], next[i])
			}
			p = next
		}
		return p
	}
	p := g.copies(g.number(coefficients[last]), len(x))
	for k := last - 1; k >= 0; k-- {
		c := g.number(coefficients[k])
		for i := range p {
			g.VFMADD213PS(c[0], x[i], p[i])
		}
	}
	return p
}

// The rounding modes of VROUNDPS, with the inexact exception suppressed.
const (
	toNearest = 8 + iota
	down
	up
)

func (g *gen) round(a value, mode uint8) value {
	if g.wide() {
		return g.immediate(g.VRNDSCALEPS, a, mode)
	}
	return g.each(len(a), func(i int, out reg.VecVirtual) { g.VROUNDPS(operand.U8(mode), a[i], out) })
}

// A predicate is an immediate of VCMPPS. Only unordered holds for NaN.
type predicate uint8

const (
	equal       predicate = 0x00
	unordered   predicate = 0x03
	less        predicate = 0x11
	lessOrEqual predicate = 0x12
)

func (g *gen) compare(a value, p predicate, b value) condition {
	c := make(condition, max(len(a), len(b)))
	for i := range c {
		if c[i] = g.vector(); g.wide() {
			c[i] = g.K()
		}
		g.VCMPPS(operand.U8(p), b.at(i), a.at(i), c[i])
	}
	return c
}

// negative holds where the sign bit is set.
func (g *gen) negative(a value) condition {
	c := make(condition, len(a))
	if g.arm() {
		a = g.shiftRightSigned(a, 31)
	}
	for i := range c {
		if c[i] = a[i]; g.wide() { // VBLENDVPS reads only the sign of its mask.
			c[i] = g.K()
			g.VPMOVD2M(a[i], c[i])
		}
	}
	return c
}

func (g *gen) choose(c condition, then, otherwise value) value {
	return g.each(max(len(c), len(then), len(otherwise)), func(i int, out reg.VecVirtual) {
		if g.wide() {
			g.VMOVAPS(otherwise.at(i), out) // avo takes the destination of VBLENDMPS for an input.
			g.VMOVAPS(then.at(i), c.at(i), out)
		} else {
			g.VBLENDVPS(c.at(i), then.at(i), otherwise.at(i), out)
		}
	})
}

// nanWhere returns NaN where a condition made by [gen.compare] holds, and a elsewhere.
func (g *gen) nanWhere(c condition, a value) value {
	if g.wide() {
		return g.choose(c, g.bits(math.MaxUint32), a)
	}
	return g.each(len(a), func(i int, out reg.VecVirtual) { g.VORPS(c.at(i), a[i], out) })
}

// across joins all lanes of all vectors, and returns the result in every lane of one.
func (g *gen) across(v value, join func(a, b value) value) value {
	for len(v) > 1 {
		v = join(v[:len(v)/2], v[len(v)/2:])
	}
	const swapPairs, swapNeighbours = 0b01_00_11_10, 0b10_11_00_01
	if g.wide() {
		v = join(v, g.shuffleQuads(v, v, swapPairs))
		v = join(v, g.shuffleQuads(v, v, swapNeighbours))
	} else if !g.arm() {
		v = join(v, g.shuffleQuads(v, v, 1))
	}
	v = join(v, g.immediate(g.VPERMILPS, v, swapPairs))
	return join(v, g.immediate(g.VPERMILPS, v, swapNeighbours))
}

// shuffleQuads picks groups of four lanes from two single vectors. The immediate's meaning depends on the set.
func (g *gen) shuffleQuads(a, b value, imm uint8) value {
	out := g.vector()
	if g.wide() {
		g.VSHUFF32X4(operand.U8(imm), b[0], a[0], out)
	} else {
		g.VPERM2F128(operand.U8(imm), b[0], a[0], out)
	}
	return value{out}
}
