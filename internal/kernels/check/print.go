package check

import (
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

func printThrough(n *ops.Node) ops.Kernel {
	message, times, limit := n.String("message"), int64(n.Int("first_n")), n.Int("summarize")
	var runs atomic.Int64
	return ops.Kernel{Shape: ops.SameShape, View: true, AnyRank: true, Run: func(c *ops.Call) error {
		if c.Env.Print != nil && (times < 0 || runs.Add(1) <= times) {
			c.Env.Print(message + summaries(c.In[1:], limit, "") + "\n")
		}
		return nil
	}}
}

// printText sends every output_stream to the environment, since a model may not choose a file to write.
func printText(n *ops.Node) ops.Kernel {
	end := n.String("end")
	return ops.Kernel{Run: func(c *ops.Call) error {
		if c.In[0].Rank() != 0 {
			return ops.Invalidf("the text must be a scalar, and has the shape %v", c.In[0].Shape())
		}
		if c.Env.Print != nil {
			c.Env.Print(dense.Data[string](c.In[0])[0] + end)
		}
		return nil
	}}
}

// summaries shows the first elements of each tensor in brackets, or all of them if limit is negative.
func summaries(tensors []*dense.Tensor, limit int, separator string) string {
	parts := make([]string, len(tensors))
	for i, t := range tensors {
		parts[i] = "[" + summary(t, limit) + "]"
	}
	return strings.Join(parts, separator)
}

// summary brackets every dimension but the first, as in "[1 2][3...]...".
func summary(t *dense.Tensor, limit int) string {
	if limit < 0 || limit > t.Len() {
		limit = t.Len()
	}
	var text strings.Builder
	strides, depth := t.Shape().Strides(), 0
	strides = strides[:max(len(strides)-1, 0)]
	boundaries := func(i int) (count int) {
		for _, stride := range strides {
			if i%stride == 0 {
				count++
			}
		}
		return count
	}
	for i := range limit {
		opened := boundaries(i)
		if opened == 0 && i > 0 {
			text.WriteByte(' ')
		}
		closed := boundaries(i + 1)
		text.WriteString(strings.Repeat("[", opened) + element(t, i) + strings.Repeat("]", closed))
		depth += opened - closed
	}
	if limit < t.Len() {
		if limit > 0 && depth > 0 && boundaries(limit) == 0 {
			text.WriteString("...")
		}
		text.WriteString(strings.Repeat("]", depth) + "...")
	}
	return text.String()
}

func element(t *dense.Tensor, i int) string {
	switch dtype := t.DType(); {
	case dtype == dense.String:
		return dense.Data[string](t)[i]
	case dtype == dense.Float64:
		return strconv.FormatFloat(t.Float(i), 'g', -1, 64)
	case dtype.IsFloat():
		return strconv.FormatFloat(t.Float(i), 'g', -1, 32)
	case dtype == dense.Complex64:
		return fmt.Sprint(dense.Data[complex64](t)[i])
	case dtype == dense.Complex128:
		return fmt.Sprint(dense.Data[complex128](t)[i])
	case dtype == dense.Uint64:
		return strconv.FormatUint(dense.Data[uint64](t)[i], 10)
	case dtype.IsPlain():
		return strconv.Itoa(t.Int(i))
	default:
		return "<" + dtype.String() + ">"
	}
}
