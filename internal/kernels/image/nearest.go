package image

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

func resizeNearest(n *ops.Node) ops.Kernel {
	m, size := samplingOf(n), n.In[0].Size()
	return resizing(n, func(_ *ops.Shapes, g geometry) (ops.Runner, error) {
		rows, cols, pixel := m.nearest(g.inRows, g.outRows), m.nearest(g.inCols, g.outCols), g.channels*size
		inWidth, width := g.inCols*pixel, g.outCols*pixel
		return ops.Parallel(g.batch*g.outRows, g.outCols*(scalarCost+g.channels), func(c *ops.Call, lo, hi int) {
			in, out, previous := c.In[0].Bytes(), c.Out[0].Bytes(), -1
			for row := lo; row < hi; row++ {
				source, dst := row/g.outRows*g.inRows+rows[row%g.outRows], out[row*width:][:width]
				if source == previous {
					copy(dst, out[(row-1)*width:])
				} else {
					pickPixels(dst, in[source*inWidth:][:inWidth], cols, pixel)
				}
				previous = source
			}
		}), nil
	})
}

// pickPixels copies the listed pixels, of size bytes each. The sizes of grey and RGB pixels need no call.
func pickPixels(dst, src []byte, picks []int, size int) {
	switch size {
	case 1:
		for i, x := range picks {
			dst[i] = src[x]
		}
	case 3:
		for i, x := range picks {
			*(*[3]byte)(dst[3*i:]) = [3]byte(src[3*x:])
		}
	case 4:
		for i, x := range picks {
			*(*[4]byte)(dst[4*i:]) = [4]byte(src[4*x:])
		}
	case 12:
		for i, x := range picks {
			*(*[12]byte)(dst[12*i:]) = [12]byte(src[12*x:])
		}
	default:
		for i, x := range picks {
			copy(dst[i*size:][:size], src[x*size:])
		}
	}
}

func resizeNearestGrad(n *ops.Node) ops.Kernel {
	m := samplingOf(n)
	gather := ops.Choose(n, n.In[0], []dense.DType{dense.Float32, dense.Float64, dense.Int32, dense.Int8, dense.Uint8},
		sumPicks[float32], sumPicks[float64], sumPicks[int32], sumPicks[uint8], sumPicks[uint8])
	return ops.Kernel{AnyRank: true, Shape: func(s *ops.Shapes) error {
		in, err := s.Dims(0, 4)
		if err != nil {
			return err
		}
		height, width, err := extent(s, 1)
		out := dense.Shape{in[0], height, width, in[3]}
		if s.Set(0, out); err == nil && s.Binding() && out.Len() > 0 {
			var rows, cols []int
			if in.Len() > 0 {
				rows, cols = m.nearest(height, in[1]), m.nearest(width, in[2])
			}
			g := geometryOf(in, out)
			s.Bind(func(c *ops.Call) error { gather(c, g, rows, cols); return nil })
		}
		return err
	}}
}

// sumPicks adds each pixel of input 0 to the one of the output that it was picked from.
func sumPicks[T dense.Real](c *ops.Call, g geometry, rows, cols []int) {
	in, out := dense.Data[T](c.In[0]), dense.Data[T](c.Out[0])
	clear(out)
	for b := range g.batch {
		for _, y := range rows {
			for _, x := range cols {
				pixel := out[((b*g.outRows+y)*g.outCols+x)*g.channels:][:g.channels]
				for k := range pixel {
					pixel[k] += in[k]
				}
				in = in[g.channels:]
			}
		}
	}
}
