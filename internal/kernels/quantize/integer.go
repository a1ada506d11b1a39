package quantize

import (
	"math"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

const (
	minCombined = "MIN_COMBINED"
	minFirst    = "MIN_FIRST"
	scaled      = "SCALED"
)

// coding is the way that a quantised dtype stands for a range.
type coding struct {
	mode            string
	axis            int
	lowest, highest float64
	narrowest       float64 // The lowest level of the scaled mode.
	middle          float32 // What the combined mode subtracts from a signed level.
}

func newCoding(n *ops.Node, dtype dense.DType) coding {
	levels := math.Ldexp(1, 8*dtype.Size())
	k := coding{mode: n.String("mode"), axis: n.Int("axis")}
	if dtype.Storage().IsSigned() {
		k.lowest, k.middle = -levels/2, float32(levels/2)
	}
	k.highest, k.narrowest = k.lowest+levels-1, k.lowest
	if n.Bool("narrow_range") {
		k.narrowest++
	}
	return k
}

func quantized[F any](n *ops.Node, dtype dense.DType, i8, u8, i16, u16, i32 F) F {
	return ops.Choose(n, dtype, []dense.DType{dense.Qint8, dense.Quint8, dense.Qint16, dense.Quint16, dense.Qint32},
		i8, u8, i16, u16, i32)
}

// encoder takes the floats of one range to levels.
type encoder struct {
	*coding
	toEven           bool
	low, high, scale float32
}

// setRange widens a range to hold zero, and to be at least a share of its own magnitude wide.
func (e *encoder) setRange(low, high, share float32) {
	least := max(1, -low, low, -high, high) * share
	e.low = min(low, 0)
	e.high = max(high, e.low+float32(least), 0)
	if e.mode != scaled {
		e.scale = float32((e.highest - e.lowest) / float64(e.high-e.low))
		return
	}
	first, last := float32(e.narrowest), float32(e.highest)
	e.scale = min(scaleTo(first, e.low, math.MaxFloat32), scaleTo(last, e.high, math.MaxFloat32))
	e.low, e.high = first/e.scale, last/e.scale
}

func (e *encoder) level(x float32) float64 {
	if e.mode == minFirst {
		return float64(round(x*e.scale) - (round(e.low*e.scale) - float32(e.lowest)))
	}
	switch x = max(min(x, e.high), e.low); {
	case e.toEven:
		return math.RoundToEven(float64(x * e.scale))
	case e.mode == scaled:
		return float64(round(x * e.scale))
	case e.middle == 0:
		return float64(floor(multiplyAdd(x-e.low, e.scale, 0.5)))
	}
	return float64(round(multiplyAdd(x-e.low, e.scale, -e.middle)))
}

func round(x float32) float32 { return float32(math.Round(float64(x))) }

func encode[T dense.Integer](e *encoder, c *ops.Call, lo, hi int) {
	dst := dense.Data[T](c.Out[0])[lo:hi]
	for i, x := range floats(c.In[0])[lo:hi] {
		dst[i] = T(min(max(e.level(x), e.lowest), e.highest))
	}
}

func quantize(n *ops.Node) ops.Kernel {
	k, share := newCoding(n, n.Out[0]), n.Float("ensure_minimum_range")
	toEven := n.String("round_mode") == "HALF_TO_EVEN"
	if toEven && k.mode != scaled {
		n.Invalidf("round_mode HALF_TO_EVEN needs the mode SCALED, and that is %s", k.mode)
	}
	write := quantized(n, n.Out[0], encode[int8], encode[uint8], encode[int16], encode[uint16], encode[int32])
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		if err := checkRanges(s, 0, k.axis); err != nil {
			return err
		}
		var bounds dense.Shape
		if k.axis != wholeTensor {
			bounds = dense.Shape{max(s.In(0)[k.axis], s.In(1)[0])}
		}
		s.Set(0, s.In(0))
		s.Set(1, bounds)
		s.Set(2, bounds)
		if !s.Binding() {
			return nil
		}
		ch := channelsOf(s.In(0), k.axis)
		encoders := slices.Repeat([]encoder{{coding: &k, toEven: toEven}}, ch.count)
		body := func(c *ops.Call, lo, hi int) {
			ch.each(lo, hi, func(channel, lo, hi int) { write(&encoders[channel], c, lo, hi) })
		}
		s.Bind(func(c *ops.Call) error {
			lows, highs := floats(c.In[1]), floats(c.In[2])
			if err := checkOrder(lows, highs); err != nil {
				return err
			}
			for i := range encoders {
				encoders[i].setRange(lows[i], highs[i], share)
				floats(c.Out[1])[i], floats(c.Out[2])[i] = encoders[i].low, encoders[i].high
			}
			c.For(c.Out[0].Len(), 2*cost, body)
			return nil
		})
		return nil
	}}
}

// decoder takes a level to (level+before)·step + after.
type decoder struct{ before, step, after float32 }

func (k *coding) decoder(low, high float32) decoder {
	switch k.mode {
	case minCombined:
		return decoder{k.middle, (high - low) / float32(k.highest-k.lowest), low}
	case minFirst:
		step := float32(float64(high-low) / (k.highest - k.lowest))
		if high != low {
			low = round(low/step) * step
		}
		return decoder{0, step, multiplyAdd(-float32(k.lowest), step, low)}
	}
	step := high / float32(k.highest)
	if k.lowest < 0 {
		step = max(step, low/float32(k.narrowest))
	}
	return decoder{step: step}
}

func decode[T dense.Integer](d decoder, c *ops.Call, lo, hi int) {
	dst := floats(c.Out[0])[lo:hi]
	for i, level := range dense.Data[T](c.In[0])[lo:hi] {
		dst[i] = multiplyAdd(float32(level)+d.before, d.step, d.after)
	}
}

func dequantize(n *ops.Node) ops.Kernel {
	k := newCoding(n, n.In[0])
	read := quantized(n, n.In[0], decode[int8], decode[uint8], decode[int16], decode[uint16], decode[int32])
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		s.Set(0, s.In(0))
		if err := checkRanges(s, 0, k.axis); err != nil || !s.Binding() {
			return err
		}
		ch := channelsOf(s.In(0), k.axis)
		decoders := make([]decoder, ch.count)
		body := func(c *ops.Call, lo, hi int) {
			ch.each(lo, hi, func(channel, lo, hi int) { read(decoders[channel], c, lo, hi) })
		}
		s.Bind(func(c *ops.Call) error {
			for i := range decoders {
				decoders[i] = k.decoder(floats(c.In[1])[i], floats(c.In[2])[i])
			}
			c.For(c.Out[0].Len(), cost, body)
			return nil
		})
		return nil
	}}
}
