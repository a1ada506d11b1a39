// Package recurrent holds the ops that run a whole recurrent cell or layer: the block cells, and cuDNN's, which
// TensorFlow runs only on a GPU but which models exported there contain.
package recurrent

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// Register adds the recurrent ops.
func Register(r *ops.Registry) {
	r.Add("LSTMBlockCell BlockLSTM BlockLSTMV2", blockLSTM, ops.HalfViaFloat32)
	r.Add("GRUBlockCell", blockGRU)
	r.Add("CudnnRNN CudnnRNNV2 CudnnRNNV3", cudnnRNN, ops.HalfViaFloat32)
	r.Add("CudnnRNNParamsSize", paramsSize)
	r.Add("CudnnRNNCanonicalToParams CudnnRNNCanonicalToParamsV2", canonicalToParams)
	r.Add("CudnnRNNParamsToCanonical CudnnRNNParamsToCanonicalV2", paramsToCanonical)
}

// expect returns an error unless input i can have the given sizes, which may be Unknown.
func expect(s *ops.Shapes, i int, sizes ...int) error {
	shape, err := s.Dims(i, len(sizes))
	for axis, size := range sizes {
		if err == nil && !dense.SizesAgree(shape[axis], size) {
			err = ops.Invalidf("%s must have the shape %v, and has %v", s.Name(i), dense.Shape(sizes), shape)
		}
	}
	return err
}

// first returns the first of the errors that is not nil.
func first(errs ...error) error {
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

// scratch returns working memory for a matrix, or an error if no tensor could be that large.
func scratch[T dense.Float](rows, columns int) ([]T, error) {
	t, err := dense.New(dense.TypeOf[T](), dense.Shape{rows, columns})
	if err != nil {
		return nil, err
	}
	return dense.Data[T](t), nil
}

// row returns row i of a matrix.
func row[T any](matrix []T, i, width int) []T { return matrix[i*width:][:width] }
