package dense

import (
	"syscall"
	"unsafe"
)

// PreferHugePages asks for new memory, which will live long and has not been written yet, to come in huge pages. They
// take far fewer faults to fill, and let the processor read ahead across the bounds of small ones.
func PreferHugePages[T any](memory []T) {
	const hugePage, least = 2 << 20, 256 << 10
	start := uintptr(unsafe.Pointer(unsafe.SliceData(memory)))
	if size := uintptr(len(memory)) * unsafe.Sizeof(memory[0]); size >= least {
		// The range grows to whole pages, which weights that are read one after another then share. It is only advice,
		// so a refusal doesn't matter.
		from, to := start&^(hugePage-1), (start+size+hugePage-1)&^(hugePage-1)
		_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, from, to-from, syscall.MADV_HUGEPAGE)
	}
}
