package image

import (
	"cmp"

	"github.com/tenon-ml/tenon/internal/codec/jpeg"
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

// encodeJpeg takes the quality from input 1 if there is one, and then has no attributes.
func encodeJpeg(n *ops.Node) ops.Kernel {
	given, channels := jpeg.Settings{XDensity: 300, YDensity: 300}, dense.Unknown
	if len(n.In) == 1 {
		given = jpeg.Settings{
			Quality: n.Int("quality"), Progressive: n.Bool("progressive"), Optimise: n.Bool("optimize_size"),
			FullChroma: !n.Bool("chroma_downsampling"), PerCm: n.String("density_unit") == "cm",
			XDensity: uint16(n.Int("x_density")), YDensity: uint16(n.Int("y_density")), XMP: n.String("xmp_metadata"),
		}
		channels = map[string]int{"": dense.Unknown, "grayscale": 1, "rgb": 3}[n.String("format")]
	}
	return ops.Kernel{
		AnyRank: true,
		Shape: func(s *ops.Shapes) error {
			s.SetDims(0)
			return cmp.Or(s.Need(0, dense.Unknown, dense.Unknown, channels), needScalars(s, 1))
		},
		Run: func(c *ops.Call) error {
			settings := given
			if len(c.In) > 1 {
				settings.Quality = c.In[1].Int(0)
			}
			if settings.Quality < 0 || settings.Quality > 100 {
				return ops.Invalidf("quality must be from 0 to 100, and is %d", settings.Quality)
			}
			data, err := jpeg.Encode(c.In[0], settings)
			dense.Data[string](c.Out[0])[0] = string(data)
			return err
		},
	}
}
