package image

import (
	"cmp"
	"math"
	"math/rand/v2"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// glimpse cuts a window from each picture, and fills what lies outside with noise.
type glimpse struct {
	centred, normalised, older bool
	noise                      string
}

func extractGlimpse(n *ops.Node) ops.Kernel {
	g := glimpse{n.Bool("centered"), n.Bool("normalized"), n.Op() == "ExtractGlimpse", n.String("noise")}
	switch uniform := n.Bool("uniform_noise"); {
	case uniform && g.noise != "" && g.noise != "uniform":
		n.Invalidf("uniform_noise contradicts the noise %q", g.noise)
	case g.noise == "" && !uniform:
		g.noise = "gaussian"
	}
	state := ops.ReadOnly
	if g.noise == "zero" {
		state = ops.Pure
	}
	return ops.Kernel{AnyRank: true, State: state, Run: g.run, Shape: func(s *ops.Shapes) error {
		in, err := s.Dims(0, 4)
		if err := cmp.Or(err, s.Need(1, 2), s.Need(2, in[0], 2)); err != nil {
			return err
		}
		size, err := s.ShapeFrom(1)
		if err != nil || !size.HasRank() {
			size = dense.OfRank(2)
		}
		s.SetDims(0, in[0], size[0], size[1], in[3])
		return err
	}}
}

// start returns where a window of out pixels begins on an axis of in.
func (g glimpse) start(offset float32, in, out int) int {
	if g.normalised {
		offset *= float32(in)
	}
	if g.centred {
		if g.older || g.normalised {
			offset /= 2
		}
		offset += float32(in) / 2
	}
	if g.older || g.normalised && g.centred {
		offset -= float32(out) / 2
	}
	return min(max(int(offset), -out), in)
}

func (g glimpse) run(c *ops.Call) error {
	if c.Out[0].Len() == 0 {
		return nil
	}
	p, offsets := geometryOf(c.In[0].Shape(), c.Out[0].Shape()), floats(c.In[2])
	inSize, outSize := p.inRows*p.inCols*p.channels, p.outRows*p.outCols*p.channels
	for b := range p.batch {
		in, out := floats(c.In[0])[b*inSize:][:inSize], floats(c.Out[0])[b*outSize:][:outSize]
		top, left := g.start(offsets[2*b], p.inRows, p.outRows), g.start(offsets[2*b+1], p.inCols, p.outCols)
		if top < 0 || left < 0 || top+p.outRows > p.inRows || left+p.outCols > p.inCols {
			g.fill(out, in, p.channels)
		}
		from, to := max(left, 0), min(left+p.outCols, p.inCols)
		for y := max(top, 0); y < min(top+p.outRows, p.inRows) && from < to; y++ {
			row := in[(y*p.inCols+from)*p.channels:][:(to-from)*p.channels]
			copy(out[((y-top)*p.outCols+from-left)*p.channels:], row)
		}
	}
	return nil
}

// fill makes noise in the range of a picture's values. Gaussian noise has the mean and variance of each channel.
func (g glimpse) fill(out, picture []float32, channels int) {
	switch {
	case g.noise == "zero" || len(picture) == 0:
		clear(out)
	case g.noise == "gaussian":
		for k := range channels {
			mean, variance, low, high := meanOf(picture[k:], channels), 0.0, picture[k], picture[k]
			for i := k; i < len(picture); i += channels {
				gap := float64(picture[i]) - mean
				variance += gap * gap * float64(channels) / float64(len(picture))
				low, high = min(low, picture[i]), max(high, picture[i])
			}
			for i := k; i < len(out); i += channels {
				out[i] = min(max(float32(mean+rand.NormFloat64()*math.Sqrt(variance)), low), high)
			}
		}
	default:
		low, high := vec.MinOf(picture), vec.MaxOf(picture)
		for i := range out {
			out[i] = lerp(low, high, rand.Float32())
		}
	}
}
