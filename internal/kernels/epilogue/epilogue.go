// Package epilogue connects the fused operands of a product or a convolution to the GEMM's epilogue.
package epilogue

import (
	"math"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd"
	"github.com/tenon-ml/tenon/internal/simd/gemm"
)

// Spec says what follows a float32 op. The zero value is nothing.
type Spec struct {
	ops.Epilogue
	Own int // The number of the op's own inputs.

	// With batchNorm, scale and shift are followed by a mean and a variance.
	batchNorm bool
	epsilon   float32
}

// Check returns an error unless the operands suit an output. Those that are given by channel may cover several
// trailing axes of it, but no more than maxAxes. Period is the length of the longest.
func (e Spec) Check(s *ops.Shapes, out dense.Shape, maxAxes int) (period int, err error) {
	if !out.Known() {
		return 0, nil
	}
	var lengths []int
	for axes := 1; axes <= max(min(maxAxes, len(out)), 1); axes++ {
		lengths = append(lengths, out[max(len(out)-axes, 0):].Len())
	}
	_, _, residual := e.Operands(e.Own)
	period = 1
	for i := e.Own; i < s.NumIn() && e.Own > 0; i++ {
		switch n := s.In(i).Len(); {
		case n == dense.Unknown:
		case i == residual && n != out.Len():
			return 0, ops.Invalidf("the addend has the shape %v, and the result %v", s.In(i), out)
		case i == residual:
		case !slices.Contains(lengths, n):
			return 0, ops.Invalidf("input %d has the shape %v, which doesn't fit the channels of %v", i, s.In(i), out)
		default:
			period = max(period, n)
		}
	}
	return period, nil
}

// Loader reads the operands of each call. It is for one goroutine at a time.
type Loader struct {
	spec         Spec
	columns      int
	scale, shift []float32 // For what must be computed or repeated.
	loaded       gemm.Epilogue
}

// Loader returns a loader for an output with rows of some columns, which are a multiple of the period.
func (e Spec) Loader(columns int) *Loader {
	loaded := gemm.Epilogue{Clamp: e.Clamp, Low: e.Low, High: e.High, Activation: e.Activation}
	return &Loader{spec: e, columns: columns, loaded: loaded}
}

// Load returns the epilogue of a call.
func (l *Loader) Load(c *ops.Call) gemm.Epilogue {
	e := l.loaded
	scale, shift, residual := l.spec.Operands(l.spec.Own)
	if scale >= 0 {
		e.Scale = l.repeated(&l.scale, dense.Data[float32](c.In[scale]))
	}
	if shift >= 0 {
		e.Shift = l.repeated(&l.shift, dense.Data[float32](c.In[shift]))
	}
	if residual >= 0 {
		e.Residual = dense.Data[float32](c.In[residual])
	}
	if l.spec.batchNorm {
		l.scale, l.shift = append(l.scale[:0], e.Scale...), append(l.shift[:0], e.Shift...)
		mean, variance := dense.Data[float32](c.In[shift+1]), dense.Data[float32](c.In[shift+2])
		for i := range l.scale {
			l.scale[i] /= float32(math.Sqrt(float64(variance[i%len(variance)] + l.spec.epsilon)))
			l.shift[i] -= mean[i%len(mean)] * l.scale[i]
		}
		e.Scale, e.Shift = l.scale, l.shift
	}
	return e
}

func (l *Loader) repeated(buffer *[]float32, values []float32) []float32 {
	if len(values) == l.columns {
		return values
	}
	for *buffer = (*buffer)[:0]; len(*buffer) < l.columns; {
		*buffer = append(*buffer, values...)
	}
	return *buffer
}

// Apply runs the epilogue as a pass of its own over output 0, for the rare paths that can't fuse it.
func (l *Loader) Apply(c *ops.Call) {
	if l.spec.Own == 0 {
		return
	}
	e, out := l.Load(c), gemm.Output{Data: dense.Data[float32](c.Out[0]), Stride: l.columns, Accumulate: true}
	gemm.Block(simd.Active(), &out, &gemm.Left{}, &gemm.Right{Columns: l.columns}, &e,
		gemm.Range{To: len(out.Data) / l.columns}, gemm.Range{To: l.columns})
}
