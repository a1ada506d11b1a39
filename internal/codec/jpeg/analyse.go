package jpeg

// analyse fills the blocks of component i from a picture's pixels.
func (f *frame) analyse(i int, pixels []byte) {
	c, plane := &f.components[i], f.separate(i, pixels)
	height, width := f.height, f.width
	if c.across < f.mostAcross {
		height, width = ceilDiv(height, 2), 8*c.blocksAcross
		plane = f.halve(plane, height, width)
	}
	c.blocks = make([]block, f.unitsDown*c.down*c.blockStride)
	for row := range f.unitsDown * c.down {
		for col := range c.blockStride {
			switch b := &c.blocks[row*c.blockStride+col]; {
			// A block that only fills up a unit repeats the DC coefficient that is coded before it.
			case row >= c.blocksDown:
				b[0] = c.blocks[(row-1)*c.blockStride+(col|(c.across-1))][0]
			case col >= c.blocksAcross:
				b[0] = c.blocks[row*c.blockStride+col-1][0]
			default:
				var samples [8]line
				for y := range samples {
					source := plane[min(8*row+y, height-1)*width:][:width]
					for x := range 8 {
						samples[y][x] = int32(source[min(8*col+x, width-1)]) - 128
					}
				}
				quantise(b, &samples, &c.steps)
			}
		}
	}
}

// separate returns component i of every pixel.
func (f *frame) separate(i int, pixels []byte) []byte {
	const centre = 128<<16 + half - 1
	if len(f.components) == 1 {
		return pixels
	}
	plane := make([]byte, f.height*f.width)
	for at := range plane {
		switch r, g, b := int32(pixels[3*at]), int32(pixels[3*at+1]), int32(pixels[3*at+2]); i {
		case 0:
			plane[at] = luminance(r, g, b)
		case 1:
			plane[at] = byte((half*b - 11059*r - 21709*g + centre) >> 16)
		default:
			plane[at] = byte((half*r - 27439*g - 5329*b + centre) >> 16)
		}
	}
	return plane
}

// halve averages squares of four samples, and rounds their halves down and up in turn.
func (f *frame) halve(plane []byte, height, width int) []byte {
	small := make([]byte, height*width)
	for y := range height {
		upper, lower := plane[2*y*f.width:], plane[min(2*y+1, f.height-1)*f.width:]
		for x := range width {
			left, right := min(2*x, f.width-1), min(2*x+1, f.width-1)
			sum := int(upper[left]) + int(upper[right]) + int(lower[left]) + int(lower[right])
			small[y*width+x] = byte((sum + 1 + x%2) >> 2)
		}
	}
	return small
}

// quantise transforms samples, and divides by the steps.
func quantise(b *block, samples *[8]line, steps *block) {
	var columns [8]line
	for y := range samples {
		samples[y].transform()
		for x, v := range samples[y] {
			columns[x][y] = rounded(v, fractionBits-spareBits)
		}
	}
	for x := range columns {
		columns[x].transform()
		for y, v := range columns[x] {
			v, step := rounded(v, fractionBits+spareBits), 8*int32(steps[8*y+x])
			b[8*y+x] = int16((v + (v>>31|1)*(step/2)) / step)
		}
	}
}

// transform replaces 8 samples by coefficients with fractionBits.
func (v *line) transform() {
	sum0, sum1, sum2, sum3 := v[0]+v[7], v[1]+v[6], v[2]+v[5], v[3]+v[4]
	v[1], v[3], v[5], v[7] = rotateOdd(v[0]-v[7], v[1]-v[6], v[2]-v[5], v[3]-v[4])
	v[2], v[6] = rotateEven(sum0-sum3, sum1-sum2)
	v[0], v[4] = (sum0+sum3+sum1+sum2)<<fractionBits, (sum0+sum3-sum1-sum2)<<fractionBits
}
