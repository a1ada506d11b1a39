package neon

import (
	"github.com/mmcloughlin/avo/operand"
)

// packings narrow two vectors into one, and saturate.
var packings = map[string][2]form{
	"VPACKSSDW": {"sqxtn v{d}.4h, v{n}.4s", "sqxtn2 v{d}.8h, v{n}.4s"},
	"VPACKSSWB": {"sqxtn v{d}.8b, v{n}.8h", "sqxtn2 v{d}.16b, v{n}.8h"},
	"VPACKUSWB": {"sqxtun v{d}.8b, v{n}.8h", "sqxtun2 v{d}.16b, v{n}.8h"},
}

// extensions widen the halves of one register into a pair.
var extensions = map[string][2]form{
	"VPMOVZXBW": {"uxtl v{d}.8h, v{n}.8b", "uxtl2 v{d}.8h, v{n}.16b"},
	"VPMOVSXWD": {"sxtl v{d}.4s, v{n}.4h", "sxtl2 v{d}.4s, v{n}.8h"},
}

// wideProducts multiply 16-bit lanes into 32 bits, and then join two vectors of those.
var wideProducts = map[string]form{
	"VPMULHW":  "uzp2 v{d}.8h, v{n}.8h, v{m}.8h",
	"VPMADDWD": "addp v{d}.4s, v{n}.4s, v{m}.4s",
}

// integer emits the instructions on narrow integers that take several of Arm's, or returns false if this is none.
func (l *lowering) integer(ops []operand.Op) bool {
	switch opcode := l.current.Opcode; {
	case packings[opcode] != [2]form{}:
		packed := l.scratch()
		for half := range l.width() {
			l.word(packings[opcode][0], packed+half, l.number(ops[1])+half)
			l.word(packings[opcode][1], packed+half, l.number(ops[0])+half)
		}
		l.copy(l.number(ops[2]), packed)
	case extensions[opcode] != [2]form{}:
		out, in := l.number(ops[1]), l.number(ops[1])
		if m, ok := ops[0].(operand.Mem); ok {
			l.access("ld", in, 16, m)
		} else {
			in = l.number(ops[0])
		}
		l.word(extensions[opcode][1], out+1, in)
		l.word(extensions[opcode][0], out, in)
	case wideProducts[opcode] != "":
		b, a, out, low := l.inRegister(ops[0]), l.number(ops[1]), l.number(ops[2]), l.scratch()
		for half := range l.width() {
			l.word("smull v{d}.4s, v{n}.4h, v{m}.4h", low, a+half, b+half)
			l.word("smull2 v{d}.4s, v{n}.8h, v{m}.8h", out+half, a+half, b+half)
			l.word(wideProducts[opcode], out+half, low, out+half)
		}
	case opcode == "VPSHUFB":
		picks := l.inRegister(ops[0])
		for half := range l.width() {
			l.word("tbl v{d}.16b, {v{n}.16b}, v{m}.16b", l.number(ops[2])+half, l.number(ops[1])+half, picks+half)
		}
	case opcode == "VPBROADCASTW":
		for half := range l.width() {
			l.word("dup v{d}.8h, v{n}.h[0]", l.number(ops[1])+half, l.number(ops[0]))
		}
	default:
		return l.acrossHalves(ops)
	}
	return true
}

// acrossHalves emits the moves of a part of a register, or returns false if this is none.
func (l *lowering) acrossHalves(ops []operand.Op) bool {
	const move = "mov v{d}.16b, v{nm}.16b"
	switch opcode := l.current.Opcode; {
	case opcode == "VEXTRACTI128" && operand.IsMem(ops[2]):
		l.access("st", l.number(ops[1])+immediate(ops[0]), 16, ops[2].(operand.Mem))
	case opcode == "VEXTRACTI128":
		l.word(move, l.number(ops[2]), l.number(ops[1])+immediate(ops[0]))
	case opcode == "VPERM2I128":
		a, b, joined := l.number(ops[2]), l.number(ops[1]), l.scratch()
		for half := range 2 {
			l.word(move, joined+half, []int{a, a + 1, b, b + 1}[immediate(ops[0])>>(4*half)&0xf])
		}
		l.copy(l.number(ops[3]), joined)
	case opcode == "VPEXTRQ" && immediate(ops[0]) == 1:
		l.locate(ops[2].(operand.Mem), spare)
		l.word("st1 {v{d}.d}[1], [x{n}]", l.number(ops[1]), spare)
	case opcode == "VMOVQ" && operand.IsR64(ops[0]):
		l.line("FMOVD %s, F%d", l.place(ops[0]), l.number(ops[1]))
	default:
		return false
	}
	return true
}
