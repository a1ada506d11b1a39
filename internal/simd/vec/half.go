package vec

import "math"

// halfFormat selects a 16-bit floating-point format.
type halfFormat int

const (
	float16 halfFormat = iota
	bfloat16
)

// FromFloat16 widens IEEE half-precision numbers.
func FromFloat16(dst []float32, src []uint16) { widen(float16, dst, src) }

// FromBfloat16 widens bfloat16 numbers.
func FromBfloat16(dst []float32, src []uint16) { widen(bfloat16, dst, src) }

// ToFloat16 rounds to the nearest IEEE half-precision number, and ties to the even one.
func ToFloat16(dst []uint16, src []float32) { narrow(float16, dst, src) }

// ToBfloat16 rounds to the nearest bfloat16 number, and ties to the even one.
func ToBfloat16(dst []uint16, src []float32) { narrow(bfloat16, dst, src) }

// halfBlock divides the lengths that the kernels take, because not every instruction set can mask 16-bit elements.
const halfBlock = 16

func widen(format halfFormat, dst []float32, src []uint16) {
	need(src, len(dst))
	whole := len(dst) &^ (halfBlock - 1)
	for at := 0; at < whole; at += chunk {
		widenKernel(format, dst[at:min(at+chunk, whole)], src[at:])
	}
	widenPortable(format, dst[whole:], src[whole:])
}

func narrow(format halfFormat, dst []uint16, src []float32) {
	need(src, len(dst))
	whole := len(dst) &^ (halfBlock - 1)
	for at := 0; at < whole; at += chunk {
		narrowKernel(format, dst[at:min(at+chunk, whole)], src[at:])
	}
	narrowPortable(format, dst[whole:], src[whole:])
}

func widenPortable(format halfFormat, dst []float32, src []uint16) {
	for i, h := range src[:len(dst)] {
		if format == bfloat16 {
			dst[i] = math.Float32frombits(uint32(h) << 16)
		} else {
			dst[i] = math.Float32frombits(uint32(h&0x8000)<<16 | widenMagnitude(uint32(h&0x7fff)))
		}
	}
}

func narrowPortable(format halfFormat, dst []uint16, src []float32) {
	for i, x := range src[:len(dst)] {
		b := math.Float32bits(x)
		switch {
		case format == float16:
			dst[i] = uint16(b>>16&0x8000 | narrowMagnitude(b&^(1<<31)))
		case b&^(1<<31) > 0x7f800000:
			dst[i] = uint16(b>>16 | 0x40)
		default:
			dst[i] = uint16((b + 0x7fff + b>>16&1) >> 16)
		}
	}
}

// rebias is the difference between the exponent biases of float32 and float16, in float32's exponent field.
const rebias = (127 - 15) << 23

// widenMagnitude converts the bits of a float16 without its sign to those of a float32.
func widenMagnitude(h uint32) uint32 {
	switch {
	case h > 0x7c00:
		return 0x7fc00000 | h<<13
	case h == 0x7c00:
		return 0x7f800000
	case h < 0x400:
		return math.Float32bits(float32(h) * 0x1p-24)
	default:
		return h<<13 + rebias
	}
}

// narrowMagnitude converts the bits of a float32 without its sign to those of a float16.
func narrowMagnitude(b uint32) uint32 {
	switch {
	case b > 0x7f800000:
		return 0x7e00 | b>>13&0x3ff
	case b >= rebias+31<<23:
		return 0x7c00
	case b < rebias+1<<23:
		// The last place of 0.5 is worth 2⁻²⁴, so the addition rounds to float16's subnormal grid.
		return math.Float32bits(math.Float32frombits(b)+0.5) - math.Float32bits(0.5)
	default:
		return (b - rebias + 0xfff + b>>13&1) >> 13
	}
}
