package image

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// cropPixel is a pixel of a crop that lies inside its picture.
type cropPixel struct {
	box, row, col int
	gradient      []float32
	corners       [4]int // Where its sources begin: top left, top right, bottom left, bottom right.
	down, across  float32
}

func (p *cropping) eachPixel(gradients []float32, visit func(cropPixel)) {
	var cols []between
	for box := range p.owners {
		var first int
		first, cols = p.columns(box, cols)
		for row := range p.outRows {
			y, ok := p.row(box*p.outRows + row)
			if !ok {
				continue
			}
			at := func(y, x int) int { return (y*p.inCols + x) * p.channels }
			for i, x := range cols {
				gradient := gradients[((box*p.outRows+row)*p.outCols+first+i)*p.channels:][:p.channels]
				corners := [4]int{at(y.low, x.low), at(y.low, x.high), at(y.high, x.low), at(y.high, x.high)}
				visit(cropPixel{box, row, first + i, gradient, corners, y.fraction, x.fraction})
			}
		}
	}
}

// checkCropGradient checks input 0 against the pictures' shape and the boxes in input i, and returns their number.
func checkCropGradient(s *ops.Shapes, i int, original dense.Shape) (int, error) {
	count, err := countBoxes(s, i)
	if err != nil {
		return 0, err
	}
	if _, err := pictures(s, 0); err != nil {
		return 0, err
	}
	return count, s.Need(0, count, dense.Unknown, dense.Unknown, original[3])
}

func cropGradImage(n *ops.Node) ops.Kernel {
	plain, spread := newCropping(n), ops.Floats(n, n.Out[0], spreadCrops[float32], spreadCrops[float64])
	return ops.Kernel{
		AnyRank: true,
		Shape: func(s *ops.Shapes) error {
			if err := s.Need(3, 4); err != nil {
				return err
			}
			original, err := s.ShapeFrom(3)
			if err != nil {
				return err
			}
			if !original.HasRank() {
				original = dense.OfRank(4)
			}
			if original[1] == 0 || original[2] == 0 {
				return ops.Invalidf("image_size must have at least one row and one column, and is %v", original)
			}
			s.Set(0, original)
			_, err = checkCropGradient(s, 1, original)
			return err
		},
		Run: func(c *ops.Call) error {
			p, err := plain.with(c, 1, c.Out[0].Shape(), c.In[0].Shape())
			if err == nil {
				spread(&p, c.Out[0], floats(c.In[0]))
			}
			return err
		},
	}
}

func spreadCrops[T dense.Float](p *cropping, result *dense.Tensor, gradients []float32) {
	out := dense.Data[T](result)
	clear(out)
	p.eachPixel(gradients, func(x cropPixel) {
		for k, g := range x.gradient {
			top, bottom := (1-x.down)*g, x.down*g
			out[x.corners[0]+k] += T((1 - x.across) * top)
			out[x.corners[1]+k] += T(x.across * top)
			out[x.corners[2]+k] += T((1 - x.across) * bottom)
			out[x.corners[3]+k] += T(x.across * bottom)
		}
	})
}

func cropGradBoxes(n *ops.Node) ops.Kernel {
	plain := newCropping(n)
	return ops.Kernel{
		AnyRank: true,
		Shape: func(s *ops.Shapes) error {
			original, err := pictures(s, 1)
			if err != nil {
				return err
			}
			count, err := checkCropGradient(s, 2, original)
			s.SetDims(0, count, 4)
			return err
		},
		Run: func(c *ops.Call) error {
			p, err := plain.with(c, 2, c.In[1].Shape(), c.In[0].Shape())
			if err != nil {
				return err
			}
			in, out := allFloats(c.In[1]), floats(c.Out[0])
			clear(out)
			p.eachPixel(floats(c.In[0]), func(x cropPixel) {
				var down, across float32
				for k, g := range x.gradient {
					a, b, c, d := in[x.corners[0]+k], in[x.corners[1]+k], in[x.corners[2]+k], in[x.corners[3]+k]
					down += g * lerp(c-a, d-b, x.across)
					across += g * lerp(b-a, d-c, x.down)
				}
				pullEdges(out[4*x.box:], down, x.row, p.inRows, p.outRows)
				pullEdges(out[4*x.box+1:], across, x.col, p.inCols, p.outCols)
			})
			return nil
		},
	}
}

// pullEdges shares the slope at sample i between a box's edges on one axis, edges[0] and edges[2].
func pullEdges(edges []float32, slope float32, i, in, out int) {
	last := float32(in - 1)
	far := last / 2
	if out > 1 {
		far = float32(i) * (last / float32(out-1))
	}
	edges[0] += slope * (last - far)
	edges[2] += slope * far
}
