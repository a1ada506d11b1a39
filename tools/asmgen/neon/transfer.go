package neon

import (
	"cmp"
	"fmt"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A resizing moves four narrow elements between memory and the lanes of a register.
type resizing struct {
	bytes int // In memory.
	steps []form
}

var widenings = map[string]resizing{
	"VPMOVZXBD": {4, []form{"uxtl v{d}.8h, v{n}.8b", "uxtl v{d}.4s, v{n}.4h"}},
	"VPMOVZXWD": {8, []form{"uxtl v{d}.4s, v{n}.4h"}},
	"VCVTPH2PS": {8, []form{"fcvtl v{d}.4s, v{n}.4h"}},
}

var narrowings = map[string]resizing{
	"VPMOVDB":   {4, []form{"xtn v{d}.4h, v{n}.4s", "xtn v{d}.8b, v{n}.8h"}},
	"VPMOVDW":   {8, []form{"xtn v{d}.4h, v{n}.4s"}},
	"VCVTPS2PH": {8, []form{"fcvtn v{d}.4h, v{n}.4s"}},
}

// transfer emits a load or a store of a vector register, or returns false if this is none.
func (l *lowering) transfer(ops []operand.Op) bool {
	opcode := l.current.Opcode
	if w, ok := widenings[opcode]; ok {
		r := l.number(ops[1])
		l.access("ld", r, w.bytes, ops[0].(operand.Mem))
		for _, step := range w.steps {
			l.word(step, r, r)
		}
		return true
	}
	if n, ok := narrowings[opcode]; ok {
		r, narrow := l.number(ops[len(ops)-2]), l.scratch()
		for _, step := range n.steps {
			l.word(step, narrow, r)
			r = narrow
		}
		l.access("st", narrow, n.bytes, ops[len(ops)-1].(operand.Mem))
		return true
	}
	switch opcode {
	case "VMOVUPS", "VMOVDQU", "VMOVQ", "VMOVSD", "VMOVSS":
		l.move(ops)
	case "VBROADCASTSS":
		l.broadcast(l.number(ops[1]), ops[0].(operand.Mem), "FMOVS", "4s")
	case "VBROADCASTSD", "VMOVDDUP":
		l.broadcast(l.number(ops[1]), ops[0].(operand.Mem), "FMOVD", "2d")
	case "VEXTRACTPS":
		l.locate(ops[2].(operand.Mem), spare)
		l.lane("st", l.number(ops[1]), immediate(ops[0]))
	default:
		return false
	}
	return true
}

func (l *lowering) move(ops []operand.Op) {
	direction, r, place := "st", ops[0], ops[len(ops)-1]
	if operand.IsMem(r) {
		direction, r, place = "ld", place, r
	}
	if len(ops) == 3 {
		l.firstLanes(direction, l.number(r), l.number(ops[1]), place.(operand.Mem))
		return
	}
	bytes := cmp.Or(map[string]int{"VMOVQ": 8, "VMOVSD": 8, "VMOVSS": 4}[l.current.Opcode], 16*halves(r))
	l.access(direction, l.number(r), bytes, place.(operand.Mem))
}

// access loads or stores the first bytes of a register, or a pair. The direction is "ld" or "st".
func (l *lowering) access(direction string, r, bytes int, m operand.Mem) {
	single := direction + map[int]string{4: "r s{d}", 8: "r d{d}", 16: "r q{d}"}[bytes]
	if bytes <= 16 && m.Index != nil && m.Scale == 1 && m.Disp == 0 {
		l.word(form(single+", [x{n}, x{m}]"), r, l.number(m.Base), l.number(m.Index))
		return
	}
	const pairReach = 1 << 10
	base, offset := l.split(m)
	if offset < 0 || offset%min(bytes, 16) != 0 {
		l.line("ADD $%d, R%d, R%d", offset, base, spare)
		base, offset = spare, 0
	}
	switch {
	case bytes <= 16:
		l.word(form(single+", [x{n}, #{"+map[int]string{4: "s", 8: "x", 16: "q"}[bytes]+"}]"), r, base, offset)
	case offset < pairReach:
		l.word(form(direction+"p q{d}, q{second}, [x{n}, #{pair}]"), r, r+1, base, offset)
	default:
		l.access(direction, r, 16, m)
		l.access(direction, r+1, 16, m.Offset(16))
	}
}

// firstLanes moves lanes up to the first that a mask leaves out. A load clears the others.
func (l *lowering) firstLanes(direction string, r, mask int, m operand.Mem) {
	l.labels++
	done := fmt.Sprint("lanes_done_", l.labels)
	if l.locate(m, spare); direction == "ld" {
		l.word("movi v{d}.2d, #0", r)
	}
	for lane := range 4 {
		l.line("TBZ $%d, R%d, %s", lane, mask, done)
		l.lane(direction, r, lane)
	}
	l.mark(done)
}

// lane moves one lane at the address in the spare register, and steps past it.
func (l *lowering) lane(direction string, r, lane int) {
	l.word(form(direction+"1 {v{d}.s}[{lane}], [x{n}], #4"), r, lane, spare)
}

func (l *lowering) broadcast(r int, m operand.Mem, load, arrangement string) {
	if m.Base == reg.FramePointer {
		l.line("%s %s, F%d", load, m.Asm(), r)
		l.word(form(fmt.Sprintf("dup v{d}.%s, v{n}.%s[0]", arrangement, arrangement[1:])), r, r)
		return
	}
	base, offset := l.split(m)
	if offset != 0 {
		l.line("ADD $%d, R%d, R%d", offset, base, spare)
		base = spare
	}
	for half := range l.width() {
		l.word(form("ld1r {v{d}."+arrangement+"}, [x{n}]"), r+half, base)
	}
}
