// Package simdtest gives tests slices that border on unreadable memory, so that a kernel which strays faults at once.
package simdtest

import (
	"testing"
	"unsafe"
)

// Element is a type that kernels read. It holds no pointers, so it may live outside the Go heap.
type Element interface {
	~int8 | ~uint8 | ~int16 | ~uint16 | ~int32 | ~uint32 | ~int64 | ~uint64 | ~float32 | ~float64
}

// Guarded returns n zeros whose last is followed by a guard page. They are valid until the test ends.
func Guarded[T Element](t testing.TB, n int) []T {
	t.Helper()
	pages := fenced[T](t, n)
	return pages[len(pages)-n:]
}

// GuardedFront returns n zeros whose first follows a guard page. They are valid until the test ends.
func GuardedFront[T Element](t testing.TB, n int) []T {
	t.Helper()
	return fenced[T](t, n)[:n:n]
}

// Clone returns a copy of values that ends at a guard page.
func Clone[T Element](t testing.TB, values []T) []T {
	t.Helper()
	guarded := Guarded[T](t, len(values))
	copy(guarded, values)
	return guarded
}

// fenced returns at least n elements that have a guard page on either side.
func fenced[T Element](t testing.TB, n int) []T {
	t.Helper()
	size := int(unsafe.Sizeof(*new(T)))
	memory := allocate(t, max(n, 1)*size)
	return unsafe.Slice((*T)(unsafe.Pointer(&memory[0])), len(memory)/size)
}
