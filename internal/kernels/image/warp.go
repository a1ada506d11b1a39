package image

import (
	"math"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// warp is a projective transform of a batch of pictures.
type warp struct {
	geometry
	bilinear bool
	fold     func(x float32, size int) float32 // Brings a coordinate back into the picture, or leaves it outside.
}

func projectiveTransform(n *ops.Node) ops.Kernel {
	var plain warp
	switch name := n.String("interpolation"); name {
	case "NEAREST", "BILINEAR":
		plain.bilinear = name == "BILINEAR"
	default:
		n.Invalidf("interpolation must be NEAREST or BILINEAR, and is %q", name)
	}
	switch name := n.String("fill_mode"); name {
	case "CONSTANT":
		plain.fold = func(x float32, _ int) float32 { return x }
	case "NEAREST":
		plain.fold = clampInto
	case "REFLECT":
		plain.fold = reflectInto
	case "WRAP":
		plain.fold = wrapInto
	default:
		n.Invalidf("fill_mode must be CONSTANT, NEAREST, REFLECT or WRAP, and is %q", name)
	}
	rows := ops.Choose(n, n.In[0], []dense.DType{dense.Float32, dense.Float64, dense.Uint8, dense.Int32, dense.Int64},
		warpRows[float32], warpRows[float64], warpRows[uint8], warpRows[int32], warpRows[int64])
	return ops.Kernel{AnyRank: true, Shape: func(s *ops.Shapes) error {
		in, err := s.Dims(0, 4)
		if err != nil {
			return err
		}
		if !s.In(1).Compatible(dense.Shape{1, 8}) {
			if err := s.Need(1, in[0], 8); err != nil {
				return err
			}
		}
		outRows, outCols, err := extent(s, 2)
		if err != nil {
			return err
		}
		out := dense.Shape{in[0], outRows, outCols, in[3]}
		if s.Set(0, out); s.Binding() {
			w := plain
			w.geometry = geometryOf(in, out)
			cost := outCols * (8 + w.channels) * scalarCost
			s.Bind(ops.Parallel(w.batch*outRows, cost, func(c *ops.Call, lo, hi int) { rows(&w, c, lo, hi) }))
		}
		return needScalars(s, 3)
	}}
}

func clampInto(x float32, size int) float32 { return min(max(x, 0), float32(size-1)) }

func whole(x float32) float32 { return float32(math.Trunc(float64(x))) }

func reflectInto(x float32, size int) float32 {
	length := float32(size)
	switch period := 2 * length; {
	case x < 0:
		if x += float32(period * whole(-x/period)); x < -length {
			x += period
		} else {
			x = -x - 1
		}
	case x > length-1:
		if x -= float32(period * whole(x/period)); x >= length {
			x = period - x - 1
		}
	}
	return clampInto(x, size)
}

// wrapInto counts the turns in units of size-1, as TensorFlow does.
func wrapInto(x float32, size int) float32 {
	switch length := float32(size); {
	case size <= 1:
		return 0
	case x < 0:
		x += float32(length * (whole(-x/(length-1)) + 1))
	case x > length-1:
		x -= float32(length * whole(x/(length-1)))
	}
	return clampInto(x, size)
}

// locate returns where the pixel at whole coordinates begins in a picture, or -1 if it lies outside.
func (w *warp) locate(y, x float32) int {
	if y >= 0 && y < float32(w.inRows) && x >= 0 && x < float32(w.inCols) {
		return (int(y)*w.inCols + int(x)) * w.channels
	}
	return -1
}

func warpRows[T dense.Real](w *warp, c *ops.Call, lo, hi int) {
	var fill T
	if len(c.In) > 3 {
		fill = T(c.In[3].Float(0))
	}
	var picture []T
	read := func(at, channel int) T {
		if at < 0 {
			return fill
		}
		return picture[at+channel]
	}
	transforms := floats(c.In[1])
	for row := lo; row < hi; row++ {
		b, v := row/w.outRows, float32(row%w.outRows)
		picture = dense.Data[T](c.In[0])[b*w.inRows*w.inCols*w.channels:]
		m, out := (*[8]float32)(transforms[8*b%len(transforms):]), dense.Data[T](c.Out[0])[row*w.outCols*w.channels:]
		for col := range w.outCols {
			u, pixel := float32(col), out[col*w.channels:][:w.channels]
			depth := fused(m[6], u, m[7]*v) + 1
			x := w.fold((fused(m[0], u, m[1]*v)+m[2])/depth, w.inCols)
			y := w.fold((fused(m[3], u, m[4]*v)+m[5])/depth, w.inRows)
			if depth == 0 || !w.bilinear {
				at := -1
				if depth != 0 {
					at = w.locate(float32(math.Round(float64(y))), float32(math.Round(float64(x))))
				}
				for k := range pixel {
					pixel[k] = read(at, k)
				}
				continue
			}
			top, left := float32(math.Floor(float64(y))), float32(math.Floor(float64(x)))
			at := [4]int{w.locate(top, left), w.locate(top, left+1), w.locate(top+1, left), w.locate(top+1, left+1)}
			// Integer pixels are truncated, so the order of the roundings shows.
			for k := range pixel {
				upper := fused(x-left, float32(read(at[1], k)), (left+1-x)*float32(read(at[0], k)))
				lower := fused(x-left, float32(read(at[3], k)), (left+1-x)*float32(read(at[2], k)))
				pixel[k] = T(fused(top+1-y, upper, (y-top)*lower))
			}
		}
	}
}
