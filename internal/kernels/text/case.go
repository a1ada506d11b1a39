package text

import (
	"strings"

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

// recentPairs are the runs of capitals and small letters that Unicode 16 and 17 paired, which TensorFlow knows
// and Go's tables may not.
var recentPairs = [...]struct{ capital, small, count rune }{
	{0x1c89, 0x1c8a, 1}, {0xa7cb, 0x264, 1}, {0xa7cc, 0xa7cd, 1}, {0xa7da, 0xa7db, 1}, {0xa7dc, 0x19b, 1},
	{0xa7ce, 0xa7cf, 1}, {0xa7d2, 0xa7d3, 1}, {0xa7d4, 0xa7d5, 1}, {0x10d50, 0x10d70, 22}, {0x16ea0, 0x16ebb, 25},
}

func (to letterCase) changeRecent(r rune) rune {
	for _, run := range recentPairs {
		from, into := run.capital, run.small
		if to.from == 'a' {
			from, into = into, from
		}
		if r >= from && r < from+run.count {
			return r - from + into
		}
	}
	return r
}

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
		if end := strings.IndexByte(text, 0); end >= 0 { // TensorFlow reads it as a C string.
			text, out[i] = text[:end], out[i][:end]
		}
		if isASCII(text) {
			continue
		}
		if caser == nil {
			caser = new(to.unicode(language.Und))
		}
		out[i] = strings.Map(to.changeRecent, caser.String(repairUTF8(text)))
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
