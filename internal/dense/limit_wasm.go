package dense

// physicalMemory is half of what a module can address, although its int has 64 bits.
func physicalMemory() uint64 { return 1 << 31 }
