//go:build !amd64 || purego

package gemm

import "github.com/tenon-ml/tenon/internal/simd"

func (c *call) run(simd.ISA) { panelPortable(c) }
