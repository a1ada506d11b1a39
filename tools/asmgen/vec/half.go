package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// AVX2 can't mask 16-bit elements, so these kernels take only whole vectors.

func widenFamily() family {
	widen := func(g *gen, convert instruction, finish func(value) value) {
		dst, src := g.word("dst"), g.word("src")
		g.sweep(span{n: g.word("n")}, shortUnroll, func(c cursor) {
			c.store(dst, finish(g.each(c.vectors, func(i int, out reg.VecVirtual) {
				convert(c.address(src, i, 2), out)
			})))
		})
	}
	return family{
		name: "widen", params: "format halfFormat, dst []float32, src []uint16", selector: "format",
		portable:  "widenPortable(format, dst, src)",
		signature: "dst *float32, src *uint16, n int", arguments: "first(dst), first(src), len(dst)",
		variants: []variant{
			{"fromFloat16", "float16", func(g *gen) { widen(g, g.VCVTPH2PS, func(v value) value { return v }) }},
			{"fromBfloat16", "bfloat16", func(g *gen) {
				widen(g, g.VPMOVZXWD, func(v value) value { return g.shiftLeft(v, 16) })
			}},
		},
	}
}

func narrowFamily() family {
	narrow := func(store func(g *gen, x reg.VecVirtual, to operand.Mem)) func(*gen) {
		return func(g *gen) {
			dst, src := g.word("dst"), g.word("src")
			g.sweep(span{n: g.word("n")}, 2, func(c cursor) {
				for i, x := range c.load(src) {
					store(g, x, c.address(dst, i, 2))
				}
			})
		}
	}
	return family{
		name: "narrow", params: "format halfFormat, dst []uint16, src []float32", selector: "format",
		portable:  "narrowPortable(format, dst, src)",
		signature: "dst *uint16, src *float32, n int", arguments: "first(dst), first(src), len(dst)",
		variants: []variant{
			{"toFloat16", "float16", narrow(storeFloat16)},
			{"toBfloat16", "bfloat16", narrow(storeBfloat16)},
		},
	}
}

func storeFloat16(g *gen, x reg.VecVirtual, to operand.Mem) { g.VCVTPS2PH(operand.U8(0), x, to) }

func storeBfloat16(g *gen, vector reg.VecVirtual, to operand.Mem) {
	const quietBit = 1 << 22
	x := value{vector}
	odd := g.and(g.shiftRight(x, 16), g.bits(1))
	rounded := g.addInt(g.addInt(x, g.bits(0x7fff)), odd)
	words := g.shiftRight(g.choose(g.compare(x, unordered, x), g.or(x, g.bits(quietBit)), rounded), 16)[0]
	if g.opmasks() {
		g.VPMOVDW(words, to)
		return
	}
	upper := g.XMM()
	g.VEXTRACTI128(operand.U8(1), words, upper)
	g.VPACKUSDW(upper, words.AsX(), upper)
	g.VMOVDQU(upper, to)
}
