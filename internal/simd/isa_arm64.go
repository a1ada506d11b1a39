//go:build !purego

package simd

// Available lists the sets that this build can run on this processor, slowest first. Go needs NEON on arm64.
func Available() []ISA { return []ISA{Portable, NEON} }

// HasSpareAdders reports whether the processor adds 512-bit vectors on other units than those that multiply.
func HasSpareAdders() bool { return false }
