package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func transposeFamily() family {
	return family{
		name: "transpose", params: "dst []uint32, dstStride int, src []uint32, srcStride, rows, cols int",
		portable:  "transposePortable(dst, dstStride, src, srcStride, rows, cols)",
		signature: "dst, src *uint32, dstStride, srcStride, rows, cols int",
		arguments: "first(dst), first(src), dstStride, srcStride, rows, cols",
		variants:  []variant{{name: "transpose", emit: transpose}},
	}
}

// transpose works in square tiles, one vector to a side. It goes down the source, and so along the destination's rows.
func transpose(g *gen) {
	dst, src, dstStride, srcStride := g.word("dst"), g.word("src"), g.stride("dstStride"), g.stride("srcStride")
	g.eachTile(g.word("cols"), func(width reg.Register) {
		from, to := g.copyOf(src), g.copyOf(dst)
		g.eachTile(g.word("rows"), func(height reg.Register) {
			edge, done := g.label("edge"), g.label("done")
			both := g.copyOf(width)
			g.ANDQ(height, both)
			g.CMPQ(both, operand.U8(g.lanes))
			g.JNE(edge)
			g.storeTile(g.transposed(g.loadTile(from, srcStride, nil, nil)), g.copyOf(to), dstStride, nil, nil)
			g.JMP(done)
			g.place(edge)
			tile := g.transposed(g.loadTile(from, srcStride, height, g.firstLanes(width)))
			g.storeTile(tile, g.copyOf(to), dstStride, width, g.firstLanes(height))
			g.place(done)
			g.ADDQ(operand.U8(4*g.lanes), to)
		})
		g.ADDQ(operand.U8(4*g.lanes), src)
		skipped := g.GP64()
		g.IMUL3Q(operand.U8(g.lanes), dstStride, skipped)
		g.ADDQ(skipped, dst)
	})
}

// eachTile cuts a positive length into pieces of at most a vector, and uses up the register.
func (g *gen) eachTile(left reg.Register, body func(size reg.Register)) {
	top := g.label("tile")
	g.place(top)
	size := g.copyOf(operand.U32(g.lanes))
	g.CMPQ(left, size)
	g.CMOVQLT(left, size)
	body(size)
	g.SUBQ(operand.U8(g.lanes), left)
	g.JG(top)
}

// eachLine visits count lines of a tile, or all if count is nil, and moves the pointer past them.
func (g *gen) eachLine(pointer, stride, count reg.Register, visit func(i int, at operand.Mem)) {
	done := g.label("lines")
	for i := range g.lanes {
		if count != nil && i > 0 {
			g.CMPQ(count, operand.U8(i))
			g.JE(done)
		}
		visit(i, operand.Mem{Base: pointer})
		g.ADDQ(stride, pointer)
	}
	g.place(done)
}

func (g *gen) loadTile(from, stride, count, mask reg.Register) value {
	tile := g.each(g.lanes, func(_ int, line reg.VecVirtual) {
		if count != nil {
			g.VXORPS(line, line, line)
		}
	})
	g.eachLine(from, stride, count, func(i int, at operand.Mem) { g.loadVector(at, mask, tile[i]) })
	return tile
}

func (g *gen) storeTile(tile value, to, stride, count, mask reg.Register) {
	g.eachLine(to, stride, count, func(i int, at operand.Mem) { g.storeVector(at, mask, tile[i]) })
}

// transposed first transposes every 4×4 block, and then moves the blocks.
func (g *gen) transposed(tile value) value {
	var blocks value
	for i := 0; i < g.lanes; i += 4 {
		even, odd := value{tile[i], tile[i+2]}, value{tile[i+1], tile[i+3]}
		for _, interleave := range []instruction{g.VUNPCKLPS, g.VUNPCKHPS} {
			pairs := g.apply2(interleave, even, odd)
			blocks = append(blocks, g.apply2(g.VUNPCKLPD, pairs[:1], pairs[1:])...)
			blocks = append(blocks, g.apply2(g.VUNPCKHPD, pairs[:1], pairs[1:])...)
		}
	}
	evenQuads, oddQuads := uint8(0x20), uint8(0x31)
	if g.wide() {
		evenQuads, oddQuads = 0b10_00_10_00, 0b11_01_11_01
	}
	for distance := 4; distance < g.lanes; distance *= 2 {
		for i := range blocks {
			if i&distance == 0 {
				a, b := value{blocks[i]}, value{blocks[i+distance]}
				blocks[i], blocks[i+distance] = g.shuffleQuads(a, b, evenQuads)[0], g.shuffleQuads(a, b, oddQuads)[0]
			}
		}
	}
	return blocks
}
