package matmul

import (
	"math"
	"sync"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/simd"
	"github.com/tenon-ml/tenon/internal/simd/gemm"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

type (
	pairingKey struct{ gemm.Layout }
	finiteKey  struct{}
)

// Pairing returns that of the first matrix of packed weights, if it makes their product with some rows faster.
func Pairing(weights *dense.Constant, layout gemm.Layout, packed []float32, rows int) *gemm.Pairing {
	if !simd.HasSpareAdders() || !gemm.CanPair(layout.ISA, rows, layout.Depth, layout.Columns) {
		return nil
	}
	return dense.Remembered(weights, pairingKey{layout}, func() *gemm.Pairing {
		return gemm.NewPairing(layout.Matrix(packed, 0))
	})
}

// Finite returns the field of a gemm.Right for packed weights. They are read only when a product first asks.
func Finite(weights *dense.Constant, packed []float32) func() bool {
	return sync.OnceValue(func() bool {
		return dense.Remembered(weights, finiteKey{}, func() bool {
			// The sum is finite only if every term is. One that overflows costs speed alone.
			return math.Abs(float64(vec.Sum(packed))) <= math.MaxFloat32
		})
	})
}
