package parse

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

func decodeRaw(n *ops.Node) ops.Kernel {
	dtype, littleEndian := n.Out[0], n.Bool("little_endian")
	shape := func(s *ops.Shapes) error {
		s.Set(0, slices.Concat(s.In(0), dense.Shape{dense.Unknown}))
		return nil
	}
	return ops.Kernel{Shape: shape, Run: func(c *ops.Call) error {
		in, size := texts(c.In[0]), 0
		for i, text := range in {
			if size = len(in[0]); len(text) != size {
				return ops.Invalidf("element %d has %d bytes, and must have %d like the first", i, len(text), size)
			}
		}
		if size%dtype.Size() != 0 {
			return ops.Invalidf("%d bytes are not a whole number of %v", size, dtype)
		}
		out, err := c.Alloc(0, slices.Concat(c.In[0].Shape(), dense.Shape{size / dtype.Size()})...)
		if err == nil {
			fillRows(out, in, size, littleEndian)
		}
		return err
	}}
}

func decodePaddedRaw(n *ops.Node) ops.Kernel {
	dtype, littleEndian := n.Out[0], n.Bool("little_endian")
	shape := func(s *ops.Shapes) error {
		width := dense.Unknown
		if size, ok := s.Int(1); ok {
			if width = size / dtype.Size(); size <= 0 || size%dtype.Size() != 0 {
				return ops.Invalidf("fixed_length must be a positive multiple of %d, and is %d", dtype.Size(), size)
			}
		}
		s.Set(0, slices.Concat(s.In(0), dense.Shape{width}))
		return s.Ranks(dense.Unknown, 0)
	}
	return ops.Kernel{Shape: shape, Run: func(c *ops.Call) error {
		fillRows(c.Out[0], texts(c.In[0]), c.In[1].Int(0), littleEndian)
		return nil
	}}
}

// fillRows gives each string a row of out of so many bytes, cut short or filled with zeros.
func fillRows(out *dense.Tensor, in []string, size int, littleEndian bool) {
	content, word := out.Bytes(), out.DType().Size()
	for i, text := range in {
		row := content[i*size:][:size]
		clear(row[copy(row, text):])
	}
	if out.DType().IsComplex() {
		word /= 2
	}
	switch {
	case out.DType() == dense.Bool:
		for i, b := range content {
			content[i] = min(b, 1)
		}
	case !littleEndian && word > 1:
		for number := range slices.Chunk(content, word) {
			slices.Reverse(number)
		}
	}
}
