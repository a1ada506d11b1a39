//go:build !unix

package simdtest

import "testing"

// allocate returns plain memory, padded so that the allocator aligns it for any element.
func allocate(_ testing.TB, size int) []byte { return make([]byte, (size+15)&^15) }
