//go:build !amd64 || purego

package simd

// Available lists the sets that this build can run on this processor, slowest first.
func Available() []ISA { return []ISA{Portable} }
