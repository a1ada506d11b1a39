//go:build !purego

package gemm

import "github.com/tenon-ml/tenon/internal/simd"

func (c *call) run(isa simd.ISA) {
	switch isa {
	case simd.AVX512:
		panelAVX512(c)
	case simd.AVX2:
		panelAVX2(c)
	default:
		panelPortable(c)
	}
}

//go:noescape
func panelAVX2(c *call)

//go:noescape
func panelAVX512(c *call)

func (c *call) runPaired() { pairedAVX512(c) }

func (b *balancing) run() { balanceAVX512(b) }

//go:noescape
func pairedAVX512(c *call)

//go:noescape
func balanceAVX512(c *balancing)
