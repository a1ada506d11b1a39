//go:build !amd64 || purego

package gemm

import "github.com/tenon-ml/tenon/internal/simd"

func (c *call) run(simd.ISA) { panelPortable(c) }

const noPairedKernel = "gemm: only AVX-512 has a paired kernel"

func (*call) runPaired() { panic(noPairedKernel) }

func (*balancing) run() { panic(noPairedKernel) }
