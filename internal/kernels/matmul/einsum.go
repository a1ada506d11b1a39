package matmul

import (
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

const (
	ellipsis = "..."
	// firstEllipsisLabel is beyond the bytes that name axes.
	firstEllipsisLabel = 256
)

// term is the subscripts of one tensor.
type term struct {
	text       string
	head, tail string // Around the ellipsis.
	open       bool   // There is one.
}

func parseTerm(n *ops.Node, text string) term {
	t := term{text: text}
	t.head, t.tail, t.open = strings.Cut(text, ellipsis)
	if strings.Contains(t.head+t.tail, ".") {
		n.Invalidf("the subscripts %q have a dot that is not part of one ellipsis", text)
	}
	return t
}

// labels names each axis, given how many the ellipsis stands for.
func (t term) labels(hidden int) []int {
	var labels []int
	for _, name := range []byte(t.head) {
		labels = append(labels, int(name))
	}
	labels = append(labels, countDown(firstEllipsisLabel, hidden)...)
	for _, name := range []byte(t.tail) {
		labels = append(labels, int(name))
	}
	return labels
}

type equation struct {
	contraction
	inputs []term
	output term
}

func einsum(n *ops.Node, base contraction) ops.Kernel {
	text := n.String("equation")
	given, result, ok := strings.Cut(text, "->")
	if !ok || strings.Contains(result, "->") {
		n.Invalidf("the equation %q must have exactly one \"->\"", text)
	}
	e := equation{contraction: base, output: parseTerm(n, result)}
	for part := range strings.SplitSeq(given, ",") {
		e.inputs = append(e.inputs, parseTerm(n, part))
	}
	if e.operands = n.Int("N"); len(e.inputs) != e.operands || e.operands > 2 {
		n.Invalidf("the equation %q must have a term for each of 1 or 2 inputs, and there are %d", text, e.operands)
	}
	for _, name := range []byte(e.output.head + e.output.tail) {
		if name == ',' || strings.IndexByte(given, name) < 0 {
			n.Invalidf("the output of the equation %q has the label %q, which no input has", text, name)
		}
	}
	return ops.Kernel{Shape: e.shape}
}

func (e equation) shape(s *ops.Shapes) error {
	var labels [3][]int
	var batch dense.Shape
	sizes := map[int]int{}
	for i, t := range e.inputs {
		shape := s.In(i)
		hidden := len(shape) - len(t.head) - len(t.tail)
		if hidden < 0 || hidden > 0 && !t.open {
			return ops.Invalidf("input %d has the shape %v, which doesn't fit the subscripts %q", i, shape, t.text)
		}
		var ok bool
		if batch, ok = dense.Broadcast(batch, shape[len(t.head):][:hidden]); !ok {
			return ops.Invalidf("the ellipses of %v and %v don't broadcast", s.In(0), shape)
		}
		labels[i] = t.labels(hidden)
		for axis, label := range labels[i] {
			size, seen := sizes[label]
			if !seen {
				size = dense.Unknown
			}
			if label < firstEllipsisLabel && !dense.SizesAgree(size, shape[axis]) {
				return ops.Invalidf("the label %q has the size %d, but axis %d of input %d, %v, has %d",
					rune(label), size, axis, i, shape, shape[axis])
			}
			sizes[label] = max(size, shape[axis])
		}
	}
	if len(batch) > 0 && !e.output.open {
		return ops.Invalidf("the inputs' ellipsis stands for %v, but the output %q has none", batch, e.output.text)
	}
	labels[2] = e.output.labels(len(batch))
	out := make(dense.Shape, len(labels[2]))
	for axis, label := range labels[2] {
		out[axis] = sizes[label]
	}
	return e.finish(s, labels, slices.Replace(out, len(e.output.head), len(e.output.head)+len(batch), batch...))
}
