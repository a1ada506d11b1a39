// Package gemmtest has what the tests of the matrix and convolution kernels share.
package gemmtest

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/tenon-ml/tenon/internal/simd"
	"github.com/tenon-ml/tenon/internal/simd/gemm"
	"github.com/tenon-ml/tenon/internal/simd/simdtest"
)

// EachISA runs a subtest for every instruction set that this machine has, each with the same random numbers.
func EachISA(t *testing.T, test func(t *testing.T, isa simd.ISA, r *rand.Rand)) {
	t.Helper()
	for _, isa := range simd.Available() {
		t.Run(isa.String(), func(t *testing.T) { test(t, isa, rand.New(rand.NewPCG(1, 2))) })
	}
}

// Pick returns one of the choices.
func Pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// Random returns n numbers in [-1, 1) that border on a guard page, mostly at their end.
func Random(t testing.TB, r *rand.Rand, n int) []float32 {
	t.Helper()
	guarded := simdtest.Guarded[float32]
	if r.IntN(4) == 0 {
		guarded = simdtest.GuardedFront[float32]
	}
	values := guarded(t, n)
	for i := range values {
		values[i] = 2*r.Float32() - 1
	}
	return values
}

// Epilogue returns a random choice of stages for an output.
func Epilogue(t testing.TB, r *rand.Rand, elements, columns int) *gemm.Epilogue {
	t.Helper()
	e := &gemm.Epilogue{Clamp: r.IntN(3) == 0, Low: -0.75, High: 1.5}
	if r.IntN(2) == 0 {
		e.Scale = Random(t, r, columns)
	}
	if r.IntN(2) == 0 {
		e.Shift = Random(t, r, columns)
	}
	if r.IntN(2) == 0 {
		e.Residual = Random(t, r, elements)
	}
	if r.IntN(3) == 0 {
		e.Activation = func(dst, src []float32) {
			for i := range dst {
				dst[i] = 1 - src[i]/2
			}
		}
	}
	return e
}

// Finish applies an epilogue to one sum.
func Finish(e *gemm.Epilogue, sum float64, element, column int) float32 {
	if e.Scale != nil {
		sum *= float64(e.Scale[column])
	}
	if e.Shift != nil {
		sum += float64(e.Shift[column])
	}
	if e.Residual != nil {
		sum += float64(e.Residual[element])
	}
	result := []float32{float32(sum)}
	if e.Clamp {
		result[0] = min(max(result[0], e.Low), e.High)
	}
	if e.Activation != nil {
		e.Activation(result, result)
	}
	return result[0]
}

// Compare fails the test at the first element that is further from its counterpart than the tolerance.
func Compare(t testing.TB, problem any, got, want []float32, tolerance float64) {
	t.Helper()
	for i := range want {
		if !(math.Abs(float64(got[i]-want[i])) <= tolerance) {
			t.Fatalf("%+v: element %d is %v, want %v", problem, i, got[i], want[i])
		}
	}
}

// Tolerance bounds the rounding of a sum of so many products of numbers from Random.
func Tolerance(terms int) float64 { return 2e-6 + 2e-7*float64(terms) }
