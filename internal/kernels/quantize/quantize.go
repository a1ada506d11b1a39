// Package quantize holds the ops that map floats to a grid of levels and back.
//
// A value near the middle between two levels goes to one or the other by its last bit, so the arithmetic here
// keeps TensorFlow's precision and order. A product is converted explicitly where it must not fuse with a sum,
// and goes through multiplyAdd where it must.
package quantize

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// Register adds the family's ops.
func Register(r *ops.Registry) {
	r.Add("FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel", fakeQuant)
	r.Add("FakeQuantWithMinMaxArgsGradient FakeQuantWithMinMaxVarsGradient FakeQuantWithMinMaxVarsPerChannelGradient",
		fakeQuantGradient)
	r.Add("QuantizeV2", quantize)
	r.Add("Dequantize", dequantize, ops.HalfViaFloat32)
	r.Add("QuantizeAndDequantize QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4", roundTrip,
		ops.HalfViaFloat32)
	r.Add("QuantizeAndDequantizeV4Grad", roundTripGradient, ops.HalfViaFloat32)
}

// wholeTensor is the axis attribute of an op with one range for all elements.
const wholeTensor = -1

// cost is that of an element, for ops.Call.For.
const cost = 16

// channels says which range applies to each element: runs of inner elements take each of count ranges in turn.
type channels struct{ count, inner int }

// channelsOf takes a known shape.
func channelsOf(shape dense.Shape, axis int) channels {
	if axis == wholeTensor {
		return channels{1, shape.Len()}
	}
	return channels{shape[axis], shape[axis+1:].Len()}
}

// each calls run on the parts of the elements [lo, hi) that lie in one channel.
func (ch channels) each(lo, hi int, run func(channel, lo, hi int)) {
	if lo == hi {
		return
	}
	for channel, end := lo/ch.inner%ch.count, lo-lo%ch.inner; lo < hi; lo = end {
		end += ch.inner
		run(channel, lo, min(end, hi))
		if channel++; channel == ch.count {
			channel = 0
		}
	}
}

func checkAxis(shape dense.Shape, axis int) error {
	if axis < wholeTensor || axis >= len(shape) {
		return ops.Invalidf("axis must be -1 or an axis of the shape %v, and is %d", shape, axis)
	}
	return nil
}

// checkRanges checks the two inputs after input data, which hold its lower and upper bounds.
func checkRanges(s *ops.Shapes, data, axis int) error {
	shape := s.In(data)
	if err := checkAxis(shape, axis); err != nil {
		return err
	}
	for i := data + 1; i <= data+2; i++ {
		switch bound := s.In(i); {
		case axis == wholeTensor && !dense.SizesAgree(bound.Len(), 1):
			return ops.Invalidf("%s must hold one number, and has the shape %v", s.Name(i), bound)
		case axis != wholeTensor && !bound.Compatible(shape[axis:axis+1]):
			return ops.Invalidf("%s must have the shape %v, and has %v", s.Name(i), shape[axis:axis+1], bound)
		}
	}
	return nil
}

func checkOrder[T dense.Float](lows, highs []T) error {
	for i, low := range lows {
		if highs[i] < low {
			return ops.Invalidf("a range's maximum must not be below its minimum, as in [%v, %v]", low, highs[i])
		}
	}
	return nil
}

// scaleTo returns the factor that takes a bound to a level, or largest if they aren't on one side of zero.
func scaleTo[T dense.Float](level, bound, largest T) T {
	if level*bound > 0 {
		return level / bound
	}
	return largest
}

// multiplyAdd returns x·y + z without rounding the product.
func multiplyAdd(x, y, z float32) float32 { return float32(float64(x)*float64(y) + float64(z)) }

func floats(t *dense.Tensor) []float32 { return dense.Data[float32](t) }
