//go:build !(amd64 || arm64) || purego

package jpeg

func hasVectors() bool { return false }

func (c *component) invert(dst []byte, b *block) { c.invertPortable(dst, b) }

func double(dst, near, far []byte, leftBias, rightBias int) {
	doubleSpan(dst, near, far, leftBias, rightBias, 0, len(near))
}

func toRGB(dst, luma, blue, red []byte) { toRGBPortable(dst, luma, blue, red) }
