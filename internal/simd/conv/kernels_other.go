//go:build !amd64 || purego

package conv

import "github.com/tenon-ml/tenon/internal/simd"

func (c *lineCall) run(simd.ISA) { depthwisePortable(c) }
