package nn

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// overFilter lays the window of a dilation, whose size is that of its second input, over its first.
func (w window) overFilter(s *ops.Shapes) (grid, dense.Shape, error) {
	image, err := s.Dims(0, w.rank)
	if err != nil {
		return grid{}, nil, err
	}
	filter, err := s.Dims(1, 3)
	if err != nil {
		return grid{}, nil, err
	}
	if !dense.SizesAgree(filter[2], image[3]) {
		return grid{}, nil, ops.Invalidf("the filter %v and the input %v must have one depth", filter, image)
	}
	if filter[:2].Known() {
		w.size = []int{1, filter[0], filter[1], 1}
	}
	return w.over(image)
}

func dilation(n *ops.Node) ops.Kernel {
	w := readWindow(n)
	plan := ops.Reals[gridRunner](n, n.In[0], dilate[float32], dilate[float64],
		dilate[int8], dilate[int16], dilate[int32], dilate[int64],
		dilate[uint8], dilate[uint16], dilate[uint32], dilate[uint64])
	return ops.Kernel{AnyRank: true, Shape: func(s *ops.Shapes) error {
		g, out, err := w.overFilter(s)
		return finish(s, plan, g, out, err)
	}}
}

func dilate[T dense.Real](g grid) ops.Runner {
	floor := lowest[T]()
	return g.overPixels(func(c *ops.Call, lo, hi int) {
		src, filter, dst := dense.Data[T](c.In[0]), dense.Data[T](c.In[1]), dense.Data[T](c.Out[0])
		g.walk(lo, hi, func(out int, taps []tap) {
			for i := range g.channels {
				dst[out+i], _ = strongest(src[i:], filter[i:], taps, floor)
			}
		})
	})
}

// strongest returns the largest sum of a pixel and its weight that is above floor, and the first tap that gives it.
func strongest[T dense.Real](src, filter []T, taps []tap, floor T) (peak T, winner tap) {
	if len(taps) > 0 {
		winner = taps[0]
	}
	for _, t := range taps {
		if sum := src[t.input] + filter[t.window]; sum > floor {
			floor, winner = sum, t
		}
	}
	return floor, winner
}

func dilationGrad(n *ops.Node) ops.Kernel {
	const gradient = 2
	w, operand := readWindow(n), 0
	if n.Op() == "Dilation2DBackpropFilter" {
		operand = 1
	}
	route := ops.Reals(n, n.In[0], routeDilation[float32], routeDilation[float64],
		routeDilation[int8], routeDilation[int16], routeDilation[int32], routeDilation[int64],
		routeDilation[uint8], routeDilation[uint16], routeDilation[uint32], routeDilation[uint64])
	plan := func(g grid) ops.Runner {
		return func(c *ops.Call) error {
			if c.Out[0].Zero(); c.In[0].Len() > 0 {
				route(c, &g, operand == 1)
			}
			return nil
		}
	}
	return ops.Kernel{AnyRank: true, Shape: func(s *ops.Shapes) error {
		g, out, err := w.overFilter(s)
		if err != nil {
			return err
		}
		return finish(s, plan, g, s.In(operand), s.Need(gradient, out...))
	}}
}

// routeDilation adds each element of the gradient to the pixel, or the weight, that gave its maximum.
func routeDilation[T dense.Real](c *ops.Call, g *grid, toFilter bool) {
	src, filter, dy := dense.Data[T](c.In[0]), dense.Data[T](c.In[1]), dense.Data[T](c.In[2])
	sums, floor := dense.Data[T](c.Out[0]), lowest[T]()
	g.walk(0, g.batch*g.outputs(), func(out int, taps []tap) {
		for i := 0; i < g.channels && len(taps) > 0; i++ {
			if _, t := strongest(src[i:], filter[i:], taps, floor); toFilter {
				sums[t.window+i] += dy[out+i]
			} else {
				sums[t.input+i] += dy[out+i]
			}
		}
	})
}
