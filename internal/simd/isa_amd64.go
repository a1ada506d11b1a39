//go:build !purego

package simd

import "golang.org/x/sys/cpu"

// Available lists the sets that this build can run on this processor, slowest first.
func Available() []ISA {
	sets := []ISA{Portable}
	if x := &cpu.X86; x.HasAVX2 && x.HasFMA {
		sets = append(sets, AVX2)
		if x.HasAVX512F && x.HasAVX512DQ && x.HasAVX512BW && x.HasAVX512VL {
			sets = append(sets, AVX512)
		}
	}
	return sets
}
