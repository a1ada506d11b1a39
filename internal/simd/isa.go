// Package simd chooses the instruction set that the kernels in its subpackages use.
package simd

import (
	"os"
	"sync"
)

// ISA is a set of vector instructions that has tuned kernels.
type ISA int

// The instruction sets.
const (
	Portable ISA = iota // Plain Go.
	AVX2                // With FMA.
	AVX512              // F, DQ, BW and VL.
	NEON                // That of every arm64 processor.
)

// Traits are what packing, blocking and planning know of a set's kernels. They agree with tools/asmgen.
type Traits struct {
	Name     string
	Lanes    int // Floats that one multiplication takes.
	Channels int // Channels in a step of the depthwise and Winograd kernels.
	Narrower ISA // The set that takes over when there are fewer channels than that.

	DoubleWidth int // Columns in a panel of a float64 product.
	PanelWidth  int // Columns in a panel of a product's right operand.
	DepthBlock  int // The most depth in one call, which keeps a panel near the core.
	AheadRatio  int // Steps of depth for each prefetch.

	Sparse, Paired, Spectral bool // Whether it has these optional kernels, of packages gemm and conv.
}

var traits = [...]Traits{
	Portable: {Name: "portable", Lanes: 4, Channels: 1, PanelWidth: 16, DoubleWidth: 8, DepthBlock: 256, AheadRatio: 4},
	AVX2: {
		Name: "avx2", Lanes: 8, Channels: 8, PanelWidth: 16, DoubleWidth: 8, DepthBlock: 768, AheadRatio: 2, Sparse: true,
	},
	AVX512: {
		Name: "avx512", Lanes: 16, Channels: 16, Narrower: AVX2, PanelWidth: 64, DoubleWidth: 16, DepthBlock: 512,
		AheadRatio: 1, Paired: true, Spectral: true,
	},
	NEON: {Name: "neon", Lanes: 4, Channels: 8, PanelWidth: 16, DoubleWidth: 8, DepthBlock: 512, AheadRatio: 2},
}

// Traits returns the set's row of the table, which must not be changed.
func (i ISA) Traits() *Traits { return &traits[i] }

func (i ISA) String() string { return traits[i].Name }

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
