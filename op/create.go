package op

import (
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op/raw"
	"github.com/tenon-ml/tenon/tensor"
)

// Const returns a handle to a copy of a tensor or a Go value, such as [][]float32{{1, 2}, {3, 4}}. Ints become int32
// and float64s float32. [eager.Scope.HandleAs] makes other dtypes of them.
func Const(s *eager.Scope, value eager.Operand) *eager.Handle { return s.Handle(value) }

// Zeros returns a tensor of zeros, falses or empty strings.
func Zeros(s *eager.Scope, dtype tensor.DType, sizes ...eager.Operand) *eager.Handle {
	zero, err := tensor.Zeros(dtype)
	if err != nil {
		return eager.Poison(err)
	}
	return Fill(s, eager.Wrap(zero), sizes...)
}

// Ones returns a tensor of ones or trues.
func Ones(s *eager.Scope, dtype tensor.DType, sizes ...eager.Operand) *eager.Handle {
	return Fill(s, Cast(s, 1, dtype), sizes...)
}

// Fill returns a tensor whose elements all equal a scalar.
func Fill(s *eager.Scope, value eager.Operand, sizes ...eager.Operand) *eager.Handle {
	return sized(s, sizes, func(shape *eager.Handle) *eager.Handle { return raw.Fill(s, shape, value) })
}

// ZerosLike returns zeros of the dtype and the shape of x.
func ZerosLike(s *eager.Scope, x eager.Operand) *eager.Handle { return raw.ZerosLike(s, x) }

// OnesLike returns ones of the dtype and the shape of x.
func OnesLike(s *eager.Scope, x eager.Operand) *eager.Handle { return raw.OnesLike(s, x) }

// Range returns the vector start, start + step, ... that ends before limit.
func Range(s *eager.Scope, start, limit, step eager.Operand) *eager.Handle {
	bounds := alike(s, start, limit, step)
	if len(bounds) != 3 {
		return invalidf("Range: want three scalars, got a list")
	}
	return raw.Range(s, bounds[0], bounds[1], bounds[2])
}

// OneHot returns float32 rows of depth zeros, each with a one at its index. An index out of range has none.
func OneHot(s *eager.Scope, indices, depth eager.Operand) *eager.Handle {
	return raw.OneHot(s, indices, depth, float32(1), float32(0))
}

// Cast converts x to a dtype. Floats become integers by rounding toward zero.
func Cast(s *eager.Scope, x eager.Operand, dtype tensor.DType) *eager.Handle {
	h := s.HandleAs(x, dtype)
	if ownDType(x) == 0 && h.Err() != nil {
		h = s.HandleAs(x, tensor.Float64) // A Go value that the dtype can't hold exactly.
	}
	if h.DType() == dtype {
		return h
	}
	return raw.Cast(s, h, dtype)
}

// StopGradient returns x as a constant, through which no gradient flows.
func StopGradient(s *eager.Scope, x eager.Operand) *eager.Handle { return raw.StopGradient(s, x) }
