package conv

import "unsafe"

// floats returns the n floats that begin some bytes after p.
func floats(p *float32, bytes, n int) []float32 {
	return unsafe.Slice((*float32)(unsafe.Add(unsafe.Pointer(p), bytes)), n)
}

// depthwisePortable is the twin of the assembly.
func depthwisePortable(c *lineCall) {
	channels, record, place := c.pixelStep/4, 2+c.segments, 0
	strips := unsafe.Slice(c.strips, c.stripCount*record)
	for ; len(strips) > 0; strips = strips[record:] {
		for pixel := range strips[1] {
			sums := floats(c.output, place, channels)
			clear(sums)
			for row := range c.filterRows {
				for segment, valid := range strips[2:record] {
					start := strips[0] + row*c.rowStep + segment*c.segmentStep
					for tap := range c.width {
						column := pixel*c.stride + tap
						if valid>>column&1 == 0 {
							continue
						}
						in := floats(c.input, start+column*c.columnStep, channels)
						weights := floats(c.filter, ((row*c.segments+segment)*c.width+tap)*c.pixelStep, channels)
						for i := range sums {
							sums[i] += in[i] * weights[i]
						}
					}
				}
			}
			c.finish(sums, place)
			place += c.pixelStep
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
}
