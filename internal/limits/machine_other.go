//go:build !linux && !darwin && !windows && !wasm

package limits

func systemMemory() uint64 { return unknownMemory }
