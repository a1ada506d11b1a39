package image

import (
	"cmp"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// boxColours are the RGBA colours that boxes take in turn if no others are given.
var boxColours = [...]float32{
	1, 1, 0, 1, 0, 0, 1, 1, 1, 0, 0, 1, 0, 1, 0, 1, 0.5, 0, 0.5, 1,
	0.5, 0.5, 0, 1, 0.5, 0, 0, 1, 0, 0, 0.5, 1, 0, 1, 1, 1, 1, 0, 1, 1,
}

func drawBoxes(*ops.Node) ops.Kernel {
	return ops.Kernel{AnyRank: true, Run: outlineBoxes, Shape: func(s *ops.Shapes) error {
		in, err := s.Dims(0, 4)
		if err := cmp.Or(err, s.Need(1, in[0], dense.Unknown, 4)); err != nil {
			return err
		}
		if s.Set(0, in); in[3] == 0 || in[3] == 2 || in[3] > 4 {
			return ops.Invalidf("images must have 1, 3 or 4 channels, and has the shape %v", in)
		}
		if s.NumIn() < 3 {
			return nil
		}
		colours, err := s.Dims(2, 2)
		if err == nil && colours[1] != dense.Unknown && colours[1] < in[3] {
			err = ops.Invalidf("colors must have the %d channels of images, and has the shape %v", in[3], colours)
		}
		return err
	}}
}

func outlineBoxes(c *ops.Call) error {
	shape, count := c.In[0].Shape(), c.In[1].Shape()[1]
	rows, cols, channels := shape[1], shape[2], shape[3]
	colours, step := boxColours[:], 4
	if len(c.In) > 2 && c.In[2].Len() > 0 {
		colours, step = floats(c.In[2]), c.In[2].Shape()[1]
	} else if channels == 1 {
		colours, step = []float32{1}, 1
	}
	c.Out[0].CopyFrom(c.In[0])
	for i := range shape[0] * count {
		picture, box := floats(c.Out[0])[i/count*rows*cols*channels:], floats(c.In[1])[4*i:]
		colour := colours[i%count*step%len(colours):][:channels]
		plot := func(y, x int) {
			if y >= 0 && y < rows && x >= 0 && x < cols {
				copy(picture[(y*cols+x)*channels:], colour)
			}
		}
		top, left := int(box[0]*float32(rows-1)), int(box[1]*float32(cols-1))
		bottom, right := int(box[2]*float32(rows-1)), int(box[3]*float32(cols-1))
		if top > bottom || left > right {
			continue
		}
		for x := max(left, 0); x <= min(right, cols-1); x++ {
			plot(top, x)
			plot(bottom, x)
		}
		for y := max(top, 0); y <= min(bottom, rows-1); y++ {
			plot(y, left)
			plot(y, right)
		}
	}
	return nil
}
