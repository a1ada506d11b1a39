package jpeg

// hasLuminance reports whether the components are luminance and chroma, rather than the primaries or inks.
func (f *frame) hasLuminance() bool {
	switch c := f.components; {
	case len(c) == 4:
		return f.adobe && f.adobeTransform != 0
	case len(c) != 3 || f.jfif:
		return true
	case f.adobe:
		return f.adobeTransform != 0
	default:
		return c[0].id != 'R' || c[1].id != 'G' || c[2].id != 'B'
	}
}

// stretcher brings a component's rows to the picture's size.
type stretcher struct {
	*component
	left, width, height int // The samples that it may use.
	smooth              bool
	row                 []byte
}

// newStretcher serves the columns of pixels from left, where a unit begins, up to right. It interpolates only where
// libjpeg does: by factors of two, and not in pictures that are very narrow or shrunk to an eighth.
func (d *decoder) newStretcher(c *component, left, right int) stretcher {
	s := stretcher{component: c, left: left / c.wider, width: ceilDiv(right-left, c.wider)}
	s.height = ceilDiv(d.height*c.down*c.side, 8*d.mostDown)
	wide := ceilDiv(d.width*c.across*c.side, 8*d.mostAcross) > 2 && s.width > 1
	s.smooth = !d.Blocky && d.Shrink < 3 && c.taller <= 2 && (c.wider == 1 || c.wider == 2 && wide)
	return s
}

// rowsBeforeCut returns how many rows of pixels have all the samples that they need.
func (d *decoder) rowsBeforeCut() int {
	rows := d.wholeRows * d.mostDown * 8 >> d.Shrink
	for i := range d.components {
		if c := &d.components[i]; c.taller == 2 && d.wholeRows < d.unitsDown && d.newStretcher(c, 0, d.width).smooth {
			return rows - d.mostDown
		}
	}
	return rows
}

func (s *stretcher) samples(y int) []byte {
	return s.plane[min(max(y, 0), s.height-1)*s.stride+s.left:][:s.width]
}

// pixels returns the component's share of a row of pixels.
func (s *stretcher) pixels(y int) []byte {
	near, far := s.samples(y/s.taller), s.samples(y/2+y%2*2-1)
	switch {
	case s.wider == 1 && (s.taller == 1 || !s.smooth):
		return near
	case !s.smooth:
		for x, sample := range near {
			for i := range s.wider {
				s.row[x*s.wider+i] = sample
			}
		}
	case s.wider == 1:
		for x := range near {
			s.row[x] = byte((3*int(near[x]) + int(far[x]) + 1 + y%2) >> 2)
		}
	case s.taller == 1:
		double(s.row, near, near, 4, 8)
	default:
		double(s.row, near, far, 8, 7)
	}
	return s.row
}

// doubleSpan makes two pixels of each column from lo up to hi. Along each axis, the nearer sample weighs three times
// as much as the farther. The biases round the left and the right pixel, in sixteenths.
func doubleSpan(dst, near, far []byte, leftBias, rightBias, lo, hi int) {
	column := func(x int) int { return 3*int(near[x]) + int(far[x]) }
	before, here := column(max(lo-1, 0)), column(lo)
	for x := lo; x < hi; x++ {
		after := column(min(x+1, len(near)-1))
		dst[2*x], dst[2*x+1] = byte((3*here+before+leftBias)>>4), byte((3*here+after+rightBias)>>4)
		before, here = here, after
	}
}

// paint writes a window of pixels.
func (d *decoder) paint(dst []byte, w Window) {
	const slack = 4 // The most pixels that a sample covers.
	skipped := w.Left % (d.mostAcross * 8 >> d.Shrink)
	length := skipped + w.Width + slack
	d.rows = resized(d.rows, 4*length)
	stretchers := make([]stretcher, 0, 4)
	for i := range d.components {
		if c := &d.components[i]; c.plane != nil {
			stretchers = append(stretchers, d.newStretcher(c, w.Left-skipped, w.Left+w.Width))
			stretchers[i].row = d.rows[i*length:][:length]
		}
	}
	var rows [4][]byte
	for y := range w.Height {
		for i := range stretchers {
			rows[i] = stretchers[i].pixels(w.Top + y)[skipped:][:w.Width]
		}
		d.mix(dst[y*w.Width*d.Channels:][:w.Width*d.Channels], rows[:len(stretchers)])
	}
}

// mix converts a row of each component into pixels.
func (d *decoder) mix(dst []byte, rows [][]byte) {
	switch {
	case len(rows) == 1 && d.Channels == 1:
		copy(dst, rows[0])
	case len(rows) == 1:
		interleave(dst, rows[0], rows[0], rows[0])
	case d.Channels == 1:
		for x := range dst {
			dst[x] = luminance(int32(rows[0][x]), int32(rows[1][x]), int32(rows[2][x]))
		}
	case d.hasLuminance():
		toRGB(dst, rows[0], rows[1], rows[2])
	default:
		interleave(dst, rows[0], rows[1], rows[2])
	}
	if len(rows) == 4 {
		d.applyBlack(dst, rows[3])
	}
}

// applyBlack turns three inks and black into primaries. Adobe's files hold inks inverted, and their transform
// inverts three of them once more.
func (f *frame) applyBlack(dst, black []byte) {
	var invertInk, invertBlack byte
	if !f.adobe {
		invertInk, invertBlack = 255, 255
	} else if f.hasLuminance() {
		invertInk = 255
	}
	for i, ink := range dst {
		dst[i] = byte(uint(ink^invertInk) * uint(black[i/3]^invertBlack) / 255)
	}
}

func interleave(dst, r, g, b []byte) {
	for x := range r {
		dst[3*x], dst[3*x+1], dst[3*x+2] = r[x], g[x], b[x]
	}
}

// The conversions of JFIF have 16 bits of fraction.
const half = 1 << 15

func luminance(r, g, b int32) byte { return byte((19595*r + 38470*g + 7471*b + half) >> 16) }

func toRGBPortable(dst, luma, blue, red []byte) {
	blue, red = blue[:len(luma)], red[:len(luma)]
	for x := range luma {
		y, cb, cr, pixel := int32(luma[x])<<16+half, int32(blue[x])-128, int32(red[x])-128, (*[3]byte)(dst[3*x:])
		pixel[0] = clampByte((y + 91881*cr) >> 16)
		pixel[1] = clampByte((y - 22554*cb - 46802*cr) >> 16)
		pixel[2] = clampByte((y + 116130*cb) >> 16)
	}
}
