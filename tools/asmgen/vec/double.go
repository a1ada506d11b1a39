package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The float64 kernels count each element as two lanes, and take only whole vectors. They keep denormals, and give the
// very results of their portable twins, which do the elements that are left over.

func binary64Family() family {
	of := func(name string, formula func(g *gen, a, b value) value) variant {
		return variant{lowerFirst(name) + "Doubles", name, func(g *gen) {
			dst, a, b := g.word("dst"), g.word("a"), g.word("b")
			g.sweep(span{n: g.word("n")}, g.longUnroll(), func(c cursor) { c.store(dst, formula(g, c.load(a), c.load(b))) })
		}}
	}
	return family{
		name: "binary64", params: "op Binary, dst, a, b []float64", selector: "op",
		portable:  "binaryRow(op, dst, a, b, 1)",
		signature: "dst, a, b *float64, n int", arguments: "first(dst), first(a), first(b), 2*len(dst)",
		variants: []variant{
			of("Add", func(g *gen, a, b value) value { return g.apply2(g.VADDPD, a, b) }),
			of("Sub", func(g *gen, a, b value) value { return g.apply2(g.VSUBPD, a, b) }),
			of("Mul", func(g *gen, a, b value) value { return g.apply2(g.VMULPD, a, b) }),
			of("Div", func(g *gen, a, b value) value { return g.apply2(g.VDIVPD, a, b) }),
			of("Max", (*gen).maximum64),
			of("Min", (*gen).minimum64),
			of("SquaredDifference", func(g *gen, a, b value) value {
				gap := g.apply2(g.VSUBPD, a, b)
				return g.apply2(g.VMULPD, gap, gap)
			}),
		},
	}
}

// minimum64 is Go's min. Of x86's two orders of operands, one gives the NaN or the negative zero.
func (g *gen) minimum64(a, b value) value {
	if g.arm() {
		return g.apply2(g.VMINPD, a, b)
	}
	return g.or(g.apply2(g.VMINPD, a, b), g.apply2(g.VMINPD, b, a))
}

func (g *gen) maximum64(a, b value) value {
	if g.arm() {
		return g.apply2(g.VMAXPD, a, b)
	}
	sign := g.each(1, func(_ int, out reg.VecVirtual) { g.VPSLLQ(operand.U8(63), g.bits(1)[0], out) })
	return g.xor(g.minimum64(g.xor(a, sign), g.xor(b, sign)), sign)
}

func unary64Family() family {
	of := func(name string, formula func(g *gen, x, p value) value) variant {
		return variant{lowerFirst(name) + "Doubles", "op" + name, func(g *gen) {
			dst, src, p := g.word("dst"), g.word("src"), value{g.vector()}
			if g.arm() {
				g.VMOVDDUP(g.argument("p"), p[0])
			} else {
				g.VBROADCASTSD(g.argument("p"), p[0])
			}
			g.sweep(span{n: g.word("n")}, g.longUnroll(), func(c cursor) { c.store(dst, formula(g, c.load(src), p)) })
		}}
	}
	return family{
		name: "unary64", params: "op unaryOp, dst, src []float64, p float64", selector: "op",
		portable:  "unary64Portable(op, dst, src, p)",
		signature: "dst, src *float64, n int, p float64", arguments: "first(dst), first(src), 2*len(dst), p",
		variants: []variant{
			of("Sqrt", func(g *gen, x, _ value) value { return g.apply1(g.VSQRTPD, x) }),
			of("Rsqrt", func(g *gen, x, p value) value { return g.apply2(g.VDIVPD, p, g.apply1(g.VSQRTPD, x)) }),
			of("Reciprocal", func(g *gen, x, p value) value { return g.apply2(g.VDIVPD, p, x) }),
			of("Clamp", (*gen).maximum64),
		},
	}
}
