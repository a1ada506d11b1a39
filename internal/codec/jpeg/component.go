package jpeg

import "slices"

// component is one channel of a file.
type component struct {
	id, quantIndex           byte
	across, down             int // The sampling factors: its blocks in each unit.
	blocksAcross, blocksDown int // Those that touch the picture.
	blockStride              int
	blocks                   []block // Kept only if several scans need them.

	begun   bool   // A scan has included it.
	fast    bool   // It takes the fast transform.
	vectors bool   // There is assembly for this processor.
	steps   block  // What the coefficients are multiplied by.
	side    int    // The samples that a block gives in each direction.
	plane   []byte // Nil if the samples are not wanted.
	stride  int
	// wider and taller are how many pixels each sample covers.
	wider, taller int
}

func (d *decoder) prepareComponent(i int) error {
	c, side := &d.components[i], 8>>d.Shrink
	// In a shrunk picture, a larger transform can take the place of interpolation.
	c.side = side
	for c.side < 8 && d.mostAcross*side%(2*c.across*c.side) == 0 && d.mostDown*side%(2*c.down*c.side) == 0 {
		c.side *= 2
	}
	c.fast, c.vectors, c.stride = c.side == 8 && !d.Accurate, hasVectors(), c.blockStride*c.side
	rows := d.unitsDown * c.down
	if d.progressive {
		d.blocks[i] = resized(d.blocks[i], rows*c.blockStride)
		c.blocks = d.blocks[i]
		clear(c.blocks)
	}
	if i > 0 && d.Channels == 1 && d.hasLuminance() {
		return nil
	}
	c.wider, c.taller = d.mostAcross*side/(c.across*c.side), d.mostDown*side/(c.down*c.side)
	if c.wider*c.across*c.side != d.mostAcross*side || c.taller*c.down*c.side != d.mostDown*side {
		return invalid("the sampling %dx%d doesn't divide %dx%d", c.across, c.down, d.mostAcross, d.mostDown)
	}
	d.planes[i] = resized(d.planes[i], rows*c.side*c.stride)
	c.plane = d.planes[i]
	return nil
}

func (c *component) setSteps(quant *[64]uint16) {
	c.begun = true
	for i, step := range quant {
		if c.steps[i] = int16(step); c.fast {
			c.steps[i] = fastStep(step, i)
		}
	}
}

// render turns the block at a row and a column of blocks into samples.
func (c *component) render(b *block, row, col int) {
	if c.plane != nil {
		c.invert(c.plane[(row*c.stride+col)*c.side:], b)
	}
}

func (c *component) invertPortable(dst []byte, b *block) {
	if c.fast {
		inverseFast(dst, c.stride, b, &c.steps)
	} else {
		inverseAccurate(dst, c.stride, b, &c.steps, c.side)
	}
}

// finishPlanes renders what the scans have not: stored blocks, and grey for a component that none included.
func (d *decoder) finishPlanes() {
	for i := range d.components {
		c := &d.components[i]
		switch {
		case !c.begun:
			copy(c.plane, slices.Repeat([]byte{128}, len(c.plane)))
		case d.progressive:
			for at := range c.blocks {
				c.render(&c.blocks[at], at/c.blockStride, at%c.blockStride)
			}
		}
	}
}
