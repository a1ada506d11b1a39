package nn

import (
	"math"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

// A gridRunner plans an op over a complete grid.
type gridRunner func(g grid) ops.Runner

func maxPool(n *ops.Node) ops.Kernel {
	w := readWindow(n)
	plan := ops.Reals[gridRunner](n, n.In[0], maxPoolFloat32, maxPoolOf[float64],
		maxPoolOf[int8], maxPoolOf[int16], maxPoolOf[int32], maxPoolOf[int64],
		maxPoolOf[uint8], maxPoolOf[uint16], nil, nil)
	return ops.Kernel{AnyRank: true, Shape: func(s *ops.Shapes) error {
		image, err := s.Dims(0, w.rank)
		if err != nil {
			return err
		}
		w, err := w.withOperands(s)
		if err != nil {
			return err
		}
		lay := w.over
		if len(w.size) == 4 && w.size[3] > 1 && w.strides != nil && w.rank == 4 && !w.channelsFirst {
			lay = w.overChannels
		}
		g, out, err := lay(image)
		return finish(s, plan, g, out, err)
	}}
}

func avgPool(n *ops.Node) ops.Kernel {
	w, plan := readWindow(n), ops.Floats[gridRunner](n, n.In[0], avgPoolFloat32, avgPoolOf[float64])
	return ops.Kernel{AnyRank: true, Shape: func(s *ops.Shapes) error {
		g, out, err := w.overInput(s)
		return finish(s, plan, g, out, err)
	}}
}

// finish ends the rule of an op over a grid, unless there has been an error.
func finish(s *ops.Shapes, plan gridRunner, g grid, out dense.Shape, err error) error {
	if err != nil {
		return err
	}
	if s.Set(0, out); s.Binding() {
		s.Bind(plan(g))
	}
	return nil
}

// overChannels is over for a window that pools groups of channels, and leaves the pixels apart.
func (w window) overChannels(image dense.Shape) (grid, dense.Shape, error) {
	if err := w.check(); err != nil {
		return grid{}, nil, err
	}
	group, out := w.size[3], image.Clone()
	if w.size[1] != 1 || w.size[2] != 1 || w.strides[3] != group || image[3] > 0 && image[3]%group != 0 {
		return grid{}, nil, status.Errorf(status.Unimplemented, "a window over channels must span nothing else, equal "+
			"its stride and divide the depth; the window is %v, the strides %v and the input %v",
			w.size, w.strides, image)
	}
	if out[3] > 0 {
		out[3] /= group
	}
	g := newGrid(image[:3].Len(), 1)
	g.axes[2] = axis{in: image[3], out: out[3], size: group, stride: group, rate: 1}
	return g, out, nil
}

// lowest returns the lowest finite value of T.
func lowest[T dense.Real]() T {
	switch dtype := dense.TypeOf[T](); {
	case dtype.IsFloat():
		value := -math.MaxFloat64
		if dtype == dense.Float32 {
			value = -math.MaxFloat32
		}
		return T(value)
	case dtype.IsSigned():
		return T(int64(-1) << (8*dtype.Size() - 1))
	}
	return 0
}

func fill[T any](dst []T, value T) {
	for i := range dst {
		dst[i] = value
	}
}

// overPixels returns a runner that splits the grid's output pixels among threads.
func (g *grid) overPixels(body func(c *ops.Call, lo, hi int)) ops.Runner {
	return ops.Parallel(g.batch*g.outputs(), dense.MulSizes(g.pixelCost(), scalarCost), body)
}

func maxPoolOf[T dense.Real](g grid) ops.Runner {
	floor := lowest[T]()
	return g.overPixels(func(c *ops.Call, lo, hi int) {
		src, dst := dense.Data[T](c.In[0]), dense.Data[T](c.Out[0])
		g.walk(lo, hi, func(out int, taps []tap) {
			peaks := dst[out:][:g.channels]
			fill(peaks, floor)
			for _, t := range taps {
				for i, x := range src[t.input:][:len(peaks)] {
					if x > peaks[i] {
						peaks[i] = x
					}
				}
			}
		})
	})
}

func avgPoolOf[T dense.Float](g grid) ops.Runner {
	return g.overPixels(func(c *ops.Call, lo, hi int) {
		src, dst := dense.Data[T](c.In[0]), dense.Data[T](c.Out[0])
		g.walk(lo, hi, func(out int, taps []tap) {
			for i := range g.channels {
				var sum T
				for _, t := range taps {
					sum += src[t.input+i]
				}
				dst[out+i] = sum / T(len(taps))
			}
		})
	})
}
