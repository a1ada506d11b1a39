package neon

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A form is an instruction in Arm's syntax, with a name in braces for each field that an operand fills.
type form string

// opcodes holds the words of the forms, with their fields zero.
var opcodes = map[form]uint32{
	"fadd v{d}.4s, v{n}.4s, v{m}.4s":  0x4e20d400,
	"fsub v{d}.4s, v{n}.4s, v{m}.4s":  0x4ea0d400,
	"fmul v{d}.4s, v{n}.4s, v{m}.4s":  0x6e20dc00,
	"fdiv v{d}.4s, v{n}.4s, v{m}.4s":  0x6e20fc00,
	"fmax v{d}.4s, v{n}.4s, v{m}.4s":  0x4e20f400,
	"fmin v{d}.4s, v{n}.4s, v{m}.4s":  0x4ea0f400,
	"fmla v{d}.4s, v{n}.4s, v{m}.4s":  0x4e20cc00,
	"fmls v{d}.4s, v{n}.4s, v{m}.4s":  0x4ea0cc00,
	"faddp v{d}.4s, v{n}.4s, v{m}.4s": 0x6e20d400,
	"fcmeq v{d}.4s, v{n}.4s, v{m}.4s": 0x4e20e400,
	"fcmge v{d}.4s, v{n}.4s, v{m}.4s": 0x6e20e400,
	"fcmgt v{d}.4s, v{n}.4s, v{m}.4s": 0x6ea0e400,
	"cmtst v{d}.4s, v{n}.4s, v{m}.4s": 0x4ea08c00,
	"add v{d}.4s, v{n}.4s, v{m}.4s":   0x4ea08400,
	"sub v{d}.4s, v{n}.4s, v{m}.4s":   0x6ea08400,
	"zip1 v{d}.4s, v{n}.4s, v{m}.4s":  0x4e803800,
	"zip2 v{d}.4s, v{n}.4s, v{m}.4s":  0x4e807800,

	"fmla v{d}.4s, v{n}.4s, v{m}.s[{element}]": 0x4f801000,

	"and v{d}.16b, v{n}.16b, v{m}.16b":     0x4e201c00,
	"orr v{d}.16b, v{n}.16b, v{m}.16b":     0x4ea01c00,
	"eor v{d}.16b, v{n}.16b, v{m}.16b":     0x6e201c00,
	"bsl v{d}.16b, v{n}.16b, v{m}.16b":     0x6e601c00,
	"bit v{d}.16b, v{n}.16b, v{m}.16b":     0x6ea01c00,
	"bif v{d}.16b, v{n}.16b, v{m}.16b":     0x6ee01c00,
	"ext v{d}.16b, v{n}.16b, v{m}.16b, #8": 0x6e004000,
	"mov v{d}.16b, v{nm}.16b":              0x4ea01c00,
	"mvn v{d}.16b, v{n}.16b":               0x6e205800,
	"movi v{d}.2d, #0":                     0x6f00e400,

	"fsqrt v{d}.4s, v{n}.4s":  0x6ea1f800,
	"fneg v{d}.4s, v{n}.4s":   0x6ea0f800,
	"frintn v{d}.4s, v{n}.4s": 0x4e218800,
	"frintm v{d}.4s, v{n}.4s": 0x4e219800,
	"frintp v{d}.4s, v{n}.4s": 0x4ea18800,
	"scvtf v{d}.4s, v{n}.4s":  0x4e21d800,
	"fcvtzs v{d}.4s, v{n}.4s": 0x4ea1b800,
	"rev64 v{d}.4s, v{n}.4s":  0x4ea00800,
	"fcvtl v{d}.4s, v{n}.4h":  0x0e217800,
	"fcvtn v{d}.4h, v{n}.4s":  0x0e216800,
	"xtn v{d}.4h, v{n}.4s":    0x0e612800,
	"xtn v{d}.8b, v{n}.8h":    0x0e212800,
	"uxtl v{d}.8h, v{n}.8b":   0x2f08a400,
	"uxtl v{d}.4s, v{n}.4h":   0x2f10a400,
	"dup v{d}.4s, v{n}.s[0]":  0x4e040400,
	"dup v{d}.2d, v{n}.d[0]":  0x4e080400,
	"dup v{d}.4s, w{n}":       0x4e040c00,

	"shl v{d}.4s, v{n}.4s, #{left}":   0x4f205400,
	"ushr v{d}.4s, v{n}.4s, #{right}": 0x6f000400,
	"sshr v{d}.4s, v{n}.4s, #{right}": 0x4f000400,

	"add v{d}.16b, v{n}.16b, v{m}.16b":   0x4e208400,
	"add v{d}.8h, v{n}.8h, v{m}.8h":      0x4e608400,
	"sub v{d}.8h, v{n}.8h, v{m}.8h":      0x6e608400,
	"mul v{d}.8h, v{n}.8h, v{m}.8h":      0x4e609c00,
	"mul v{d}.4s, v{n}.4s, v{m}.4s":      0x4ea09c00,
	"addp v{d}.4s, v{n}.4s, v{m}.4s":     0x4ea0bc00,
	"zip1 v{d}.8h, v{n}.8h, v{m}.8h":     0x4e403800,
	"zip2 v{d}.8h, v{n}.8h, v{m}.8h":     0x4e407800,
	"uzp2 v{d}.8h, v{n}.8h, v{m}.8h":     0x4e405800,
	"smull v{d}.4s, v{n}.4h, v{m}.4h":    0x0e60c000,
	"smull2 v{d}.4s, v{n}.8h, v{m}.8h":   0x4e60c000,
	"tbl v{d}.16b, {v{n}.16b}, v{m}.16b": 0x4e000000,
	"shl v{d}.8h, v{n}.8h, #{left}":      0x4f105400,
	"ushr v{d}.8h, v{n}.8h, #{righth}":   0x6f000400,
	"sshr v{d}.8h, v{n}.8h, #{righth}":   0x4f000400,

	"sqxtn v{d}.4h, v{n}.4s":    0x0e614800,
	"sqxtn2 v{d}.8h, v{n}.4s":   0x4e614800,
	"sqxtn v{d}.8b, v{n}.8h":    0x0e214800,
	"sqxtn2 v{d}.16b, v{n}.8h":  0x4e214800,
	"sqxtun v{d}.8b, v{n}.8h":   0x2e212800,
	"sqxtun2 v{d}.16b, v{n}.8h": 0x6e212800,
	"uxtl2 v{d}.8h, v{n}.16b":   0x6f08a400,
	"sxtl v{d}.4s, v{n}.4h":     0x0f10a400,
	"sxtl2 v{d}.4s, v{n}.8h":    0x4f10a400,
	"dup v{d}.8h, v{n}.h[0]":    0x4e020400,

	"ldr q{d}, [x{n}, #{q}]": 0x3dc00000,
	"str q{d}, [x{n}, #{q}]": 0x3d800000,
	"ldr d{d}, [x{n}, #{x}]": 0xfd400000,
	"str d{d}, [x{n}, #{x}]": 0xfd000000,
	"ldr s{d}, [x{n}, #{s}]": 0xbd400000,
	"str s{d}, [x{n}, #{s}]": 0xbd000000,
	"ldr q{d}, [x{n}, x{m}]": 0x3ce06800,
	"str q{d}, [x{n}, x{m}]": 0x3ca06800,
	"ldr d{d}, [x{n}, x{m}]": 0xfc606800,
	"str d{d}, [x{n}, x{m}]": 0xfc206800,
	"ldr s{d}, [x{n}, x{m}]": 0xbc606800,
	"str s{d}, [x{n}, x{m}]": 0xbc206800,

	"ldp q{d}, q{second}, [x{n}, #{pair}]": 0xad400000,
	"stp q{d}, q{second}, [x{n}, #{pair}]": 0xad000000,
	"ld1 {v{d}.s}[{lane}], [x{n}], #4":     0x0ddf8000,
	"st1 {v{d}.s}[{lane}], [x{n}], #4":     0x0d9f8000,
	"st1 {v{d}.d}[1], [x{n}]":              0x4d008400,
	"ld1r {v{d}.4s}, [x{n}]":               0x4d40c800,
	"ld1r {v{d}.2d}, [x{n}]":               0x4d40cc00,
}

