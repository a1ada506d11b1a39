package main

import "github.com/mmcloughlin/avo/operand"

// inverseAccurate keeps a row of the block in the eight 32-bit lanes of each register.
func (g *gen) inverseAccurate() {
	g.begin("inverseAccurate", "dst *byte, stride int, b, steps *[64]int16", g.YMM)
	dst, stride, b, steps := g.param("dst"), g.param("stride"), g.param("b"), g.param("steps")
	var rows [8]value
	for i := range rows {
		row := g.vector()
		g.VMOVDQU(operand.Mem{Base: b, Disp: 16 * i}, row.AsX())
		g.VPMULLW(operand.Mem{Base: steps, Disp: 16 * i}, row.AsX(), row.AsX())
		g.VPMOVSXWD(row.AsX(), row)
		rows[i] = row
	}
	rows = g.transposeWide(g.accuratePass(g.transposeWide(g.accuratePass(rows, 11)), 18))
	for i := 0; i < 8; i += 2 {
		words, upper := g.do(g.VPACKSSDW, rows[i], rows[i+1]), g.XMM()
		halves := g.do(g.VPADDB, g.do(g.VPACKSSWB, words, words), g.words(0x8080))
		g.VEXTRACTI128(operand.U8(1), halves, upper)
		g.VPUNPCKLDQ(upper, halves.AsX(), upper)
		g.storeRows(dst, stride, upper)
	}
	g.end()
}

// accuratePass transforms across the registers, and rounds away some bits.
func (g *gen) accuratePass(v [8]value, bits uint8) [8]value {
	number := func(x int) value { return g.words(x, x>>16) }
	times := func(x value, factor int) value { return g.do(g.VPMULLD, x, number(factor)) }
	add := func(a, b value) value { return g.do(g.VPADDD, a, b) }
	both := func(a, b value) (sum, gap value) { return add(a, b), g.do(g.VPSUBD, a, b) }
	scaled := func(x value) value { return add(g.do(g.VPSLLD, x, operand.U8(13)), number(1<<(bits-1))) }

	var even, odd [4]value
	sum, gap := both(v[0], v[4])
	turn := times(add(v[2], v[6]), 4433)
	even[0], even[3] = both(scaled(sum), add(turn, times(v[2], 6270)))
	even[1], even[2] = both(scaled(gap), add(turn, times(v[6], -15137)))

	a, b, c, d := v[1], v[3], v[5], v[7]
	ac, bd := add(a, c), add(b, d)
	shared := times(add(ac, bd), 9633)
	ac, bd = add(shared, times(ac, -3196)), add(shared, times(bd, -16069))
	ad := times(add(a, d), -7373)
	odd[0], odd[3] = add(add(times(a, 12299), ad), ac), add(add(times(d, 2446), ad), bd)
	bc := times(add(b, c), -20995)
	odd[1], odd[2] = add(add(times(b, 25172), bc), bd), add(add(times(c, 16819), bc), ac)
	for i := range even {
		first, last := both(even[i], odd[i])
		v[i], v[7-i] = g.do(g.VPSRAD, first, operand.U8(bits)), g.do(g.VPSRAD, last, operand.U8(bits))
	}
	return v
}

// transposeWide exchanges the quadrants, and then shuffles within each.
func (g *gen) transposeWide(v [8]value) [8]value {
	for i := range 4 {
		low, high := g.vector(), g.vector()
		g.VPERM2I128(operand.U8(0x20), v[i+4], v[i], low)
		g.VPERM2I128(operand.U8(0x31), v[i+4], v[i], high)
		v[i], v[i+4] = low, high
	}
	for range 2 {
		var next [8]value
		for _, i := range []int{0, 1, 4, 5} {
			at := i + i%2
			next[at], next[at+1] = g.do(g.VPUNPCKLDQ, v[i], v[i+2]), g.do(g.VPUNPCKHDQ, v[i], v[i+2])
		}
		v = next
	}
	return v
}
