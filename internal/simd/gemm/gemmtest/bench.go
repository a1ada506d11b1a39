package gemmtest

import (
	"math"
	"testing"
	"time"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// Ones returns n aligned ones. Untouched zeros would all be one page, and flatter the cache.
func Ones(n int) []float32 {
	values := dense.AlignedFloats(n)
	vec.Fill(values, 1)
	return values
}

// Measure benchmarks run, and also reports its fastest call, which other programs disturb least.
func Measure(b *testing.B, multiplications int, run func()) {
	b.Helper()
	best := time.Duration(math.MaxInt64)
	for b.Loop() {
		start := time.Now()
		run()
		best = min(best, time.Since(start))
	}
	b.ReportMetric(float64(best.Nanoseconds())/1e3, "best-µs")
	b.ReportMetric(2*float64(multiplications)/float64(best.Nanoseconds()), "best-GFLOP/s")
}
