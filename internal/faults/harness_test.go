package faults

import (
	"bytes"
	"context"
	"flag"
	"maps"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/tensor"
)

var (
	scale = flag.Int("scale", 1, "multiplies the number of faults")
	seed  = flag.Uint64("seed", 1, "chooses the faults")
)

func random(stream int) *rand.Rand { return rand.New(rand.NewPCG(*seed, uint64(stream))) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// same compares bit for bit, since no fault may even change how a result is rounded.
func same(a, b *tensor.Tensor) bool {
	x, y := (*dense.Tensor)(a), (*dense.Tensor)(b)
	switch {
	case x == nil || y == nil || x.DType() != y.DType() || !x.Shape().Equal(y.Shape()):
		return false
	case x.DType() == dense.String:
		return slices.Equal(dense.Data[string](x), dense.Data[string](y))
	}
	return bytes.Equal(x.Bytes(), y.Bytes())
}

func allSame(a, b tenon.Tensors) bool { return maps.EqualFunc(a, b, same) }

// openFiles is 0 on Windows, where a file that is left open fails the removal of the test's folder instead.
func openFiles() int {
	entries, _ := os.ReadDir("/dev/fd")
	return len(entries)
}

// wantClosed fails the test if body leaves a file open. It asks at once, before the collector can close one.
func wantClosed(t *testing.T, body func()) {
	t.Helper()
	before := openFiles()
	if body(); openFiles() > before {
		t.Fatalf("%d files are open, and %d were", openFiles(), before)
	}
}

func liveBytes() int {
	var stats runtime.MemStats
	for range 3 { // Pools and cleanups let go in steps.
		runtime.GC()
	}
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// watchLeaks fails a test that leaves goroutines, files or memory behind. The pool's workers end by themselves.
func watchLeaks(t *testing.T) {
	const slack = 8 << 20 // For the registries and free lists that fill on first use.
	openFiles()           // The first use of a file makes the poller's own.
	goroutines, files, memory := goleak.IgnoreCurrent(), openFiles(), liveBytes()
	t.Cleanup(func() {
		if open := openFiles(); open > files {
			t.Errorf("%d files are open, and %d were", open, files)
		}
		goleak.VerifyNone(t, goroutines,
			goleak.IgnoreAnyFunction("github.com/tenon-ml/tenon/internal/pool.(*worker).serve"))
		grown := liveBytes() - memory
		if t.Logf("the live heap grew by %d kB", grown/1000); grown > slack {
			t.Error("that is a leak")
		}
	})
}

// endingWithin returns a context that is cancelled at a random moment of a span. It spins, since a timer may come
// a millisecond late, which is longer than a whole run.
func endingWithin(t *testing.T, rng *rand.Rand, span time.Duration) (context.Context, func()) {
	ctx, cancel := context.WithCancel(t.Context())
	moment, spinning := time.Now().Add(time.Duration(rng.Int64N(int64(span)+1))), make(chan struct{})
	go func() {
		for close(spinning); ctx.Err() == nil && time.Now().Before(moment); {
			runtime.Gosched()
		}
		cancel()
	}()
	<-spinning
	return ctx, cancel
}
