package text

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

func format(n *ops.Node) ops.Kernel {
	pieces, edge := strings.Split(n.String("template"), n.String("placeholder")), n.Int("summarize")
	if len(pieces) != len(n.In)+1 {
		n.Invalidf("the template has %d placeholders for %d inputs", len(pieces)-1, len(n.In))
	}
	shape := func(s *ops.Shapes) error {
		s.SetDims(0)
		return nil
	}
	return ops.Kernel{Shape: shape, AnyRank: true, Run: func(c *ops.Call) error {
		built := []byte(pieces[0])
		for i, t := range c.In {
			built = append(summarize(built, t, edge), pieces[i+1]...)
		}
		texts(c.Out[0])[0] = string(built)
		return nil
	}}
}

// summarize appends a tensor in nested brackets, with only so many entries at either edge of each dimension, or
// all if edge is negative. TensorFlow shows no entries of an empty tensor.
func summarize(built []byte, t *dense.Tensor, edge int) []byte {
	shape, strides := t.Shape(), t.Shape().Strides()
	if edge < 0 {
		edge = t.Len()
	}
	edge = min(edge, t.Len())
	gap := func(axis int) {
		if axis == len(shape)-1 {
			built = append(built, ' ')
		} else {
			built = append(append(built, strings.Repeat("\n", len(shape)-1-axis)...), strings.Repeat(" ", axis+1)...)
		}
	}
	var visit func(axis, at int) // It goes no deeper than dense.MaxRank.
	visit = func(axis, at int) {
		if axis == len(shape) {
			built = appendElement(built, t, at)
			return
		}
		built = append(built, '[')
		for i := 0; i < shape[axis]; i++ {
			if i > 0 || edge == 0 {
				gap(axis)
			}
			if i == edge && shape[axis] > 2*edge {
				built, i = append(built, "..."...), shape[axis]-edge-1
			} else {
				visit(axis+1, at+i*strides[axis])
			}
		}
		built = append(built, ']')
	}
	visit(0, 0)
	return built
}

func appendElement(built []byte, t *dense.Tensor, i int) []byte {
	switch dtype := t.DType(); {
	case dtype == dense.String:
		return appendQuoted(built, texts(t)[i])
	case dtype == dense.Float64:
		return appendRoundTrip(built, t.Float(i), 64, 15, 17)
	case dtype.IsFloat():
		return appendRoundTrip(built, t.Float(i), 32, 6, 9)
	case dtype == dense.Uint64:
		return strconv.AppendUint(built, dense.Data[uint64](t)[i], 10)
	case dtype.IsPlain() && !dtype.IsComplex():
		return strconv.AppendInt(built, int64(t.Int(i)), 10)
	default:
		return append(built, '?')
	}
}

// appendRoundTrip uses few digits if they read back as v, and otherwise many.
func appendRoundTrip(built []byte, v float64, bits, few, many int) []byte {
	f := conversion{notation: 'g', precision: few}
	if back, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', few, 64), bits); back != v && !math.IsNaN(v) {
		f.precision = many
	}
	return f.float(built, v)
}

func appendQuoted(built []byte, text string) []byte {
	const special, escapes = "\n\r\t\"'\\", `nrt"'\`
	built = append(built, '"')
	for _, c := range []byte(text) {
		if at := strings.IndexByte(special, c); at >= 0 {
			built = append(built, '\\', escapes[at])
		} else if c < ' ' || c == 0x7f {
			built = fmt.Appendf(built, `\%03o`, c)
		} else {
			built = append(built, c)
		}
	}
	return append(built, '"')
}
