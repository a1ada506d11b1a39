package linalg

import (
	"math"
	"math/cmplx"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/matrix"
	"github.com/tenon-ml/tenon/internal/ops"
)

func side(shape dense.Shape) (int, error) {
	if !dense.SizesAgree(shape[0], shape[1]) {
		return 0, ops.Invalidf("the matrices must be square, and are %v", shape)
	}
	return max(shape[0], shape[1]), nil
}

// onSquare returns an op on one square matrix, whose outputs have the given ranks and its size in each dimension.
func onSquare[T matrix.Scalar](compute func(a matrix.Dense[T]) ([][]T, error), ranks ...int) batchOp[T] {
	return batchOp[T]{
		matrices: 1,
		shapes: func(in []dense.Shape) (out []dense.Shape, err error) {
			n, err := side(in[0])
			for _, rank := range ranks {
				out = append(out, dense.Shape{n, n}[:rank])
			}
			return out, err
		},
		compute: func(_ *ops.Call, in []matrix.Dense[T]) ([][]T, error) {
			out, err := compute(in[0])
			return out[:min(len(out), len(ranks))], err
		},
	}
}

func fromReals[T matrix.Scalar, R int | float64](values []R) []T {
	out := make([]T, len(values))
	for i, value := range values {
		out[i] = matrix.Real[T](float64(value))
	}
	return out
}

// cholesky fills the lower triangle with NaN for a matrix that is not positive definite.
func cholesky[T matrix.Scalar](*ops.Node) batchOp[T] {
	return onSquare(func(a matrix.Dense[T]) ([][]T, error) {
		l, ok := matrix.Cholesky(a)
		for i := 0; !ok && i < l.Rows; i++ {
			for j := range i + 1 {
				l.Row(i)[j] = matrix.Real[T](math.NaN())
			}
		}
		return [][]T{l.Data}, nil
	}, 2)
}

func invertible[T matrix.Scalar](a matrix.Dense[T], adjoint bool) (matrix.LU[T], error) {
	if adjoint {
		a = a.Adjoint()
	}
	f := matrix.NewLU(a)
	if f.Singular() {
		return f, ops.Invalidf("the matrix is not invertible")
	}
	return f, nil
}

func lu[T matrix.Scalar](*ops.Node) batchOp[T] {
	return onSquare(func(a matrix.Dense[T]) ([][]T, error) {
		f, err := invertible(a, false)
		return [][]T{f.Factors.Data, fromReals[T](f.Order)}, err
	}, 2, 1)
}

func inverse[T matrix.Scalar](n *ops.Node) batchOp[T] {
	adjoint := n.Bool("adjoint")
	return onSquare(func(a matrix.Dense[T]) ([][]T, error) {
		f, err := invertible(a, adjoint)
		return [][]T{f.Solve(matrix.Identity[T](a.Rows, a.Rows)).Data}, err
	}, 2)
}

func determinant[T matrix.Scalar](n *ops.Node) batchOp[T] {
	return onSquare(func(a matrix.Dense[T]) ([][]T, error) {
		sign, logarithm := matrix.NewLU(a).LogDeterminant()
		if len(n.Out) == 1 {
			return [][]T{{sign * matrix.Real[T](math.Exp(logarithm))}}, nil
		}
		return [][]T{{sign}, {matrix.Real[T](logarithm)}}, nil
	}, make([]int, len(n.Out))...)
}

// eigenRanks are the ranks of the eigenvalues, and of the eigenvectors if the op wants them.
func eigenRanks(n *ops.Node) []int {
	if n.Bool("compute_v") {
		return []int{1, 2}
	}
	return []int{1}
}

func converged(ok bool) error {
	if ok {
		return nil
	}
	return ops.Invalidf("the eigenvalues don't converge; the matrix must have finite elements")
}

func hermitianEigen[T matrix.Scalar](n *ops.Node) batchOp[T] {
	return onSquare(func(a matrix.Dense[T]) ([][]T, error) {
		values, vectors, ok := matrix.HermitianEigen(a)
		return [][]T{fromReals[T](values), vectors.Data}, converged(ok)
	}, eigenRanks(n)...)
}

func eigen(n *ops.Node) batchOp[complex128] {
	return onSquare(func(a matrix.Dense[complex128]) ([][]complex128, error) {
		values, vectors, ok := matrix.Eigen(a)
		return [][]complex128{values, vectors.Data}, converged(ok)
	}, eigenRanks(n)...)
}

// squareRoot gives NaN for a real matrix whose principal root is not real.
func squareRoot(n *ops.Node) batchOp[complex128] {
	wantsReal := !n.In[0].IsComplex()
	return onSquare(func(a matrix.Dense[complex128]) ([][]complex128, error) {
		root, ok := matrix.SquareRoot(a)
		var peak, stray float64
		for _, z := range root.Data {
			peak, stray = max(peak, cmplx.Abs(z)), max(stray, math.Abs(imag(z)))
		}
		if !ok || wantsReal && stray > 1e-6*peak {
			for i := range root.Data {
				root.Data[i] = cmplx.NaN()
			}
		}
		return [][]complex128{root.Data}, nil
	}, 2)
}

// factorSizes returns the sizes of a matrix and the number of columns in its left and right orthonormal factors.
// min suits sizes, since Unknown is below them all.
func factorSizes(shape dense.Shape, full bool) (rows, cols, left, right int) {
	rows, cols = shape[0], shape[1]
	if full {
		return rows, cols, rows, cols
	}
	return rows, cols, min(rows, cols), min(rows, cols)
}

func qr[T matrix.Scalar](n *ops.Node) batchOp[T] {
	full := n.Bool("full_matrices")
	return batchOp[T]{
		matrices: 1,
		shapes: func(in []dense.Shape) ([]dense.Shape, error) {
			rows, cols, inner, _ := factorSizes(in[0], full)
			return []dense.Shape{{rows, inner}, {inner, cols}}, nil
		},
		compute: func(_ *ops.Call, in []matrix.Dense[T]) ([][]T, error) {
			q, r := matrix.QR(in[0], full)
			return [][]T{q.Data, r.Data}, nil
		},
	}
}

func svd[T matrix.Scalar](n *ops.Node) batchOp[T] {
	outputs, full := 1, false
	if n.Bool("compute_uv") {
		outputs, full = 3, n.Bool("full_matrices")
	}
	return batchOp[T]{
		matrices: 1,
		shapes: func(in []dense.Shape) ([]dense.Shape, error) {
			rows, cols, left, right := factorSizes(in[0], full)
			return []dense.Shape{{min(rows, cols)}, {rows, left}, {cols, right}}[:outputs], nil
		},
		compute: func(_ *ops.Call, in []matrix.Dense[T]) ([][]T, error) {
			values, u, v := matrix.SVD(in[0], full)
			return [][]T{fromReals[T](values), u.Data, v.Data}[:outputs], nil
		},
	}
}
