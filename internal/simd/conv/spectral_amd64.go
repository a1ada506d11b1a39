//go:build !purego

package conv

import "github.com/tenon-ml/tenon/internal/simd"

func (c *spectralCall) run(isa simd.ISA) {
	if isa == simd.AVX512 {
		spectralAVX512(c)
	} else {
		spectralPortable(c)
	}
}

//go:noescape
func spectralAVX512(c *spectralCall)
