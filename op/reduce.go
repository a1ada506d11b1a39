package op

import (
	"math"
	"slices"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op/raw"
	"github.com/tenon-ml/tenon/tensor"
)

// KeepDims, among the axes of a reduction, keeps them with size 1, so that the result broadcasts against the operand:
//
//	centered := op.Sub(s, x, op.Mean(s, x, -1, op.KeepDims))
const KeepDims = math.MinInt

type reduction func(s *eager.Scope, x, axes eager.Operand, attrs ...eager.Attr) *eager.Handle

func reduce(s *eager.Scope, by reduction, x eager.Operand, axes []int) *eager.Handle {
	h, keep := s.Handle(x), slices.Contains(axes, KeepDims)
	if keep {
		axes = slices.DeleteFunc(slices.Clone(axes), func(axis int) bool { return axis == KeepDims })
	}
	if len(axes) == 0 {
		return by(s, h, allAxes(s, h), raw.WithKeepDims(keep))
	}
	return by(s, h, axes, raw.WithKeepDims(keep))
}

// allAxes returns the vector 0, 1, ... of the axes of h.
func allAxes(s *eager.Scope, h *eager.Handle) eager.Operand {
	shape := knownShape(h)
	if shape == nil {
		return raw.Range(s, 0, raw.Rank(s, h), 1)
	}
	axes := make([]int32, len(shape))
	for i := range axes {
		axes[i] = int32(i)
	}
	return axes
}

// Sum adds up the elements along some axes, or along all if none is given.
func Sum(s *eager.Scope, x eager.Operand, axes ...int) *eager.Handle {
	return reduce(s, raw.Sum, x, axes)
}

// Mean is like [Sum] for the mean.
func Mean(s *eager.Scope, x eager.Operand, axes ...int) *eager.Handle {
	return reduce(s, raw.Mean, x, axes)
}

// Prod is like [Sum] for the product.
func Prod(s *eager.Scope, x eager.Operand, axes ...int) *eager.Handle {
	return reduce(s, raw.Prod, x, axes)
}

// Max is like [Sum] for the greatest element.
func Max(s *eager.Scope, x eager.Operand, axes ...int) *eager.Handle {
	return reduce(s, raw.Max, x, axes)
}

// Min is like [Sum] for the least element.
func Min(s *eager.Scope, x eager.Operand, axes ...int) *eager.Handle {
	return reduce(s, raw.Min, x, axes)
}

// All is like [Sum] for whether all of some bools are true.
func All(s *eager.Scope, x eager.Operand, axes ...int) *eager.Handle {
	return reduce(s, raw.All, x, axes)
}

// Any is like [Sum] for whether any of some bools is true.
func Any(s *eager.Scope, x eager.Operand, axes ...int) *eager.Handle {
	return reduce(s, raw.Any, x, axes)
}

// LogSumExp is like [Sum] for log(sum(exp(x))), and does not overflow.
func LogSumExp(s *eager.Scope, x eager.Operand, axes ...int) *eager.Handle {
	h := s.Handle(x)
	peak := StopGradient(s, Max(s, h, append(slices.Clip(axes), KeepDims)...))
	peak = Where(s, IsFinite(s, peak), peak, 0)
	sum := Sum(s, Exp(s, Sub(s, h, peak)), axes...)
	return Add(s, Log(s, sum), Reshape(s, peak, Shape(s, sum)))
}

// ArgMax returns the int32 index of the first greatest element along an axis.
func ArgMax(s *eager.Scope, x eager.Operand, axis int) *eager.Handle {
	return raw.ArgMax(s, x, axis, raw.WithOutputType(tensor.Int32))
}

// ArgMin returns the int32 index of the first least element along an axis.
func ArgMin(s *eager.Scope, x eager.Operand, axis int) *eager.Handle {
	return raw.ArgMin(s, x, axis, raw.WithOutputType(tensor.Int32))
}

// TopK returns the k greatest elements along the last axis, from the greatest down, and their int32 indices.
func TopK(s *eager.Scope, x, k eager.Operand) (values, indices *eager.Handle) {
	return raw.TopKV2(s, x, k)
}

// Cumsum returns the running sums along an axis.
func Cumsum(s *eager.Scope, x eager.Operand, axis int) *eager.Handle { return raw.Cumsum(s, x, axis) }
