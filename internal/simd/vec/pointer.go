//go:build (amd64 || arm64) && !purego

package vec

import "unsafe"

// first returns the address of a slice whose extent the caller has checked.
func first[T any](s []T) *T { return unsafe.SliceData(s) }

// firstOrNil is [first] for an optional operand.
func firstOrNil(s []float32) *float32 {
	if len(s) == 0 {
		return nil
	}
	return &s[0]
}
