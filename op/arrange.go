package op

import (
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op/raw"
)

// Reshape returns the elements of x in another shape. One of the sizes may be -1, for what the others leave.
func Reshape(s *eager.Scope, x eager.Operand, sizes ...eager.Operand) *eager.Handle {
	return sized(s, sizes, func(shape *eager.Handle) *eager.Handle { return raw.Reshape(s, x, shape) })
}

// BroadcastTo repeats x along new axes in front, and along those of size 1, until it has the sizes.
func BroadcastTo(s *eager.Scope, x eager.Operand, sizes ...eager.Operand) *eager.Handle {
	return sized(s, sizes, func(shape *eager.Handle) *eager.Handle { return raw.BroadcastTo(s, x, shape) })
}

// ExpandDims adds an axis of size 1, which has the given place in the result.
func ExpandDims(s *eager.Scope, x eager.Operand, axis int) *eager.Handle {
	return raw.ExpandDims(s, x, axis)
}

// Squeeze removes some axes of size 1, or all of them if none is given.
func Squeeze(s *eager.Scope, x eager.Operand, axes ...int) *eager.Handle {
	return raw.Squeeze(s, x, raw.WithSqueezeDims(axes))
}

// Transpose returns x with its axes in the given order, or reversed if none is given.
func Transpose(s *eager.Scope, x eager.Operand, axes ...int) *eager.Handle {
	if len(axes) > 0 {
		return raw.Transpose(s, x, axes)
	}
	h := s.Handle(x)
	return raw.Transpose(s, h, raw.ReverseV2(s, allAxes(s, h), []int{0}))
}

// Concat joins tensors, or a []*eager.Handle of them, along an axis that they have.
func Concat(s *eager.Scope, axis int, xs ...eager.Operand) *eager.Handle {
	handles := alike(s, xs...)
	if len(handles) == 1 {
		return handles[0]
	}
	return raw.ConcatV2(s, handles, axis)
}

// Stack joins tensors of one shape, or a []*eager.Handle of them, along a new axis.
func Stack(s *eager.Scope, axis int, xs ...eager.Operand) *eager.Handle {
	return raw.Pack(s, alike(s, xs...), raw.WithAxis(axis))
}

// Split cuts x along an axis into n equal parts.
func Split(s *eager.Scope, x eager.Operand, axis, n int) []*eager.Handle {
	return raw.Split(s, axis, x, n)
}

// SplitSizes cuts x along an axis into parts of the given sizes. One may be -1, for what the others leave.
func SplitSizes(s *eager.Scope, x eager.Operand, axis int, sizes ...int) []*eager.Handle {
	return raw.SplitV(s, x, sizes, axis, len(sizes))
}

// Unstack undoes [Stack]: it returns the n slices of x along an axis of that size.
func Unstack(s *eager.Scope, x eager.Operand, axis, n int) []*eager.Handle {
	return raw.Unpack(s, x, n, raw.WithAxis(axis))
}

// Tile repeats x along each of its axes. The numbers of times are given as sizes are.
func Tile(s *eager.Scope, x eager.Operand, times ...eager.Operand) *eager.Handle {
	multiples, _ := intVector(s, times)
	return raw.Tile(s, x, multiples)
}

// Pad surrounds x with zeros. For each axis it takes how many go before, and how many after.
func Pad(s *eager.Scope, x eager.Operand, widths ...[2]int) *eager.Handle {
	return raw.Pad(s, x, widths)
}

// Gather returns the slices of x at some indices along an axis, which it replaces by the axes of the indices. Along
// axis 0 of a variable it reads only those rows, and the gradient is sparse.
func Gather(s *eager.Scope, x, indices eager.Operand, axis int) *eager.Handle {
	if v, ok := x.(*eager.Variable); ok && axis == 0 {
		return raw.ResourceGather(s, v, indices, v.DType())
	}
	return raw.GatherV2(s, x, indices, axis)
}
