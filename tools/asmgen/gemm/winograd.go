package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// winograd emits the transforms of one tile of F(size×size, 3×3), a vector of channels at a time. Each transforms
// the columns into a temporary, and then its rows.
type winograd struct {
	*emitter
	size                             int
	channel, temporary, valid        reg.Register
	rowStep, pixelStep, positionStep reg.Register
	line, pixel, position, other     reg.Register
}

// The constants of F(4,3), whose points are 0, ±a, ±b and infinity, in the order of the field constants.
const (
	pointA = iota
	pointB
	squareA
	squareB
	productOrCubeA // a²b² for the input, and a³ for the output.
	sumOrCubeB     // a²+b² for the input, and b³ for the output.
	constantCount
)

func emitWinograd(e *emitter) {
	for _, size := range []int{2, 4} {
		w := &winograd{
			emitter: e, size: size, channel: reg.RBX, temporary: reg.RCX, valid: reg.RDX, rowStep: reg.RSI,
			pixelStep: reg.RDI, positionStep: reg.R8, line: reg.R9, pixel: reg.R10, position: reg.R11, other: reg.R12,
		}
		w.function("winogradInput", w.input)
		w.function("winogradOutput", w.output)
	}
}

func (w *winograd) function(name string, body func()) {
	w.begin(fmt.Sprint(name, w.size), "tileCall")
	w.MOVQ(w.field("temporary"), w.temporary)
	w.MOVQ(w.field("valid"), w.valid)
	w.MOVQ(w.field("rowStep"), w.rowStep)
	w.MOVQ(w.field("pixelStep"), w.pixelStep)
	w.MOVQ(w.field("positionStep"), w.positionStep)
	for i := 0; w.size == 4 && i < constantCount; i++ {
		w.VBROADCASTSS(w.field("constants").Offset(4*i), w.constant(i))
	}
	w.eachVector(w.channel, w.other, body)
	w.end()
}

// Registers 0 to 5 hold a column or a row, and the next four are spare.
func (w *winograd) constant(i int) reg.Register { return w.vector(10 + i) }

func (w *winograd) slot(row, column int) Mem {
	return at(w.temporary, (row*(w.size+2)+column)*w.vectorBytes())
}

// origin points a register at the current channels of what a field points to.
func (w *winograd) origin(field string, into reg.Register) {
	w.MOVQ(w.field(field), into)
	w.ADDQ(w.channel, into)
}

// ifValid emits code for a pixel that may lie outside the image.
func (w *winograd) ifValid(row, column int, body func()) {
	outside := w.newLabel("outside")
	w.BTQ(U8(8*row+column), w.valid)
	w.JCC(outside)
	body()
	w.mark(outside)
}

// fetchNextTile asks for the line that is to the next tile what the current pixel is to this one.
func (w *winograd) fetchNextTile() { w.PREFETCHT0(indexed(w.pixel, w.pixelStep, uint8(w.size), 0)) }

func (w *winograd) input() {
	side := w.size + 2
	w.origin("image", w.line)
	w.ADDQ(w.field("corner"), w.line)
	for column := range side {
		w.MOVQ(w.line, w.pixel)
		for row := range side {
			w.zero(w.vector(row))
			w.ifValid(row, column, func() { w.VMOVUPS(at(w.pixel, 0), w.vector(row)) })
			if column >= 2 {
				w.fetchNextTile()
			}
			w.ADDQ(w.rowStep, w.pixel)
		}
		for row, value := range w.spread() {
			w.VMOVUPS(value, w.slot(row, column))
		}
		w.ADDQ(w.pixelStep, w.line)
	}
	w.origin("spectrum", w.position)
	for row := range side {
		for column := range side {
			w.VMOVUPS(w.slot(row, column), w.vector(column))
		}
		for _, value := range w.spread() {
			w.VMOVUPS(value, at(w.position, 0))
			w.ADDQ(w.positionStep, w.position)
		}
	}
}

