// Package linalg holds the ops that factorise matrices and solve linear systems. All compute in double precision.
package linalg

import (
	"cmp"
	"slices"

	"github.com/tenon-ml/tenon/internal/broadcast"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/matrix"
	"github.com/tenon-ml/tenon/internal/ops"
)

// Register adds the family's ops.
func Register(r *ops.Registry) {
	add := func(names string, onReals method[float64], onComplex method[complex128]) {
		r.Add(names, func(n *ops.Node) ops.Kernel {
			if n.In[0].IsComplex() || onReals == nil {
				return onComplex(n).kernel()
			}
			return onReals(n).kernel()
		}, ops.HalfViaFloat32)
	}
	add("Cholesky", cholesky, cholesky)
	add("Lu", lu, lu)
	add("MatrixInverse", inverse, inverse)
	add("MatrixDeterminant LogMatrixDeterminant", determinant, determinant)
	add("Qr", qr, qr)
	add("Svd", svd, svd)
	add("SelfAdjointEigV2", hermitianEigen, hermitianEigen)
	add("Eig", nil, eigen)
	add("MatrixSquareRoot", nil, squareRoot)
	add("MatrixSolve", solve, solve)
	add("MatrixTriangularSolve", solveTriangular, solveTriangular)
	add("BandedTriangularSolve", solveBanded, solveBanded)
	add("MatrixSolveLs", leastSquares, leastSquares)
	add("TridiagonalSolve", solveTridiagonal, solveTridiagonal)
	add("TridiagonalMatMul", multiplyTridiagonal, multiplyTridiagonal)
	r.Add("Cross", cross, ops.HalfViaFloat32)
}

type method[T matrix.Scalar] func(n *ops.Node) batchOp[T]

// batchOp is an op that treats each matrix of a batch alone.
type batchOp[T matrix.Scalar] struct {
	matrices  int  // How many of the first inputs are batches of matrices. The others are scalars.
	broadcast bool // Whether their batch dimensions broadcast.
	// shapes takes the last two dimensions of the inputs, and gives what follows the batch in each output. The outputs
	// that it leaves out are not computed, and are the scalar 0.
	shapes func(in []dense.Shape) ([]dense.Shape, error)
	// compute returns the elements of each output. It may modify in.
	compute func(c *ops.Call, in []matrix.Dense[T]) ([][]T, error)
}

func (op batchOp[T]) kernel() ops.Kernel {
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		batch, in, err := op.split(s)
		if err != nil {
			return err
		}
		out, err := op.shapes(in)
		if err != nil {
			return err
		}
		for i := range s.NumOut() {
			if s.SetDims(i); i < len(out) {
				s.Set(i, slices.Concat(batch, out[i]))
			}
		}
		if s.Binding() {
			s.Bind(op.runner(batch, in, len(out)))
		}
		return nil
	}}
}

// split returns the shape of the batch, and those of the inputs' matrices.
func (op batchOp[T]) split(s *ops.Shapes) (batch dense.Shape, in []dense.Shape, err error) {
	join := dense.Shape.Merge
	if op.broadcast {
		join = dense.Broadcast
	}
	for i := range op.matrices {
		shape := s.In(i)
		if len(shape) < 2 {
			return nil, nil, ops.Invalidf("%s must have rank 2 or more, and has the shape %v", s.Name(i), shape)
		}
		own, fits := shape[:len(shape)-2], true
		if i > 0 {
			own, fits = join(batch, own)
		}
		if !fits {
			return nil, nil, ops.Invalidf("the batch dimensions of %v and %v don't fit", s.In(0), shape)
		}
		batch, in = own, append(in, shape[len(shape)-2:])
	}
	for i := op.matrices; i < s.NumIn() && err == nil; i++ {
		_, err = s.Dims(i, 0)
	}
	return batch, in, err
}

func (op batchOp[T]) runner(batch dense.Shape, shapes []dense.Shape, outputs int) ops.Runner {
	const leastStoppable = 1 << 12 // Smaller matrices take too little time to be worth asking.
	var faults []error             // For each thread.
	body := func(c *ops.Call, lo, hi int) {
		in := make([]matrix.Dense[T], len(shapes))
		for item := lo; item < hi && faults[c.Member] == nil; item++ {
			for i, shape := range shapes {
				in[i] = matrix.New[T](shape[0], shape[1])
				if shape.Len() >= leastStoppable {
					in[i].Stopped = c.Team.Stopped
				}
				own := c.In[i].Shape()[:c.In[i].Rank()-2]
				load(in[i].Data, c.In[i], broadcast.Offset(item, batch, own)*shape.Len())
			}
			out, err := op.compute(c, in)
			if err == nil {
				err = c.Stopped()
			}
			if faults[c.Member] = err; err == nil {
				for i, elements := range out {
					store(c.Out[i], item*len(elements), elements)
				}
			}
		}
	}
	cost := dense.MulSizes(8*shapes[0].Len()+512, shapes[len(shapes)-1][1])
	return func(c *ops.Call) error {
		for _, unused := range c.Out[outputs:] {
			unused.Zero()
		}
		if !slices.ContainsFunc(c.Out[:outputs], func(t *dense.Tensor) bool { return t.Len() > 0 }) {
			return nil
		}
		faults = make([]error, c.Team.Size())
		c.For(batch.Len(), cost, body)
		return cmp.Or(faults...)
	}
}

func load[T matrix.Scalar](dst []T, src *dense.Tensor, at int) {
	for i := range dst {
		switch src.DType() {
		case dense.Complex64:
			dst[i] = matrix.From[T](complex128(dense.Data[complex64](src)[at+i]))
		case dense.Complex128:
			dst[i] = matrix.From[T](dense.Data[complex128](src)[at+i])
		default:
			dst[i] = matrix.Real[T](src.Float(at + i))
		}
	}
}

func store[T matrix.Scalar](dst *dense.Tensor, at int, src []T) {
	for i, x := range src {
		switch z := matrix.Complex(x); dst.DType() {
		case dense.Complex64:
			dense.Data[complex64](dst)[at+i] = complex64(z)
		case dense.Complex128:
			dense.Data[complex128](dst)[at+i] = z
		default:
			dst.SetFloat(at+i, real(z))
		}
	}
}
