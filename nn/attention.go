package nn

import (
	"math"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/op/raw"
)

// Attention is multi-head attention over sequences [batch, length, width].
type Attention struct {
	owner
	// Each projection's kernel is [width, width], with the heads side by side.
	Query, Key, Value, Output *Dense

	width, heads int
	causal       bool
	dropout      Layer
}

// NewAttention takes [WithCausalMask], [WithDropout], [WithInitializer] and [WithoutBias]. The heads share the width
// equally.
func NewAttention(w *Weights, name string, width, heads int, options ...Option) *Attention {
	w, c := newLayer(w, name, options, "WithCausalMask WithDropout WithInitializer WithoutBias", width, heads)
	w.require(heads > 0 && width%heads == 0, "%d heads can't share a width of %d equally", heads, width)
	project := func(name string) *Dense { return newDense(w.In(name), c, width, width) }
	l := &Attention{
		owner{w}, project("query"), project("key"), project("value"), project("output"),
		width, max(heads, 1), c.causal, Func(nil),
	}
	if c.dropout != 0 {
		l.dropout = NewDropout(w, "dropout", c.dropout)
	}
	return l
}

// Apply implements [Layer]: a sequence attends to itself.
func (l *Attention) Apply(s *eager.Scope, x eager.Operand, mode Mode) *eager.Handle {
	h := l.input(s, x, false, -1, -1, l.width)
	return l.Attend(s, h, h, nil, mode)
}

// Attend has each position of queries attend to those of memory. Unless the mask is nil, it says to which: its bools
// have two or three axes, and broadcast to [batch, length of queries, length of memory].
func (l *Attention) Attend(s *eager.Scope, queries, memory, mask eager.Operand, mode Mode) *eager.Handle {
	q, m := l.input(s, queries, false, -1, -1, l.width), l.input(s, memory, false, -1, -1, l.width)
	depth := l.width / l.heads
	byHead := func(projection *Dense, h *eager.Handle) *eager.Handle {
		parts := op.Reshape(s, projection.Apply(s, h, mode), op.Dim(s, h, 0), op.Dim(s, h, 1), l.heads, depth)
		return op.Transpose(s, parts, 0, 2, 1, 3)
	}
	scaled := op.Mul(s, byHead(l.Query, q), 1/math.Sqrt(float64(depth)))
	scores := raw.BatchMatMulV2(s, scaled, byHead(l.Key, m), raw.WithAdjY(true))

	const hidden = -1e9 // Finite, so that a position that may attend to nothing gives no NaN.
	if h, isHandle := mask.(*eager.Handle); mask != nil && (!isHandle || h != nil) {
		scores = op.Where(s, op.ExpandDims(s, mask, -3), scores, hidden)
	}
	if l.causal {
		rows, columns := op.Range(s, 0, op.Dim(s, q, 1), 1), op.Range(s, 0, op.Dim(s, m, 1), 1)
		scores = op.Where(s, op.GreaterEqual(s, op.ExpandDims(s, rows, 1), columns), scores, hidden)
	}
	mixed := op.MatMul(s, l.dropout.Apply(s, op.Softmax(s, scores), mode), byHead(l.Value, m))
	joined := op.Reshape(s, op.Transpose(s, mixed, 0, 2, 1, 3), op.Dim(s, q, 0), op.Dim(s, q, 1), l.width)
	return l.Output.Apply(s, joined, mode)
}
