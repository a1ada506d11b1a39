package quantize

import (
	"cmp"
	"math"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// grid is a range that has been shifted so that zero is one of its levels.
type grid struct {
	low, high     float32
	step, perUnit float32
	zero          float32 // The number of steps from low to zero.
	unset         bool    // The range is [0, 0], as it is before training.
}

// fake holds what the FakeQuant ops and their gradients share.
type fake struct {
	first, last float32 // The levels.
	perChannel  bool
	fixed       *grid // Nil if operands give the range.
	data        int   // The position of the values among the inputs.
}

func newFake(n *ops.Node, data int) *fake {
	bits := n.Int("num_bits")
	if bits < 2 || bits > 16 {
		n.Invalidf("num_bits must be from 2 to 16, and is %d", bits)
		return &fake{}
	}
	f := &fake{last: float32(int(1)<<bits - 1), perChannel: strings.Contains(n.Op(), "PerChannel"), data: data}
	if n.Bool("narrow_range") {
		f.first = 1
	}
	if len(n.In) == data+1 {
		low, high := n.Float("min"), n.Float("max")
		if !(low < high) {
			n.Invalidf("min must be below max, and they are %v and %v", low, high)
		}
		f.fixed = new(f.nudge(low, high))
	}
	return f
}

func (f *fake) nudge(low, high float32) grid {
	if low == 0 && high == 0 {
		return grid{unset: true}
	}
	g := grid{step: (high - low) / (f.last - f.first), perUnit: (f.last - f.first) / (high - low)}
	zero := float32(math.Round(float64(min(max(f.first-low/g.step, f.first), f.last))))
	g.low, g.high = (f.first-zero)*g.step, (f.last-zero)*g.step
	g.zero = zero - f.first
	return g
}

func floor[T dense.Float](x T) T { return T(math.Floor(float64(x))) }

// axis checks the shapes of the values and their range, and returns the axis of the channels.
func (f *fake) axis(s *ops.Shapes) (int, error) {
	switch {
	case f.fixed != nil:
		return wholeTensor, nil
	case !f.perChannel:
		_, lowErr := s.Dims(f.data+1, 0)
		_, highErr := s.Dims(f.data+2, 0)
		return wholeTensor, cmp.Or(lowErr, highErr)
	case len(s.In(f.data)) == 0:
		return 0, ops.Invalidf("inputs must have an axis of channels, and is a scalar")
	}
	axis := len(s.In(f.data)) - 1
	return axis, checkRanges(s, f.data, axis)
}

// grids sets the grid of each channel.
func (f *fake) grids(grids []grid, c *ops.Call) {
	for i := range grids {
		if f.fixed != nil {
			grids[i] = *f.fixed
		} else {
			grids[i] = f.nudge(floats(c.In[f.data+1])[i], floats(c.In[f.data+2])[i])
		}
	}
}

func fakeQuant(n *ops.Node) ops.Kernel {
	f := newFake(n, 0)
	return ops.Kernel{InPlace: true, Shape: func(s *ops.Shapes) error {
		s.Set(0, s.In(0))
		axis, err := f.axis(s)
		if err != nil || !s.Binding() {
			return err
		}
		grids := make([]grid, channelsOf(s.In(0), axis).count)
		body := func(c *ops.Call, lo, hi int) {
			dst, src := floats(c.Out[0]), floats(c.In[0])
			if f.fixed == nil && !f.perChannel && grids[0].low < grids[0].high {
				grids[0].snapAll(dst[lo:hi], src[lo:hi])
				return
			}
			for i, channel := lo, lo%len(grids); i < hi; i++ {
				dst[i] = grids[channel].snap(src[i])
				if channel++; channel == len(grids) {
					channel = 0
				}
			}
		}
		s.Bind(func(c *ops.Call) error {
			f.grids(grids, c)
			c.For(c.Out[0].Len(), cost, body)
			return nil
		})
		return nil
	}}
}

func (g *grid) snap(x float32) float32 {
	if g.unset {
		return 0
	}
	return floor(multiplyAdd(max(min(x, g.high), g.low)-g.low, g.perUnit, -g.zero)+0.5) * g.step
}

// snapAll is snap for FakeQuantWithMinMaxVars, which divides by the step.
func (g *grid) snapAll(dst, src []float32) {
	const strip = 2048
	for at := 0; at < len(dst); at += strip {
		part := dst[at:min(at+strip, len(dst))]
		vec.Clamp(part, src[at:], g.low, g.high)
		vec.Sub.VectorScalar(part, part, g.low)
		vec.Div.VectorScalar(part, part, g.step)
		vec.Sub.VectorScalar(part, part, g.zero)
		vec.Add.VectorScalar(part, part, 0.5)
		vec.Floor(part, part)
		vec.Mul.VectorScalar(part, part, g.step)
	}
}

// fakeQuantGradient passes each gradient on to its value if that is in range, and otherwise to the bound it crossed.
func fakeQuantGradient(n *ops.Node) ops.Kernel {
	f := newFake(n, 1)
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		if err := gradientShape(s); err != nil {
			return err
		}
		axis, err := f.axis(s)
		for i := 1; i < s.NumOut(); i++ {
			s.Set(i, s.In(i+1))
		}
		if err == nil && s.Binding() {
			s.Bind(f.gradientRunner(channelsOf(s.In(1), axis)))
		}
		return err
	}}
}

func gradientShape(s *ops.Shapes) error {
	shape, ok := s.In(0).Merge(s.In(1))
	if !ok {
		return ops.Invalidf("gradients must have the shape %v, and has %v", s.In(1), s.In(0))
	}
	s.Set(0, shape)
	return nil
}

func (f *fake) gradientRunner(ch channels) ops.Runner {
	grids, crossed := make([]grid, ch.count), make([][2]float64, ch.count)
	return func(c *ops.Call) error {
		f.grids(grids, c)
		clear(crossed)
		dst, dy, x := floats(c.Out[0]), floats(c.In[0]), floats(c.In[1])
		ch.each(0, len(dst), func(channel, lo, hi int) {
			g, sums := &grids[channel], &crossed[channel]
			for i := lo; i < hi; i++ {
				switch dst[i] = 0 * dy[i]; {
				case g.unset || g.low <= x[i] && x[i] <= g.high:
					dst[i] = dy[i]
				case x[i] < g.low:
					sums[0] += float64(dy[i])
				case x[i] > g.high:
					sums[1] += float64(dy[i])
				}
			}
		})
		for side, out := range c.Out[1:] {
			for channel, sums := range crossed {
				floats(out)[channel] = float32(sums[side])
			}
		}
		return nil
	}
}
