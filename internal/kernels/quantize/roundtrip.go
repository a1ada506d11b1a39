package quantize

import (
	"cmp"
	"math"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// trip holds the attributes of any version of QuantizeAndDequantize.
type trip struct {
	signed, narrow, given, halfUp bool
	axis, bits                    int
	low, high                     float32 // The first version's range.
}

func roundTrip(n *ops.Node) ops.Kernel {
	t := trip{signed: n.Bool("signed_input"), given: n.Bool("range_given"), axis: wholeTensor}
	ranged, bitsOperand := len(n.In) > 1, len(n.In) > 3
	if ranged {
		t.narrow, t.axis = n.Bool("narrow_range"), n.Int("axis")
	} else {
		t.low, t.high = n.Float("input_min"), n.Float("input_max")
	}
	if !bitsOperand {
		t.bits, t.halfUp = n.Int("num_bits"), ranged && n.String("round_mode") == "HALF_UP"
		n.Fail(t.checkBits())
	}
	runner := ops.Floats(n, n.In[0], tripRunner[float32], tripRunner[float64])
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		s.Set(0, s.In(0))
		err := checkAxis(s.In(0), t.axis)
		if err == nil && ranged && t.given {
			err = checkRanges(s, 0, t.axis)
		}
		if err == nil && bitsOperand {
			_, err = s.Dims(3, 0)
		}
		if err != nil || !s.Binding() {
			return err
		}
		bound := t
		if bitsOperand {
			bound.bits, _ = s.Int(3)
		}
		if s.In(0).Len() > 0 { // An empty tensor may claim any number of channels.
			s.Bind(runner(&bound, channelsOf(s.In(0), t.axis)))
		}
		return bound.checkBits()
	}}
}

func (t *trip) checkBits() error {
	most := 62
	if t.signed {
		most--
	}
	if t.bits < 1 || t.bits > most {
		return ops.Invalidf("num_bits must be from 1 to %d, and is %d", most, t.bits)
	}
	return nil
}

func (t *trip) levels() (first, last float64) {
	count := math.Ldexp(1, t.bits)
	switch {
	case !t.signed:
		return 0, count - 1
	case t.narrow:
		return 1 - count/2, count/2 - 1
	}
	return -count / 2, count/2 - 1
}

// tripper is the state of a bound QuantizeAndDequantize. Its slices have an element for each channel.
type tripper[T dense.Float] struct {
	*trip
	channels
	lows, highs, scales, steps []T
}

func tripRunner[T dense.Float](t *trip, ch channels) ops.Runner {
	n := ch.count
	r := &tripper[T]{t, ch, make([]T, n), make([]T, n), make([]T, n), make([]T, n)}
	body := r.apply
	return func(c *ops.Call) error {
		if err := r.findRanges(c); err != nil {
			return err
		}
		r.fitRanges()
		c.For(c.Out[0].Len(), cost, body)
		return nil
	}
}

func (r *tripper[T]) findRanges(c *ops.Call) error {
	switch {
	case !r.given:
		// Every range is stretched to hold zero, which changes no scale.
		clear(r.lows)
		clear(r.highs)
		x := dense.Data[T](c.In[0])
		r.each(0, len(x), func(channel, lo, hi int) {
			for _, v := range x[lo:hi] {
				r.lows[channel], r.highs[channel] = min(r.lows[channel], v), max(r.highs[channel], v)
			}
		})
	case len(c.In) == 1:
		r.lows[0], r.highs[0] = T(r.low), T(r.high)
	default:
		copy(r.lows, dense.Data[T](c.In[1]))
		copy(r.highs, dense.Data[T](c.In[2]))
	}
	return checkOrder(r.lows, r.highs)
}

// fitRanges keeps the bound that needs the coarser scale, and moves the other out to the last level on its side.
func (r *tripper[T]) fitRanges() {
	largest := math.MaxFloat64
	if dense.TypeOf[T]() == dense.Float32 {
		largest = math.MaxFloat32
	}
	lowest, highest := r.levels()
	first, last := T(lowest), T(highest)
	for i, low := range r.lows {
		below, above := scaleTo(first, low, T(largest)), scaleTo(last, r.highs[i], T(largest))
		if below < above {
			r.scales[i], r.steps[i] = below, low/first
			r.highs[i] = last * r.steps[i]
		} else {
			r.scales[i], r.steps[i] = above, r.highs[i]/last
			r.lows[i] = first * r.steps[i]
		}
	}
}

func (r *tripper[T]) apply(c *ops.Call, lo, hi int) {
	dst, src := dense.Data[T](c.Out[0]), dense.Data[T](c.In[0])
	r.each(lo, hi, func(channel, lo, hi int) {
		for i := lo; i < hi; i++ {
			x := src[i]
			if r.given {
				x = max(min(x, r.highs[channel]), r.lows[channel])
			}
			x = T(x * r.scales[channel]) //nolint:unconvert // The conversion keeps the product from fusing.
			if r.halfUp {
				x = floor(x + 0.5)
			} else {
				x = T(math.RoundToEven(float64(x)))
			}
			dst[i] = x * r.steps[channel]
		}
	})
}

// roundTripGradient passes on the gradients of values that are in range. The bounds get none.
func roundTripGradient(n *ops.Node) ops.Kernel {
	axis := n.Int("axis")
	run := ops.Floats(n, n.In[0], passInRange[float32], passInRange[float64])
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			s.Set(1, s.In(2))
			s.Set(2, s.In(3))
			return cmp.Or(gradientShape(s), checkRanges(s, 1, axis))
		},
		Run: func(c *ops.Call) error {
			run(c, channelsOf(c.In[1].Shape(), axis))
			c.Out[1].Zero()
			c.Out[2].Zero()
			return nil
		},
	}
}

func passInRange[T dense.Float](c *ops.Call, ch channels) {
	dst, dy, x := dense.Data[T](c.Out[0]), dense.Data[T](c.In[0]), dense.Data[T](c.In[1])
	lows, highs := dense.Data[T](c.In[2]), dense.Data[T](c.In[3])
	ch.each(0, len(dst), func(channel, lo, hi int) {
		for i := lo; i < hi; i++ {
			if dst[i] = 0 * dy[i]; lows[channel] <= x[i] && x[i] <= highs[channel] {
				dst[i] = dy[i]
			}
		}
	})
}
