package main

import (
	"fmt"
	"math"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/tenon-ml/tenon/tools/asmgen/neon"
)

// A gen emits the kernels of one instruction set.
type gen struct {
	*build.Context
	isa
	labels    int
	constants []uint32
	offsets   map[uint32]int
}

// wide reports whether the set is AVX-512, with its mask registers and 32 vector registers.
func (g *gen) wide() bool { return g.lanes == 16 }

// arm reports whether the set is NEON, to which package neon lowers the instructions.
func (g *gen) arm() bool { return g.lanes == 4 }

// opmasks reports whether K registers choose the lanes of loads and stores, and whether stores can narrow.
func (g *gen) opmasks() bool { return g.wide() || g.arm() }

func (g *gen) vector() reg.VecVirtual {
	switch {
	case g.wide():
		return g.ZMM()
	case g.arm():
		return g.XMM()
	}
	return g.YMM()
}

// argument returns the address of a parameter.
func (g *gen) argument(name string) operand.Mem {
	basic, err := g.Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return basic.Addr
}

// word loads an integer or pointer parameter.
func (g *gen) word(name string) reg.GPVirtual { return g.copyOf(g.argument(name)) }

// stride loads a count of 32-bit elements as one of bytes.
func (g *gen) stride(name string) reg.GPVirtual {
	r := g.word(name)
	g.SHLQ(operand.U8(2), r)
	return r
}

func (g *gen) copyOf(source operand.Op) reg.GPVirtual {
	r := g.GP64()
	g.MOVQ(source, r)
	return r
}

// advance moves pointers on by n 32-bit elements.
func (g *gen) advance(n reg.Register, pointers ...reg.Register) {
	for _, p := range pointers {
		g.LEAQ(operand.Mem{Base: p, Index: n, Scale: 4}, p)
	}
}

func (g *gen) broadcast(from operand.Mem) value {
	r := g.vector()
	g.VBROADCASTSS(from, r)
	return value{r}
}

// number loads a float32 constant into every lane.
func (g *gen) number(x float64) value { return g.bits(math.Float32bits(float32(x))) }

// bits loads a bit pattern into every lane.
func (g *gen) bits(pattern uint32) value {
	offset, ok := g.offsets[pattern]
	if !ok {
		offset = 4 * len(g.constants)
		g.offsets[pattern] = offset
		if g.constants = append(g.constants, pattern); g.arm() { // Its broadcasts take no offset.
			g.constants = append(g.constants, pattern, pattern, pattern)
		}
	}
	if g.arm() {
		return g.constantVector(offset)
	}
	return g.broadcast(constantAt(offset))
}

func constantAt(offset int) operand.Mem {
	return operand.NewDataAddr(operand.NewStaticSymbol("constants"), offset)
}

func (g *gen) constantVector(offset int) value {
	return g.each(1, func(_ int, out reg.VecVirtual) { g.VMOVUPS(constantAt(offset), out) })
}

// laneBits is the first of NEON's constants.
var laneBits = []uint32{1, 2, 4, 8}

// emitData writes the constants and, for AVX2, a table in which every run of eight words is the mask of a tail.
func (g *gen) emitData() {
	g.table("constants", g.constants)
	if !g.opmasks() {
		masks := make([]uint32, 2*g.lanes)
		for i := range g.lanes {
			masks[i] = math.MaxUint32
		}
		g.table("masks", masks)
	}
}

func (g *gen) table(name string, words []uint32) {
	g.StaticGlobal(name)
	g.DataAttributes(attr.RODATA | attr.NOPTR)
	for _, w := range words {
		g.AppendDatum(operand.U32(w))
	}
}

func (g *gen) label(purpose string) operand.LabelRef {
	g.labels++
	return operand.LabelRef(fmt.Sprintf("%s%d", purpose, g.labels))
}

func (g *gen) place(l operand.LabelRef) { g.Label(string(l)) }

// repeat runs body count times, at least once, and uses up the register.
func (g *gen) repeat(count reg.Register, body func()) {
	top := g.label("repeat")
	g.place(top)
	body()
	g.DECQ(count)
	g.JNZ(top)
}

// ifNonzero runs body unless the word is zero.
func (g *gen) ifNonzero(word operand.Op, body func()) {
	skip := g.label("skip")
	g.CMPQ(word, operand.U8(0))
	g.JE(skip)
	body()
	g.place(skip)
}

// flushing runs body with denormal operands and results taken as zero, as TensorFlow does. Multiplying them costs some
// processors over a hundred cycles. Go needs the mode off again afterwards.
func (g *gen) flushing(body func()) {
	if g.arm() {
		neon.FlushDenormals(g.Context)
		body()
		neon.RestoreMode(g.Context)
		return
	}
	const flushToZero, denormalsAreZero = 1 << 15, 1 << 6
	saved := g.AllocLocal(8)
	mode := g.GP32()
	g.VSTMXCSR(saved)
	g.MOVL(saved, mode)
	g.ORL(operand.U32(flushToZero|denormalsAreZero), mode)
	g.MOVL(mode, saved.Offset(4))
	g.VLDMXCSR(saved.Offset(4))
	body()
	g.VLDMXCSR(saved)
}

// flushingIf is [gen.flushing] for kernels of which only some multiply.
func (g *gen) flushingIf(multiplies bool, body func()) {
	if multiplies {
		g.flushing(body)
	} else {
		body()
	}
}
