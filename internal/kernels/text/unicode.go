package text

import (
	"fmt"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// policy says what to do with what is not a character.
type policy struct {
	strict, ignore bool
	replacement    rune
}

func readPolicy(n *ops.Node) policy {
	replacement := n.Int("replacement_char")
	if replacement < 0 || replacement > unicode.MaxRune {
		n.Invalidf("replacement_char must be a code point, and is %d", replacement)
	}
	return policy{n.String("errors") == "strict", n.String("errors") == "ignore", rune(replacement)}
}

// reader decodes text under a policy.
type reader struct {
	policy
	decode          decoder
	replaceControls bool
}

func newReader(n *ops.Node) *reader {
	r := &reader{readPolicy(n), decoderFor(n.String("input_encoding")), n.Bool("replace_control_characters")}
	if r.decode == nil {
		n.Invalidf("input_encoding must be a Unicode or single-byte encoding, and is %q", n.String("input_encoding"))
	}
	return r
}

// each calls found with every character of text, and the byte that it begins at.
func (r *reader) each(text string, found func(char rune, start int)) error {
	for at, start := 0, 0; at < len(text); {
		char, size := r.decode(text, at)
		switch {
		case char == byteOrder:
			at += size
			continue
		case char == malformed && r.strict:
			return fmt.Errorf("byte %d does not begin a character of the input encoding", at)
		case char != malformed && (char >= ' ' || !r.replaceControls):
			found(char, start)
		case !r.ignore:
			found(r.replacement, start)
		}
		at += size
		start = at
	}
	return nil
}

func unicodeDecode(n *ops.Node) ops.Kernel {
	r, withOffsets := newReader(n), len(n.Out) == 3
	shape := func(s *ops.Shapes) error {
		s.SetDims(0, dense.AddSizes(s.In(0).Len(), 1))
		for i := 1; i < s.NumOut(); i++ {
			s.SetDims(i, dense.Unknown)
		}
		return nil
	}
	return ops.Kernel{Shape: shape, AnyRank: true, Run: func(c *ops.Call) error {
		in := texts(c.In[0])
		chars, starts := make([]int32, 0, totalLen(in)), []int64(nil)
		if withOffsets {
			starts = make([]int64, 0, cap(chars))
		}
		c.Out[0].SetInt(0, 0)
		for i, text := range in {
			err := r.each(text, func(char rune, start int) {
				if chars = append(chars, char); withOffsets {
					starts = append(starts, int64(start))
				}
			})
			if err != nil {
				return ops.Invalidf("element %d: %v", i, err)
			}
			c.Out[0].SetInt(i+1, len(chars))
		}
		if err := c.Set(1, dense.Vector(chars...)); err != nil || !withOffsets {
			return err
		}
		return c.Set(2, dense.Vector(starts...))
	}}
}

func unicodeTranscode(n *ops.Node) ops.Kernel {
	r, encode := newReader(n), encoderFor(n.String("output_encoding"))
	return convertEach(func(built []byte, text string) ([]byte, error) {
		err := r.each(text, func(char rune, _ int) { built = encode(built, char) })
		return built, err
	})
}

func unicodeEncode(n *ops.Node) ops.Kernel {
	p, encode := readPolicy(n), encoderFor(n.String("output_encoding"))
	shape := func(s *ops.Shapes) error {
		if err := s.Ranks(1, 1); err != nil {
			return err
		}
		switch splits := s.In(1)[0]; splits {
		case 0:
			return ops.Invalidf("input_splits must not be empty")
		case dense.Unknown:
			s.SetDims(0, dense.Unknown)
		default:
			s.SetDims(0, splits-1)
		}
		return nil
	}
	return ops.Kernel{Shape: shape, Run: func(c *ops.Call) error {
		chars, out := dense.Data[int32](c.In[0]), texts(c.Out[0])
		splits, err := rowSplits(c.In[1], len(chars))
		if err != nil {
			return err
		}
		memory := slab{hint: 2 * len(chars)}
		for row := range out {
			built := memory.open()
			for _, char := range chars[splits[row]:splits[row+1]] {
				switch {
				case isCharacter(char) || p.ignore && char >= 0 && char <= unicode.MaxRune:
					built = encode(built, char)
				case p.strict:
					return ops.Invalidf("row %d has %d, which is not a Unicode character", row, char)
				case !p.ignore:
					built = encode(built, p.replacement)
				}
			}
			out[row] = memory.seal(built)
		}
		return nil
	}}
}

// isCharacter reports whether r is a code point other than the surrogates and noncharacters.
func isCharacter(r rune) bool {
	return utf8.ValidRune(r) && r&0xfffe != 0xfffe && (r < 0xfdd0 || r > 0xfdef)
}

func unicodeScript(*ops.Node) ops.Kernel {
	return ops.Kernel{Shape: ops.SameShape, AnyRank: true, Run: func(c *ops.Call) error {
		out := dense.Data[int32](c.Out[0])
		for i, char := range dense.Data[int32](c.In[0]) {
			if out[i] = -1; char >= 0 && char <= unicode.MaxRune {
				next, _ := slices.BinarySearch(scriptRuns[:], uint32(char+1)<<8)
				out[i] = int32(scriptRuns[next-1] & 0xff)
			}
		}
		return nil
	}}
}
