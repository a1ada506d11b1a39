// Package vec holds the vector kernels over float32 slices: arithmetic, activations, reductions, normalisations,
// pooling windows, transposes and conversions. It also has the basic arithmetic of float64 slices.
//
// Every function is serial, allocates nothing and lets no argument escape. It runs on the instruction set that
// [simd.Active] names, and cuts long inputs into assembly calls short enough not to stall the garbage collector.
//
// Unless a function says otherwise, dst sets the amount of work, and a source must be at least as long: a shorter one
// is a programming error, and panics. An elementwise or row-wise dst may be the same slice as a source, but must not
// overlap one in any other way. Matrices are dense and row-major. An element's result doesn't depend on its position.
//
// The assembly takes denormal numbers as zero wherever it multiplies, as TensorFlow does. The portable code keeps them.
//
// An instruction set supplies the functions of kernels_other.go, each of which falls back on its portable twin.
package vec

//go:generate go run -C ../../../tools ./asmgen/vec -dir ../internal/simd/vec

import (
	"sync/atomic"

	"github.com/tenon-ml/tenon/internal/simd"
)

// chosen is one more than the instruction set in use, or zero before the first call.
var chosen atomic.Int32

func active() simd.ISA {
	if c := chosen.Load(); c != 0 {
		return simd.ISA(c - 1)
	}
	return choose()
}

func choose() simd.ISA {
	isa := simd.Active()
	chosen.Store(int32(isa) + 1)
	return isa
}

// chunk is the most elements that one assembly call handles, which keeps it below about 100 µs.
const chunk = 1 << 15

// need panics unless s has n elements. Reslicing would check only its capacity.
func need[T any](s []T, n int) {
	if uint(len(s)) < uint(n) {
		panic("vec: a slice is shorter than the extent asked for")
	}
}

// rowsOf returns how many rows of cols elements make up n elements, and panics if some are left over.
func rowsOf(n, cols int) int {
	if n == 0 {
		return 0
	}
	if cols <= 0 || n%cols != 0 {
		panic("vec: a matrix is not a whole number of rows")
	}
	return n / cols
}

// rowsPerCall returns how many rows of cols elements one assembly call may take. A short row costs a whole vector.
func rowsPerCall(rows, cols int) int {
	cost := cols + 16
	if rows*cost <= chunk {
		return rows
	}
	return max(chunk/cost, 1)
}
