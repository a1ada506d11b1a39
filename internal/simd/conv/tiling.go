package conv

import (
	"github.com/tenon-ml/tenon/internal/pool"
	"github.com/tenon-ml/tenon/internal/simd/gemm"
)

// tiling cuts the images of a 3×3 convolution into the tiles of Winograd's method, and transforms them.
type tiling struct {
	Shape
	size         int // Of a tile of the output.
	down, across int // Tiles in an image.
	job
}

func newTiling(s Shape, size int) tiling {
	return tiling{Shape: s, size: size, down: ceilDiv(s.H.Out, size), across: ceilDiv(s.W.Out, size)}
}

func (p *tiling) tiles() int { return p.Batch * p.down * p.across }

// begin checks the extents of a run's images, and keeps its operands.
func (p *tiling) begin(team *pool.Team, out, in, filter []float32, e *gemm.Epilogue) {
	_, _ = in[p.InPixels()*p.InChannels-1], out[p.OutPixels()*p.OutChannels-1]
	e.Check(p.OutPixels()*p.OutChannels, p.OutChannels)
	p.job = job{team, out, in, filter, *e}
}

// place returns the image of a tile, and its first output pixel.
func (p *tiling) place(tile int) (image, y, x int) {
	return tile / p.across / p.down, tile / p.across % p.down * p.size, tile % p.across * p.size
}

// inputCall prepares to transform some channels of the input, whose positions are then a number of floats apart.
func (p *tiling) inputCall(channels gemm.Range, positionStep int, temporary *float32) tileCall {
	return tileCall{
		size: p.size, image: &p.in[channels.From], rowStep: 4 * p.W.In * p.InChannels, pixelStep: 4 * p.InChannels,
		lastVector: 4 * (channels.Len() - lanes(p.ISA)), positionStep: 4 * positionStep, temporary: temporary,
		constants: [...]float32{pointA, pointB, squareA, squareB, squareA * squareB, squareA + squareB},
	}
}

func (p *tiling) transformInput(c *tileCall, tile int, spectrum *float32) {
	image, y, x := p.place(tile)
	y, x = y-p.H.Pad, x-p.W.Pad
	c.corner, c.valid = (image*p.H.In+y)*c.rowStep+x*c.pixelStep, validBits(y, x, c.size+2, p.H.In, p.W.In)
	c.spectrum = spectrum
	c.input(p.ISA)
}

// outputCall is like inputCall. The transform applies the epilogue, apart from its activation.
func (p *tiling) outputCall(channels gemm.Range, positionStep int, temporary *float32) tileCall {
	e, first := &p.epilogue, channels.From
	c := tileCall{
		size: p.size, image: &p.out[first], rowStep: 4 * p.W.Out * p.OutChannels, pixelStep: 4 * p.OutChannels,
		lastVector: 4 * (channels.Len() - lanes(p.ISA)), positionStep: 4 * positionStep, temporary: temporary,
		constants: [...]float32{pointA, pointB, squareA, squareB, pointA * squareA, pointB * squareB},
		scale:     optional(e.Scale, first), shift: optional(e.Shift, first), residual: optional(e.Residual, first),
		low: e.Low, high: e.High,
	}
	if e.Clamp {
		c.clamp = 1
	}
	return c
}

func (p *tiling) transformOutput(c *tileCall, tile int, spectrum *float32) {
	image, y, x := p.place(tile)
	c.corner, c.valid = (image*p.H.Out+y)*c.rowStep+x*c.pixelStep, validBits(y, x, c.size, p.H.Out, p.W.Out)
	c.spectrum = spectrum
	c.output(p.ISA)
}
