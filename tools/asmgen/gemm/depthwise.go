package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// stripPixels is the number of outputs, and so of accumulators, in a strip.
const stripPixels = 8

// lineBytes is the size of the struct line.
const lineBytes = 32

// depthwise emits a kernel that slides a window along a line, a strip of pixels and a vector of channels at a time.
// It loads each input once for all the taps of a filter row. The kernel of width 1 serves any other filter: it takes
// the taps of a row as segments, one after another.
type depthwise struct {
	*emitter
	width, stride                     int
	stripsLeft, output, residual      Mem
	linesLeft, totals, input, weights Mem
	channel, count, cursor, filter    reg.Register
	columnStep, pixelStep, row, strip reg.Register
	valid, temporary, line            reg.Register
	outOfLine                         func() // Emits what follows the function's return.
}

// windows lists the widths and strides that have a kernel.
var windows = [][2]int{{1, 1}, {3, 1}, {3, 2}, {5, 1}, {5, 2}, {7, 1}}

func depthwiseName(window [2]int) string { return fmt.Sprintf("depthwise%dBy%d", window[0], window[1]) }

func emitDepthwise(e *emitter) {
	for _, window := range windows {
		e.begin(depthwiseName(window), "lineCall")
		d := &depthwise{
			emitter: e, width: window[0], stride: window[1],
			channel: reg.RBX, temporary: reg.RCX, filter: reg.RDX, columnStep: reg.RSI, cursor: reg.RDI,
			valid: reg.R8, row: reg.R9, strip: reg.R10, pixelStep: reg.R11, count: reg.R12, line: reg.R15,
		}
		d.lines()
		e.end()
		if d.outOfLine != nil {
			d.outOfLine()
		}
	}
}

// The fields of a strip's record, which has a mask of valid columns for each segment.
const (
	stripInput = 8 * iota
	stripCount
	stripMasks
)

func (d *depthwise) lineField(name string) Mem { return member(d.line, "line", name) }

func (d *depthwise) lines() {
	d.stripsLeft, d.input, d.weights = d.AllocLocal(8), d.AllocLocal(8), d.AllocLocal(8)
	d.linesLeft, d.totals = d.local("lineCount", d.temporary), d.local("totals", d.temporary)
	d.output, d.residual = d.local("output", d.temporary), d.local("residual", d.temporary)
	d.MOVQ(d.field("lines"), d.line)
	d.MOVQ(d.field("columnStep"), d.columnStep)
	d.MOVQ(d.field("pixelStep"), d.pixelStep)

	nextLine := d.here("next_line")
	d.MOVQ(d.lineField("row"), d.temporary)
	d.IMULQ(d.field("inputRow"), d.temporary)
	d.ADDQ(d.field("input"), d.temporary)
	d.MOVQ(d.temporary, d.input)
	d.MOVQ(d.lineField("weights"), d.temporary)
	d.ADDQ(d.field("filter"), d.temporary)
	d.MOVQ(d.temporary, d.weights)
	d.strips()
	d.ifSet(d.totals, d.temporary, func() { d.ADDQ(d.pixelStep, d.totals) })
	d.ADDQ(U8(lineBytes), d.line)
	d.DECQ(d.linesLeft)
	d.JNZ(nextLine)
}

func (d *depthwise) strips() {
	start := d.AllocLocal(8)
	d.MOVQ(d.field("strips"), d.strip)
	d.MOVQ(d.field("stripCount"), d.temporary)
	d.MOVQ(d.temporary, d.stripsLeft)
	nextStrip := d.here("next_strip")
	d.MOVQ(at(d.strip, stripInput), d.temporary)
	d.IMULQ(d.field("inputPixel"), d.temporary)
	d.ADDQ(d.input, d.temporary)
	d.MOVQ(d.temporary, start)
	d.MOVQ(at(d.strip, stripCount), d.count)
	d.MOVQ(at(d.strip, stripMasks), d.valid)
	d.eachVector(d.channel, d.temporary, func() {
		d.fetchOutputs()
		d.accumulate(start)
		d.finish()
	})
	d.IMULQ(d.pixelStep, d.count)
	d.ADDQ(d.count, d.output)
	d.ifSet(d.residual, d.temporary, func() { d.ADDQ(d.count, d.residual) })
	d.MOVQ(d.field("segments"), d.temporary)
	d.LEAQ(indexed(d.strip, d.temporary, 8, stripMasks), d.strip)
	d.DECQ(d.stripsLeft)
	d.JNZ(nextStrip)
}

// fetchOutputs asks, once for each line of the cache, for what a later strip will write.
func (d *depthwise) fetchOutputs() {
	if d.arm {
		return
	}
	d.ifSet(d.field("ahead"), d.cursor, func() {
		asked := d.newLabel("asked")
		d.TESTQ(U32(line-1), d.channel)
		d.JNZ(asked)
		d.ADDQ(d.output, d.cursor)
		d.ADDQ(d.channel, d.cursor)
		for range stripPixels {
			d.fetchToWrite(d.cursor, 0)
			d.ADDQ(d.pixelStep, d.cursor)
		}
		d.mark(asked)
	})
}

