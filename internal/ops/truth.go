package ops

import "github.com/tenon-ml/tenon/internal/dense"

// Truth reads a tensor as a condition. A scalar is true unless it is zero or the empty string, and any other tensor
// unless it has no elements.
func Truth(t *dense.Tensor) (bool, error) {
	switch dtype := t.DType(); {
	case t.Rank() > 0:
		return t.Len() > 0, nil
	case dtype == dense.String:
		return dense.Data[string](t)[0] != "", nil
	case dtype == dense.Bool || dtype.IsInteger() || dtype.IsFloat():
		return t.Float(0) != 0, nil
	}
	return false, Invalidf("a %v scalar can't be a condition", t.DType())
}
