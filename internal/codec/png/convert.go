package png

import (
	"encoding/binary"

	"github.com/tenon-ml/tenon/internal/dense"
)

// converter turns stored rows into the wanted channels.
type converter struct {
	*file
	channels int
	full     int        // The greatest sample after those of few bits are stretched to 8.
	lookUp   [][4]uint8 // The wanted channels of each value, if a pixel is a single sample of up to 8 bits.
	light    *light     // Set if colours are to be mixed to grey as light.
}

func newConverter(f *file, channels int, dtype dense.DType) *converter {
	c := &converter{file: f, channels: channels, full: 1<<max(f.depth, 8) - 1}
	if channels == 0 {
		if c.channels = f.samples(); f.colourType&usesPalette != 0 {
			c.channels = 3 + min(len(f.transparency), 1)
		}
	}
	if c.channels < 3 && f.colourType&hasColour != 0 {
		c.light = newLight(f, dtype == dense.Uint8)
	}
	if f.samples() == 1 && f.depth <= 8 {
		c.lookUp = make([][4]uint8, 1<<f.depth)
		for value := range c.lookUp {
			for k, sample := range c.convert([4]int{value}) {
				c.lookUp[value][k] = uint8(sample)
			}
		}
	}
	return c
}

// convert maps a stored pixel to the wanted channels.
func (c *converter) convert(stored [4]int) [4]int {
	// TensorFlow adds the greatest stored value as alpha, so that few bits make a picture almost transparent.
	p, first := [4]int{stored[0], stored[1], stored[2], 1<<c.depth - 1}, stored[0]
	switch c.colourType {
	case hasColour | usesPalette:
		for k := range 3 {
			if p[k] = 0; 3*first < len(c.palette) {
				p[k] = int(c.palette[3*first+k])
			}
		}
	case hasColour | hasAlpha:
		p[3] = stored[3]
	case hasAlpha:
		p = [4]int{first, first, first, stored[1]}
	case 0:
		grey := first * (c.full / (1<<c.depth - 1))
		p[0], p[1], p[2] = grey, grey, grey
	}
	if c.transparency != nil {
		p[3] = c.opacity(stored)
	}
	if c.channels < 3 {
		p[0], p[1] = c.grey(p[0], p[1], p[2]), p[3]
	}
	return p
}

// opacity returns the alpha that the tRNS chunk gives to a stored pixel.
func (c *converter) opacity(stored [4]int) int {
	if c.colourType&usesPalette != 0 {
		if stored[0] < len(c.transparency) {
			return int(c.transparency[stored[0]])
		}
		return c.full
	}
	for k := range c.samples() {
		if stored[k] != int(binary.BigEndian.Uint16(c.transparency[2*k:]))&(1<<c.depth-1) {
			return c.full
		}
	}
	return 0
}

// grey weighs red, green and blue as 0.299, 0.587 and 0.114, with libpng's roundings.
func (c *converter) grey(r, g, b int) int {
	const half = 1 << 14
	weigh := func(r, g, b int) int { return 9797*r + 19234*g + 3737*b }
	switch l, isGrey := c.light, r == g && r == b; {
	case isGrey && l == nil:
		return r
	case isGrey:
		return l.unchanged.of(r)
	case l != nil:
		return l.fromLinear.of((weigh(l.toLinear.of(r), l.toLinear.of(g), l.toLinear.of(b)) + half) >> 15)
	case c.depth == 16:
		return (weigh(r, g, b) + half) >> 15
	}
	return weigh(r, g, b) >> 15
}

// sample returns the ith of a row.
func (c *converter) sample(row []byte, i int) int {
	if c.depth == 16 {
		return int(binary.BigEndian.Uint16(row[2*i:]))
	}
	bit := uint(i * c.depth)
	return int(row[bit/8] << (bit % 8) >> (uint(8-c.depth) % 8))
}

// store converts a row into pixels of the picture that lie step apart, from the first on.
func (c *converter) store(picture *dense.Tensor, first, step int, row []byte, pixels int) {
	samples, channels := c.samples(), c.channels
	if picture.DType() == dense.Uint8 && step == 1 {
		dst := picture.Bytes()[first*channels:][:pixels*channels]
		switch direct := c.depth == 8 && c.colourType&usesPalette == 0; {
		case direct && samples == channels:
			copy(dst, row)
			return
		case direct && samples == 4 && channels == 3:
			for x := range pixels {
				*(*[3]byte)(dst[3*x:]) = [3]byte(row[4*x:])
			}
			return
		case c.lookUp != nil:
			for x := range pixels {
				copy(dst[x*channels:], c.lookUp[c.sample(row, x)][:channels])
			}
			return
		}
	}
	var narrow []uint8
	var deep []uint16
	if picture.DType() == dense.Uint8 {
		narrow = picture.Bytes()
	} else {
		deep = dense.Data[uint16](picture)
	}
	stretch := 0xffff / c.full
	for x := range pixels {
		var stored [4]int
		for k := range samples {
			stored[k] = c.sample(row, x*samples+k)
		}
		p, at := c.convert(stored), (first+x*step)*channels
		for k, sample := range p[:channels] {
			if narrow != nil {
				narrow[at+k] = uint8(sample * stretch >> 8)
			} else {
				deep[at+k] = uint16(sample * stretch)
			}
		}
	}
}
