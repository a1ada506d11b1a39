package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func (g *gen) inverseFast() {
	g.begin("inverseFast", "dst *byte, stride int, b, steps *[64]int16", g.XMM)
	dst, stride, b, steps := g.param("dst"), g.param("stride"), g.param("b"), g.param("steps")
	var rows [8]value
	for i := range rows {
		row := g.vector()
		g.VMOVDQU(operand.Mem{Base: b, Disp: 16 * i}, row)
		rows[i] = g.do(g.VPMULLW, row, operand.Mem{Base: steps, Disp: 16 * i})
	}
	rows = g.transpose(g.fastPass(g.transpose(g.fastPass(rows))))
	for i := 0; i < 8; i += 2 {
		signed := g.do(g.VPACKSSWB, g.do(g.VPSRAW, rows[i], operand.U8(5)), g.do(g.VPSRAW, rows[i+1], operand.U8(5)))
		g.storeRows(dst, stride, g.do(g.VPADDB, signed, g.words(0x8080)))
	}
	g.end()
}

// storeRows writes two rows of eight bytes, and moves dst past them.
func (g *gen) storeRows(dst, stride reg.Register, pair value) {
	g.VMOVQ(pair, operand.Mem{Base: dst})
	g.VPEXTRQ(operand.U8(1), pair, operand.Mem{Base: dst, Index: stride, Scale: 1})
	g.LEAQ(operand.Mem{Base: dst, Index: stride, Scale: 2}, dst)
}

func (g *gen) fastPass(v [8]value) [8]value {
	times := func(x value, factor int) value {
		return g.do(g.VPMULHW, g.do(g.VPSLLW, x, operand.U8(2)), g.words(factor<<6))
	}
	both := func(a, b value) (sum, gap value) { return g.add(a, b), g.sub(a, b) }
	var even, odd [4]value
	sum04, gap04 := both(v[0], v[4])
	sum26, gap26 := both(v[2], v[6])
	even[0], even[3] = both(sum04, sum26)
	even[1], even[2] = both(gap04, g.sub(times(gap26, 362), sum26))

	sum53, gap53 := both(v[5], v[3])
	sum17, gap17 := both(v[1], v[7])
	shared := times(g.add(gap53, gap17), 473)
	odd[0] = g.add(sum17, sum53)
	odd[1] = g.sub(g.add(g.sub(times(gap53, -413), gap53), shared), odd[0])
	odd[2] = g.sub(times(g.sub(sum17, sum53), 362), odd[1])
	odd[3] = g.sub(g.sub(shared, times(gap17, 277)), odd[2])
	for i := range even {
		v[i], v[7-i] = both(even[i], odd[i])
	}
	return v
}

// transpose is three perfect shuffles.
func (g *gen) transpose(v [8]value) [8]value {
	for range 3 {
		var next [8]value
		for i := range 4 {
			next[2*i], next[2*i+1] = g.do(g.VPUNPCKLWD, v[i], v[i+4]), g.do(g.VPUNPCKHWD, v[i], v[i+4])
		}
		v = next
	}
	return v
}

// double reads one column on either side of its n.
func (g *gen) double() {
	g.begin("double", "dst, near, far *byte, n, leftBias, rightBias int", g.YMM)
	dst, near, far := g.param("dst"), g.param("near"), g.param("far")
	var biases [2]value
	for i, name := range []string{"leftBias", "rightBias"} {
		bias := g.vector()
		g.VMOVQ(g.param(name), bias.AsX())
		g.VPBROADCASTW(bias.AsX(), bias)
		biases[i] = bias
	}
	triple := func(x value) value { return g.do(g.VPMULLW, x, g.words(3)) }
	column := func(offset int) value { return g.add(triple(g.widen(near, offset)), g.widen(far, offset)) }
	g.loop([]reg.Register{dst, near, far}, []uint8{32, 16, 16}, func() {
		here := triple(column(0))
		pixel := func(side int) value {
			return g.do(g.VPSRLW, g.add(g.add(here, biases[side]), column(2*side-1)), operand.U8(4))
		}
		g.VMOVDQU(g.add(pixel(0), g.do(g.VPSLLW, pixel(1), operand.U8(8))), operand.Mem{Base: dst})
	})
	g.end()
}

// toRGB splits each factor into a whole number and a fraction that fits 16 bits.
func (g *gen) toRGB() {
	g.begin("toRGB", "dst, luma, blue, red *byte, n int", g.YMM)
	dst, luma, blue, red := g.param("dst"), g.param("luma"), g.param("blue"), g.param("red")
	g.loop([]reg.Register{dst, luma, blue, red}, []uint8{48, 16, 16, 16}, func() {
		y, cb, cr := g.widen(luma, 0), g.sub(g.widen(blue, 0), g.words(128)), g.sub(g.widen(red, 0), g.words(128))
		fraction := func(twice value, factor int) value {
			return g.do(g.VPSRAW, g.add(g.do(g.VPMULHW, twice, g.words(factor)), g.words(1)), operand.U8(1))
		}
		mixed := func(pairs value) value {
			sum := g.do(g.VPADDD, g.do(g.VPMADDWD, pairs, g.words(-22554, 1<<16-46802)), g.words(1<<15, 0))
			return g.do(g.VPSRAD, sum, operand.U8(16))
		}
		twiceCb := g.add(cb, cb)
		r := g.add(g.add(y, cr), fraction(g.add(cr, cr), 91881-1<<16))
		b := g.add(g.add(y, twiceCb), fraction(twiceCb, 116130-2<<16))
		green := g.do(g.VPACKSSDW, mixed(g.do(g.VPUNPCKLWD, cb, cr)), mixed(g.do(g.VPUNPCKHWD, cb, cr)))
		g.storePixels(dst, g.do(g.VPACKUSWB, r, g.add(g.sub(y, cr), green)), g.do(g.VPACKUSWB, b, b))
	})
	g.end()
}

// storePixels interleaves 16 pixels. Each half of redGreen has 8 reds and then 8 greens, and of blue 8 blues.
func (g *gen) storePixels(dst reg.Register, redGreen, blue value) {
	const none = 0x80
	gather := func(start int) reg.VecVirtual {
		var picks [2][8]int
		for i := range 16 {
			pixel, channel := (start+i)/3%8, (start+i)%3
			picks[0][i/2] |= [3]int{pixel, 8 + pixel, none}[channel] << (i % 2 * 8)
			picks[1][i/2] |= [3]int{none, none, pixel}[channel] << (i % 2 * 8)
		}
		return g.add(g.do(g.VPSHUFB, redGreen, g.words(picks[0][:]...)), g.do(g.VPSHUFB, blue, g.words(picks[1][:]...)))
	}
	head, tail, upper := gather(0), gather(16), g.XMM()
	g.VMOVDQU(head.AsX(), operand.Mem{Base: dst})
	g.VMOVQ(tail.AsX(), operand.Mem{Base: dst, Disp: 16})
	g.VEXTRACTI128(operand.U8(1), head, operand.Mem{Base: dst, Disp: 24})
	g.VEXTRACTI128(operand.U8(1), tail, upper)
	g.VMOVQ(upper, operand.Mem{Base: dst, Disp: 40})
}
