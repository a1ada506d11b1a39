// Package fuzztest says what counts as a fault in a fuzz target. Go's fuzzer itself reports crashes and hangs.
package fuzztest

import (
	"runtime/metrics"
	"testing"

	"github.com/tenon-ml/tenon/status"
)

// Budget is the memory in proportion to an input of so many bytes.
func Budget(size int) int { return 32<<20 + 4096*size }

// IsFault reports whether an error has no code, or is INTERNAL, as a recovered panic is.
func IsFault(err error) bool {
	code := status.CodeOf(err)
	return code == status.Internal || code == status.Unknown
}

// Check calls try, and fails the test if it allocates more than budget bytes in all, or returns a fault.
func Check(t testing.TB, budget int, try func() error) {
	t.Helper()
	before := allocated()
	err := try()
	if used := allocated() - before; used > uint64(budget) {
		t.Fatalf("it allocated %d MiB, where %d would be in proportion, and returned %v", used>>20, budget>>20, err)
	}
	if IsFault(err) {
		t.Fatal(err)
	}
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
