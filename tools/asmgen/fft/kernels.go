package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// butterflies emits a stage over rows of width bytes. Rows are run bytes apart, and a butterfly's inputs part bytes.
func (e emitter) butterflies(radix int) {
	yRe, yIm, xRe, xIm, twiddles := e.word("yRe"), e.word("yIm"), e.word("xRe"), e.word("xIm"), e.word("twiddles")
	roots, rows, width, run, part := e.word("roots"), e.word("rows"), e.word("width"), e.word("run"), e.word("part")
	e.Label("row")
	e.sweep(width, func(offset reg.Register) {
		index := func(stride reg.Register, n int) reg.Register {
			r := e.GP64()
			e.IMUL3Q(operand.U8(n), stride, r)
			e.ADDQ(offset, r)
			return r
		}
		input := func(t int) number { return e.load(at(xRe, xIm, index(part, t))) }
		output := func(k int, x number) {
			if k > 0 {
				x = e.times(e.factor(twiddles, k-1), x)
			}
			e.move(at(yRe, yIm, index(run, k)), x)
		}
		switch radix {
		case 2:
			a, b := input(0), input(1)
			output(0, e.plus(a, b))
			output(1, e.minus(a, b))
		case 4:
			e.radix4(input, output)
		default:
			e.oddRadix(radix, roots, input, output)
		}
	})
	step := e.GP64()
	e.IMUL3Q(operand.U8(radix), run, step)
	e.ADDQ(step, yRe)
	e.ADDQ(step, yIm)
	e.ADDQ(run, xRe)
	e.ADDQ(run, xIm)
	e.ADDQ(operand.U8(2*(radix-1)*e.size), twiddles)
	e.DECQ(rows)
	e.JNZ(operand.LabelRef("row"))
}

func (e emitter) radix4(input func(t int) number, output func(k int, x number)) {
	a, c := input(0), input(2)
	even, less := e.plus(a, c), e.minus(a, c)
	b, d := input(1), input(3)
	odd, turn := e.plus(b, d), e.minus(number{b.im, d.re}, number{d.im, b.re})
	output(0, e.plus(even, odd))
	output(2, e.minus(even, odd))
	output(1, e.plus(less, turn))
	output(3, e.minus(less, turn))
}

// oddRadix keeps the sums and differences on the stack, for want of registers.
func (e emitter) oddRadix(radix int, roots reg.Register, input func(t int) number, output func(k int, x number)) {
	spill := func(x number) number { return e.move(number{e.AllocLocal(vectorSize), e.AllocLocal(vectorSize)}, x) }
	sums, differences := make([]number, radix/2+1), make([]number, radix/2+1)
	total := input(0)
	for t := 1; t <= radix/2; t++ {
		a, b := input(t), input(radix-t)
		sum := e.plus(a, b)
		sums[t], differences[t], total = spill(sum), spill(e.minus(a, b)), e.plus(total, sum)
	}
	output(0, total)
	for k := 1; k <= radix/2; k++ {
		zero := e.YMM()
		e.VXORPS(zero, zero, zero)
		even, odd := input(0), number{zero, zero}
		for t := 1; t <= radix/2; t++ {
			r := e.factor(roots, t*k%radix)
			even = e.plus(even, number{e.apply(e.mul, r.re, sums[t].re), e.apply(e.mul, r.re, sums[t].im)})
			odd = number{
				e.apply(e.sub, odd.re, e.apply(e.mul, r.im, differences[t].im)),
				e.apply(e.add, odd.im, e.apply(e.mul, r.im, differences[t].re)),
			}
		}
		output(k, e.plus(even, odd))
		output(radix-k, e.minus(even, odd))
	}
}

// mix emits mixMirrored. Its factors are the twiddle, and then a half in both parts.
func (e emitter) mix() {
	aRe, aIm, bRe, bIm, factors := e.word("aRe"), e.word("aIm"), e.word("bRe"), e.word("bIm"), e.word("factors")
	w, half := e.factor(factors, 0), e.factor(factors, 1)
	halved := func(re, im operand.Op) number {
		return number{e.apply(e.mul, re, half.re), e.apply(e.mul, im, half.im)}
	}
	e.sweep(e.word("width"), func(offset reg.Register) {
		a, b := e.load(at(aRe, aIm, offset)), e.load(at(bRe, bIm, offset))
		plus, minus := e.plus(a, b), e.minus(a, b)
		sum, turned := halved(plus.re, minus.im), e.times(w, halved(minus.re, plus.im))
		e.move(at(aRe, aIm, offset), e.plus(sum, turned))
		e.move(at(bRe, bIm, offset), e.minus(number{sum.re, turned.im}, number{turned.re, sum.im}))
	})
}
