package nn

import (
	"math"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// A rowFunction maps each row of cols elements. dst may be src.
type rowFunction[T dense.Float] func(dst, src []T, cols int)

// softmaxCost is the cost of an element, for Call.For.
const softmaxCost = 4

func softmax(n *ops.Node) ops.Kernel {
	plan := ops.Floats(n, n.In[0], overRows(vec.Softmax), overRows(softmaxFloat64))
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
