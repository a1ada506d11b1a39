package fft

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tenon-ml/tenon/internal/simd/simdtest"
)

func noise[F Float](n int) []F {
	random, x := rand.New(rand.NewPCG(1, uint64(n))), make([]F, n)
	for i := range x {
		x[i] = F(random.NormFloat64())
	}
	return x
}

// naive returns bin k of the sequence of n elements that at gives.
func naive(n, k int, at func(j int) complex128) (sum complex128) {
	for j := range n {
		sum += at(j) * cmplx.Rect(1, -2*math.Pi*float64(j*k%n)/float64(n))
	}
	return sum
}

func pair[F Float](x []F, i int) complex128 { return complex(float64(x[2*i]), float64(x[2*i+1])) }

func checkLength[F Float](t *testing.T, n, rows int, tolerance float64) {
	t.Helper()
	near := func(what string, i int, got, want complex128, scale float64) {
		if !(cmplx.Abs(got-want) <= tolerance*scale) {
			t.Fatalf("%s of %d rows of %d: element %d is %v, want %v", what, rows, n, i, got, want)
		}
	}
	x, y, scale := noise[F](2*n*rows), make([]F, 2*n*rows), math.Sqrt(float64(n))
	full := NewComplex[F](n)
	full.Complex(y, x, 0, rows, rows, false)
	for i := range n * rows {
		want := naive(n, i/rows, func(j int) complex128 { return pair(x, j*rows+i%rows) })
		near("Complex", i, pair(y, i), want, scale)
	}
	full.Complex(y, y, 0, rows, rows, true)
	for i := range n * rows {
		near("the inverse", i, pair(y, i), pair(x, i), 1)
	}
	half, bins, stride := NewReal[F](n), n/2+1, n+1
	sample := func(row, j int) complex128 { return complex(float64(x[row*stride+j]), 0) }
	spectra, signals := make([]F, 2*bins*rows), make([]F, n*rows)
	half.Spectra(spectra, x, stride)
	for i := range bins * rows {
		want := naive(n, i%bins, func(j int) complex128 { return sample(i/bins, j) })
		near("Spectra", i, pair(spectra, i), want, scale)
	}
	spectra[1] = 9
	half.Signals(signals, spectra, 2*bins)
	for i, v := range signals {
		near("Signals", i, complex(float64(v), 0), sample(i/n, i%n), 1)
	}
}

func TestLengthsMatchTheDefinition(t *testing.T) {
	for _, n := range []int{1, 2, 3, 4, 5, 6, 8, 12, 16, 30, 31, 37, 49, 64, 74, 100, 127, 256} {
		for _, rows := range []int{1, 27} {
			checkLength[float32](t, n, rows, 3e-6)
			checkLength[float64](t, n, rows, 1e-13)
		}
	}
}

func checkStages[F Float](t *testing.T, tolerance F) {
	near := func(a, b F) bool { return max(a-b, b-a) <= tolerance } // The compiler may fuse the twin's multiplies.
	guarded := func(n int) signal[F] {
		values := noise[F](2 * n)
		return signal[F]{simdtest.Clone(t, values[:n]), simdtest.Clone(t, values[n:])}
	}
	for _, size := range [][2]int{{120, 8}, {6, 1<<15 + 8}, {1 << 13, 24}} {
		n, run := size[0], size[1]
		for _, s := range newPlan[F](n).stages {
			length := len(s.twiddles) / (s.radix - 1) * s.radix * run
			x, got, want := guarded(length), guarded(length), guarded(length)
			s.portable(want, x, run)
			(&plan[F]{stages: []stage[F]{s}}).passes(x, got, run)
			if !slices.EqualFunc(got.re, want.re, near) || !slices.EqualFunc(got.im, want.im, near) {
				t.Errorf("radix %d of %d differs at a run of %d", s.radix, n, run)
			}
		}
	}
}

func TestStagesMatchTheirTwins(t *testing.T) {
	checkStages[float32](t, 1e-5)
	checkStages[float64](t, 1e-14)
}

func BenchmarkSpectra(b *testing.B) {
	const rows = 96
	for _, n := range []int{400, 512, 2048} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			transform, x, y := NewReal[float32](n), noise[float32](rows*n), make([]float32, rows*(n+2))
			for b.Loop() {
				transform.Spectra(y, x, n)
			}
		})
	}
}
