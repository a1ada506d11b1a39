package text

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// gramMaker makes n-grams. It joins each padded row once, and every n-gram is then a part of that text.
type gramMaker struct {
	widths                       []int
	separator, leftPad, rightPad string
	padWidth                     int // Negative for as much as each width can use.
	widestPad                    int
	preserveShort                bool
}

func ngrams(n *ops.Node) ops.Kernel {
	g := &gramMaker{
		widths: n.Ints("ngram_widths"), separator: n.String("separator"), leftPad: n.String("left_pad"),
		rightPad: n.String("right_pad"), padWidth: n.Int("pad_width"),
		preserveShort: n.Bool("preserve_short_sequences"),
	}
	const largest = 1 << 30
	for _, width := range g.widths {
		if width < 1 || width > largest {
			n.Invalidf("ngram_widths must be from 1 to %d, and are %v", largest, g.widths)
		}
		g.widestPad = max(g.widestPad, g.pad(width))
	}
	if g.preserveShort && len(g.widths) == 0 {
		if g.widestPad = g.padWidth; g.padWidth < 0 || g.padWidth > largest {
			n.Invalidf("without ngram_widths, pad_width must be from 0 to %d, and is %d", largest, g.padWidth)
		}
	}
	return ops.Kernel{Run: g.run, Shape: func(s *ops.Shapes) error {
		s.SetDims(0, dense.Unknown)
		s.Set(1, s.In(1))
		return s.Ranks(1, 1)
	}}
}

func (g *gramMaker) pad(width int) int {
	if g.padWidth < 0 {
		return width - 1
	}
	return min(g.padWidth, width-1)
}

// count returns how many n-grams of one width a row of tokens has.
func (g *gramMaker) count(tokens, width int) int { return max(0, tokens+2*g.pad(width)-width+1) }

func (g *gramMaker) run(c *ops.Call) error {
	in := texts(c.In[0])
	var splits []int
	if c.In[1].Len() > 0 {
		var err error
		if splits, err = rowSplits(c.In[1], len(in)); err != nil {
			return err
		}
	}
	c.Out[1].Zero()
	total, longest := 0, 0
	for row := 1; row < len(splits) && len(in) > 0; row++ {
		tokens, before := splits[row]-splits[row-1], total
		for _, width := range g.widths {
			total += g.count(tokens, width)
		}
		if total == before && tokens > 0 && g.preserveShort {
			total++
		}
		longest = max(longest, tokens)
		c.Out[1].SetInt(row, total)
	}
	result, err := c.Alloc(0, total)
	if err != nil || total == 0 {
		return err
	}
	padding := dense.MulSizes(g.widestPad*len(splits), len(g.leftPad)+len(g.rightPad)+2*len(g.separator))
	size := dense.AddSizes(totalLen(in)+len(in)*len(g.separator), padding)
	if err := c.Spend(dense.AddSizes(size, 8*(longest+2*g.widestPad))); err != nil {
		return err
	}
	scratch := spareTokens.Get().(*tokens)
	defer spareTokens.Put(scratch)
	scratch.ends = slices.Grow(append(scratch.ends[:0], 0), longest+2*g.widestPad)
	memory, starts, out := slab{spare: make([]byte, 0, size)}, scratch.ends[:cap(scratch.ends)], texts(result)
	for row := 1; row < len(splits); row++ {
		tokens := in[splits[row-1]:splits[row]]
		joined := memory.seal(g.join(memory.open(), starts, tokens))
		out = g.cut(out, joined, starts, len(tokens))
	}
	return nil
}

// join appends the padded tokens, each followed by the separator, and notes where each starts and the last ends.
func (g *gramMaker) join(built []byte, starts []int, tokens []string) []byte {
	for i := range len(tokens) + 2*g.widestPad {
		token := g.rightPad
		if at := i - g.widestPad; at < 0 {
			token = g.leftPad
		} else if at < len(tokens) {
			token = tokens[at]
		}
		built = appendShort(appendShort(built, token), g.separator)
		starts[i+1] = len(built)
	}
	return built
}

// appendShort spares the call of a copy for the single bytes that separators and many tokens are.
func appendShort(built []byte, text string) []byte {
	if len(text) == 1 {
		return append(built, text[0])
	}
	return append(built, text...)
}

// cut writes a row's n-grams, and returns the rest of out.
func (g *gramMaker) cut(out []string, joined string, starts []int, tokens int) []string {
	made := 0
	for _, width := range g.widths {
		grams, from, gap := out[made:][:g.count(tokens, width)], starts[g.widestPad-g.pad(width):], len(g.separator)
		for i := range grams {
			grams[i] = joined[from[i] : from[i+width]-gap]
		}
		made += len(grams)
	}
	if made == 0 && tokens > 0 && g.preserveShort {
		out[0], made = joined[:len(joined)-len(g.separator)], 1
	}
	return out[made:]
}
