//go:build !(amd64 || arm64) || purego

package simd

// Available lists the sets that this build can run on this processor, slowest first.
func Available() []ISA { return []ISA{Portable} }

// HasSpareAdders reports whether the processor adds 512-bit vectors on other units than those that multiply.
func HasSpareAdders() bool { return false }
