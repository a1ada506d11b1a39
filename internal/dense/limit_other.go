//go:build !linux && !darwin && !windows && !wasm

package dense

// physicalMemory is a guess that refuses only the absurd.
func physicalMemory() uint64 { return 1 << 40 }
