//go:build !purego

package conv

import "github.com/tenon-ml/tenon/internal/simd"

func (c *lineCall) run(isa simd.ISA) {
	switch isa {
	case simd.AVX512:
		c.runAVX512()
	case simd.AVX2:
		c.runAVX2()
	default:
		depthwisePortable(c)
	}
}

func (c *lineCall) runAVX2() {
	switch [2]int{c.width, c.stride} {
	case [2]int{3, 1}:
		depthwise3By1AVX2(c)
	case [2]int{3, 2}:
		depthwise3By2AVX2(c)
	case [2]int{5, 1}:
		depthwise5By1AVX2(c)
	case [2]int{5, 2}:
		depthwise5By2AVX2(c)
	case [2]int{7, 1}:
		depthwise7By1AVX2(c)
	default:
		depthwise1By1AVX2(c)
	}
}

func (c *lineCall) runAVX512() {
	switch [2]int{c.width, c.stride} {
	case [2]int{3, 1}:
		depthwise3By1AVX512(c)
	case [2]int{3, 2}:
		depthwise3By2AVX512(c)
	case [2]int{5, 1}:
		depthwise5By1AVX512(c)
	case [2]int{5, 2}:
		depthwise5By2AVX512(c)
	case [2]int{7, 1}:
		depthwise7By1AVX512(c)
	default:
		depthwise1By1AVX512(c)
	}
}

func (c *tileCall) input(isa simd.ISA) {
	switch {
	case isa == simd.AVX512 && c.size == 4:
		winogradInput4AVX512(c)
	case isa == simd.AVX512:
		winogradInput2AVX512(c)
	case isa == simd.AVX2 && c.size == 4:
		winogradInput4AVX2(c)
	case isa == simd.AVX2:
		winogradInput2AVX2(c)
	default:
		inputPortable(c)
	}
}

func (c *tileCall) output(isa simd.ISA) {
	switch {
	case isa == simd.AVX512 && c.size == 4:
		winogradOutput4AVX512(c)
	case isa == simd.AVX512:
		winogradOutput2AVX512(c)
	case isa == simd.AVX2 && c.size == 4:
		winogradOutput4AVX2(c)
	case isa == simd.AVX2:
		winogradOutput2AVX2(c)
	default:
		outputPortable(c)
	}
}

func (c *spectralCall) run(isa simd.ISA) {
	if isa == simd.AVX512 {
		spectralAVX512(c)
	} else {
		spectralPortable(c)
	}
}

func (c *narrowCall) run(isa simd.ISA) {
	if isa == simd.AVX512 {
		narrowAVX512(c)
	} else {
		narrowAVX2(c)
	}
}

//go:noescape
func narrowAVX2(c *narrowCall)

//go:noescape
func narrowAVX512(c *narrowCall)

//go:noescape
func spectralAVX512(c *spectralCall)

//go:noescape
func depthwise1By1AVX2(c *lineCall)

//go:noescape
func depthwise3By1AVX2(c *lineCall)

//go:noescape
func depthwise3By2AVX2(c *lineCall)

//go:noescape
func depthwise5By1AVX2(c *lineCall)

//go:noescape
func depthwise5By2AVX2(c *lineCall)

//go:noescape
func depthwise7By1AVX2(c *lineCall)

//go:noescape
func depthwise1By1AVX512(c *lineCall)

//go:noescape
func depthwise3By1AVX512(c *lineCall)

//go:noescape
func depthwise3By2AVX512(c *lineCall)

//go:noescape
func depthwise5By1AVX512(c *lineCall)

//go:noescape
func depthwise5By2AVX512(c *lineCall)

//go:noescape
func depthwise7By1AVX512(c *lineCall)

//go:noescape
func winogradInput2AVX2(c *tileCall)

//go:noescape
func winogradInput4AVX2(c *tileCall)

//go:noescape
func winogradOutput2AVX2(c *tileCall)

//go:noescape
func winogradOutput4AVX2(c *tileCall)

//go:noescape
func winogradInput2AVX512(c *tileCall)

//go:noescape
func winogradInput4AVX512(c *tileCall)

//go:noescape
func winogradOutput2AVX512(c *tileCall)

//go:noescape
func winogradOutput4AVX512(c *tileCall)
