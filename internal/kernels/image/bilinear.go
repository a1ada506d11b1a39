package image

import (
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

func resizeBilinear(n *ops.Node) ops.Kernel {
	m := samplingOf(n)
	return resizing(n, func(_ *ops.Shapes, g geometry) (ops.Runner, error) {
		if g.inRows == g.outRows && g.inCols == g.outCols {
			return castToFloats, nil
		}
		p := &bilinear{g, m.linear(g.inRows, g.outRows), m.linear(g.inCols, g.outCols)}
		return ops.Parallel(g.batch*g.outRows, g.outCols*rowCost(g.channels), p.run), nil
	})
}

// rowCost is the cost of a pixel, whose channels are worth a vector call only if they are many.
func rowCost(channels int) int { return min(channels, wideChannels)*scalarCost/2 + channels }

const wideChannels = 16

func castToFloats(c *ops.Call) error {
	out := floats(c.Out[0])
	copy(out, asFloats(c.In[0], 0, out))
	return nil
}

// bilinear interpolates along each source row that is needed, once, and then between two such rows.
type bilinear struct {
	geometry
	rows, cols []between
}

func (p *bilinear) run(c *ops.Call, lo, hi int) {
	inWidth, width := p.inCols*p.channels, p.outCols*p.channels
	scratch := c.Team.Scratch(c.Member, 2*width+inWidth)
	upper, lower, spare := scratch[:width], scratch[width:2*width], scratch[2*width:][:inWidth]
	inUpper, inLower := -1, -1
	for row := lo; row < hi; row++ {
		first, y := row/p.outRows*p.inRows, p.rows[row%p.outRows]
		top, bottom := first+y.low, first+y.high
		if top == inLower {
			upper, lower, inUpper, inLower = lower, upper, inLower, inUpper
		}
		if top != inUpper {
			lerpPixels(upper, asFloats(c.In[0], top*inWidth, spare), p.cols, p.channels)
			inUpper = top
		}
		out := floats(c.Out[0])[row*width:][:width]
		if bottom == top {
			vec.Lerp(out, upper, upper, y.fraction)
			continue
		}
		if bottom != inLower {
			lerpPixels(lower, asFloats(c.In[0], bottom*inWidth, spare), p.cols, p.channels)
			inLower = bottom
		}
		vec.Lerp(out, upper, lower, y.fraction)
	}
}

// lerpPixels samples one row.
func lerpPixels(dst, src []float32, samples []between, channels int) {
	switch {
	case channels == 1:
		dst = dst[:len(samples)]
		for i, x := range samples {
			dst[i] = lerp(src[x.low], src[x.high], x.fraction)
		}
	case channels == 3:
		for i, x := range samples {
			d, a, b := (*[3]float32)(dst[3*i:]), (*[3]float32)(src[3*x.low:]), (*[3]float32)(src[3*x.high:])
			d[0], d[1], d[2] = lerp(a[0], b[0], x.fraction), lerp(a[1], b[1], x.fraction), lerp(a[2], b[2], x.fraction)
		}
	case channels < wideChannels:
		for i, x := range samples {
			d := dst[i*channels:][:channels]
			a, b := src[x.low*channels:][:len(d)], src[x.high*channels:][:len(d)]
			for k := range d {
				d[k] = lerp(a[k], b[k], x.fraction)
			}
		}
	default:
		for i, x := range samples {
			vec.Lerp(dst[i*channels:][:channels], src[x.low*channels:], src[x.high*channels:], x.fraction)
		}
	}
}

// lerp rounds its product as vec.Lerp does. Without the conversion, Go would fuse it on some processors.
func lerp(a, b, fraction float32) float32 { return a + float32((b-a)*fraction) }
