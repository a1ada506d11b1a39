package nn

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// unpoolsByVectors reports whether the float32 gradients of a pool over the grid have a vector kernel.
func (g *grid) unpoolsByVectors() bool {
	z, y, x := g.axes[0], g.axes[1], g.axes[2]
	return z.in == 1 && z.out == 1 && g.batch > 0 && g.channels > 0 && g.inputs() > 0 &&
		dense.MulSizes(min(y.size, y.in), min(x.size, x.in)) <= vec.MostUnpoolTaps
}

// unpooling returns the runner of such a gradient. A thread takes whole images, and clears their rows just before the
// first window needs them. spread is given where a run of windows starts in the image, and their gradients.
func (g *grid) unpooling(gradient int, spread func(c *ops.Call, at int, dy []float32, w vec.Window)) ops.Runner {
	y, x, channels := g.axes[1], g.axes[2], g.channels
	runs, inRow := x.runs(), x.in*channels
	return ops.Parallel(g.batch, dense.MulSizes(g.outputs(), g.pixelCost()), func(c *ops.Call, lo, hi int) {
		dx, dy, cleared := floats(c.Out[0]), floats(c.In[gradient]), lo*y.in
		for row := lo * y.out; row < hi*y.out; row++ {
			top, _, height := y.inside(row % y.out)
			if top += row / y.out * y.in; top+height > cleared {
				clear(dx[cleared*inRow : (top+height)*inRow])
				cleared = top + height
			}
			for _, r := range runs {
				spread(c, top*inRow+r.at*channels, dy[(row*x.out+r.out)*channels:][:r.outputs*channels], vec.Window{
					Channels: channels, Rows: height, Cols: r.taps,
					RowStride: inRow, ColStride: channels, Step: x.stride * channels,
				})
			}
		}
		clear(dx[cleared*inRow : hi*y.in*inRow])
	})
}

func maxPoolGradFloat32(g grid) ops.Runner {
	return g.unpooling(2, func(c *ops.Call, at int, dy []float32, w vec.Window) {
		vec.MaxUnpool(floats(c.Out[0])[at:], dy, floats(c.In[0])[at:], w)
	})
}

func avgPoolGradFloat32(g grid) ops.Runner {
	if !g.unpoolsByVectors() {
		return avgPoolGradOf[float32](g)
	}
	return g.unpooling(1, func(c *ops.Call, at int, dy []float32, w vec.Window) {
		vec.AvgUnpool(floats(c.Out[0])[at:], dy, w)
	})
}