func (d *depthwise) sums() []reg.Register {
	sums := make([]reg.Register, stripPixels)
	for i := range sums {
		sums[i] = d.vector(i)
	}
	return sums
}

func (d *depthwise) accumulate(start Mem) {
	for _, sum := range d.sums() {
		d.zero(sum)
	}
	d.ifSet(d.lineField("rows"), d.temporary, func() {
		d.MOVQ(start, d.row)
		d.ADDQ(d.channel, d.row)
		d.MOVQ(d.weights, d.filter)
		d.ADDQ(d.channel, d.filter)
		nextRow := d.here("next_row")
		if d.width == 1 {
			d.segments()
		} else {
			d.slide(d.row, true)
		}
		d.ADDQ(d.field("rowStep"), d.row)
		d.MOVQ(d.row, d.cursor)
		d.SUBQ(d.field("ring"), d.cursor)
		d.CMPQ(d.temporary, d.lineField("wrap"))
		d.CMOVQEQ(d.cursor, d.row)
		d.DECQ(d.temporary)
		d.JNZ(nextRow)
	})
}

func (d *depthwise) segments() {
	segment, start := reg.R13, reg.R14
	var step Op = d.field("segmentStep")
	if d.arm { // Its loads are what limits this loop.
		d.MOVQ(step, reg.RBP)
		step = reg.RBP
	}
	d.XORQ(segment, segment)
	d.MOVQ(d.row, start)
	next := d.here("next_segment")
	d.MOVQ(indexed(d.strip, segment, 8, stripMasks), d.valid)
	if d.arm { // A test for each column would take longer than its two multiplications.
		edge, slid := d.newLabel("edge"), d.newLabel("slid")
		d.CMPQ(d.valid, U32(1<<stripPixels-1))
		d.JNE(edge)
		d.slide(start, false)
		d.mark(slid)
		d.outOfLine = func() {
			d.mark(edge)
			d.slide(start, true)
			d.JMP(slid)
		}
	} else {
		d.slide(start, true)
	}
	d.ADDQ(step, start)
	d.INCQ(segment)
	d.CMPQ(segment, d.field("segments"))
	d.JLT(next)
}

// slide applies one row of the filter. Columns in the padding, if there may be any, are jumped over.
func (d *depthwise) slide(start reg.Register, padded bool) {
	input := d.vector(stripPixels)
	weight := func(tap int) reg.Register { return d.vector(stripPixels + 1 + tap) }
	for tap := range d.width {
		d.VMOVUPS(at(d.filter, 0), weight(tap))
		d.ADDQ(d.pixelStep, d.filter)
	}
	d.MOVQ(start, d.cursor)
	for column := range (stripPixels-1)*d.stride + d.width {
		if column > 0 && column%2 == 0 {
			d.LEAQ(indexed(d.cursor, d.columnStep, 2, 0), d.cursor)
		}
		source := at(d.cursor, 0)
		if column%2 == 1 {
			source = indexed(d.cursor, d.columnStep, 1, 0)
		}
		absent := d.newLabel("absent")
		if padded {
			d.TESTQ(U32(1<<column), d.valid)
			d.JZ(absent)
		}
		d.VMOVUPS(source, input)
		for pixel, sum := range d.sums() {
			if tap := column - pixel*d.stride; tap >= 0 && tap < d.width {
				d.VFMADD231PS(weight(tap), input, sum)
			}
		}
		d.mark(absent)
	}
}

func (d *depthwise) finish() {
	operand := d.vector(stripPixels)
	d.scaleAndShift(d.sums(), d.channel, d.cursor, operand)
	d.ifSet(d.residual, d.cursor, func() {
		d.eachPixel(func(sum reg.Register, m Mem) { d.VADDPS(m, sum, sum) })
	})
	d.ifSet(d.field("clamp"), d.cursor, func() { d.clamp(d.sums(), operand, d.vector(stripPixels+1)) })
	d.ifSet(d.field("swish"), d.cursor, func() { d.swish(d.sums(), d.cursor) })
	d.ifSet(d.field("hardSwish"), d.cursor, func() { d.hardSwish(d.sums(), d.cursor) })
	d.MOVQ(d.output, d.cursor)
	d.eachPixel(func(sum reg.Register, m Mem) { d.VMOVUPS(sum, m) })
	d.ifSet(d.totals, d.row, func() {
		total := indexed(d.row, d.channel, 1, 0)
		d.VMOVUPS(total, operand)
		d.eachPixel(func(sum reg.Register, _ Mem) { d.VADDPS(sum, operand, operand) })
		d.VMOVUPS(operand, total)
	})
}

// eachPixel visits the strip's outputs in the line that cursor points to.
func (d *depthwise) eachPixel(visit func(sum reg.Register, m Mem)) {
	done := d.newLabel("pixels_done")
	for pixel, sum := range d.sums() {
		if pixel > 0 {
			d.CMPQ(d.count, U8(pixel))
			d.JEQ(done)
			d.ADDQ(d.pixelStep, d.cursor)
		}
		visit(sum, indexed(d.cursor, d.channel, 1, 0))
	}
	d.mark(done)
}
