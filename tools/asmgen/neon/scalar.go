package neon

import (
	"fmt"
	"math/bits"
	"strconv"
	"strings"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// conditions maps the endings of x86's jumps and conditional moves to Arm's.
var conditions = map[string]string{
	"E": "EQ", "EQ": "EQ", "Z": "EQ", "NE": "NE", "NZ": "NE", "L": "LT", "LT": "LT", "G": "GT", "GT": "GT", "GE": "GE",
}

const flushToZero = 1 << 24 // In FPCR.

func (l *lowering) scalar(ops []operand.Op) {
	switch opcode := l.current.Opcode; opcode {
	case "VZEROUPPER":
	case "RET":
		l.line("RET")
	case "JMP":
		l.line("B %s", ops[0].Asm())
	case "FLUSH":
		l.line("MRS FPCR, R%d", savedMode)
		l.line("ORR $%#x, R%d, R%d", flushToZero, savedMode, spare)
		l.line("MSR R%d, FPCR", spare)
	case "RESTORE":
		l.line("MSR R%d, FPCR", savedMode)
	case "MOVQ", "KMOVW":
		l.line("MOVD %s, %s", l.place(ops[0]), l.place(ops[1]))
	case "KXNORW":
		l.line("MOVD $-1, %s", l.place(ops[2]))
	case "XORQ", "XORL":
		if ops[0].Asm() != ops[1].Asm() {
			panic("only clearing is supported")
		}
		l.line("MOVD ZR, %s", l.place(ops[1]))
	case "LEAQ":
		l.locate(ops[0].(operand.Mem), l.number(ops[1]))
	case "ADDQ", "SUBQ", "ANDQ":
		l.update(opcode[:3], ops[0], ops[1])
	case "INCQ":
		l.update("ADD", operand.U8(1), ops[0])
	case "DECQ":
		l.update("SUB", operand.U8(1), ops[0])
	case "SHLQ":
		l.update("LSL", ops[0], ops[1])
	case "IMULQ":
		l.update("MUL", ops[0], ops[1])
	case "IMUL3Q":
		l.line("MOVD %s, R%d", l.place(ops[0]), spare)
		l.line("MUL R%d, %s, %s", spare, l.place(ops[1]), l.place(ops[2]))
	case "BZHIQ":
		l.line("MOVD $-1, R%d", spare)
		l.line("LSL %s, R%d", l.place(ops[0]), spare)
		l.line("BIC R%d, %s, %s", spare, l.place(ops[1]), l.place(ops[2]))
	case "CMPQ":
		left := l.value(ops[0], spare)
		l.line("CMP %s, %s", l.value(ops[1], address), left)
	case "TESTQ", "BTQ":
		l.branchIfClear(ops[0], ops[1])
	case "PREFETCHT0":
		l.line("PRFM %s, PLDL1KEEP", l.place(ops[0]))
	case "PREFETCHT1":
		l.line("PRFM %s, PLDL2KEEP", l.place(ops[0]))
	default:
		if condition, ok := conditions[strings.TrimPrefix(opcode, "J")]; ok {
			l.line("B%s %s", condition, ops[0].Asm())
		} else if condition, ok := conditions[strings.TrimPrefix(opcode, "CMOVQ")]; ok {
			l.line("CSEL %s, %s, %[3]s, %[3]s", condition, l.place(ops[0]), l.place(ops[1]))
		} else {
			panic("arm64 has no counterpart yet")
		}
	}
}

// update computes dst = dst op src, and sets the flags if a branch reads them.
func (l *lowering) update(op string, src, dst operand.Op) {
	if l.next != nil && l.next.IsConditional {
		op += "S"
	}
	result := l.value(dst, spare)
	l.line("%s %s, %s", op, l.value(src, address), result)
	if operand.IsMem(dst) {
		l.line("MOVD %s, %s", result, l.place(dst))
	}
}

// branchIfClear joins a test of a register, or of one of its bits, with the jump that follows.
func (l *lowering) branchIfClear(what, tested operand.Op) {
	l.done = l.next
	r, target := l.place(tested), l.next.Operands[0].Asm()
	switch pair := l.current.Opcode + " " + l.next.Opcode; {
	case pair == "BTQ JCC":
		l.line("TBZ $%d, %s, %s", immediate(what), r, target)
	case pair == "TESTQ JZ" && what.Asm() == tested.Asm():
		l.line("CBZ %s, %s", r, target)
	case pair == "TESTQ JZ" && bits.OnesCount(uint(immediate(what))) == 1:
		l.line("TBZ $%d, %s, %s", bits.TrailingZeros(uint(immediate(what))), r, target)
	default:
		panic("arm64 has no counterpart of " + pair + " yet")
	}
}

func immediate(op operand.Op) int {
	n, err := strconv.ParseInt(strings.TrimPrefix(op.Asm(), "$"), 0, 64)
	if err != nil {
		panic(err)
	}
	return int(n)
}

// value returns a number or a register. It loads an operand in memory into the register via.
func (l *lowering) value(op operand.Op, via int) string {
	if !operand.IsMem(op) {
		return l.place(op)
	}
	l.line("MOVD %s, R%d", l.place(op), via)
	return fmt.Sprint("R", via)
}

// linkSize is what Go keeps at the bottom of a frame.
const linkSize = 8

// place returns an operand in Go's syntax.
func (l *lowering) place(op operand.Op) string {
	m, inMemory := op.(operand.Mem)
	switch {
	case operand.IsRegister(op):
		return fmt.Sprint("R", l.number(op))
	case !inMemory:
		return fmt.Sprint("$", immediate(op))
	case m.Base == reg.FramePointer:
		return m.Asm()
	case m.Base == reg.StackPointer:
		return fmt.Sprintf("%d(RSP)", linkSize+m.Disp)
	case isField(m):
		return fmt.Sprintf("%s(R%d)", fieldOffset(m), l.number(m.Base))
	}
	base, offset := l.split(m)
	return fmt.Sprintf("%d(R%d)", offset, base)
}

// isField reports whether an offset is a name from go_asm.h.
func isField(m operand.Mem) bool { return m.Symbol.Name != "" && !m.Symbol.Static }

func fieldOffset(m operand.Mem) string {
	if m.Disp == 0 {
		return m.Symbol.Name
	}
	return fmt.Sprintf("(%s+%d)", m.Symbol.Name, m.Disp)
}

// split reduces an address to a register and an offset.
func (l *lowering) split(m operand.Mem) (base, offset int) {
	var sum string
	switch {
	case m.Symbol.Static:
		if l.table != "" && l.table != m.Symbol.String() {
			panic("a function can have only one table")
		}
		l.table = m.Symbol.String()
		return tableBase, m.Disp
	case m.Base == reg.StackPointer:
		sum, offset = fmt.Sprintf("$%d, RSP", linkSize), m.Disp
	case isField(m):
		sum = fmt.Sprintf("$%s, R%d", fieldOffset(m), l.number(m.Base))
	case m.Index != nil:
		sum, offset = l.indexing(m), m.Disp
	default:
		return l.number(m.Base), m.Disp
	}
	if sum != l.inAddress {
		l.line("ADD %s, R%d", sum, address)
		l.inAddress = sum
	}
	return address, offset
}

func (l *lowering) indexing(m operand.Mem) string {
	if m.Scale == 1 {
		return fmt.Sprintf("R%d, R%d", l.number(m.Index), l.number(m.Base))
	}
	return fmt.Sprintf("R%d<<%d, R%d", l.number(m.Index), bits.TrailingZeros8(m.Scale), l.number(m.Base))
}

// locate puts an address in a register.
func (l *lowering) locate(m operand.Mem, into int) {
	if m.Index != nil && m.Disp == 0 {
		l.line("ADD %s, R%d", l.indexing(m), into)
		return
	}
	base, offset := l.split(m)
	l.line("ADD $%d, R%d, R%d", offset, base, into)
}
