package neon

import (
	"fmt"
	"strings"

	"github.com/mmcloughlin/avo/operand"
)

// ternaries gives Arm's mnemonic and arrangement for the instructions that differ only in the order of operands.
var ternaries = map[string]string{
	"VADDPS": "fadd.4s", "VSUBPS": "fsub.4s", "VMULPS": "fmul.4s", "VDIVPS": "fdiv.4s",
	"VADDPD": "fadd.2d", "VSUBPD": "fsub.2d", "VMULPD": "fmul.2d", "VDIVPD": "fdiv.2d",
	"VMAXPS": "fmax.4s", "VMINPS": "fmin.4s", "VHADDPS": "faddp.4s",
	"VFMADD231PS": "fmla.4s", "VFNMADD231PS": "fmls.4s", "VFMADD231PD": "fmla.2d",
	"VPADDD": "add.4s", "VPSUBD": "sub.4s", "VANDPS": "and.16b", "VORPS": "orr.16b", "VXORPS": "eor.16b",
	"VMAXPD": "fmax.2d", "VMINPD": "fmin.2d",
	"VPADDB": "add.16b", "VPADDW": "add.8h", "VPSUBW": "sub.8h", "VPMULLW": "mul.8h", "VPMULLD": "mul.4s",
	"VPUNPCKLWD": "zip1.8h", "VPUNPCKHWD": "zip2.8h", "VPUNPCKLDQ": "zip1.4s", "VPUNPCKHDQ": "zip2.4s",
	"VUNPCKLPS": "zip1.4s", "VUNPCKHPS": "zip2.4s", "VUNPCKLPD": "zip1.2d", "VUNPCKHPD": "zip2.2d",
}

var binaries = map[string]string{
	"VSQRTPS": "fsqrt.4s", "VSQRTPD": "fsqrt.2d", "VCVTDQ2PS": "scvtf.4s", "VCVTTPS2DQ": "fcvtzs.4s",
}

var shifts = map[string]form{
	"VPSLLW": "shl v{d}.8h, v{n}.8h, #{left}",
	"VPSRLW": "ushr v{d}.8h, v{n}.8h, #{righth}",
	"VPSRAW": "sshr v{d}.8h, v{n}.8h, #{righth}",
	"VPSLLD": "shl v{d}.4s, v{n}.4s, #{left}",
	"VPSRLD": "ushr v{d}.4s, v{n}.4s, #{right}",
	"VPSRAD": "sshr v{d}.4s, v{n}.4s, #{right}",
}

// vector emits a vector instruction, or returns false if this is none.
func (l *lowering) vector(ops []operand.Op) bool {
	switch opcode := l.current.Opcode; {
	case opcode == "VXORPS" && ops[0] == ops[1]:
		for half := range halves(ops[2]) {
			l.word("movi v{d}.2d, #0", l.number(ops[2])+half)
		}
	case ternaries[opcode] != "":
		l.apply(ternaries[opcode], l.number(ops[2]), l.number(ops[1]), l.inRegister(ops[0]))
	case binaries[opcode] != "":
		l.apply(binaries[opcode], l.number(ops[1]), l.number(ops[0]))
	case shifts[opcode] != "":
		for half := range halves(ops[2]) {
			l.word(shifts[opcode], l.number(ops[2])+half, l.number(ops[1])+half, immediate(ops[0]))
		}
	case opcode == "FMLALANE":
		l.word("fmla v{d}.4s, v{n}.4s, v{m}.s[{element}]", l.number(ops[3]), l.number(ops[2]), l.number(ops[1]),
			immediate(ops[0]))
	default:
		return l.composite(ops) || l.integer(ops) || l.transfer(ops)
	}
	return true
}

