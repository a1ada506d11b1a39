package limits

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// systemMemory is the commit limit, which counts the page files. Windows promises no more memory than that.
func systemMemory() uint64 {
	var info struct { // MEMORYSTATUSEX
		length, _   uint32
		_           [2]uint64
		commitLimit uint64
		_           [4]uint64
	}
	info.length = uint32(unsafe.Sizeof(info))
	ask := windows.NewLazySystemDLL("kernel32.dll").NewProc("GlobalMemoryStatusEx")
	if ok, _, _ := ask.Call(uintptr(unsafe.Pointer(&info))); ok == 0 {
		return unknownMemory
	}
	return info.commitLimit
}
