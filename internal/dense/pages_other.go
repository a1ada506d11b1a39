//go:build !linux

package dense

// PreferHugePages does nothing on this system.
func PreferHugePages[T any]([]T) {}
