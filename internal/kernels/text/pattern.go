package text

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/tenon-ml/tenon/internal/ops"
)

// pattern is a regular expression with RE2's meaning.
type pattern struct {
	source string
	engine *regexp.Regexp
	// strict is for text that is not UTF-8. Go reads a stray byte as U+FFFD, where RE2 matches it with nothing.
	strict func() *regexp.Regexp
	// scan, unless it is nil, finds the first match faster than the engine, or returns a negative start.
	scan func(text string) (start, end int)
}

// compilePattern returns a pattern, which matches only entire strings if whole is set.
func compilePattern(source string, whole bool) (*pattern, error) {
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, ops.Invalidf("the pattern %q is not valid: %v", source, err)
	}
	p, expression := &pattern{source: strings.Clone(source)}, source
	if whole {
		anchored := []*syntax.Regexp{{Op: syntax.OpBeginText}, tree, {Op: syntax.OpEndText}}
		tree = &syntax.Regexp{Op: syntax.OpConcat, Sub: anchored}
		expression = tree.String()
	}
	if p.engine, err = regexp.Compile(expression); err != nil {
		return nil, ops.Invalidf("the pattern %q is not valid: %v", source, err)
	}
	p.scan = scannerFor(tree)
	p.strict = sync.OnceValue(func() *regexp.Regexp {
		excludeReplacement(tree)
		if strict, err := regexp.Compile(tree.String()); err == nil {
			return strict
		}
		return p.engine // The longer classes took it past Go's limit on size.
	})
	return p, nil
}

func (p *pattern) engineFor(text string) *regexp.Regexp {
	if utf8.ValidString(text) {
		return p.engine
	}
	return p.strict()
}

// excludeReplacement takes U+FFFD out of every class of an expression.
func excludeReplacement(tree *syntax.Regexp) {
	for pending := []*syntax.Regexp{tree}; len(pending) > 0; pending = pending[1:] {
		node := pending[0]
		pending = append(pending, node.Sub...)
		ranges := classRanges(node)
		if ranges == nil {
			continue
		}
		node.Op, node.Rune = syntax.OpCharClass, nil
		for pair := range slices.Chunk(ranges, 2) {
			if pair[0] < utf8.RuneError {
				node.Rune = append(node.Rune, pair[0], min(pair[1], utf8.RuneError-1))
			}
			if pair[1] > utf8.RuneError {
				node.Rune = append(node.Rune, max(pair[0], utf8.RuneError+1), pair[1])
			}
		}
	}
}

// classRanges returns the first and last character of each range, if node is a class.
func classRanges(node *syntax.Regexp) []rune {
	switch node.Op {
	case syntax.OpCharClass:
		return node.Rune
	case syntax.OpAnyChar:
		return []rune{0, unicode.MaxRune}
	case syntax.OpAnyCharNotNL:
		return []rune{0, '\n' - 1, '\n' + 1, unicode.MaxRune}
	default:
		return nil
	}
}

// scannerFor serves the patterns that clean text: a literal, a class, or a run of a class.
func scannerFor(tree *syntax.Regexp) func(text string) (start, end int) {
	if tree.Op == syntax.OpLiteral && tree.Flags&syntax.FoldCase == 0 {
		literal := string(tree.Rune)
		return func(text string) (start, end int) {
			start = strings.Index(text, literal)
			return start, start + len(literal)
		}
	}
	c := &class{run: tree.Op == syntax.OpPlus && tree.Flags&syntax.NonGreedy == 0}
	if c.run {
		tree = tree.Sub[0]
	}
	if c.ranges = classRanges(tree); len(c.ranges) == 0 {
		return nil
	}
	for b := range c.mayStart {
		c.mayStart[b] = c.has(rune(b))
		if b >= utf8.RuneSelf {
			c.mayStart[b] = c.ranges[len(c.ranges)-1] >= utf8.RuneSelf
		}
	}
	return c.scan
}

type class struct {
	ranges   []rune
	mayStart [256]bool // Certain for ASCII.
	run      bool
}

func (c *class) has(r rune) bool {
	at, found := slices.BinarySearch(c.ranges, r)
	return found || at%2 == 1
}

// match returns the size of the member that text begins with, or 0.
func (c *class) match(text string) int {
	if text == "" || !c.mayStart[text[0]] {
		return 0
	}
	if r, size := utf8.DecodeRuneInString(text); r < utf8.RuneSelf || size > 1 && c.has(r) {
		return size
	}
	return 0
}

func (c *class) scan(text string) (start, end int) {
	for start := range len(text) {
		if !c.mayStart[text[start]] {
			continue
		}
		size := c.match(text[start:])
		if size == 0 {
			continue
		}
		for end = start + size; c.run && size > 0; end += size {
			size = c.match(text[end:])
		}
		return start, end
	}
	return -1, -1
}
