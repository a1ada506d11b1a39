package main

import (
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// doubleVectors is the width of a float64 tile, and agrees with package gemm.
const doubleVectors = 2

// double emits the kernel that multiplies float64 rows by a whole panel.
type double struct{ *panel }

func emitDouble(e *emitter) {
	e.begin("double", "doubleCall")
	d := double{&panel{
		emitter: e, rowsLeft: e.local("rows", counter), left: e.local("left", counter), output: e.local("output", counter),
	}}
	e.MOVQ(e.field("rightStep"), rowStep)
	next := e.here("next_tile")
	for rows := tileRows; rows > 0; rows-- {
		fewer, t := e.newLabel("fewer"), tile{rows: rows, vectors: doubleVectors}
		e.CMPQ(d.rowsLeft, U8(rows))
		e.JLT(fewer)
		for n := range rows * t.vectors {
			e.zero(e.vector(n))
		}
		d.loadSums(t)
		e.MOVQ(d.left, weights)
		d.stepRows(t)
		d.multiply(t)
		e.MOVQ(d.output, weights)
		d.eachOutput(t, weights, func(sum reg.Register, m Mem, _ bool) { e.VMOVUPS(sum, m) })
		e.MOVQ(weights, d.output)
		e.SUBQ(U8(rows), d.rowsLeft)
		e.JMP(next)
		e.mark(fewer)
	}
	e.end()
}

func (d double) multiply(t tile) {
	d.MOVQ(d.field("right"), weights)
	d.MOVQ(d.field("depth"), counter)
	d.MOVQ(d.field("depthStep"), tap)
	d.XORQ(position, position)
	loop := d.here("next_step")
	for v := range t.vectors {
		d.VMOVUPS(at(weights, v*d.vectorBytes()), d.spare(t, 1+v))
	}
	for row, start := range rowStarts[:t.rows] {
		d.VBROADCASTSD(indexed(start, position, 1, 0), d.spare(t, 0))
		for v := range t.vectors {
			d.VFMADD231PD(d.spare(t, 1+v), d.spare(t, 0), d.sum(t, row, v))
		}
	}
	d.ADDQ(rowStep, weights)
	d.ADDQ(tap, position)
	d.DECQ(counter)
	d.JNZ(loop)
}
