package vec

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/tenon-ml/tenon/internal/simd"
	"github.com/tenon-ml/tenon/internal/simd/simdtest"
)

// eachISA runs a test or benchmark on every instruction set that this processor has, the portable one among them.
func eachISA[T interface{ Run(string, func(T)) bool }](t T, body func(T)) {
	defer chosen.Store(0)
	for _, isa := range simd.Available() {
		chosen.Store(int32(isa) + 1)
		t.Run(isa.String(), body)
	}
}

// lengths reaches every mixture of unrolled steps, single vectors and tails, and the cuts between calls.
func lengths() []int {
	all := []int{127, 128, 129, 1000, reduceSpan + 5, 2*chunk + 19}
	for n := range 100 {
		all = append(all, n)
	}
	return all
}

// shapes lists rows and columns that reach tails, tiling of short rows, and the cuts between calls.
func shapes() [][2]int {
	all := [][2]int{{0, 3}, {200, 1}, {131, 3}, {77, 10}, {70, 31}, {3000, 24}, {3, 1001},
		{2, reduceSpan + 3}, {2, chunk + 3}}
	for cols := 1; cols < 90; cols++ {
		all = append(all, [2]int{1 + cols%3, cols})
	}
	return all
}

// random returns numbers between low and high, which end at a guard page.
func random(t testing.TB, n int, low, high float64) []float32 {
	t.Helper()
	x := output(t, n)
	source := rand.New(rand.NewPCG(uint64(n), math.Float64bits(high)))
	for i := range x {
		x[i] = float32(low + (high-low)*source.Float64())
	}
	return x
}

func output(t testing.TB, n int) []float32 {
	t.Helper()
	return simdtest.Guarded[float32](t, n)
}

var nan, inf = float32(math.NaN()), float32(math.Inf(1))

func specials() []float32 {
	return []float32{nan, -nan, inf, -inf, 0, float32(math.Copysign(0, -1)), 1, -1, 0.5, -2.5, 1e-30, -1e-30, 100, -100,
		800, -800, 8388609, 1e30, -1e30, math.MaxFloat32, -math.MaxFloat32}
}

// errorOf measures in units of 2⁻²³·(|want|+floor). It forgives a flush to zero, and wants NaN and infinities to match.
func errorOf(got float32, want, floor float64) float64 {
	rounded, gap := float32(want), math.Abs(float64(got)-want)
	switch {
	case got == rounded, got != got && want != want, gap <= 0x1p-126:
		return 0
	case gap != gap, math.IsInf(float64(rounded), 0):
		return math.Inf(1)
	}
	return gap / (0x1p-23 * (math.Abs(want) + floor))
}

// expect compares every element with a reference in double precision.
func expect(t *testing.T, what string, got []float32, ulps, floor float64, want func(i int) float64) {
	t.Helper()
	for i, y := range got {
		if e := errorOf(y, want(i), floor); e > ulps {
			t.Fatalf("%s: element %d of %d is %g, want %g (%.1f ulps)", what, i, len(got), y, want(i), e)
		}
	}
}
