package text

import (
	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/tenon-ml/tenon/internal/numeral"
	"github.com/tenon-ml/tenon/internal/ops"
)

// letterCase is a case to change to.
type letterCase struct {
	from    byte // The first ASCII letter that changes.
	unicode func(language.Tag, ...cases.Option) cases.Caser
}

var lower, upper = letterCase{'A', cases.Lower}, letterCase{'a', cases.Upper}

func changeCase(to letterCase) ops.Builder {
	return func(n *ops.Node) ops.Kernel {
		switch encoding := n.String("encoding"); encoding {
		case "":
			return elementwise(to.changeASCII)
		case "utf-8":
			return elementwise(to.changeUnicode)
		default:
			n.Invalidf(`the encoding must be "" or "utf-8", and is %q`, encoding)
			return ops.Kernel{}
		}
	}
}

func (to letterCase) changeASCII(out, in []string) {
	memory := slab{hint: totalLen(in)}
	for i, text := range in {
		first := 0
		for first < len(text) && text[first]-to.from >= 26 {
			first++
		}
		if out[i] = text; first == len(text) {
			continue
		}
		built := append(memory.open(), text...)
		for j, c := range built[first:] {
			var flip byte
			if c-to.from < 26 {
				flip = 'a' ^ 'A'
			}
			built[first+j] = c ^ flip
		}
		out[i] = memory.seal(built)
	}
}

func (to letterCase) changeUnicode(out, in []string) {
	to.changeASCII(out, in)
	var caser *cases.Caser
	for i, text := range in {
		if isASCII(text) {
			continue
		}
		if caser == nil {
			caser = new(to.unicode(language.Und))
		}
		out[i] = caser.String(repairUTF8(text))
	}
}

func isASCII(text string) bool {
	var bits byte
	for i := range len(text) {
		bits |= text[i]
	}
	return bits < 0x80
}

func strip(*ops.Node) ops.Kernel {
	return elementwise(func(out, in []string) {
		for i, text := range in {
			out[i] = numeral.Trim(text)
		}
	})
}
