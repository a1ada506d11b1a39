package vec

// FromUint8 converts bytes.
func FromUint8(dst []float32, src []uint8) {
	whole := wholeBlocks(len(dst), src)
	for at := 0; at < whole; at += chunk {
		fromUint8Kernel(dst[at:min(at+chunk, whole)], src[at:])
	}
	convertPortable(dst[whole:], src[whole:])
}

// FromInt32 converts integers, rounding to the nearest.
func FromInt32(dst []float32, src []int32) {
	whole := wholeBlocks(len(dst), src)
	for at := 0; at < whole; at += chunk {
		fromInt32Kernel(dst[at:min(at+chunk, whole)], src[at:])
	}
	convertPortable(dst[whole:], src[whole:])
}

// ToUint8 gives the low byte of ToInt32.
func ToUint8(dst []uint8, src []float32) {
	whole := wholeBlocks(len(dst), src)
	for at := 0; at < whole; at += chunk {
		toUint8Kernel(dst[at:min(at+chunk, whole)], src[at:])
	}
	convertPortable(dst[whole:], src[whole:])
}

// ToInt32 rounds toward zero. The result for a number that doesn't fit depends on the processor.
func ToInt32(dst []int32, src []float32) {
	whole := wholeBlocks(len(dst), src)
	for at := 0; at < whole; at += chunk {
		toInt32Kernel(dst[at:min(at+chunk, whole)], src[at:])
	}
	convertPortable(dst[whole:], src[whole:])
}

// wholeBlocks checks that src has n elements, and returns how many of them a kernel without masks can take.
func wholeBlocks[T any](n int, src []T) int {
	need(src, n)
	return n &^ (halfBlock - 1)
}

// convertPortable takes one side to be float32 and the other an integer.
func convertPortable[D, S float32 | int32 | uint8](dst []D, src []S) {
	for i, x := range src[:len(dst)] {
		dst[i] = D(int32(x))
	}
}
