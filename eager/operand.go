package eager

import (
	"math"
	"reflect"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/tensor"
)

// Operand is what an op takes:
//
//   - a [*Handle];
//   - a [*Variable], which is read, unless the op takes a resource there;
//   - a [*tensor.Tensor], which is copied;
//   - a Go value that [tensor.From] takes, such as 2, 0.5, []int{0, 1} or [][]float32{...}.
//
// A Go value of ints or float64s takes the dtype that the op needs there, which is usually that of its other
// operands. That is an error if an integer would not be exact. Where nothing decides, they become int32 and float32.
//
// Where an op takes a list of tensors, give a []*Handle or a []Operand.
type Operand = any

// Handle returns an operand as a handle: a variable's current value, or a copy of a tensor or a Go value on s's
// device.
func (s *Scope) Handle(x Operand) *Handle { return s.HandleAs(x, 0) }

// HandleAs is like [Scope.Handle], and converts a Go value to a dtype, unless that is 0. It casts nothing else.
func (s *Scope) HandleAs(x Operand, dtype tensor.DType) *Handle {
	h := s.typed(x, false)
	if h == nil {
		t, err := constant(x, dense.DType(dtype))
		if err != nil {
			return Poison(err)
		}
		h = s.core().Constant(t)
	}
	return (*Handle)(h)
}

// typed returns the handle of an operand that has a dtype of its own, and nil for any other.
func (s *Scope) typed(x Operand, asResource bool) *engine.Handle {
	switch x := x.(type) {
	case *Handle:
		if x == nil {
			return Poison(ops.Invalidf("an operand is a nil handle")).core()
		}
		return x.core()
	case *Variable:
		if asResource {
			return x.handle()
		}
		return x.Read(s).core()
	case *tensor.Tensor:
		if x.DType() == 0 {
			return Wrap(x).core()
		}
		return s.core().Constant((*dense.Tensor)(x).Clone())
	}
	return nil
}

// constant returns a new tensor with a Go value. If its numbers are ints or float64s it has the wanted dtype, or else
// for Invalid the usual one.
func constant(x Operand, want dense.DType) (*dense.Tensor, error) {
	var t *dense.Tensor
	switch x := x.(type) {
	case float64:
		if want == dense.Float32 {
			return dense.Scalar(float32(x)), nil
		}
		t = dense.Scalar(x)
	case int:
		t = dense.Scalar(int64(x))
	default:
		public, err := tensor.From(x)
		if t = (*dense.Tensor)(public); err != nil || kindOf(x) == typedValue {
			return t, err
		}
	}
	if want == dense.Invalid {
		want = usualType(t)
	}
	return converted(t, want)
}

// valueKind ranks Go values by how much they say of their dtype. Each kind follows those before it.
type valueKind int

const (
	typedValue valueKind = iota
	floatValue           // It holds float64s, as Go's literals do.
	intValue
)

func kindOf(x Operand) valueKind {
	element := reflect.TypeOf(x)
	for depth := 0; element != nil && depth <= dense.MaxRank; depth++ {
		switch element.Kind() {
		case reflect.Float64:
			return floatValue
		case reflect.Int:
			return intValue
		case reflect.Slice, reflect.Array:
			element = element.Elem()
		default:
			return typedValue
		}
	}
	return typedValue
}

func usualType(t *dense.Tensor) dense.DType {
	if t.DType() == dense.Float64 {
		return dense.Float32
	}
	for _, x := range dense.Data[int64](t) {
		if x != int64(int32(x)) {
			return dense.Int64
		}
	}
	return dense.Int32
}

// converted takes an Int64 or Float64 tensor.
func converted(t *dense.Tensor, want dense.DType) (*dense.Tensor, error) {
	inexact := want.IsFloat() || want.IsComplex()
	if t.DType() == want || !inexact && !want.IsInteger() {
		return t, nil // If that is the wrong dtype, the op says so.
	}
	result, err := dense.New(want, t.Shape())
	for i := 0; i < t.Len() && err == nil; i++ {
		x := t.Float(i)
		switch {
		case inexact:
			result.SetFloat(i, x)
			continue
		case t.DType() == dense.Int64:
			result.SetInt(i, t.Int(i))
		case math.Abs(x) < math.MaxInt64:
			result.SetInt(i, int(x))
		}
		if result.Float(i) != x {
			err = ops.Invalidf("the number %v is no %v", x, want)
		}
	}
	return result, err
}
