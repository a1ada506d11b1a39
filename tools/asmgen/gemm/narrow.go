package main

import (
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// narrowPixels is the height of a tile, and agrees with package conv.
const narrowPixels = 4

// narrow emits the kernel whose vectors run along the depth. It keeps a vector of partial sums for each result.
type narrow struct{ *panel }

func emitNarrow(e *emitter) {
	e.begin("narrow", "narrowCall")
	n := narrow{&panel{
		emitter: e, rowsLeft: e.local("tiles", counter), offsets: e.local("starts", counter),
		output: e.local("output", counter), tapsLeft: e.AllocLocal(8),
	}}
	n.loadMask()
	done := e.newLabel("done")
	for columns := e.panelVectors; columns > 0; columns /= 2 {
		other := e.newLabel("other_width")
		e.CMPQ(e.field("columns"), U8(columns))
		e.JNE(other)
		next := e.here("next_tile")
		n.multiply(tile{rows: narrowPixels, vectors: columns})
		n.addUp(tile{rows: narrowPixels, vectors: columns})
		e.DECQ(n.rowsLeft)
		e.JNZ(next)
		e.JMP(done)
		e.mark(other)
	}
	e.mark(done)
	e.end()
}

func (n narrow) multiply(t tile) {
	for i := range t.rows * t.vectors {
		n.zero(n.vector(i))
	}
	n.MOVQ(n.field("left"), weights)
	n.MOVQ(n.offsets, counter)
	for row, start := range rowStarts[:t.rows] {
		n.MOVQ(at(counter, 8*row), start)
		n.LEAQ(indexed(weights, start, 4, 0), start)
	}
	n.ADDQ(U8(8*t.rows), n.offsets)
	n.MOVQ(n.field("weights"), weights)
	n.MOVQ(n.field("taps"), tap)
	n.MOVQ(n.field("tapCount"), counter)
	n.MOVQ(counter, n.tapsLeft)

	nextTap := n.here("next_tap")
	n.MOVQ(at(tap, 0), position)
	n.SUBQ(n.field("origin"), position)
	n.ifSet(n.field("wholeVectors"), counter, func() {
		loop := n.here("next_vector")
		n.step(t, false)
		n.ADDQ(U8(n.lanes), position)
		n.DECQ(counter)
		n.JNZ(loop)
	})
	n.ifSet(n.field("laneBits"), counter, func() { n.step(t, true) })
	n.ADDQ(U8(8), tap)
	n.DECQ(n.tapsLeft)
	n.JNZ(nextTap)
}

func (n narrow) step(t tile, masked bool) {
	for column := range t.vectors {
		n.VMOVUPS(at(weights, column*n.vectorBytes()), n.spare(t, 1+column))
	}
	for row := range t.rows {
		n.load(t, indexed(rowStarts[row], position, 4, 0), n.spare(t, 0), masked)
		for column := range t.vectors {
			n.VFMADD231PS(n.spare(t, 1+column), n.spare(t, 0), n.sum(t, row, column))
		}
	}
	n.ADDQ(U32(t.vectors*n.vectorBytes()), weights)
}

// addUp sums the lanes of each accumulator, which is among the sixteen registers that VHADDPS reaches, and stores them.
func (n narrow) addUp(t tile) {
	sized := func(v reg.Register, spec reg.Spec) reg.Register {
		return reg.Vector.Lookup(v.(reg.Physical).PhysicalIndex(), spec)
	}
	n.MOVQ(n.field("outputStep"), counter)
	for column := range t.vectors {
		var halves [narrowPixels]reg.Register
		for row := range halves {
			if n.arm {
				halves[row] = n.sum(t, row, column)
			} else if halves[row] = sized(n.sum(t, row, column), reg.S256); n.hasOpmasks() {
				upper := sized(n.spare(t, 0), reg.S256)
				n.VEXTRACTF32X8(U8(1), n.sum(t, row, column), upper)
				n.VADDPS(upper, halves[row], halves[row])
			}
		}
		n.VHADDPS(halves[1], halves[0], halves[0])
		n.VHADDPS(halves[3], halves[2], halves[2])
		n.VHADDPS(halves[2], halves[0], halves[0])
		totals, upper := sized(halves[0], reg.S128), sized(halves[1], reg.S128)
		if !n.arm {
			n.VEXTRACTF128(U8(1), halves[0], upper)
			n.VADDPS(upper, totals, totals)
		}
		n.MOVQ(n.output, weights)
		for row := range t.rows {
			n.VEXTRACTPS(U8(row), totals, at(weights, 4*column))
			n.ADDQ(counter, weights)
		}
	}
	n.MOVQ(weights, n.output)
}
