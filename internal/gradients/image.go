package gradients

import (
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/op/raw"
)

func addImages(t table) {
	t.add("ResizeNearestNeighbor", func(c *Call) []*eager.Handle {
		return []*eager.Handle{c.sibling("ResizeNearestNeighborGrad", c.Up[0], heightAndWidth(c.S, c.In[0]))}
	})
	t.add("ResizeBilinear ResizeBicubic", func(c *Call) []*eager.Handle {
		return inFloat32(c, func(image *eager.Handle) *eager.Handle {
			return c.sibling(c.Node.Op()+"Grad", c.Up[0], image)
		})
	})
	t.add("ScaleAndTranslate", func(c *Call) []*eager.Handle {
		return inFloat32(c, func(image *eager.Handle) *eager.Handle {
			return c.sibling("ScaleAndTranslateGrad", c.Up[0], image, c.In[2], c.In[3])
		})
	})
	t.add("CropAndResize", func(c *Call) []*eager.Handle {
		image, boxes, owners := c.In[0], c.In[1], c.In[2]
		return partials{
			func() *eager.Handle {
				return c.sibling("CropAndResizeGradImage", c.Up[0], boxes, owners, shapeOf(c.S, image))
			},
			func() *eager.Handle { return raw.CropAndResizeGradBoxes(c.S, c.Up[0], image, boxes, owners) },
		}.of(c)
	})
	t.add("ImageProjectiveTransformV2 ImageProjectiveTransformV3", func(c *Call) []*eager.Handle {
		return partials{func() *eager.Handle { return warpedBack(c) }}.of(c)
	})
	t.add("RGBToHSV", hsvRule)
}

func heightAndWidth(s *eager.Scope, images *eager.Handle) *eager.Handle {
	return vectorOf(s, sizeOf(s, images, 1), sizeOf(s, images, 2))
}

// inFloat32 serves the ops that make float32 of any image, and whose gradient ops take fewer dtypes.
func inFloat32(c *Call, gradient func(image *eager.Handle) *eager.Handle) []*eager.Handle {
	return partials{func() *eager.Handle {
		return castLike(c.S, gradient(castTo(c.S, c.In[0], dense.Float32)), c.In[0])
	}}.of(c)
}

// warpedBack follows TensorFlow, which resamples the gradient with the inverse transform. That is exact only for
// transforms that map pixels onto pixels.
func warpedBack(c *Call) *eager.Handle {
	s, m := c.S, matrices{c.S}
	whole := raw.PadV2(s, raw.Reshape(s, c.In[1], []int{-1, 8}), [][]int{{0, 0}, {0, 1}}, 1)
	inverse := raw.Reshape(s, raw.MatrixInverse(s, raw.Reshape(s, whole, []int{-1, 3, 3})), []int{-1, 9})
	transforms := raw.RealDiv(s, m.head(inverse, columnAxis, 8), m.tail(inverse, columnAxis, 8))
	return c.sibling("ImageProjectiveTransformV2", c.Up[0], transforms, heightAndWidth(s, c.In[0]))
}

// hsvRule has value = most, saturation = 1 - least/most, and hue = (after - before)/(most - least)/6 plus a constant,
// where after and before are the channels around the greatest. Ties, and channels at 0, go as in TensorFlow.
func hsvRule(c *Call) []*eager.Handle {
	s, rgb := c.S, c.In[0]
	indicator := func(channel *eager.Handle) *eager.Handle {
		return raw.OneHot(s, channel, 3, s.HandleAs(1, rgb.DType()), s.HandleAs(0, rgb.DType()))
	}
	pick := func(weights *eager.Handle) *eager.Handle { return rowTotals(s, raw.Mul(s, weights, rgb)) }
	whereLit := func(x, slopes *eager.Handle) *eager.Handle { return raw.SelectV2(s, raw.Greater(s, x, 0), slopes, 0) }
	dMost := indicator(raw.ArgMax(s, rgb, -1))
	dLeast := indicator(raw.Sub(s, 2, raw.ArgMin(s, raw.ReverseV2(s, rgb, []int{-1}), -1)))
	dTilt := raw.Sub(s, raw.Roll(s, dMost, 1, -1), raw.Roll(s, dMost, -1, -1))
	dSpread := raw.Sub(s, dMost, dLeast)
	ratio := func(dTop, dBottom *eager.Handle) *eager.Handle {
		top, bottom := pick(dTop), pick(dBottom)
		return raw.DivNoNan(s, raw.Sub(s, dTop, raw.Mul(s, dBottom, raw.DivNoNan(s, top, bottom))), bottom)
	}
	up := raw.Split(s, -1, c.Up[0], 3)
	return []*eager.Handle{raw.AddN(s, []*eager.Handle{
		raw.Mul(s, raw.RealDiv(s, up[0], 6), whereLit(pick(dMost), ratio(dTilt, dSpread))),
		raw.Mul(s, up[1], whereLit(rgb, ratio(dSpread, dMost))),
		raw.Mul(s, up[2], dMost),
	})}
}
