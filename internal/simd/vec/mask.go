package vec

import "math"

// Comparison is a test of two numbers. Only NotEqual holds for NaN.
type Comparison int

// The comparisons.
const (
	Less Comparison = iota
	LessEqual
	Equal
	NotEqual
)

// Vectors sets dst[i] to 1 where a[i] op b[i] holds, and to 0 elsewhere.
func (op Comparison) Vectors(dst []uint8, a, b []float32) {
	need(b, len(dst))
	whole := wholeBlocks(len(dst), a)
	for at := 0; at < whole; at += chunk {
		compareKernel(op, dst[at:min(at+chunk, whole)], a[at:], b[at:])
	}
	comparePortable(op, dst[whole:], a[whole:], b[whole:])
}

// Select copies the bits of a[i] where mask[i] is 1, and those of b[i] where it is 0.
func Select(dst []float32, mask []uint8, a, b []float32) {
	need(a, len(dst))
	need(b, len(dst))
	whole := wholeBlocks(len(dst), mask)
	for at := 0; at < whole; at += chunk {
		selectKernel(dst[at:min(at+chunk, whole)], mask[at:], a[at:], b[at:])
	}
	selectPortable(dst[whole:], mask[whole:], a[whole:], b[whole:])
}

func comparePortable(op Comparison, dst []uint8, a, b []float32) {
	switch op {
	case Less:
		eachTest(dst, a, b, func(x, y float32) bool { return x < y })
	case LessEqual:
		eachTest(dst, a, b, func(x, y float32) bool { return x <= y })
	case Equal:
		eachTest(dst, a, b, func(x, y float32) bool { return x == y })
	case NotEqual:
		eachTest(dst, a, b, func(x, y float32) bool { return x != y })
	}
}

// eachTest is small enough to be inlined along with holds.
func eachTest(dst []uint8, a, b []float32, holds func(x, y float32) bool) {
	for i := range dst {
		var bit uint8
		if holds(a[i], b[i]) {
			bit = 1
		}
		dst[i] = bit
	}
}

func selectPortable(dst []float32, mask []uint8, a, b []float32) {
	for i := range dst {
		taken := -uint32(mask[i] & 1)
		dst[i] = math.Float32frombits(math.Float32bits(a[i])&taken | math.Float32bits(b[i])&^taken)
	}
}
