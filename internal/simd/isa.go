// Package simd chooses the instruction set that the kernels in its subpackages use.
package simd

import (
	"os"
	"sync"
)

// ISA is a set of vector instructions that has tuned kernels.
type ISA int

// The instruction sets, slowest first.
const (
	Portable ISA = iota // Plain Go.
	AVX2                // With FMA.
	AVX512              // F, DQ, BW and VL.
)

func (i ISA) String() string { return [...]string{"portable", "avx2", "avx512"}[i] }

// Active returns the set in use: the one that TENON_ISA names if this processor has it, or else the fastest.
func Active() ISA { return active() }

var active = sync.OnceValue(func() ISA {
	sets := Available()
	for _, set := range sets {
		if set.String() == os.Getenv("TENON_ISA") {
			return set
		}
	}
	return sets[len(sets)-1]
})
