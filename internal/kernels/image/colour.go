package image

import (
	"cmp"
	"math"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

func unit[T dense.Float](x T) T { return min(max(x, 0), 1) }

// hueOf returns the hue in sixths of a turn, from 0 up to 6, with the least and the greatest channel.
func hueOf[T dense.Float](r, g, b T) (hue, low, high T) {
	low, high = min(r, g, b), max(r, g, b)
	switch spread := high - low; {
	case spread == 0:
	case r == high:
		if hue = (g - b) / spread; hue < 0 {
			hue += 6
		}
	case g == high:
		hue = (b-r)/spread + 2
	default:
		hue = (r-g)/spread + 4
	}
	return hue, low, high
}

// paint is the inverse of hueOf.
//
//nolint:unconvert // The conversions keep Go from fusing the products.
func paint[T dense.Float](hue, low, high T) (r, g, b T) {
	from := func(centre T) T { return T(math.Abs(float64(hue - centre))) }
	spread := high - low
	return low + T(spread*unit(from(3)-1)), low + T(spread*unit(2-from(2))), low + T(spread*unit(2-from(4)))
}

func saturationOf[T dense.Float](low, high T) T {
	if high > 0 {
		return (high - low) / high
	}
	return 0
}

func toHSV[T dense.Float](c *ops.Call, lo, hi int) {
	in, out := dense.Data[T](c.In[0]), dense.Data[T](c.Out[0])
	for i := 3 * lo; i < 3*hi; i += 3 {
		hue, low, high := hueOf(in[i], in[i+1], in[i+2])
		out[i], out[i+1], out[i+2] = hue/6, saturationOf(low, high), high
	}
}

func toRGB[T dense.Float](c *ops.Call, lo, hi int) {
	in, out := dense.Data[T](c.In[0]), dense.Data[T](c.Out[0])
	for i := 3 * lo; i < 3*hi; i += 3 {
		out[i], out[i+1], out[i+2] = paint(6*in[i], (1-in[i+1])*in[i+2], in[i+2])
	}
}

func turnHue(c *ops.Call, lo, hi int) {
	in, out, turns := floats(c.In[0]), floats(c.Out[0]), c.In[1].Float(0)
	delta := float32(6 * (turns - math.Floor(turns)))
	for i := 3 * lo; i < 3*hi; i += 3 {
		hue, low, high := hueOf(in[i], in[i+1], in[i+2])
		if hue += delta; hue >= 6 {
			hue -= 6
		}
		out[i], out[i+1], out[i+2] = paint(hue, low, high)
	}
}

func scaleSaturation(c *ops.Call, lo, hi int) {
	in, out, scale := floats(c.In[0]), floats(c.Out[0]), floats(c.In[1])[0]
	for i := 3 * lo; i < 3*hi; i += 3 {
		hue, low, high := hueOf(in[i], in[i+1], in[i+2])
		out[i], out[i+1], out[i+2] = paint(hue, high-high*unit(scale*saturationOf(low, high)), high)
	}
}

func convertColours(n *ops.Node) ops.Kernel {
	if n.Op() == "RGBToHSV" {
		return eachColour(1, status.FailedPrecondition, ops.Floats(n, n.In[0], toHSV[float32], toHSV[float64]))
	}
	return eachColour(1, status.FailedPrecondition, ops.Floats(n, n.In[0], toRGB[float32], toRGB[float64]))
}

func adjustColours(n *ops.Node) ops.Kernel {
	if n.Op() == "AdjustHue" {
		return eachColour(3, status.InvalidArgument, turnHue)
	}
	return eachColour(3, status.InvalidArgument, scaleSaturation)
}

// keepShape is the rule of an op on pixels whose other inputs are scalars.
func keepShape(s *ops.Shapes, leastRank int) error {
	if s.Set(0, s.In(0)); s.In(0).HasRank() && len(s.In(0)) < leastRank {
		return ops.Invalidf("images must have %d dimensions or more, and has the shape %v", leastRank, s.In(0))
	}
	return needScalars(s, 1)
}

// eachColour returns a kernel that maps pixels of three channels, and fails with code on any other number.
func eachColour(leastRank int, code status.Code, pixels func(c *ops.Call, lo, hi int)) ops.Kernel {
	return ops.Kernel{
		AnyRank: true, InPlace: true,
		Shape: func(s *ops.Shapes) error {
			err, in := keepShape(s, leastRank), s.In(0)
			if err == nil && in.HasRank() && !dense.SizesAgree(in[len(in)-1], 3) {
				err = status.Errorf(code, "images must have 3 channels, and has the shape %v", in)
			}
			return err
		},
		Run: func(c *ops.Call) error {
			c.For(c.In[0].Len()/3, 8*scalarCost, pixels)
			return nil
		},
	}
}

func adjustContrast(*ops.Node) ops.Kernel {
	return ops.Kernel{
		AnyRank: true,
		Shape:   func(s *ops.Shapes) error { return keepShape(s, 3) },
		Run: func(c *ops.Call) error {
			shape := c.In[0].Shape()
			size := shape[len(shape)-3:].Len()
			c.For(c.In[0].Len()/size, size*scalarCost, stretchContrast)
			return nil
		},
	}
}

// stretchContrast moves the pixels of some pictures away from the mean of their channel.
func stretchContrast(c *ops.Call, lo, hi int) {
	shape, factor := c.In[0].Shape(), floats(c.In[1])[0]
	size, channels := shape[len(shape)-3:].Len(), shape[len(shape)-1]
	for picture := lo; picture < hi; picture++ {
		in, out := floats(c.In[0])[picture*size:][:size], floats(c.Out[0])[picture*size:][:size]
		for k := range channels {
			mean := float32(meanOf(in[k:], channels))
			for i := k; i < size; i += channels {
				out[i] = (in[i]-mean)*factor + mean
			}
		}
	}
}

// meanOf averages every stepth element.
func meanOf(x []float32, step int) float64 {
	sum, count := 0.0, 0
	for i := 0; i < len(x); i += step {
		sum, count = sum+float64(x[i]), count+1
	}
	return sum / float64(cmp.Or(count, 1))
}