// doubleBit turns a form on four singles into the same on two doubles.
const doubleBit = 1 << 22

var fieldName = regexp.MustCompile(`\{[a-z]+\}`)

// encode returns the word and the text of an instruction, given its operands in the order of the form.
func encode(f form, operands ...int) (uint32, string) {
	word, ok := opcodes[f]
	if !ok {
		if word, ok = opcodes[form(strings.ReplaceAll(string(f), ".2d", ".4s"))]; !ok {
			panic(fmt.Sprintf("no encoding for %q", f))
		}
		word |= doubleBit
	}
	text := fieldName.ReplaceAllStringFunc(string(f), func(name string) string {
		x := operands[0]
		operands = operands[1:]
		word |= uint32(field(strings.Trim(name, "{}"), x))
		return strconv.Itoa(x)
	})
	return word, strings.Replace(text, ", #0]", "]", 1)
}

// field returns the bits that stand for an operand.
func field(name string, x int) int {
	place := func(x, unit, width, shift int) int {
		if x < 0 || x%unit != 0 || x/unit >= 1<<width {
			panic(fmt.Sprintf("%d doesn't fit the field %s", x, name))
		}
		return x / unit << shift
	}
	switch name {
	case "d":
		return place(x, 1, 5, 0)
	case "n":
		return place(x, 1, 5, 5)
	case "m", "left":
		return place(x, 1, 5, 16)
	case "nm":
		return field("n", x) | field("m", x)
	case "second":
		return place(x, 1, 5, 10)
	case "right":
		return place(64-x, 1, 6, 16)
	case "righth":
		return place(32-x, 1, 5, 16)
	case "element":
		return place(x>>1, 1, 1, 11) | x&1<<21
	case "lane":
		return place(x>>1, 1, 1, 30) | x&1<<12
	case "pair":
		return place(x, 16, 6, 15)
	case "q":
		return place(x, 16, 12, 10)
	case "x":
		return place(x, 8, 12, 10)
	case "s":
		return place(x, 4, 12, 10)
	}
	panic("no field is named " + name)
}
