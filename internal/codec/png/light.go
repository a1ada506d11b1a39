package png

import "math"

// gammaOfOne is 1 in the fixed point that files and libpng have for exponents.
const gammaOfOne = 100_000

// light holds the curves with which libpng mixes colours to grey in a file that states its gamma.
type light struct {
	toLinear, fromLinear curve
	unchanged            curve // For pixels that are grey already. It only rounds.
}

// curve maps a sample by its high bits.
type curve struct {
	values []uint16
	shift  int
}

func (c curve) of(sample int) int { return int(c.values[sample>>c.shift]) }

func reciprocal(gamma int) int { return int(math.Round(gammaOfOne * gammaOfOne / float64(gamma))) }

// matters reports whether an exponent is more than 5% from 1.
func matters(gamma int) bool { return max(gamma-gammaOfOne, gammaOfOne-gamma) > gammaOfOne/20 }

// newLight returns nil if the file's samples may be mixed as they are. narrow tells that the result has 8 bits.
func newLight(f *file, narrow bool) *light {
	const bitsForNarrow = 11
	const leastGamma = 5 // The reciprocal of a smaller one overflows.
	if f.gamma < leastGamma || !matters(f.gamma) && !matters(reciprocal(f.gamma)) {
		return nil
	}
	depth := max(f.depth, 8)
	bits := depth
	if f.significant > 0 {
		bits = max(f.significant, 8)
	}
	if narrow {
		bits = min(bits, bitsForNarrow)
	}
	l := &light{
		toLinear: power(reciprocal(f.gamma), bits, depth), fromLinear: power(reciprocal(reciprocal(f.gamma)), bits, depth),
		unchanged: power(gammaOfOne, bits, depth),
	}
	if narrow && depth == 16 {
		l.unchanged.roundToBytes()
	}
	return l
}

// power returns the curve of an exponent for samples of a depth, of which it heeds some bits.
func power(gamma, bits, depth int) curve {
	exponent := 1.0
	if matters(gamma) {
		exponent = float64(gamma) / gammaOfOne
	}
	c, full := curve{make([]uint16, 1<<bits), depth - bits}, float64(int(1)<<depth-1)
	for i := range c.values {
		c.values[i] = uint16(math.Round(full * math.Pow(float64(i)/float64(len(c.values)-1), exponent)))
	}
	return c
}

// roundToBytes makes a curve give the nearest 16-bit sample whose two bytes are equal.
func (c curve) roundToBytes() {
	level, last := 0, len(c.values)-1
	for i := range c.values {
		for level < 0xffff && i > ((level+128)*last+1<<15)/0xffff {
			level += 0x101
		}
		c.values[i] = uint16(level)
	}
}
