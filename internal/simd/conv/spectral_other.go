//go:build !amd64 || purego

package conv

import "github.com/tenon-ml/tenon/internal/simd"

func (c *spectralCall) run(simd.ISA) { spectralPortable(c) }
