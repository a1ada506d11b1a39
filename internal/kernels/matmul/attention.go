package matmul

import (
	"unsafe"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd"
	"github.com/tenon-ml/tenon/internal/simd/gemm"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// Attention is softmax(queries·keysᵀ)·values in float32, for each of a batch of heads. Its inputs are those three, and
// then the operand of each adjustment. Strides are given for the axes of the scores: the batch's, the query, the key.
type Attention struct {
	Scores, Result dense.Shape
	Depth, Width   int // Of a query or a key, and of a value.

	QueryStrides, KeyStrides, ValueStrides, ResultStrides []int
	// The strides along a key and along a value. Those along a query and a row of the result are 1.
	KeyStep, ValueStep int

	Adjustments []Adjustment
	SoftmaxAt   int // How many of them come before the softmax.
}

// Adjustment combines the scores with an operand that is broadcast over them.
type Adjustment struct {
	Strides []int
	Op      vec.Binary // With the scores on its left.
	// If Masks, the operand is of bools and varies with the key. Where it equals Hides, a score becomes Fill.
	Masks, Hides bool
	Fill         float32
}

const (
	// attentionRows is how many queries' scores are kept at a time.
	attentionRows   = 8 * gemm.TileRows
	firstAdjustment = 3
)

// Kernel returns the kernel, for shapes that are not empty.
func (a *Attention) Kernel() ops.Kernel {
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		if s.Set(0, a.Result); s.Binding() {
			s.Bind(newAttender(a).run)
		}
		return nil
	}}
}

type attender struct {
	*Attention
	queryAxis, queries, keys int
	keyLayout, valueLayout   gemm.Layout

	call  *ops.Call
	parts int   // The tasks of a head.
	held  []int // One more than the head whose keys and values each member has packed.
	body  func(member, task int)
}

func newAttender(a *Attention) *attender {
	axis, isa := len(a.Scores)-2, simd.Active()
	r := &attender{Attention: a, queryAxis: axis, queries: a.Scores[axis], keys: a.Scores[axis+1]}
	r.keyLayout = gemm.Layout{
		ISA: isa, Depth: a.Depth, Columns: r.keys, DepthStride: a.KeyStep, ColumnStride: a.KeyStrides[axis+1],
	}
	r.valueLayout = gemm.Layout{
		ISA: isa, Depth: r.keys, Columns: a.Width, DepthStride: a.ValueStrides[axis+1], ColumnStride: a.ValueStep,
	}
	r.body = r.task
	return r
}

func (r *attender) run(c *ops.Call) error {
	heads, threads := r.Scores[:r.queryAxis].Len(), c.Team.Size()
	if len(r.held) != threads {
		r.held = make([]int, threads)
	}
	clear(r.held)
	shares := gemm.Shares(dense.MulSizes(r.Scores.Len(), r.Depth+r.Width), threads)
	r.call, r.parts = c, min((shares+heads-1)/heads, (r.queries+attentionRows-1)/attentionRows)
	if shares > 1 {
		c.Team.For(heads*r.parts, r.body)
		return nil
	}
	for head := range heads {
		r.task(0, head)
	}
	return nil
}

// start returns where a query of a head begins in a tensor.
func (r *attender) start(strides []int, head, query int) int {
	at := query * strides[r.queryAxis]
	for axis := r.queryAxis - 1; axis >= 0; axis-- {
		at, head = at+head%r.Scores[axis]*strides[axis], head/r.Scores[axis]
	}
	return at
}

func (r *attender) task(member, task int) {
	const line = dense.Alignment / 4
	c, isa, head := r.call, r.keyLayout.ISA, task/r.parts
	padded := (r.keys + line - 1) / line * line
	scratch := c.Team.Scratch(member, padded*(r.Depth+r.Width+1+min(attentionRows, r.queries)))
	keys, values := r.keyLayout.Matrix(scratch, 0), r.valueLayout.Matrix(scratch[padded*r.Depth:], 0)
	spare, block := scratch[padded*(r.Depth+r.Width):][:r.keys], scratch[padded*(r.Depth+r.Width+1):]
	if r.held[member] != head+1 {
		r.held[member] = head + 1
		r.keyLayout.Pack(keys.Data, dense.Data[float32](c.In[1])[r.start(r.KeyStrides, head, 0):])
		r.valueLayout.Pack(values.Data, dense.Data[float32](c.In[2])[r.start(r.ValueStrides, head, 0):])
	}
	part := gemm.Part(r.queries, gemm.TileRows, r.parts, task%r.parts)
	for query := part.From; query < part.To; query += attentionRows {
		rows := gemm.Range{To: min(attentionRows, part.To-query)}
		scores, none := block[:rows.To*r.keys], gemm.Epilogue{}
		queries := gemm.Left{
			Data: dense.Data[float32](c.In[0])[r.start(r.QueryStrides, head, query):], Stride: r.QueryStrides[r.queryAxis],
		}
		gemm.Block(isa, &gemm.Output{Data: scores, Stride: r.keys}, &queries, &keys, &none, rows, gemm.Range{To: r.keys})
		for i := range r.SoftmaxAt {
			r.adjust(i, scores, spare, head, query)
		}
		vec.Softmax(scores, scores, r.keys)
		for i := r.SoftmaxAt; i < len(r.Adjustments); i++ {
			r.adjust(i, scores, spare, head, query)
		}
		out := gemm.Output{
			Data: dense.Data[float32](c.Out[0])[r.start(r.ResultStrides, head, query):], Stride: r.ResultStrides[r.queryAxis],
		}
		gemm.Block(isa, &out, &gemm.Left{Data: scores, Stride: r.keys}, &values, &none, rows, gemm.Range{To: r.Width})
	}
}

// adjust applies adjustment i to the scores of a head from a query on. spare is as long as a row of them.
func (r *attender) adjust(i int, scores, spare []float32, head, query int) {
	a, operand := &r.Adjustments[i], r.call.In[firstAdjustment+i]
	start, down, across := r.start(a.Strides, head, query), a.Strides[r.queryAxis], a.Strides[r.queryAxis+1]
	if a.Masks {
		vec.Fill(spare, a.Fill)
		for mask := dense.Data[bool](operand); len(scores) > 0; scores, start = scores[r.keys:], start+down {
			flags, row := unsafe.Slice((*uint8)(unsafe.Pointer(&mask[start])), r.keys), scores[:r.keys]
			if a.Hides {
				vec.Select(row, flags, spare, row)
			} else {
				vec.Select(row, flags, row, spare)
			}
		}
		return
	}
	switch data := dense.Data[float32](operand)[start:]; {
	case down == 0 && across == 0:
		a.Op.VectorScalar(scores, scores, data[0])
	case down == 0:
		a.Op.MatrixRow(scores, scores, data[:r.keys])
	case across == 0:
		a.Op.MatrixColumn(scores, scores, data[:len(scores)/r.keys])
	default:
		a.Op.Vectors(scores, scores, data)
	}
}
