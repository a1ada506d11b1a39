package jpeg

func inverseFast(dst []byte, stride int, b, steps *block) { inverseFastPortable(dst, stride, b, steps) }

func double(dst, near, far []byte, leftBias, rightBias int) {
	doubleSpan(dst, near, far, leftBias, rightBias, 0, len(near))
}

func toRGB(dst, luma, blue, red []byte) { toRGBPortable(dst, luma, blue, red) }
