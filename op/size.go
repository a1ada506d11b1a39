package op

import (
	"slices"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/op/raw"
	"github.com/tenon-ml/tenon/tensor"
)

// Shape returns the sizes of x as a vector. Unlike [eager.Handle.Shape], it has those that a trace leaves open too.
func Shape(s *eager.Scope, x eager.Operand) *eager.Handle {
	h := s.Handle(x)
	if shape := knownShape(h); shape != nil && !slices.Contains(shape, -1) {
		return s.HandleAs([]int(shape), tensor.Int32)
	}
	return raw.Shape(s, h)
}

// Dim returns the size of one axis of x as a scalar.
func Dim(s *eager.Scope, x eager.Operand, axis int) *eager.Handle {
	h := s.Handle(x)
	if shape := knownShape(h); shape != nil {
		if axis < -len(shape) || axis >= len(shape) {
			return invalidf("Dim: the shape %v has no axis %d", shape, axis)
		}
		if size := shape[(axis+len(shape))%len(shape)]; size >= 0 {
			return s.HandleAs(size, tensor.Int32)
		}
	}
	return Slice(s, raw.Shape(s, h), "?", axis)
}

// Size returns the number of elements of x as a scalar.
func Size(s *eager.Scope, x eager.Operand) *eager.Handle {
	h := s.Handle(x)
	if shape := knownShape(h); shape != nil && !slices.Contains(shape, -1) {
		return s.HandleAs(dense.Shape(shape).Len(), tensor.Int32)
	}
	return raw.Size(s, h)
}

// knownInts returns the elements of an integer scalar or vector, if they can be had without running anything.
func knownInts(s *eager.Scope, x eager.Operand) ([]int, bool) {
	switch x := x.(type) {
	case int:
		return []int{x}, true
	case []int:
		return x, true
	case *eager.Variable:
		return nil, false
	}
	t := (*engine.Handle)(s.Handle(x)).Known()
	if t == nil || !t.DType().IsInteger() || len(t.Shape()) > 1 {
		return nil, false
	}
	values := make([]int, t.Len())
	for i := range values {
		values[i] = t.Int(i)
	}
	return values, true
}

// intVector joins integer scalars and vectors. If they are not all known yet, it also returns what is: their values
// with -1 for the others, or nil if even their number is open.
func intVector(s *eager.Scope, parts []eager.Operand) (vector *eager.Handle, partly tensor.Shape) {
	const mostAxes = 254
	var pieces []*eager.Handle
	values, settled, counted := []int{}, 0, true
	for _, part := range parts {
		if shape, ok := part.(tensor.Shape); ok && shape == nil {
			return invalidf("a shape of unknown rank is given as sizes; use op.Shape"), nil
		}
		if known, ok := knownInts(s, part); ok {
			values = append(values, known...)
			continue
		}
		h := s.Handle(part)
		shape := knownShape(h)
		if dtype := dense.DType(h.DType()); dtype != dense.Invalid && !dtype.IsInteger() || len(shape) > 1 {
			return invalidf("sizes and indices must be integer scalars or vectors, got %v %v", dtype, shape), nil
		}
		flat := raw.Reshape(s, Cast(s, h, tensor.Int32), []int{-1})
		pieces = append(pieces, s.HandleAs(values[settled:], tensor.Int32), flat)
		if shape == nil || len(shape) == 1 && (shape[0] < 0 || shape[0] > mostAxes) {
			counted = false
		} else {
			values = append(values, slices.Repeat([]int{-1}, dense.Shape(shape).Len())...)
		}
		settled = len(values)
	}
	if pieces == nil {
		return s.Handle(values), nil
	}
	vector = raw.ConcatV2(s, append(pieces, s.HandleAs(values[settled:], tensor.Int32)), 0)
	if !counted {
		return vector, nil
	}
	return vector, values
}

// sized calls an op with the vector of some sizes, and has a trace remember those that are known for its result.
func sized(s *eager.Scope, sizes []eager.Operand, op func(shape *eager.Handle) *eager.Handle) *eager.Handle {
	shape, partly := intVector(s, sizes)
	result := op(shape)
	if s.Tracing() && partly != nil && !slices.Equal(partly, result.Shape()) {
		return raw.EnsureShape(s, result, partly)
	}
	return result
}
