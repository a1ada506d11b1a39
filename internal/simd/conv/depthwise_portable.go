package conv

import (
	"unsafe"

	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// floats returns the n floats that begin some bytes after p.
func floats(p *float32, bytes, n int) []float32 {
	return unsafe.Slice((*float32)(unsafe.Add(unsafe.Pointer(p), bytes)), n)
}

// depthwisePortable is the twin of the assembly.
func depthwisePortable(c *lineCall) {
	channels, record, place := c.lastVector/4+1, 2+c.segments, 0
	for y, l := range unsafe.Slice(c.lines, c.lineCount) {
		for strips := unsafe.Slice(c.strips, c.stripCount*record); len(strips) > 0; strips = strips[record:] {
			for pixel := range strips[1] {
				sums := floats(c.output, place, channels)
				c.window(sums, &l, strips[:record], pixel)
				c.finish(sums, place)
				if c.totals != nil {
					totals := floats(c.totals, y*c.pixelStep, channels)
					vec.Add.Vectors(totals, totals, sums)
				}
				place += c.pixelStep
			}
		}
	}
}

// window sets sums to the products of one pixel of a strip.
func (c *lineCall) window(sums []float32, l *line, strip []int, pixel int) {
	clear(sums)
	start := l.row*c.inputRow + strip[0]*c.inputPixel
	for row := range l.rows {
		for segment, valid := range strip[2:] {
			for tap := range c.width {
				column := pixel*c.stride + tap
				if valid>>column&1 == 0 {
					continue
				}
				in := floats(c.input, start+segment*c.segmentStep+column*c.columnStep, len(sums))
				weights := floats(c.filter, l.weights+((row*c.segments+segment)*c.width+tap)*c.pixelStep, len(sums))
				for i := range sums {
					sums[i] += in[i] * weights[i]
				}
			}
		}
		if start += c.rowStep; l.rows-row == l.wrap {
			start -= c.ring
		}
	}
}

func (c *lineCall) finish(sums []float32, place int) {
	for i, sum := range sums {
		if c.scale != nil {
			sum = float32(sum * floats(c.scale, 4*i, 1)[0])
		}
		if c.shift != nil {
			sum += floats(c.shift, 4*i, 1)[0]
		}
		if c.residual != nil {
			sum += floats(c.residual, place+4*i, 1)[0]
		}
		if c.clamp != 0 {
			sum = min(max(sum, c.low), c.high)
		}
		sums[i] = sum
	}
	if c.swish != nil {
		vec.Swish(sums, sums)
	} else if c.hardSwish != nil {
		vec.HardSwish(sums, sums)
	}
}
