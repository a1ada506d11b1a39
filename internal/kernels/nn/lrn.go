package nn

import (
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// responseNorm divides each element by (bias + alpha·s)^beta, where s sums the squares of the channels within a radius.
type responseNorm struct {
	radius, depth     int
	bias, alpha, beta float32
}

func localResponse(n *ops.Node) ops.Kernel {
	attrs := responseNorm{
		radius: n.Int("depth_radius"), bias: n.Float("bias"), alpha: n.Float("alpha"), beta: n.Float("beta"),
	}
	if attrs.radius < 0 {
		n.Invalidf("depth_radius must not be negative, and is %d", attrs.radius)
	}
	return ops.Kernel{AnyRank: true, Shape: func(s *ops.Shapes) error {
		x, err := s.Dims(0, 4)
		for i := 1; i < s.NumIn() && err == nil; i++ {
			err = s.Need(i, x...)
		}
		if s.Set(0, x); err != nil || !s.Binding() {
			return err
		}
		r := attrs
		r.depth, r.radius = x[3], min(r.radius, x[3])
		visit := r.forward
		if n.Op() == "LRNGrad" {
			visit = r.backward
		}
		s.Bind(channelsOf(x, false).overBlocks(4+r.radius, visit))
		return nil
	}}
}

// scratch returns a slice as long as the block, and a pixel with a margin of zeros on both sides.
func (r *responseNorm) scratch(c *ops.Call, b block) (spare, padded []float32) {
	n := b.to - b.from
	all := c.Team.Scratch(c.Member, n+r.depth+2*r.radius)
	clear(all[n:])
	return all[:n], all[n:]
}

// sumNeighbours replaces each element of some pixels by the sum of those within the radius.
func (r *responseNorm) sumNeighbours(pixels, padded []float32) {
	for ; len(pixels) > 0; pixels = pixels[r.depth:] {
		copy(padded[r.radius:], pixels[:r.depth])
		vec.SumColumns(pixels[:r.depth], padded, 2*r.radius+1, 1)
	}
}

// base computes bias + alpha·s.
func (r *responseNorm) base(dst, x, padded []float32) {
	vec.Square(dst, x)
	r.sumNeighbours(dst, padded)
	vec.Mul.VectorScalar(dst, dst, r.alpha)
	vec.Add.VectorScalar(dst, dst, r.bias)
}

// attenuate raises bases to the power -beta, in place.
func (r *responseNorm) attenuate(base []float32) {
	switch r.beta {
	case 1:
		vec.Reciprocal(base, base)
	case 0.5:
		vec.Rsqrt(base, base)
	default:
		vec.Log(base, base)
		vec.Mul.VectorScalar(base, base, -r.beta)
		vec.Exp(base, base)
	}
}

func (r *responseNorm) forward(c *ops.Call, b block) {
	x, y := b.of(c.In[0]), b.of(c.Out[0])
	_, padded := r.scratch(c, b)
	r.base(y, x, padded)
	r.attenuate(y)
	vec.Mul.Vectors(y, y, x)
}

// backward computes dx = dy·base^-beta - 2·alpha·beta·x·Σ dy·y/base.
func (r *responseNorm) backward(c *ops.Call, b block) {
	dy, x, y, dx := b.of(c.In[0]), b.of(c.In[1]), b.of(c.In[2]), b.of(c.Out[0])
	indirect, padded := r.scratch(c, b)
	r.base(dx, x, padded)
	vec.Mul.Vectors(indirect, dy, y)
	vec.Div.Vectors(indirect, indirect, dx)
	r.sumNeighbours(indirect, padded)
	vec.Mul.Vectors(indirect, indirect, x)
	r.attenuate(dx)
	vec.Mul.Vectors(dx, dx, dy)
	vec.Axpy(dx, -2*r.alpha*r.beta, indirect)
}
