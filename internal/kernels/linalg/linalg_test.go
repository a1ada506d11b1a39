package linalg

import (
	"math"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/ops/opstest"
	"github.com/tenon-ml/tenon/status"
)

func square(a, b, c, d float32) *dense.Tensor { return dense.Of([]float32{a, b, c, d}, 2, 2) }

func column(values ...float32) *dense.Tensor { return dense.Of(values, len(values), 1) }

func TestSingularMatrices(t *testing.T) {
	h, singular, rhs := opstest.New(t, Register), square(1, 2, 2, 4), column(1, 2)
	h.Fails(status.InvalidArgument, "Lu", nil, singular)
	h.Fails(status.InvalidArgument, "MatrixInverse", nil, singular)
	h.Fails(status.InvalidArgument, "MatrixSolve", nil, singular, rhs)
	opstest.Close(t, h.Run("MatrixDeterminant", nil, singular)[0], dense.Scalar[float32](0), 0)
	opstest.Close(t, h.Run("MatrixSolveLs", ops.Attrs{"fast": false}, singular, rhs, dense.Scalar(0.0))[0],
		column(0.2, 0.4), 1e-6)
	nan := float32(math.NaN())
	opstest.Close(t, h.Run("Cholesky", nil, square(1, 2, 2, 1))[0], square(nan, 0, nan, nan), 0)
	opstest.Close(t, h.Run("MatrixSquareRoot", nil, square(-1, 0, 0, 4))[0], square(nan, nan, nan, nan), 0)
}

func TestSignsAndOrdersAreTensorFlows(t *testing.T) {
	h := opstest.New(t, Register)
	out := h.Run("Qr", nil, square(3, 1, 4, 2))
	opstest.Close(t, out[0], square(-0.6, -0.8, -0.8, 0.6), 1e-6)
	opstest.Close(t, out[1], square(-5, -2.2, 0, 0.4), 1e-6)
	out = h.Run("Eig", ops.Attrs{"Tout": dense.Complex64, "compute_v": false}, square(1, 2, 3, -4))
	opstest.Close(t, out[0], dense.Vector[complex64](2, -5), 1e-6)
	opstest.Equal(t, out[1], dense.Scalar[complex64](0))
}

func TestTriangularSolveBroadcasts(t *testing.T) {
	rhs := dense.Of([]float32{2, 3, 4, 2}, 2, 2, 1)
	got := opstest.New(t, Register).Run("MatrixTriangularSolve", nil, square(2, 9, 1, 1), rhs)[0]
	opstest.Equal(t, got, dense.Of([]float32{1, 2, 2, 0}, 2, 2, 1))
}

func TestTridiagonalOpsUndoEachOther(t *testing.T) {
	h, x := opstest.New(t, Register), column(1, 2, 3)
	bands := []float32{1, 2, 9, 0, 4, 5, 9, 6, 7}
	product := h.Run("TridiagonalMatMul", nil,
		dense.Of(bands[:3], 1, 3), dense.Of(bands[3:6], 1, 3), dense.Of(bands[6:], 1, 3), x)[0]
	opstest.Equal(t, product, column(2, 20, 29))
	opstest.Close(t, h.Run("TridiagonalSolve", nil, dense.Of(bands, 3, 3), product)[0], x, 1e-6)
}

func TestEmptyMatrices(t *testing.T) {
	h := opstest.New(t, Register)
	opstest.Equal(t, h.Run("MatrixDeterminant", nil, dense.Of([]float32{}, 2, 0, 0))[0], dense.Vector[float32](1, 1))
	opstest.Equal(t, h.Run("Svd", ops.Attrs{"full_matrices": true}, dense.Of([]float32{}, 2, 0))[1], square(1, 0, 0, 1))
}

func TestCross(t *testing.T) {
	h, x, pair := opstest.New(t, Register), dense.Vector[int8](1, 0, 0), dense.Vector[int8](1, 2)
	opstest.Equal(t, h.Run("Cross", nil, dense.Vector[int8](0, 1, 0), x)[0], dense.Vector[int8](0, 0, -1))
	h.Fails(status.InvalidArgument, "Cross", nil, x, pair)
	h.Fails(status.FailedPrecondition, "Cross", nil, pair, pair)
}

func TestBandedSolveEqualsTheFullOne(t *testing.T) {
	h, bands, rhs := opstest.New(t, Register), dense.Of([]float32{2, 3, 4, 5, 6, 7}, 2, 3), column(1, -2, 3)
	for lower, full := range map[bool][]float32{true: {2, 0, 0, 6, 3, 0, 0, 7, 4}, false: {5, 2, 0, 0, 6, 3, 0, 0, 7}} {
		for _, adjoint := range []bool{false, true} {
			attrs := ops.Attrs{"lower": lower, "adjoint": adjoint}
			want := h.Run("MatrixTriangularSolve", attrs, dense.Of(full, 3, 3), rhs)[0]
			opstest.Close(t, h.Run("BandedTriangularSolve", attrs, bands, rhs)[0], want, 1e-6)
		}
	}
	h.Fails(status.InvalidArgument, "BandedTriangularSolve", nil, bands, column(1, 2))
}
