package nn

import "github.com/tenon-ml/tenon/internal/dense"

// An axis is one spatial direction of a grid. Tap k of output o is at o·stride - before + k·rate.
type axis struct{ in, out, size, stride, rate, before int }

// inside returns the position of the first tap of output o that is not padding, its number, and how many there are.
func (a axis) inside(o int) (at, first, count int) {
	at = o*a.stride - a.before
	if at < 0 {
		first = (-at + a.rate - 1) / a.rate
		at += first * a.rate
	}
	if at >= a.in {
		return 0, 0, 0
	}
	return at, first, max(min(a.size-first, (a.in-at-1)/a.rate+1), 0)
}

// A grid is a window laid over a batch of channels-last volumes. An image is a volume of depth 1, and channels that
// come first count as part of the batch.
type grid struct {
	batch, channels int
	axes            [3]axis
}

func newGrid(batch, channels int) grid {
	unit := axis{in: 1, out: 1, size: 1, stride: 1, rate: 1}
	return grid{batch, channels, [3]axis{unit, unit, unit}}
}

// inputs and outputs count the pixels of one item of the batch.
func (g *grid) inputs() int  { return g.axes[0].in * g.axes[1].in * g.axes[2].in }
func (g *grid) outputs() int { return g.axes[0].out * g.axes[1].out * g.axes[2].out }

// pixelCost is the number of elements that one output pixel reads, at most.
func (g *grid) pixelCost() int {
	cost := g.channels
	for _, a := range g.axes {
		cost = dense.MulSizes(cost, min(a.size, a.in))
	}
	return cost
}

// A tap is a pixel of the input under a window: the offset of its first channel there, and in the window.
type tap struct{ input, window int }

// walk visits the output pixels from lo to hi, with the offset of the first channel and the taps that are not padding.
func (g *grid) walk(lo, hi int, visit func(out int, taps []tap)) {
	z, y, x := g.axes[0], g.axes[1], g.axes[2]
	taps := make([]tap, 0, 32)
	for pixel := lo; pixel < hi; pixel++ {
		row := pixel / x.out
		plane := row / y.out
		atZ, firstZ, countZ := z.inside(plane % z.out)
		atY, firstY, countY := y.inside(row % y.out)
		atX, firstX, countX := x.inside(pixel % x.out)
		taps = taps[:0]
		for i := range countZ {
			for j := range countY {
				input := ((plane/z.out*z.in+atZ+i*z.rate)*y.in+atY+j*y.rate)*x.in + atX
				window := ((firstZ+i)*y.size+firstY+j)*x.size + firstX
				for k := range countX {
					taps = append(taps, tap{(input + k*x.rate) * g.channels, (window + k) * g.channels})
				}
			}
		}
		visit(pixel*g.channels, taps)
	}
}
