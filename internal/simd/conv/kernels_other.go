//go:build !amd64 || purego

package conv

import "github.com/tenon-ml/tenon/internal/simd"

func (c *lineCall) run(simd.ISA) { depthwisePortable(c) }

func (c *tileCall) input(simd.ISA) { inputPortable(c) }

func (c *tileCall) output(simd.ISA) { outputPortable(c) }

func (c *spectralCall) run(simd.ISA) { spectralPortable(c) }

func (*narrowCall) run(simd.ISA) { panic("conv: the portable twin of the narrow kernel is gemm's") }
