package gradients

import (
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op/raw"
)

// addFourier gives each transform its adjoint, which is a multiple of its inverse.
func addFourier(t table) {
	for i, suffix := range []string{"", "2D", "3D"} {
		points := func(c *Call) *eager.Handle {
			sizes := tailOf(c.S, shapeOf(c.S, c.Up[0]), -1-i)
			return raw.Cast(c.S, raw.Prod(c.S, sizes, 0), c.Up[0].DType())
		}
		t.add("FFT"+suffix, func(c *Call) []*eager.Handle {
			return []*eager.Handle{raw.Mul(c.S, execute(c.S, "IFFT"+suffix, c.Up[0]), points(c))}
		})
		t.add("IFFT"+suffix, func(c *Call) []*eager.Handle {
			return []*eager.Handle{raw.RealDiv(c.S, execute(c.S, "FFT"+suffix, c.Up[0]), points(c))}
		})
		t.add("RFFT"+suffix, func(c *Call) []*eager.Handle {
			spectrum := raw.RealDiv(c.S, c.Up[0], binShares(c, c.Up[0]))
			return []*eager.Handle{fitted(c.S, c.sibling("IRFFT"+suffix, spectrum, c.In[1]), c.In[0])}
		})
		t.add("IRFFT"+suffix, func(c *Call) []*eager.Handle {
			spectrum := c.sibling("RFFT"+suffix, c.Up[0], c.In[1])
			return []*eager.Handle{fitted(c.S, raw.Mul(c.S, spectrum, binShares(c, spectrum)), c.In[0])}
		})
	}
}

// binShares returns the part of the whole spectrum that each bin of a real transform stands for. All but the first, and
// the last of an even length, also stand for their mirror images.
func binShares(c *Call, spectrum *eager.Handle) *eager.Handle {
	s, lengths := c.S, c.In[1]
	doubled := raw.Mul(s, raw.Range(s, 0, sizeOf(s, spectrum, -1), 1), 2)
	last := raw.Maximum(s, tailOf(s, lengths, -1), 1)
	counts := raw.SelectV2(s, raw.Equal(s, raw.FloorMod(s, doubled, last), 0), 1, 2)
	return raw.RealDiv(s, raw.Cast(s, counts, spectrum.DType()), raw.Cast(s, raw.Prod(s, lengths, 0), spectrum.DType()))
}

// fitted crops x, and pads it with zeros at the ends of its axes, to the shape of a model of the same rank.
func fitted(s *eager.Scope, x, model *eager.Handle) *eager.Handle {
	if shape := core(model).Shape(); shape.Known() && shape.Equal(core(x).Shape()) {
		return x
	}
	wanted := shapeOf(s, model)
	kept, origin := raw.Minimum(s, shapeOf(s, x), wanted), raw.ZerosLike(s, wanted)
	margins := raw.Pack(s, []*eager.Handle{origin, raw.Sub(s, wanted, kept)}, raw.WithAxis(1))
	return raw.Pad(s, raw.Slice(s, x, origin, kept), margins)
}
