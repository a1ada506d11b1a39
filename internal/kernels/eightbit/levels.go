package eightbit

import (
	"math"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// elementwise is the shape rule of an op on one tensor and some bounds.
func elementwise(s *ops.Shapes) error {
	s.Set(0, s.In(0))
	return ranged(1)(s)
}

func rectify(n *ops.Node) ops.Kernel {
	need(n, dense.Quint8, n.In[0], n.Out[0])
	capped := n.Op() == "QuantizedRelu6"
	return ops.Kernel{Shape: elementwise, Run: func(c *ops.Call) error {
		s, out := spanAt(c, 1), dense.Data[uint8](c.Out[0])
		low, high := uint8(narrow.clamp(s.level(narrow, 0))), uint8(math.MaxUint8)
		if capped {
			high = uint8(narrow.clamp(s.level(narrow, 6)))
		}
		for i, level := range dense.Data[uint8](c.In[0]) {
			out[i] = min(max(level, low), high)
		}
		s.write(c)
		return nil
	}}
}

// requantize finds the span that wide levels use, unless it is given one, and narrows them to it if it has that output.
func requantize(n *ops.Node) ops.Kernel {
	narrows := len(n.Out) == 3
	if need(n, dense.Qint32, n.In[0]); narrows {
		need(n, dense.Quint8, n.Out[0])
	}
	return ops.Kernel{Shape: elementwise, Run: func(c *ops.Call) error {
		in, levels := spanAt(c, 1), dense.Data[int32](c.In[0])
		var out span
		if len(c.In) > 3 {
			if out = spanAt(c, 3); !(out.low <= 0 && out.low <= out.high) {
				return ops.Invalidf("the requested range must start at or below 0, and rise; got [%v, %v]",
					out.low, out.high)
			}
		} else if len(levels) > 0 {
			out = span{min(in.value(wide, float64(slices.Min(levels))), 0), in.value(wide, float64(slices.Max(levels)))}
		}
		if out.write(c); narrows {
			narrowLevels(dense.Data[uint8](c.Out[0]), levels, out, in)
		}
		return nil
	}}
}

// narrowLevels computes in fixed point, as TensorFlow does.
func narrowLevels(dst []uint8, src []int32, to, from span) {
	const shift = 16
	var scale, offset int64
	if width := float64(to.high - to.low); width != 0 {
		middle := (from.low + from.high) / 2
		scale = int64(math.MaxUint8 << shift * float64(from.high-from.low) / width)
		offset = int64(middle*float32(math.MaxUint8/width)*(1<<shift)) -
			int64(math.Round(math.MaxUint8<<shift*float64(to.low)/width))
	}
	for i, level := range src {
		dst[i] = uint8(min(max((int64(level)*scale>>32+offset+1<<(shift-1))>>shift, 0), math.MaxUint8))
	}
}