// composite emits the instructions that take several of Arm's, or a choice among them.
func (l *lowering) composite(ops []operand.Op) bool {
	if len(ops) == 0 || !operand.IsRegister(ops[len(ops)-1]) {
		return false
	}
	out := l.number(ops[len(ops)-1])
	switch l.current.Opcode {
	case "VMOVAPS":
		l.copy(out, l.number(ops[0]))
	case "VFMADD213PS":
		sum := l.scratch()
		l.copy(sum, l.number(ops[0]))
		l.apply("fmla.4s", sum, l.number(ops[1]), out)
		l.copy(out, sum)
	case "VFMSUB231PS":
		l.apply("fneg.4s", out, out)
		l.apply("fmla.4s", out, l.number(ops[1]), l.number(ops[0]))
	case "VROUNDPS":
		l.apply([]string{"frintn.4s", "frintm.4s", "frintp.4s"}[immediate(ops[0])&3], out, l.number(ops[1]))
	case "VCMPPS":
		l.compare(immediate(ops[0]), out, l.number(ops[2]), l.number(ops[1]))
	case "VBLENDVPS":
		l.choose(out, l.number(ops[0]), l.number(ops[1]), l.number(ops[2]))
	case "VPERMILPS":
		l.permute(immediate(ops[0]), out, l.number(ops[1]))
	case "SPREAD":
		bits := l.scratch()
		l.word("dup v{d}.4s, w{n}", bits, l.number(ops[0]))
		l.apply("cmtst.4s", out, bits, l.number(ops[1]))
	default:
		return false
	}
	return true
}

// width returns how many Arm registers the current instruction's result takes.
func (l *lowering) width() int { return halves(l.current.Operands[len(l.current.Operands)-1]) }

// apply emits an operation on whole registers, once for each half of the result.
func (l *lowering) apply(operation string, registers ...int) {
	mnemonic, arrangement, _ := strings.Cut(operation, ".")
	var fields []string
	for _, name := range "dnm"[:len(registers)] {
		fields = append(fields, fmt.Sprintf("v{%c}.%s", name, arrangement))
	}
	for range l.width() {
		l.word(form(mnemonic+" "+strings.Join(fields, ", ")), registers...)
		for i := range registers {
			registers[i]++
		}
	}
}

func (l *lowering) copy(to, from int) {
	for half := 0; to != from && half < l.width(); half++ {
		l.word("mov v{d}.16b, v{nm}.16b", to+half, from+half)
	}
}

// inRegister loads an operand if it is in memory.
func (l *lowering) inRegister(op operand.Op) int {
	m, ok := op.(operand.Mem)
	if !ok {
		return l.number(op)
	}
	r := l.scratch()
	l.access("ld", r, 16*l.width(), m)
	return r
}

func (l *lowering) compare(predicate, out, a, b int) {
	const equal, unordered, unequal, less, lessOrEqual = 0x00, 0x03, 0x04, 0x11, 0x12
	switch {
	case predicate == less:
		l.apply("fcmgt.4s", out, b, a)
	case predicate == lessOrEqual:
		l.apply("fcmge.4s", out, b, a)
	case predicate == equal:
		l.apply("fcmeq.4s", out, a, b)
	case predicate == unequal, predicate == unordered && a == b:
		l.apply("fcmeq.4s", out, a, b)
		l.apply("mvn.16b", out, out)
	default:
		panic("arm64 has no counterpart of this predicate yet")
	}
}

// choose picks the form of selection that overwrites the operand which the result replaces.
func (l *lowering) choose(out, mask, then, otherwise int) {
	switch out {
	case otherwise:
		l.apply("bit.16b", out, then, mask)
	case then:
		l.apply("bif.16b", out, otherwise, mask)
	default:
		l.copy(out, mask)
		l.apply("bsl.16b", out, then, otherwise)
	}
}

func (l *lowering) permute(pattern, out, in int) {
	const swapPairs, swapNeighbours = 0b01_00_11_10, 0b10_11_00_01
	switch pattern {
	case swapPairs:
		l.word("ext v{d}.16b, v{n}.16b, v{m}.16b, #8", out, in, in)
	case swapNeighbours:
		l.apply("rev64.4s", out, in)
	default:
		panic("arm64 has no counterpart of this permutation yet")
	}
}