// spread applies the input transform to the first registers, and returns those that hold the result.
func (w *winograd) spread() []reg.Register {
	v := w.vector
	if w.size == 2 {
		w.VSUBPS(v(0), v(2), v(0))
		w.VSUBPS(v(1), v(3), v(3))
		w.VADDPS(v(1), v(2), v(4))
		w.VSUBPS(v(1), v(2), v(5))
		return []reg.Register{v(0), v(4), v(5), v(3)}
	}
	w.VFMADD213PS(v(4), w.constant(productOrCubeA), v(0))
	w.VFNMADD231PS(v(2), w.constant(sumOrCubeB), v(0))
	w.VFMADD231PS(v(1), w.constant(productOrCubeA), v(5))
	w.VFNMADD231PS(v(3), w.constant(sumOrCubeB), v(5))
	w.VMOVAPS(v(4), v(6))
	w.VMOVAPS(v(3), v(7))
	pair := func(even, odd, plus reg.Register, point, otherSquare int) {
		w.VFNMADD231PS(v(2), w.constant(otherSquare), even)
		w.VFNMADD231PS(v(1), w.constant(otherSquare), odd)
		w.VMOVAPS(even, plus)
		w.VFMADD231PS(odd, w.constant(point), plus)
		w.VFNMADD231PS(odd, w.constant(point), even)
	}
	pair(v(6), v(7), v(8), pointA, squareB)
	pair(v(4), v(3), v(9), pointB, squareA)
	return []reg.Register{v(0), v(8), v(6), v(9), v(4), v(5)}
}

// collect applies the output transform to the first registers, and returns those that hold the result.
func (w *winograd) collect() []reg.Register {
	v := w.vector
	w.VADDPS(v(2), v(1), v(6))
	w.VSUBPS(v(2), v(1), v(1))
	w.VADDPS(v(6), v(0), v(0))
	if w.size == 2 {
		w.VADDPS(v(3), v(1), v(1))
		return []reg.Register{v(0), v(1)}
	}
	w.VADDPS(v(4), v(3), v(7))
	w.VSUBPS(v(4), v(3), v(3))
	w.VADDPS(v(7), v(0), v(0))
	w.VMULPS(v(6), w.constant(squareA), v(2))
	w.VFMADD231PS(v(7), w.constant(squareB), v(2))
	w.VFMADD231PS(v(1), w.constant(productOrCubeA), v(5))
	w.VFMADD231PS(v(3), w.constant(sumOrCubeB), v(5))
	w.VMULPS(v(1), w.constant(pointA), v(1))
	w.VFMADD231PS(v(3), w.constant(pointB), v(1))
	return []reg.Register{v(0), v(1), v(2), v(5)}
}

func (w *winograd) output() {
	side := w.size + 2
	w.origin("spectrum", w.position)
	for row := range side {
		for column := range side {
			w.VMOVUPS(at(w.position, 0), w.vector(column))
			w.ADDQ(w.positionStep, w.position)
		}
		for column, value := range w.collect() {
			w.VMOVUPS(value, w.slot(row, column))
		}
	}
	w.origin("corner", w.line)
	for column := range w.size {
		for row := range side {
			w.VMOVUPS(w.slot(row, column), w.vector(row))
		}
		w.finish(column, w.collect())
		w.ADDQ(w.pixelStep, w.line)
	}
}

// finish applies the epilogue to a column of the tile, and stores it.
func (w *winograd) finish(column int, values []reg.Register) {
	eachPixel := func(visit func(value reg.Register, m Mem)) {
		w.ADDQ(w.line, w.pixel)
		for row, value := range values {
			w.ifValid(row, column, func() { visit(value, at(w.pixel, 0)) })
			w.fetchNextTile()
			w.ADDQ(w.rowStep, w.pixel)
		}
	}
	w.scaleAndShift(values, w.channel, w.pixel, w.vector(8))
	w.ifSet(w.field("residual"), w.pixel, func() {
		eachPixel(func(value reg.Register, m Mem) { w.VADDPS(m, value, value) })
	})
	w.ifSet(w.field("clamp"), w.pixel, func() { w.clamp(values, w.vector(8), w.vector(9)) })
	w.MOVQ(w.field("image"), w.pixel)
	eachPixel(func(value reg.Register, m Mem) { w.VMOVUPS(value, m) })
}
