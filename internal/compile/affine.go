package compile

import (
	"math"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
)

// affine is x·scale+shift for each channel. A nil part is left out.
type affine struct{ scale, shift []float64 }

// channelsOf returns the size of v's last axis, or Unknown.
func channelsOf(v *ir.Value) int {
	if v.Shape.Rank() < 1 {
		return dense.Unknown
	}
	return v.Shape[len(v.Shape)-1]
}

// repeated returns n values that go round the given ones, or are all otherwise if there are none.
func repeated(values []float64, otherwise float64, n int) []float64 {
	if len(values) == n {
		return values
	}
	if len(values) == 0 {
		values = []float64{otherwise}
	}
	return slices.Repeat(values, n/len(values))
}

// perChannel returns what a constant gives each channel when it is broadcast to a shape whose elements go round so
// many channels. It returns nil if v is no constant, or varies along other axes, or would enlarge the shape.
func perChannel(v *ir.Value, shape dense.Shape, channels int) []float64 {
	if v.Const == nil || v.DType != dense.Float32 || len(v.Shape) > shape.Rank() || v.Shape.Len() == 0 {
		return nil
	}
	sizes := v.Shape
	for len(sizes) > 0 && sizes[0] == 1 {
		sizes = sizes[1:]
	}
	if !sizes.Equal(shape[len(shape)-len(sizes):]) || channels%sizes.Len() != 0 {
		return nil
	}
	return repeated(floats(v), 0, channels)
}

func mapped(values []float64, f func(i int, x float64) float64) []float64 {
	if values == nil {
		return nil
	}
	results := make([]float64, len(values))
	for i, x := range values {
		results[i] = f(i, x)
	}
	return results
}

// affineOf returns what a node does to its input at a position, if that is affine with constant coefficients.
func (r *rewriter) affineOf(n *ir.Node, position, channels int) (affine, bool) {
	operand := func(i int) []float64 { return perChannel(n.In[i], n.In[position].Shape, channels) }
	var a affine
	switch op := n.Kernel.Node; n.Op {
	case "Add", "AddV2":
		a.shift = operand(1 - position)
	case "Mul":
		a.scale = operand(1 - position)
	case "Sub":
		if position == 0 {
			a.shift = mapped(operand(1), func(_ int, x float64) float64 { return -x })
		} else if a.shift = operand(0); a.shift != nil {
			a.scale = repeated(nil, -1, channels)
		}
	case "RealDiv":
		if position == 0 {
			a.scale = mapped(operand(1), func(_ int, x float64) float64 { return 1 / x })
		}
	case "BiasAdd":
		if position == 0 && op.String("data_format") == "NHWC" && channelsOf(n.In[0]) > 0 {
			a.shift = operand(1)
		}
	case "FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3":
		format := op.String("data_format")
		if position > 0 || op.Bool("is_training") || format[len(format)-1] != 'C' || !r.onlyFirstUsed(n) {
			break
		}
		gamma, beta, mean, variance := operand(1), operand(2), operand(3), operand(4)
		if gamma != nil && beta != nil && mean != nil && variance != nil && channelsOf(n.In[0]) > 0 {
			epsilon := float64(op.Float("epsilon"))
			a.scale = mapped(gamma, func(i int, x float64) float64 { return x / math.Sqrt(variance[i]+epsilon) })
			a.shift = mapped(beta, func(i int, x float64) float64 { return x - mean[i]*a.scale[i] })
		}
	}
	return a, a.scale != nil || a.shift != nil
}

// then returns a followed by b.
func (a affine) then(b affine) affine {
	if b.scale != nil {
		times := func(i int, x float64) float64 { return x * b.scale[i] }
		a.scale, a.shift = mapped(repeated(a.scale, 1, len(b.scale)), times), mapped(a.shift, times)
	}
	if b.shift != nil {
		a.shift = mapped(repeated(a.shift, 0, len(b.shift)), func(i int, x float64) float64 { return x + b.shift[i] })
	}
	return a
}

// tame reports whether the coefficients are far from where float32 overflows or loses digits, and no shift is larger
// than the limit.
func (a affine) tame(shiftLimit float64) bool {
	const extreme = 1e18
	wildScale := func(x float64) bool { return x != 0 && !(math.Abs(x) > 1/extreme && math.Abs(x) < extreme) }
	wildShift := func(x float64) bool { return !(math.Abs(x) <= min(shiftLimit, extreme)) }
	return !slices.ContainsFunc(a.scale, wildScale) && !slices.ContainsFunc(a.shift, wildShift)
}
