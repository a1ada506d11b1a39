package nn

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

func extractPatches(n *ops.Node) ops.Kernel {
	w := readWindow(n)
	return ops.Kernel{AnyRank: true, Shape: func(s *ops.Shapes) error {
		g, out, err := w.overInput(s)
		if err != nil {
			return err
		}
		out[w.rank-1] = dense.MulSizes(g.channels, dense.Shape(w.size).Len())
		return finish(s, copyPatches, g, out, nil)
	}}
}

func copyPatches(g grid) ops.Runner {
	taps := dense.Shape{g.axes[0].size, g.axes[1].size, g.axes[2].size}.Len()
	cost := dense.MulSizes(taps, g.channels+scalarCost)
	return ops.Parallel(g.batch*g.outputs(), cost, func(c *ops.Call, lo, hi int) {
		src, dst, width := c.In[0].Bytes(), c.Out[0].Bytes(), c.In[0].DType().Size()
		pixel := g.channels * width
		g.walk(lo, hi, func(out int, inside []tap) {
			patch := dst[out*taps*width:][:taps*pixel]
			if len(inside) < taps {
				clear(patch)
			}
			for _, t := range inside {
				copy(patch[t.window*width:][:pixel], src[t.input*width:])
			}
		})
	})
}
