package nn

import (
	"math"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// A maxPoolDerivative carries a gradient from the windows to their winners or, at second order, the other way.
type maxPoolDerivative struct {
	window
	second bool
	carry  func(dst, gradient *dense.Tensor, positions []int64)
}

func readMaxPoolDerivative(n *ops.Node) maxPoolDerivative {
	if strings.Contains(n.Op(), "GradGrad") {
		return maxPoolDerivative{readWindow(n), true, pick}
	}
	return maxPoolDerivative{readWindow(n), false, chooseScatterer(n)}
}

// shapes checks the operands that are the gradient and like the pool's output, and gives the result's shape.
func (d maxPoolDerivative) shapes(s *ops.Shapes, gradient, pooled int) (grid, error) {
	g, out, err := d.overInput(s)
	if err != nil {
		return g, err
	}
	from, to := out, s.In(0)
	if d.second {
		from, to = to, from
	}
	s.Set(0, to)
	if err := s.Need(pooled, out...); err != nil {
		return g, err
	}
	return g, s.Need(gradient, from...)
}

func maxPoolGrad(n *ops.Node) ops.Kernel {
	const pooled, gradient = 1, 2
	d, find, sharesTies := readMaxPoolDerivative(n), chooseWinners(n), n.Op() == "MaxPool3DGrad"
	return ops.Kernel{AnyRank: true, Shape: func(s *ops.Shapes) error {
		g, err := d.shapes(s, gradient, pooled)
		switch {
		case err != nil || !s.Binding():
		case sharesTies:
			s.Bind(maxPool3DGrad(g))
		case n.In[0] == dense.Float32 && !d.second && g.unpoolsByVectors():
			s.Bind(maxPoolGradFloat32(g))
		default:
			locate := find.locator(g)
			s.Bind(func(c *ops.Call) error {
				d.carry(c.Out[0], c.In[gradient], locate(c))
				return nil
			})
		}
		return err
	}}
}

func maxPoolGradWithArgmax(n *ops.Node) ops.Kernel {
	const gradient, argmax = 1, 2
	d, withBatch := readMaxPoolDerivative(n), n.Bool("include_batch_in_index")
	load := ops.Indices(n, n.In[argmax], loadPositions[int32], loadPositions[int64])
	return ops.Kernel{
		AnyRank: true,
		Shape: func(s *ops.Shapes) error {
			_, err := d.shapes(s, gradient, argmax)
			return err
		},
		Run: func(c *ops.Call) error {
			positions, err := load(c.In[argmax], c.In[0], withBatch)
			if err == nil {
				d.carry(c.Out[0], c.In[gradient], positions)
			}
			return err
		},
	}
}

// spreading returns a runner for a gradient that adds to the taps of every window. Windows overlap, so a thread takes
// whole items of the batch. It clears their part of the result before body visits their output pixels.
func (g *grid) spreading(body func(c *ops.Call, lo, hi int)) ops.Runner {
	cost, item := dense.Shape{g.outputs(), g.pixelCost(), scalarCost}.Len(), g.inputs()*g.channels
	return ops.Parallel(g.batch, cost, func(c *ops.Call, lo, hi int) {
		part := c.Out[0].Section(lo*item, dense.Shape{(hi - lo) * item})
		part.Zero()
		body(c, lo*g.outputs(), hi*g.outputs())
	})
}

// maxPool3DGrad follows TensorFlow, which in three dimensions gives the whole gradient to every tap near the maximum.
func maxPool3DGrad(g grid) ops.Runner {
	const near = 1e-5
	return g.spreading(func(c *ops.Call, lo, hi int) {
		x, y, dy, dx := floats(c.In[0]), floats(c.In[1]), floats(c.In[2]), floats(c.Out[0])
		g.walk(lo, hi, func(out int, taps []tap) {
			for _, t := range taps {
				for i := range g.channels {
					if math.Abs(float64(x[t.input+i]-y[out+i])) < near {
						dx[t.input+i] += dy[out+i]
					}
				}
			}
		})
	})
}

func avgPoolGrad(n *ops.Node) ops.Kernel {
	w, plan := readWindow(n), ops.Floats[gridRunner](n, n.Out[0], avgPoolGradFloat32, avgPoolGradOf[float64])
	return ops.Kernel{AnyRank: true, Shape: func(s *ops.Shapes) error {
		if err := s.Need(0, w.rank); err != nil {
			return err
		}
		image, err := s.ShapeFrom(0)
		if err != nil {
			return err
		}
		if !image.HasRank() {
			image = dense.OfRank(w.rank)
		}
		g, out, err := w.over(image)
		if err != nil {
			return err
		}
		return finish(s, plan, g, image, s.Need(1, out...))
	}}
}

func avgPoolGradOf[T dense.Float](g grid) ops.Runner {
	return g.spreading(func(c *ops.Call, lo, hi int) {
		dy, dx := dense.Data[T](c.In[1]), dense.Data[T](c.Out[0])
		g.walk(lo, hi, func(out int, taps []tap) {
			share := 1 / T(len(taps))
			for _, t := range taps {
				sums := dx[t.input:][:g.channels]
				for i, d := range dy[out:][:len(sums)] {
					sums[i] += d * share
				}
			}
		})
	})
}
