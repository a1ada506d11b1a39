// Package tensor holds the values that go into and come out of models: dense arrays of one dtype, in row-major order.
//
//	images, err := tensor.FromSlice(pixels, 1, 224, 224, 3) // no copy
//	scores, err := tensor.Data[float32](out["logits"])      // no copy
//
// Tensors live in Go's heap and need no Close. They are safe for concurrent use while nobody writes their elements.
package tensor

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/status"
)

// Tensor is an array with a dtype and a shape.
type Tensor dense.Tensor

func (t *Tensor) dense() *dense.Tensor {
	if t == nil {
		return new(dense.Tensor)
	}
	return (*dense.Tensor)(t)
}

// Element is the Go type of a dtype's elements. A quantised dtype has the integer type of its width.
type Element interface {
	float32 | float64 | F16 | BF16 | complex64 | complex128 | bool | string |
		int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

// DTypeOf returns the dtype whose elements are of type T.
func DTypeOf[T Element]() DType {
	switch any((*T)(nil)).(type) {
	case *F16:
		return Float16
	case *BF16:
		return Bfloat16
	}
	return DType(dense.TypeOf[T]())
}

// FromSlice returns a tensor over data, without copying it. One size may be -1, which stands for whatever fits. With
// no sizes it is a vector, but spreading a scalar's empty [Shape] gives a scalar. data must not change while a call is
// using the tensor.
func FromSlice[T Element](data []T, sizes ...int) (*Tensor, error) {
	if sizes == nil {
		sizes = []int{len(data)}
	}
	shape, err := fit(sizes, len(data))
	if err != nil {
		return nil, err
	}
	return (*Tensor)(dense.Wrap(dense.DType(DTypeOf[T]()), data, shape)), nil
}

// Scalar returns a tensor of rank 0.
func Scalar[T Element](value T) *Tensor {
	return (*Tensor)(dense.Wrap(dense.DType(DTypeOf[T]()), []T{value}, nil))
}

// Zeros returns a new tensor of zeros, or of empty strings. With no sizes it is a scalar.
func Zeros(dtype DType, sizes ...int) (*Tensor, error) {
	t, err := dense.New(dense.DType(dtype), slices.Clone(sizes))
	return (*Tensor)(t), err
}

// Data returns t's elements in row-major order, without copying them. T must be the type of its dtype.
func Data[T Element](t *Tensor) ([]T, error) {
	d := t.dense()
	if !d.DType().Valid() {
		return nil, errNoTensor()
	}
	if want := DTypeOf[T](); d.DType().Storage() != dense.DType(want) {
		return nil, status.Errorf(status.InvalidArgument, "the tensor is %v, and was read as %v", d, want)
	}
	if d.Owner() != dense.Heap {
		d = d.Clone()
	}
	return dense.Data[T](d), nil
}

func errNoTensor() error {
	return status.Errorf(status.InvalidArgument, "the tensor is nil or empty of any value; check its key and its error")
}

// DType returns the type of the elements, and 0 for a nil tensor.
func (t *Tensor) DType() DType { return DType(t.dense().DType()) }

// Shape returns a copy of the sizes of the dimensions.
func (t *Tensor) Shape() Shape { return append(Shape{}, t.dense().Shape()...) }

// Len returns the number of elements.
func (t *Tensor) Len() int { return t.dense().Len() }

// Reshape returns a tensor that shares t's elements under another shape. One size may be -1, as for [FromSlice].
func (t *Tensor) Reshape(sizes ...int) (*Tensor, error) {
	if !t.dense().DType().Valid() {
		return nil, errNoTensor()
	}
	shape, err := fit(sizes, t.Len())
	if err != nil {
		return nil, err
	}
	return (*Tensor)(t.dense().Reshaped(shape)), nil
}

// fit returns a copy of sizes that has n elements, with a size of -1 filled in.
func fit(sizes []int, n int) (dense.Shape, error) {
	shape := dense.Shape(slices.Clone(sizes))
	if open := slices.Index(shape, -1); open >= 0 {
		shape[open] = 1
		if rest := shape.Len(); rest > 0 {
			shape[open] = n / rest
		}
	}
	if !shape.Known() || shape.Len() != n || len(shape) > dense.MaxRank {
		return nil, status.Errorf(status.InvalidArgument, "%d elements don't make the shape %v", n, slices.Clone(sizes))
	}
	return shape, nil
}
