package image

import (
	"github.com/tenon-ml/tenon/internal/codec/png"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// encodePng makes a file of each picture in the last three dimensions.
func encodePng(n *ops.Node) ops.Kernel {
	level := n.Int("compression")
	if level < -1 || level > 9 {
		n.Invalidf("compression must be from -1 to 9, and is %d", level)
	}
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			in := s.In(0)
			if len(in) < 3 || in.Len() == 0 || in[len(in)-1] > 4 {
				return ops.Invalidf("image must hold pictures [...,height,width,channels] with pixels of 1 to 4 "+
					"channels, and has the shape %v", in)
			}
			s.Set(0, in[:len(in)-3])
			return nil
		},
		Run: func(c *ops.Call) error {
			shape, files := c.In[0].Shape()[c.Out[0].Rank():], dense.Data[string](c.Out[0])
			for i := range files {
				picture := c.In[0].Section(i*shape.Len(), shape)
				data, err := png.Encode(&picture, level)
				if err != nil {
					return err
				}
				files[i] = string(data)
			}
			return nil
		},
	}
}
