package image

import (
	"math"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/vec"
	"github.com/tenon-ml/tenon/status"
)

// cropping is the geometry of boxes that are cut from pictures and resized. Its batch counts the pictures.
type cropping struct {
	geometry
	nearest bool
	boxes   []float32
	owners  []int32
}

// countBoxes checks the boxes in input i and their pictures' indices in the next, and returns how many there are.
func countBoxes(s *ops.Shapes, i int) (int, error) {
	boxes, owners := s.In(i), s.In(i+1)
	if boxes.Len() == 0 && owners.Len() == 0 {
		return 0, nil
	}
	if err := s.Need(i, dense.Unknown, 4); err != nil {
		return 0, err
	}
	boxes, _ = s.Dims(i, 2)
	owners, _ = s.Dims(i+1, 1)
	return max(boxes[0], owners[0]), s.Need(i+1, boxes[0])
}

func newCropping(n *ops.Node) cropping { return cropping{nearest: n.String("method") == "nearest"} }

// with returns p for the given pictures and crops, and for the boxes in input i of a call.
func (p cropping) with(c *ops.Call, i int, pictures, crops dense.Shape) (cropping, error) {
	p.geometry, p.boxes, p.owners = geometryOf(pictures, crops), floats(c.In[i]), dense.Data[int32](c.In[i+1])
	for box, owner := range p.owners {
		if owner < 0 || int(owner) >= p.batch {
			return p, status.Errorf(status.OutOfRange, "box_ind[%d] is %d, and must be in [0, %d)", box, owner, p.batch)
		}
	}
	for at, x := range p.boxes {
		if math.IsNaN(float64(x)) || math.IsInf(float64(x), 0) {
			return p, ops.Invalidf("boxes must be finite, and box %d is %v", at/4, p.boxes[at&^3:][:4])
		}
	}
	return p, nil
}

// sample returns the ith of out samples between two edges of a box, and false if it lies outside the picture.
func (p *cropping) sample(from, to float32, i, in, out int) (between, bool) {
	last := float32(in - 1)
	position := 0.5 * (from + to) * last
	if out > 1 {
		position = fused(from, last, float32(i)*((to-from)*last/float32(out-1)))
	}
	if !(position >= 0 && position <= last) {
		return between{}, false
	}
	if p.nearest {
		position = float32(math.Round(float64(position)))
	}
	return betweenAt(position, in), true
}

// row returns the sample of a row of the crops, as rows of the whole batch.
func (p *cropping) row(row int) (between, bool) {
	box := row / p.outRows
	y, ok := p.sample(p.boxes[4*box], p.boxes[4*box+2], row%p.outRows, p.inRows, p.outRows)
	first := int(p.owners[box]) * p.inRows
	return between{first + y.low, first + y.high, y.fraction}, ok
}

// columns returns the samples of a box's columns that lie inside the picture. They are a run, which begins at first.
func (p *cropping) columns(box int, spare []between) (first int, samples []between) {
	samples = spare[:0]
	for i := range p.outCols {
		if x, ok := p.sample(p.boxes[4*box+1], p.boxes[4*box+3], i, p.inCols, p.outCols); ok {
			first, samples = i-len(samples), append(samples, x)
		}
	}
	return first, samples
}

func cropAndResize(n *ops.Node) ops.Kernel {
	plain, outside := newCropping(n), n.Float("extrapolation_value")
	return ops.Kernel{
		AnyRank: true,
		Shape: func(s *ops.Shapes) error {
			in, err := pictures(s, 0)
			if err != nil {
				return err
			}
			count, err := countBoxes(s, 1)
			if err != nil {
				return err
			}
			rows, cols, err := extent(s, 3)
			s.SetDims(0, count, rows, cols, in[3])
			return err
		},
		Run: func(c *ops.Call) error {
			p, err := plain.with(c, 1, c.In[0].Shape(), c.Out[0].Shape())
			if err != nil {
				return err
			}
			in := allFloats(c.In[0])
			c.For(len(p.owners)*p.outRows, 2*p.outCols*rowCost(p.channels), func(c *ops.Call, lo, hi int) {
				p.cut(c, in, outside, lo, hi)
			})
			return nil
		},
	}
}

func (p *cropping) cut(c *ops.Call, in []float32, outside float32, lo, hi int) {
	var room [64]between
	inWidth, width := p.inCols*p.channels, p.outCols*p.channels
	first, cols, scratch := 0, room[:0], c.Team.Scratch(c.Member, width)
	for row := lo; row < hi; row++ {
		if row == lo || row%p.outRows == 0 {
			first, cols = p.columns(row/p.outRows, cols)
		}
		out := floats(c.Out[0])[row*width:][:width]
		y, ok := p.row(row)
		if !ok || len(cols) < p.outCols {
			vec.Fill(out, outside)
		}
		if !ok {
			continue
		}
		out = out[first*p.channels:][:len(cols)*p.channels]
		if p.nearest {
			for i, x := range cols {
				copy(out[i*p.channels:][:p.channels], in[y.low*inWidth+x.low*p.channels:])
			}
			continue
		}
		lerpPixels(out, in[y.low*inWidth:], cols, p.channels)
		lerpPixels(scratch, in[y.high*inWidth:], cols, p.channels)
		vec.Lerp(out, out, scratch, y.fraction)
	}
}
