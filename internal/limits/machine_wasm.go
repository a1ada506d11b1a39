package limits

// systemMemory is half of what a module can address, although its int has 64 bits.
func systemMemory() uint64 { return 1 << 31 }
