package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/tenon-ml/tenon/tools/asmgen/neon"
)

// isa describes an instruction set to the generators.
type isa struct {
	tag, suffix  string // For the names of files and of functions.
	lanes        int
	registers    int
	panelVectors int  // The width of a GEMM tile.
	arm          bool // Package neon lowers the instructions.
}

var (
	avx2   = isa{tag: "avx2", suffix: "AVX2", lanes: 8, registers: 16, panelVectors: 2}
	avx512 = isa{tag: "avx512", suffix: "AVX512", lanes: 16, registers: 32, panelVectors: 4}
	arm    = isa{tag: "neon", suffix: "NEON", lanes: 4, registers: 32, panelVectors: 4, arm: true}
	// Kernels that don't multiply by lanes use NEON's registers in pairs, which halves their scalar work.
	armPairs = isa{tag: "neon", suffix: "NEON", lanes: 8, registers: 16, arm: true}
)

func (i isa) architecture() string {
	if i.arm {
		return "arm64"
	}
	return "amd64"
}

func (i isa) vectorBytes() int { return 4 * i.lanes }

func (i isa) hasOpmasks() bool { return i.registers == 32 }

func (i isa) vector(n int) reg.Register {
	spec := map[int]reg.Spec{4: reg.S128, 8: reg.S256, 16: reg.S512}[i.lanes]
	return reg.Vector.Lookup(reg.Index(n), spec)
}

// emitter writes the functions of one file, on physical registers.
type emitter struct {
	*build.Context
	isa
	structName string
	labels     int
	savedMode  Mem
}

// args points to the kernel's struct throughout.
var args = reg.RAX

const flushDenormals = 0x8040 // FTZ and DAZ in MXCSR.

// begin starts a function whose parameter points to the named struct, and turns on the flushing of denormals.
func (e *emitter) begin(name, structName string) {
	e.structName, e.labels = structName, 0
	e.Function(name + e.suffix)
	e.Attributes(attr.NOSPLIT)
	e.SignatureExpr("func(c uintptr)")
	if e.arm {
		neon.FlushDenormals(e.Context)
		e.Load(e.Param("c"), args)
		return
	}
	e.savedMode = e.AllocLocal(8)
	e.STMXCSR(e.savedMode)
	e.MOVL(e.savedMode, reg.EAX)
	e.ORL(U32(flushDenormals), reg.EAX)
	e.MOVL(reg.EAX, e.savedMode.Offset(4))
	e.LDMXCSR(e.savedMode.Offset(4))
	e.Load(e.Param("c"), args)
}

func (e *emitter) end() {
	if e.arm {
		neon.RestoreMode(e.Context)
	} else {
		e.LDMXCSR(e.savedMode)
		e.VZEROUPPER()
	}
	e.RET()
}

// field addresses a field of the kernel's struct.
func (e *emitter) field(name string) Mem { return member(args, e.structName, name) }

func member(base reg.Register, structName, name string) Mem {
	return Mem{Symbol: Symbol{Name: structName + "_" + name}, Base: base}
}

// local returns a stack slot that starts as a copy of a field.
func (e *emitter) local(name string, via reg.Register) Mem {
	slot := e.AllocLocal(8)
	e.MOVQ(e.field(name), via)
	e.MOVQ(via, slot)
	return slot
}

func (e *emitter) newLabel(stem string) LabelRef {
	e.labels++
	return LabelRef(fmt.Sprintf("%s_%d", stem, e.labels))
}

func (e *emitter) mark(label LabelRef) { e.Label(string(label)) }

// here returns a new label for the current place.
func (e *emitter) here(stem string) LabelRef {
	label := e.newLabel(stem)
	e.mark(label)
	return label
}

// ifSet emits code that runs only if a word is not zero, and has the word in the given register.
func (e *emitter) ifSet(word Mem, into reg.Register, body func()) {
	skip := e.newLabel("skip")
	e.MOVQ(word, into)
	e.TESTQ(into, into)
	e.JZ(skip)
	body()
	e.mark(skip)
}

func (e *emitter) zero(v reg.Register) { e.VXORPS(v, v, v) }

// fetchToWrite asks for a line that is about to be written. PREFETCHW also takes it from the other cores, which the
// store would otherwise wait for. Go's assembler lacks it, so it is encoded here, for RCX, RDX, RBX, RSI and RDI.
func (e *emitter) fetchToWrite(base reg.Register, offset int) {
	if e.arm {
		e.PREFETCHT0(at(base, offset))
		return
	}
	const opcode, byteOffset, longOffset, extension = 0x0d0f, 1 << 6, 2 << 6, 1 << 3
	data := func(directive string, value Op) {
		e.Instruction(&ir.Instruction{Opcode: directive, Operands: []Op{value}})
	}
	operand := extension | int(base.(reg.Physical).PhysicalIndex())
	e.Commentf("PREFETCHW %s", at(base, offset).Asm())
	if offset < 128 {
		data("LONG", U32(opcode|(byteOffset|operand)<<16|offset<<24))
		return
	}
	data("WORD", U16(opcode))
	data("BYTE", U8(longOffset|operand))
	data("LONG", U32(offset))
}

// clamp bounds the registers by the fields low and high. The order of the operands lets NaN through.
func (e *emitter) clamp(values []reg.Register, low, high reg.Register) {
	e.VBROADCASTSS(e.field("low"), low)
	e.VBROADCASTSS(e.field("high"), high)
	for _, v := range values {
		e.VMAXPS(v, low, v)
		e.VMINPS(v, high, v)
	}
}

// eachVector emits a loop in which channel runs over the offsets of the vectors of a pixel, up to the field lastVector.
// The last one ends with the channels, and so may overlap the one before it.
func (e *emitter) eachVector(channel, temporary reg.Register, body func()) {
	done := e.newLabel("vectors_done")
	e.XORQ(channel, channel)
	next := e.here("next_vector")
	body()
	e.MOVQ(e.field("lastVector"), temporary)
	e.CMPQ(channel, temporary)
	e.JEQ(done)
	e.ADDQ(U8(e.vectorBytes()), channel)
	e.CMPQ(channel, temporary)
	e.CMOVQGT(temporary, channel)
	e.JMP(next)
	e.mark(done)
}

// scaleAndShift applies the fields scale and shift, if they are set, to vectors of the same channels.
func (e *emitter) scaleAndShift(values []reg.Register, channel, pointer, operand reg.Register) {
	apply := func(name string, op func(...Op)) {
		e.ifSet(e.field(name), pointer, func() {
			e.VMOVUPS(indexed(pointer, channel, 1, 0), operand)
			for _, v := range values {
				op(operand, v, v)
			}
		})
	}
	apply("scale", e.VMULPS)
	apply("shift", e.VADDPS)
}

func at(base reg.Register, offset int) Mem { return Mem{Base: base, Disp: offset} }

func indexed(base, index reg.Register, scale uint8, offset int) Mem {
	return Mem{Base: base, Index: index, Scale: scale, Disp: offset}
}
