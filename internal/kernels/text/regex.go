package text

import (
	"sync/atomic"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// patternSource returns a function that gives a node's pattern: its attribute, or else its second operand, of which
// the latest is remembered.
func patternSource(n *ops.Node, whole bool) func(c *ops.Call) (*pattern, error) {
	if len(n.In) == 1 {
		p, err := compilePattern(n.String("pattern"), whole)
		n.Fail(err)
		return func(*ops.Call) (*pattern, error) { return p, nil }
	}
	var latest atomic.Pointer[pattern]
	return func(c *ops.Call) (*pattern, error) {
		source, err := oneString(c.In[1], "pattern")
		p := latest.Load()
		if err == nil && (p == nil || p.source != source) {
			p, err = compilePattern(source, whole)
			latest.Store(p)
		}
		return p, err
	}
}

// matchShape gives the output the input's shape. No kernel runs on an empty input, so it then checks the pattern.
func matchShape(s *ops.Shapes) error {
	s.Set(0, s.In(0))
	if s.NumIn() == 1 || !s.Binding() || s.In(0).Len() > 0 {
		return nil
	}
	source, err := oneString(s.Value(1), "pattern")
	if err == nil {
		_, err = compilePattern(source, false)
	}
	return err
}

// searchCost estimates, for Call.For, the work of searching one of the strings.
func searchCost(in []string) int { return stringCost + 8*totalLen(in)/len(in) }

func regexFullMatch(n *ops.Node) ops.Kernel {
	patternOf := patternSource(n, true)
	return ops.Kernel{Shape: matchShape, AnyRank: true, Run: func(c *ops.Call) error {
		p, err := patternOf(c)
		if err != nil {
			return err
		}
		in, out := texts(c.In[0]), dense.Data[bool](c.Out[0])
		c.For(len(in), searchCost(in), func(_ *ops.Call, lo, hi int) {
			for i := lo; i < hi; i++ {
				out[i] = p.engineFor(in[i]).MatchString(in[i])
			}
		})
		return nil
	}}
}

func regexReplace(n *ops.Node) ops.Kernel {
	patternOf, everywhere := patternSource(n, false), n.Bool("replace_global")
	var fixed rewrite
	if len(n.In) == 1 {
		fixed = parseRewrite(n.String("rewrite"))
	}
	return ops.Kernel{Shape: matchShape, AnyRank: true, Run: func(c *ops.Call) error {
		p, err := patternOf(c)
		if err != nil {
			return err
		}
		r := replacer{p, fixed, everywhere, c.Env.Limits.MaxMemory()}
		if len(c.In) > 1 {
			source, err := oneString(c.In[2], "rewrite")
			if err != nil {
				return err
			}
			r.rewrite = parseRewrite(source)
		}
		in, out := texts(c.In[0]), texts(c.Out[0])
		if r.rewrite.lastGroup > p.engine.NumSubexp() || r.rewrite.malformed && !everywhere { // RE2 gives up.
			copy(out, in)
			return nil
		}
		var grown atomic.Int64
		c.For(len(in), searchCost(in), func(_ *ops.Call, lo, hi int) {
			memory := slab{hint: totalLen(in[lo:hi])}
			for i := lo; i < hi && grown.Load() <= int64(r.most); i++ {
				if out[i] = r.replace(&memory, in[i]); len(out[i]) > min(2*len(in[i])+16, r.most) {
					grown.Add(int64(len(out[i])))
				}
			}
		})
		return c.Env.Limits.CheckMemory("the rewritten text", int(grown.Load()))
	}}
}

// rewrite is what replaces a match, in RE2's notation: \0 to \9 are groups, and \\ is a backslash.
type rewrite struct {
	parts     []rewritePart
	lastGroup int
	malformed bool // It has another escape, where its parts end.
}

type rewritePart struct {
	text  string
	group int // The group that follows the text, or -1.
}

func parseRewrite(source string) (r rewrite) {
	start, end := 0, 0
	for ; end < len(source); end++ {
		if source[end] != '\\' {
			continue
		}
		switch rest := source[end+1:]; {
		case rest != "" && rest[0]-'0' <= 9:
			r.parts = append(r.parts, rewritePart{source[start:end], int(rest[0] - '0')})
			r.lastGroup = max(r.lastGroup, int(rest[0]-'0'))
		case rest != "" && rest[0] == '\\':
			r.parts = append(r.parts, rewritePart{source[start : end+1], -1})
		default:
			r.parts, r.malformed = append(r.parts, rewritePart{source[start:end], -1}), true
			return r
		}
		end++
		start = end + 1
	}
	if start < end {
		r.parts = append(r.parts, rewritePart{source[start:end], -1})
	}
	return r
}

// expand appends the rewrite for a match, which lists where each group begins and ends. It stops past most bytes.
func (r *rewrite) expand(built []byte, text string, match []int, most int) []byte {
	for _, part := range r.parts {
		if len(built) > most {
			break
		}
		built = append(built, part.text...)
		if part.group >= 0 && match[2*part.group] >= 0 {
			built = append(built, text[match[2*part.group]:match[2*part.group+1]]...)
		}
	}
	return built
}

type replacer struct {
	pattern    *pattern
	rewrite    rewrite
	everywhere bool
	most       int // A longer result is left incomplete.
}

func (r replacer) replace(memory *slab, text string) string {
	if r.pattern.scan == nil || r.rewrite.lastGroup > 0 {
		return r.replaceByEngine(memory, text)
	}
	start, end := r.pattern.scan(text)
	if start < 0 {
		return text
	}
	built := memory.open()
	for start >= 0 {
		built = r.rewrite.expand(append(built, text[:start]...), text, []int{start, end}, r.most)
		if text = text[end:]; !r.everywhere {
			break
		}
		start, end = r.pattern.scan(text)
	}
	return memory.seal(append(built, text...))
}

func (r replacer) replaceByEngine(memory *slab, text string) string {
	limit := 1
	if r.everywhere {
		limit = -1
	}
	matches := r.pattern.engineFor(text).FindAllStringSubmatchIndex(text, limit)
	if matches == nil {
		return text
	}
	built, done := memory.open(), 0
	for _, match := range matches {
		built, done = r.rewrite.expand(append(built, text[done:match[0]]...), text, match, r.most), match[1]
	}
	return memory.seal(append(built, text[done:]...))
}
