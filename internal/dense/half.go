package dense

import "math"

// F16 holds the bits of an IEEE half-precision number.
type F16 uint16

// BF16 holds the bits of a bfloat16 number: the upper half of a float32.
type BF16 uint16

// ToF16 rounds to the nearest half-precision number, and ties to the even one.
func ToF16(x float32) F16 {
	const (
		infinity    = 0x7f800000
		overflow    = 0x477ff000 // 65520, which rounds to infinity.
		leastNormal = 0x38800000 // 2⁻¹⁴.
		rebias      = (127 - 15) << 23
	)
	bits := math.Float32bits(x)
	sign, size := F16(bits>>16&0x8000), bits&0x7fffffff
	switch {
	case size > infinity:
		return sign | 0x7e00
	case size >= overflow:
		return sign | 0x7c00
	case size < leastNormal:
		// Beside 0.5 a float32 steps by 2⁻²⁴, as a subnormal half does, so the addition rounds.
		return sign | F16(math.Float32bits(math.Float32frombits(size)+0.5)-math.Float32bits(0.5))
	}
	return sign | F16((size-rebias+0xfff+size>>13&1)>>13)
}

// Float32 returns h exactly.
func (h F16) Float32() float32 {
	sign, exponent, fraction := uint32(h&0x8000)<<16, uint32(h>>10&0x1f), uint32(h&0x3ff)
	switch exponent {
	case 0:
		return math.Float32frombits(sign | math.Float32bits(float32(fraction)*0x1p-24))
	case 0x1f:
		return math.Float32frombits(sign | 0x7f800000 | fraction<<13)
	}
	return math.Float32frombits(sign | (exponent+127-15)<<23 | fraction<<13)
}

// ToBF16 rounds to the nearest bfloat16 number, and ties to the even one.
func ToBF16(x float32) BF16 {
	bits := math.Float32bits(x)
	if bits&0x7fffffff > 0x7f800000 {
		return BF16(bits>>16&0x8000) | 0x7fc0
	}
	return BF16((bits + 0x7fff + bits>>16&1) >> 16)
}

// Float32 returns b exactly.
func (b BF16) Float32() float32 { return math.Float32frombits(uint32(b) << 16) }
