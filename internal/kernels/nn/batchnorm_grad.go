package nn

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// The inputs of a fused batch normalisation's gradient. The moments are those that the forward op normalised with.
const (
	gradDy = iota
	gradX
	gradScale
	gradMean
	gradVariance
)

func batchNormGrad(n *ops.Node) ops.Kernel {
	a := readNormAttrs(n)
	return ops.Kernel{AnyRank: true, Shape: func(s *ops.Shapes) error {
		ch, err := a.channels(s)
		if err != nil {
			return err
		}
		if err := s.Need(gradX, s.In(gradDy)...); err != nil {
			return err
		}
		if err := needShapes(s, dense.Shape{ch.count}, gradScale, gradMean, gradVariance); err != nil {
			return err
		}
		s.Set(0, s.In(gradDy))
		for i, size := range [...]int{ch.count, ch.count, 0, 0} {
			s.SetDims(1+i, size)
		}
		if s.Binding() {
			s.Bind(a.gradient(ch))
		}
		return nil
	}}
}

// gradient computes dx = factor·dy + slope·(x-mean) + shift. The last two terms come from the batch's moments.
func (a normAttrs) gradient(ch channels) ops.Runner {
	factor, slope, shift := make([]float32, ch.count), make([]float32, ch.count), make([]float32, ch.count)
	centre := func(c *ops.Call, b block, dst []float32) {
		b.apply(vec.Sub, dst, b.of(c.In[gradX]), floats(c.In[gradMean]))
	}
	sum := ch.summer(firstInput, func(c *ops.Call, b block, spare []float32) []float32 {
		centre(c, b, spare)
		vec.Mul.Vectors(spare, spare, b.of(c.In[gradDy]))
		return spare
	})
	spread := ch.overBlocks(3, func(c *ops.Call, b block) {
		dx := b.of(c.Out[0])
		if b.apply(vec.Mul, dx, b.of(c.In[gradDy]), factor); a.training {
			rest := b.scratch(c)
			centre(c, b, rest)
			b.scaleShift(rest, rest, slope, shift)
			vec.Add.Vectors(dx, dx, rest)
		}
	})
	n := float64(ch.population())
	return func(c *ops.Call) error {
		sums := sum(c)
		products := sums[ch.count:]
		scale, dScale, dOffset := floats(c.In[gradScale]), floats(c.Out[1]), floats(c.Out[2])
		for i, variance := range floats(c.In[gradVariance]) {
			inverse := a.inverseDeviation(variance)
			gain := float64(scale[i]) * inverse
			factor[i], shift[i] = float32(gain), float32(-gain*sums[i]/n)
			slope[i] = float32(-gain * inverse * inverse * products[i] / n)
			if dScale[i], dOffset[i] = 0, float32(sums[i]); n > 0 { // An empty batch has NaN for its variance.
				dScale[i] = float32(products[i] * inverse)
			}
		}
		return spread(c)
	}
}
