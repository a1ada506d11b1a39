package nn

import (
	"math"
	"slices"
	"unsafe"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// A rowFunction maps each row of cols elements. dst may be src.
type rowFunction[T dense.Float] func(dst, src []T, cols int)

// softmaxCost is the cost of an element, for Call.For.
const softmaxCost = 4

func softmax(n *ops.Node) ops.Kernel {
	plan := ops.Floats(n, n.In[0], softmaxFloat32, overRows(softmaxFloat64))
	if n.Op() == "LogSoftmax" {
		plan = ops.Floats(n, n.In[0], overRows(vec.LogSoftmax), overRows(logSoftmaxFloat64))
	}
	return ops.Kernel{InPlace: true, Shape: func(s *ops.Shapes) error {
		if len(s.In(0)) == 0 {
			return ops.Invalidf("logits must have rank 1 or more, and is a scalar")
		}
		if s.Set(0, s.In(0)); s.Binding() {
			s.Bind(plan(channelsOf(s.In(0), false)))
		}
		return nil
	}}
}

func overRows[T dense.Float](f rowFunction[T]) channelRunner {
	return func(ch channels) ops.Runner {
		cols := ch.count
		return ops.Parallel(ch.outer, softmaxCost*(cols+16), func(c *ops.Call, lo, hi int) {
			f(dense.Data[T](c.Out[0])[lo*cols:hi*cols], dense.Data[T](c.In[0])[lo*cols:], cols)
		})
	}
}

// softmaxFloat32 transposes many short rows, such as a detector's scores for each pixel, so that they fill vectors.
func softmaxFloat32(ch channels) ops.Runner {
	const shortRow, manyRows = 8, 64
	if ch.count > shortRow || ch.outer < manyRows {
		return overRows(vec.Softmax)(ch)
	}
	cols := ch.count
	return ch.overBlocks(2*softmaxCost, func(c *ops.Call, b block) {
		n := b.to - b.from
		rows := n / cols
		scratch := c.Team.Scratch(c.Member, n+rows)
		turned, perRow := scratch[:n], scratch[n:]
		vec.Transpose32(words(turned), rows, words(b.of(c.In[0])), cols, rows, cols)
		vec.MaxColumns(perRow, turned, cols, rows)
		vec.Sub.MatrixRow(turned, turned, perRow)
		vec.Exp(turned, turned)
		vec.SumColumns(perRow, turned, cols, rows)
		vec.Div.MatrixRow(turned, turned, perRow)
		vec.Transpose32(words(b.of(c.Out[0])), cols, words(turned), rows, cols, rows)
	})
}

func words(x []float32) []uint32 { return unsafe.Slice((*uint32)(unsafe.Pointer(&x[0])), len(x)) }

func softmaxFloat64(dst, src []float64, cols int) {
	for at := 0; at < len(dst); at += cols {
		out, in := dst[at:at+cols], src[at:at+cols]
		peak, sum := slices.Max(in), 0.0
		for i, x := range in {
			out[i] = math.Exp(x - peak)
			sum += out[i]
		}
		for i := range out {
			out[i] /= sum
		}
	}
}

func logSoftmaxFloat64(dst, src []float64, cols int) {
	for at := 0; at < len(dst); at += cols {
		out, in := dst[at:at+cols], src[at:at+cols]
		peak, sum := slices.Max(in), 0.0
		for _, x := range in {
			sum += math.Exp(x - peak)
		}
		logSum := math.Log(sum)
		for i, x := range in {
			out[i] = x - peak - logSum
		}
	}
}
