package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// AVX2 can't mask bytes, so these kernels take only whole vectors.

func (c cursor) loadBytes(base reg.Register) value {
	return c.g.each(c.vectors, func(i int, out reg.VecVirtual) { c.g.VPMOVZXBD(c.address(base, i, 1), out) })
}

// storeBytes writes lanes that hold integers from 0 to 255.
func (c cursor) storeBytes(base reg.Register, v value) {
	g := c.g
	for i, lanes := range v {
		if g.opmasks() {
			g.VPMOVDB(lanes, c.address(base, i, 1))
			continue
		}
		packed := g.XMM()
		g.VEXTRACTI128(operand.U8(1), lanes, packed)
		g.VPACKUSDW(packed, lanes.AsX(), packed)
		g.VPACKUSWB(packed, packed, packed)
		g.VMOVQ(packed, c.address(base, i, 1))
	}
}

// conversionFamily is a kernel from one element type to another, with one step of its loop.
func conversionFamily(name, to, from string, step func(g *gen, c cursor, dst, src reg.Register)) family {
	return family{
		name: name, params: "dst []" + to + ", src []" + from, portable: "convertPortable(dst, src)",
		signature: "dst *" + to + ", src *" + from + ", n int", arguments: "first(dst), first(src), len(dst)",
		variants: []variant{{name: name, emit: func(g *gen) {
			dst, src := g.word("dst"), g.word("src")
			g.sweep(span{n: g.word("n")}, shortUnroll, func(c cursor) { step(g, c, dst, src) })
		}}},
	}
}

func conversionFamilies() []family {
	return []family{
		conversionFamily("fromUint8", "float32", "uint8", func(g *gen, c cursor, dst, src reg.Register) {
			c.store(dst, g.apply1(g.VCVTDQ2PS, c.loadBytes(src)))
		}),
		conversionFamily("fromInt32", "float32", "int32", func(g *gen, c cursor, dst, src reg.Register) {
			c.store(dst, g.apply1(g.VCVTDQ2PS, c.load(src)))
		}),
		conversionFamily("toUint8", "uint8", "float32", func(g *gen, c cursor, dst, src reg.Register) {
			c.storeBytes(dst, g.and(g.apply1(g.VCVTTPS2DQ, c.load(src)), g.bits(0xff)))
		}),
		conversionFamily("toInt32", "int32", "float32", func(g *gen, c cursor, dst, src reg.Register) {
			c.store(dst, g.apply1(g.VCVTTPS2DQ, c.load(src)))
		}),
	}
}

func compareFamily() family {
	const lessOrEqual, unequal predicate = 0x12, 0x04 // The second holds for NaN.
	test := func(p predicate) func(*gen) {
		return func(g *gen) {
			dst, a, b := g.word("dst"), g.word("a"), g.word("b")
			yes, no := g.bits(1), g.bits(0)
			g.sweep(span{n: g.word("n")}, 2, func(c cursor) {
				c.storeBytes(dst, g.choose(g.compare(c.load(a), p, c.load(b)), yes, no))
			})
		}
	}
	return family{
		name: "compare", params: "op Comparison, dst []uint8, a, b []float32", selector: "op",
		portable:  "comparePortable(op, dst, a, b)",
		signature: "dst *uint8, a, b *float32, n int", arguments: "first(dst), first(a), first(b), len(dst)",
		variants: []variant{
			{"less", "Less", test(less)}, {"lessEqual", "LessEqual", test(lessOrEqual)},
			{"equal", "Equal", test(equal)}, {"notEqual", "NotEqual", test(unequal)},
		},
	}
}

func selectFamily() family {
	return family{
		name: "select", params: "dst []float32, mask []uint8, a, b []float32",
		portable:  "selectPortable(dst, mask, a, b)",
		signature: "dst *float32, mask *uint8, a, b *float32, n int",
		arguments: "first(dst), first(mask), first(a), first(b), len(dst)",
		variants: []variant{{name: "select", emit: func(g *gen) {
			dst, mask, a, b := g.word("dst"), g.word("mask"), g.word("a"), g.word("b")
			g.sweep(span{n: g.word("n")}, 2, func(c cursor) {
				c.store(dst, g.choose(g.negative(g.shiftLeft(c.loadBytes(mask), 31)), c.load(a), c.load(b)))
			})
		}}},
	}
}
