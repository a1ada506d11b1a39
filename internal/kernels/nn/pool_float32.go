package nn

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

func maxPoolFloat32(g grid) ops.Runner {
	if g.inputs() == 0 {
		return maxPoolOf[float32](g)
	}
	return (&vectorPool{grid: g, reduce: vec.PeakPool, join: vec.Max}).runner()
}

func avgPoolFloat32(g grid) ops.Runner {
	return (&vectorPool{grid: g, reduce: vec.AvgPool, join: vec.Add}).runner()
}

// vectorPool pools row by row, over a grid in which every window has a tap.
type vectorPool struct {
	grid
	reduce func(dst, src []float32, w vec.Window)
	join   vec.Binary // Joins the planes of a window in three dimensions.
	runs   []run
}

// A run is a stretch of a row whose windows have as many taps, at evenly spaced places.
type run struct{ out, outputs, at, taps int }

func (a axis) runs() []run {
	var runs []run
	for o := range a.out {
		at, _, taps := a.inside(o)
		if last := len(runs) - 1; last >= 0 && runs[last].taps == taps &&
			runs[last].at+runs[last].outputs*a.stride == at {
			runs[last].outputs++
		} else {
			runs = append(runs, run{o, 1, at, taps})
		}
	}
	return runs
}

func (p *vectorPool) runner() ops.Runner {
	z, y, x := p.axes[0], p.axes[1], p.axes[2]
	if p.batch == 0 || p.channels == 0 || p.outputs() == 0 {
		return nil
	}
	p.runs = x.runs()
	return ops.Parallel(p.batch*z.out*y.out, dense.MulSizes(x.out, p.pixelCost())/2, p.rows)
}

func (p *vectorPool) rows(c *ops.Call, lo, hi int) {
	z, y, x := p.axes[0], p.axes[1], p.axes[2]
	src, dst := floats(c.In[0]), floats(c.Out[0])
	inRow, outRow := x.in*p.channels, x.out*p.channels
	scratch := c.Team.Scratch(c.Member, outRow+inRow)
	part, spare := scratch[:outRow], scratch[outRow:]
	for row := lo; row < hi; row++ {
		plane, out := row/y.out, dst[row*outRow:][:outRow]
		atZ, _, depth := z.inside(plane % z.out)
		atY, _, height := y.inside(row % y.out)
		corner := src[((plane/z.out*z.in+atZ)*y.in+atY)*inRow:]
		p.row(out, corner, height, spare)
		for i := 1; i < depth; i++ {
			p.row(part, corner[i*y.in*inRow:], height, spare)
			p.join.Vectors(out, out, part)
		}
		if depth > 1 && p.join == vec.Add {
			vec.Div.VectorScalar(out, out, float32(depth))
		}
	}
}

// row pools height rows of src into one. spare has room for a row of src.
func (p *vectorPool) row(dst, src []float32, height int, spare []float32) {
	const fewChannels, smallStride = 3, 3
	x, channels := &p.axes[2], p.channels
	for _, r := range p.runs {
		out, in := dst[r.out*channels:][:r.outputs*channels], src[r.at*channels:]
		w := vec.Window{Channels: channels, Rows: height, Cols: r.taps, RowStride: x.in * channels, ColStride: channels}
		switch {
		case x.stride == 1 || r.outputs == 1: // Neighbouring windows then act as further channels.
			w.Channels = len(out)
			p.reduce(out, in, w)
		case channels <= fewChannels && x.stride <= smallStride: // Full vectors are worth the windows not needed.
			w.Channels = ((r.outputs-1)*x.stride + 1) * channels
			p.reduce(spare[:w.Channels], in, w)
			for channel := range channels {
				for to, from := channel, channel; to < len(out); to, from = to+channels, from+x.stride*channels {
					out[to] = spare[from]
				}
			}
		default:
			w.Step = x.stride * channels
			p.reduce(out, in, w)
		}
	}
}
