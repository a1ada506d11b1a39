package text

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

const punctuation = `[!"#$%&()\*\+,-\./:;<=>?@\[\\\]^_` + "`" + `{|}~\']`

func TestRegularExpressionsFollowRE2(t *testing.T) {
	var examples []example
	for _, c := range []struct{ pattern, rewrite, text, all, first string }{
		{`a*`, "-", "baaac", "-b-c-", "-baaac"},
		{``, "-", "aé", "-a-é-", "-aé"},
		{`\b`, "|", "ab c", "|ab| |c|", "|ab c"},
		{`.`, "-", "a\xffb\xe2\x82", "-\xff-\xe2\x82", "-\xffb\xe2\x82"},
		{`([^a])`, "-", "a\xffb", "a\xff-", "a\xff-"},
		{`\s+`, `<\0>`, "a \tb ", "a< \t>b< >", "a< \t>b "},
		{`(a)|b`, `\1\\$1`, "ab", `a\$1\$1`, `a\$1b`},
		{`a`, `\1`, "aa", "aa", "aa"},
		{`a`, `x\q`, "bab", "bxb", "bab"},
		{punctuation, "", "it's é-ok!", "its éok", "its é-ok!"},
	} {
		examples = append(examples,
			example{"StaticRegexReplace", ops.Attrs{"pattern": c.pattern, "rewrite": c.rewrite},
				tensors{str(c.text)}, tensors{str(c.all)}},
			example{"RegexReplace", ops.Attrs{"replace_global": false},
				tensors{str(c.text), str(c.pattern), str(c.rewrite)}, tensors{str(c.first)}})
	}
	check(t, append(examples, example{"RegexFullMatch", nil, tensors{strs("ab", "a\xff", "a\n", "b"), str(`a|a.*?`)},
		tensors{dense.Vector(true, false, false, false)}}))
}

func FuzzScannersMatchTheEngine(f *testing.F) {
	for _, pattern := range []string{punctuation, `\s+`, `[^a-z]+`, `\pL`, `<br />`, `é`, `(?s).`, `(?i)k`, `[a-c]+?`} {
		f.Add(pattern, "Ké, <br /> \xff\xe2\x82 abc\n日本!", true)
		f.Add(pattern, "\ufffd  k.", false)
	}
	f.Fuzz(func(t *testing.T, source, text string, everywhere bool) {
		p, err := compilePattern(source, false)
		if err != nil || p.mixesReplacements(text) {
			return
		}
		r := replacer{p, parseRewrite(`<\0>`), everywhere, 1 << 30}
		if got, want := r.replace(new(slab), text), r.replaceByEngine(new(slab), text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

// mixesReplacements reports whether the engine can't tell U+FFFD from the stray bytes of text.
func (p *pattern) mixesReplacements(text string) bool {
	return !utf8.ValidString(text) && (strings.Contains(text, "\ufffd") || p.engineFor(text).MatchString("\xff"))
}

func FuzzDecodersAdvance(f *testing.F) {
	f.Add("\xff\xfe\x00\xd8a\xf0\x9f")
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"UTF-8", "UTF-16", "UTF-32", "ascii", "cp1251"} {
			decode := decoderFor(name)
			for at := 0; at < len(text); {
				r, size := decode(text, at)
				if at += size; size < 1 || at > len(text) || r >= 0 && !utf8.ValidRune(r) {
					t.Fatalf("%s gave %U of %d bytes, up to %d", name, r, size, at)
				}
			}
		}
	})
}
