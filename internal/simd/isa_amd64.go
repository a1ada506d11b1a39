//go:build !purego

package simd

import (
	"sync"

	"golang.org/x/sys/cpu"
)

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

// HasSpareAdders reports whether the processor adds 512-bit vectors on other units than those that multiply, as AMD's
// do from Zen 5 on.
func HasSpareAdders() bool { return hasSpareAdders() }

var hasSpareAdders = sync.OnceValue(func() bool {
	const auth, zen5 = 0x68747541, 0x1a // The start of "AuthenticAMD", and a family.
	_, vendor := cpuid(0)
	version, _ := cpuid(1)
	return vendor == auth && version>>8&0xf+version>>20&0xff >= zen5
})

func cpuid(leaf uint32) (eax, ebx uint32)
