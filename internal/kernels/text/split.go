package text

import (
	"strings"
	"sync"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/numeral"
	"github.com/tenon-ml/tenon/internal/ops"
)

// span is where a token lies in its string.
type span struct{ lo, hi int }

// tokens is scratch memory for finding where tokens lie.
type tokens struct {
	spans []span
	ends  []int // How many spans there are up to the end of each string.
}

var spareTokens = sync.Pool{New: func() any { return new(tokens) }}

func splitShape(s *ops.Shapes) error {
	s.SetDims(0, dense.Unknown, 2)
	s.SetDims(1, dense.Unknown)
	s.SetDims(2, 2)
	return s.Ranks(1, 0)
}

// split makes a sparse tensor of the tokens that scan appends for each string.
func split(c *ops.Call, scan func(spans []span, text string) []span) error {
	in, found := texts(c.In[0]), spareTokens.Get().(*tokens)
	defer spareTokens.Put(found)
	found.spans, found.ends = found.spans[:0], found.ends[:0]
	for _, text := range in {
		found.spans = scan(found.spans, text)
		found.ends = append(found.ends, len(found.spans))
	}
	indices, err := c.Alloc(0, len(found.spans), 2)
	if err != nil {
		return err
	}
	values, err := c.Alloc(1, len(found.spans))
	if err != nil {
		return err
	}
	places, out := dense.Data[int64](indices), texts(values)
	start, widest := 0, 0
	for row, end := range found.ends {
		text := in[row]
		for column, token := range found.spans[start:end] {
			i := start + column
			out[i], places[2*i], places[2*i+1] = text[token.lo:token.hi], int64(row), int64(column)
		}
		start, widest = end, max(widest, end-start)
	}
	shape := dense.Data[int64](c.Out[2])
	shape[0], shape[1] = int64(len(in)), int64(widest)
	return nil
}

func splitAtBytes(n *ops.Node) ops.Kernel {
	skipEmpty := n.Bool("skip_empty")
	return ops.Kernel{Shape: splitShape, Run: func(c *ops.Call) error {
		delimiters := texts(c.In[1])[0]
		if delimiters == "" {
			return split(c, scanBytes)
		}
		var isDelimiter [256]bool
		for i := range len(delimiters) {
			isDelimiter[delimiters[i]] = true
		}
		return split(c, func(spans []span, text string) []span {
			start := 0
			for i := range len(text) {
				if isDelimiter[text[i]] {
					if i > start || !skipEmpty {
						spans = append(spans, span{start, i})
					}
					start = i + 1
				}
			}
			if start < len(text) || !skipEmpty && text != "" {
				spans = append(spans, span{start, len(text)})
			}
			return spans
		})
	}}
}

func scanBytes(spans []span, text string) []span {
	for i := range len(text) {
		spans = append(spans, span{i, i + 1})
	}
	return spans
}

func splitAtText(n *ops.Node) ops.Kernel {
	limit := n.Int("maxsplit")
	return ops.Kernel{Shape: splitShape, Run: func(c *ops.Call) error {
		separator := texts(c.In[1])[0]
		return split(c, func(spans []span, text string) []span {
			if separator == "" && limit != 0 {
				return scanWords(spans, text, limit)
			}
			start := 0
			for splits := 0; splits != limit; splits++ {
				size := strings.Index(text[start:], separator)
				if size < 0 {
					break
				}
				spans = append(spans, span{start, start + size})
				start += size + len(separator)
			}
			return append(spans, span{start, len(text)})
		})
	}}
}

// scanWords splits at runs of white space. After limit words, the rest is one more, even if it is empty.
func scanWords(spans []span, text string, limit int) []span {
	for at, words := 0, 0; ; words++ {
		for at < len(text) && numeral.IsSpace(text[at]) {
			at++
		}
		if words == limit {
			return append(spans, span{at, len(text)})
		}
		if at == len(text) {
			return spans
		}
		start := at
		for at < len(text) && !numeral.IsSpace(text[at]) {
			at++
		}
		spans = append(spans, span{start, at})
	}
}
