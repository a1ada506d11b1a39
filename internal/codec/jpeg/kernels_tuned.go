//go:build (amd64 || arm64) && !purego

package jpeg

import "github.com/tenon-ml/tenon/internal/simd"

// lanes is how many samples the loops take at a time. A row's last ones are done by going over some twice.
const lanes = 16

//go:noescape
func inverseFastVectors(dst *byte, stride int, b, steps *block)

//go:noescape
func inverseAccurateVectors(dst *byte, stride int, b, steps *block)

//go:noescape
func doubleVectors(dst, near, far *byte, n, leftBias, rightBias int)

//go:noescape
func toRGBVectors(dst, luma, blue, red *byte, n int)

func (c *component) invert(dst []byte, b *block) {
	if !c.vectors || c.side < 8 {
		c.invertPortable(dst, b)
		return
	}
	if _ = dst[7*c.stride+7]; c.fast {
		inverseFastVectors(&dst[0], c.stride, b, &c.steps)
	} else {
		inverseAccurateVectors(&dst[0], c.stride, b, &c.steps)
	}
}

func hasVectors() bool { return simd.Active() != simd.Portable }

func double(dst, near, far []byte, leftBias, rightBias int) {
	n := len(near)
	if n < lanes+2 || !hasVectors() {
		doubleSpan(dst, near, far, leftBias, rightBias, 0, n)
		return
	}
	doubleSpan(dst, near, far, leftBias, rightBias, 0, 1)
	doubleSpan(dst, near, far, leftBias, rightBias, n-1, n) // This checks the lengths.
	last := n - 1 - lanes
	doubleVectors(&dst[2], &near[1], &far[1], (n-2)&^(lanes-1), leftBias, rightBias)
	doubleVectors(&dst[2*last], &near[last], &far[last], lanes, leftBias, rightBias)
}

func toRGB(dst, luma, blue, red []byte) {
	n := len(luma)
	if n < lanes || !hasVectors() {
		toRGBPortable(dst, luma, blue, red)
		return
	}
	_, _, _ = dst[3*n-1], blue[n-1], red[n-1]
	last := n - lanes
	toRGBVectors(&dst[0], &luma[0], &blue[0], &red[0], n&^(lanes-1))
	toRGBVectors(&dst[3*last], &luma[last], &blue[last], &red[last], lanes)
}
