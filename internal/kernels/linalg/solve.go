package linalg

import (
	"math"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/matrix"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

// systemShape returns the shape of the solution of some equations in as many unknowns.
func systemShape(equations int, rhs dense.Shape) ([]dense.Shape, error) {
	if !dense.SizesAgree(equations, rhs[0]) {
		return nil, ops.Invalidf("rhs must have a row for each of the %d equations, and its matrices are %v",
			equations, rhs)
	}
	return []dense.Shape{{max(equations, rhs[0]), rhs[1]}}, nil
}

func squareSystem(in []dense.Shape) ([]dense.Shape, error) {
	n, err := side(in[0])
	if err != nil {
		return nil, err
	}
	return systemShape(n, in[1])
}

func solve[T matrix.Scalar](n *ops.Node) batchOp[T] {
	adjoint := n.Bool("adjoint")
	return batchOp[T]{
		matrices: 2, shapes: squareSystem,
		compute: func(_ *ops.Call, in []matrix.Dense[T]) ([][]T, error) {
			f, err := invertible(in[0], adjoint)
			return [][]T{f.Solve(in[1]).Data}, err
		},
	}
}

func solveTriangular[T matrix.Scalar](n *ops.Node) batchOp[T] {
	lower, adjoint := n.Bool("lower"), n.Bool("adjoint")
	op := batchOp[T]{matrices: 2, broadcast: true, shapes: squareSystem}
	op.compute = func(_ *ops.Call, in []matrix.Dense[T]) ([][]T, error) {
		if adjoint {
			in[0] = in[0].Adjoint()
		}
		return [][]T{matrix.SolveTriangular(in[0], in[1], lower != adjoint).Data}, nil
	}
	return op
}

func leastSquares[T matrix.Scalar](n *ops.Node) batchOp[T] {
	fast, precision := n.Bool("fast"), 0x1p-52
	if n.In[0] == dense.Float32 || n.In[0] == dense.Complex64 {
		precision = 0x1p-23
	}
	return batchOp[T]{
		matrices: 2,
		shapes: func(in []dense.Shape) ([]dense.Shape, error) {
			_, err := systemShape(in[0][0], in[1])
			return []dense.Shape{{in[0][1], in[1][1]}}, err
		},
		compute: func(c *ops.Call, in []matrix.Dense[T]) ([][]T, error) {
			a, penalty := in[0], c.In[2].Float(0)
			if !(penalty >= 0) {
				return nil, ops.Invalidf("l2_regularizer must not be negative, and is %v", penalty)
			}
			if !fast {
				cutoff := precision * float64(min(a.Rows, a.Cols))
				return [][]T{matrix.LeastSquares(a, in[1], cutoff).Data}, nil
			}
			x, ok := matrix.Ridge(a, in[1], penalty)
			if !ok {
				return nil, ops.Invalidf("the matrix lacks full rank; set fast to false, or raise l2_regularizer")
			}
			return [][]T{x.Data}, nil
		},
	}
}

// solveTridiagonal gives NaN for a singular matrix.
func solveTridiagonal[T matrix.Scalar](n *ops.Node) batchOp[T] {
	pivoting := n.Bool("partial_pivoting")
	if n.Bool("perturb_singular") {
		n.Fail(status.Errorf(status.Unimplemented, "perturb_singular is not supported"))
	}
	return batchOp[T]{
		matrices: 2,
		shapes: func(in []dense.Shape) ([]dense.Shape, error) {
			if !dense.SizesAgree(in[0][0], 3) {
				return nil, ops.Invalidf("diagonals must have 3 rows, and has %d", in[0][0])
			}
			return systemShape(in[0][1], in[1])
		},
		compute: func(_ *ops.Call, in []matrix.Dense[T]) ([][]T, error) {
			x, ok := matrix.SolveTridiagonal(in[0].Row(0), in[0].Row(1), in[0].Row(2), in[1], pivoting)
			if !ok {
				x.Data = slices.Repeat([]T{matrix.Real[T](math.NaN())}, len(x.Data))
			}
			return [][]T{x.Data}, nil
		},
	}
}

func multiplyTridiagonal[T matrix.Scalar](*ops.Node) batchOp[T] {
	return batchOp[T]{
		matrices: 4,
		shapes: func(in []dense.Shape) ([]dense.Shape, error) {
			for _, band := range in[:3] {
				if want := (dense.Shape{1, in[3][0]}); !band.Compatible(want) {
					return nil, ops.Invalidf("each diagonal must end in the dimensions %v, and one ends in %v",
						want, band)
				}
			}
			return in[3:], nil
		},
		compute: func(_ *ops.Call, in []matrix.Dense[T]) ([][]T, error) {
			b := in[3]
			out := matrix.New[T](b.Rows, b.Cols)
			for i := range b.Rows {
				for k := max(i-1, 0); k < min(i+2, b.Rows); k++ {
					for j, x := range b.Row(k) {
						out.Row(i)[j] += in[i-k+1].Data[i] * x
					}
				}
			}
			return [][]T{out.Data}, nil
		},
	}
}

// solveBanded takes a triangular matrix as a row for each of its diagonals, from the highest down. Those above the
// main one are padded behind, and those below it in front.
func solveBanded[T matrix.Scalar](n *ops.Node) batchOp[T] {
	lower, adjoint := n.Bool("lower"), n.Bool("adjoint")
	return batchOp[T]{
		matrices: 2, broadcast: true,
		shapes: func(in []dense.Shape) ([]dense.Shape, error) {
			if in[0].Len() == 0 || in[1].Len() == 0 {
				return nil, ops.Invalidf("the matrices must not be empty, and are %v and %v", in[0], in[1])
			}
			return systemShape(in[0][1], in[1])
		},
		compute: func(_ *ops.Call, in []matrix.Dense[T]) ([][]T, error) {
			bands, x, main, step := in[0], in[1], 0, -1
			if !lower {
				main = bands.Rows - 1
			}
			entry := func(i, j int) T {
				if adjoint {
					return matrix.Conj(bands.Row(main + j - i)[j])
				}
				return bands.Row(main + i - j)[i]
			}
			i := x.Rows - 1
			if lower != adjoint {
				i, step = 0, 1
			}
			for solved := range x.Rows {
				row := x.Row(i)
				for back := 1; back <= min(solved, bands.Rows-1); back++ {
					factor := entry(i, i-back*step)
					for column, known := range x.Row(i - back*step) {
						row[column] -= factor * known
					}
				}
				for column := range row {
					row[column] /= entry(i, i)
				}
				i += step
			}
			return [][]T{x.Data}, nil
		},
	}
}
