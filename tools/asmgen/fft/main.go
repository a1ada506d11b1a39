// Command fft generates the AVX2 and NEON assembly of internal/simd/fft.
//
// The kernels round as their portable twins do, without fused multiplies, so that a sequence's transform doesn't
// depend on which of the two its place in a batch leads to.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
	"github.com/mmcloughlin/avo/reg"

	"github.com/tenon-ml/tenon/tools/asmgen/neon"
)

const vectorSize = 32

func main() {
	stem := flag.String("stem", "../internal/simd/fft/butterfly", "the `path` of the files, up to the architecture")
	flag.Parse()
	if err := generate(*stem); err != nil {
		log.Fatal(err)
	}
}

func generate(stem string) error {
	c := build.NewContext()
	c.ConstraintExpr("!purego")
	for _, e := range []emitter{
		{c, 4, c.VADDPS, c.VSUBPS, c.VMULPS, c.VBROADCASTSS},
		{c, 8, c.VADDPD, c.VSUBPD, c.VMULPD, c.VBROADCASTSD},
	} {
		for radix := 2; radix <= 5; radix++ {
			e.function(fmt.Sprint("radix", radix),
				"yRe, yIm, xRe, xIm, twiddles, roots *byte, rows, width, run, part int",
				func() { e.butterflies(radix) })
		}
		e.function("mix", "aRe, aIm, bRe, bIm, factors *byte, width int", e.mix)
	}
	file, err := c.Result()
	if err != nil {
		return err
	}
	if err := pass.Compile.Execute(file); err != nil {
		return err
	}
	text, err := printer.NewGoAsm(printer.Config{Name: "tools/asmgen/fft"}).Print(file)
	if err != nil {
		return err
	}
	if err := os.WriteFile(stem+"_amd64.s", text, 0o600); err != nil {
		return err
	}
	file.Includes = []string{"textflag.h"}
	if text, err = neon.Print(file, "tools/asmgen/fft"); err != nil {
		return err
	}
	return os.WriteFile(stem+"_arm64.s", text, 0o600)
}

type instruction func(...operand.Op)

// An emitter writes the kernels of one precision.
type emitter struct {
	*build.Context
	size                  int // Of a number.
	add, sub, mul, spread instruction
}

func (e emitter) function(name, parameters string, body func()) {
	e.Function(fmt.Sprintf("%sFloat%d", name, 8*e.size))
	e.SignatureExpr("func(" + parameters + ")")
	body()
	e.VZEROUPPER()
	e.RET()
}

func (e emitter) word(name string) reg.Register { return e.Load(e.Param(name), e.GP64()) }

// number is a vector of complex numbers. Its parts are registers or memory.
type number struct{ re, im operand.Op }

func at(re, im, index reg.Register) number {
	return number{operand.Mem{Base: re, Index: index, Scale: 1}, operand.Mem{Base: im, Index: index, Scale: 1}}
}

// apply returns a op b, where a is a register.
func (e emitter) apply(op instruction, a, b operand.Op) operand.Op {
	out := e.YMM()
	op(b, a, out)
	return out
}

func (e emitter) plus(a, b number) number {
	return number{e.apply(e.add, a.re, b.re), e.apply(e.add, a.im, b.im)}
}

func (e emitter) minus(a, b number) number {
	return number{e.apply(e.sub, a.re, b.re), e.apply(e.sub, a.im, b.im)}
}

func (e emitter) move(dst, src number) number {
	e.VMOVUPS(src.re, dst.re)
	e.VMOVUPS(src.im, dst.im)
	return dst
}

func (e emitter) load(src number) number { return e.move(number{e.YMM(), e.YMM()}, src) }

// factor loads complex number i of a table into every lane.
func (e emitter) factor(table reg.Register, i int) number {
	w := number{e.YMM(), e.YMM()}
	e.spread(operand.Mem{Base: table, Disp: 2 * i * e.size}, w.re)
	e.spread(operand.Mem{Base: table, Disp: (2*i + 1) * e.size}, w.im)
	return w
}

func (e emitter) times(w, x number) number {
	return number{
		e.apply(e.sub, e.apply(e.mul, w.re, x.re), e.apply(e.mul, w.im, x.im)),
		e.apply(e.add, e.apply(e.mul, w.im, x.re), e.apply(e.mul, w.re, x.im)),
	}
}

// sweep runs body for each vector of width bytes, with its offset.
func (e emitter) sweep(width operand.Op, body func(offset reg.Register)) {
	offset := e.GP64()
	e.XORQ(offset, offset)
	e.Label("vector")
	body(offset)
	e.ADDQ(operand.U8(vectorSize), offset)
	e.CMPQ(offset, width)
	e.JL(operand.LabelRef("vector"))
}
