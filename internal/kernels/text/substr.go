package text

import (
	"unicode/utf8"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

func length(n *ops.Node) ops.Kernel {
	characters := n.String("unit") == "UTF8_CHAR"
	return elementwise(func(out []int32, in []string) {
		for i, text := range in {
			count := len(text)
			for j := 0; characters && j < len(text); j++ {
				if !utf8.RuneStart(text[j]) {
					count--
				}
			}
			out[i] = int32(count)
		}
	})
}

func substring(n *ops.Node) ops.Kernel {
	cut := cutBytes
	if n.String("unit") == "UTF8_CHAR" {
		cut = cutCharacters
	}
	shape := func(s *ops.Shapes) error {
		spans, ok := s.In(1).Merge(s.In(2))
		if !ok {
			return ops.Invalidf("pos and len must have one shape, and have %v and %v", s.In(1), s.In(2))
		}
		out, ok := dense.Broadcast(s.In(0), spans)
		if !ok {
			return ops.Invalidf("the shapes %v of input and %v of pos don't broadcast", s.In(0), spans)
		}
		s.Set(0, out)
		return nil
	}
	return ops.Kernel{Shape: shape, Run: func(c *ops.Call) error {
		in, out, shape := texts(c.In[0]), texts(c.Out[0]), c.Out[0].Shape()
		for i := range out {
			text, span := in[source(i, shape, c.In[0])], source(i, shape, c.In[1])
			var ok bool
			if out[i], ok = cut(text, c.In[1].Int(span), c.In[2].Int(span)); !ok {
				return ops.Invalidf("pos %d is out of range for element %d, %.40q", c.In[1].Int(span), i, text)
			}
		}
		return nil
	}}
}

// source returns which element of t becomes element i when t is broadcast to a shape.
func source(i int, shape dense.Shape, t *dense.Tensor) (at int) {
	if t.Len() == 1 {
		return 0
	}
	own, stride := t.Shape(), 1
	for d := 1; d <= len(own); d++ {
		size := shape[len(shape)-d]
		if own[len(own)-d] == size {
			at, stride = at+i%size*stride, stride*size
		}
		i /= size
	}
	return at
}

// cutBytes takes the rest of the text if the count is negative.
func cutBytes(text string, pos, count int) (string, bool) {
	if pos < 0 {
		pos += len(text)
	}
	if pos < 0 || pos > len(text) {
		return "", false
	}
	if text = text[pos:]; count >= 0 && count < len(text) {
		text = text[:count]
	}
	return text, true
}

func cutCharacters(text string, pos, count int) (string, bool) {
	var start int
	var ok bool
	if pos >= 0 {
		start, ok = skipCharacters(text, pos)
	} else {
		for start = len(text); pos < 0 && start > 0; pos++ {
			for start--; start > 0 && !utf8.RuneStart(text[start]); {
				start--
			}
		}
		ok = pos == 0 && count >= 0
	}
	size, _ := skipCharacters(text[start:], count)
	return text[start:][:size], ok
}

// skipCharacters returns the size of the first characters of text, and whether it has so many.
func skipCharacters(text string, count int) (size int, ok bool) {
	for ; count > 0 && size < len(text); count-- {
		for size++; size < len(text) && !utf8.RuneStart(text[size]); {
			size++
		}
	}
	return size, count <= 0
}
