package elementwise

import (
	"bytes"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

func selectLoop(dtype dense.DType) loop {
	return ops.BySize[loop](dtype, choose[uint8], choose[uint16], chooseWords, choose[uint64], choose[complex128],
		choose[string], choose[any])
}

func chooseWords(n int, out, condition, then, otherwise window) {
	vec.Select(elements[float32](out, n), elements[uint8](condition, n), elements[float32](then, n),
		elements[float32](otherwise, n))
}

func choose[T any](n int, out, condition, then, otherwise window) {
	dst, yes, no := elements[T](out, n), elements[T](then, n), elements[T](otherwise, n)
	// The masks of padded sequences hold long runs of one value.
	switch mask := elements[byte](condition, n); {
	case bytes.IndexByte(mask, 0) < 0:
		copy(dst, yes)
	case bytes.IndexByte(mask, 1) < 0:
		copy(dst, no)
	default:
		for i, holds := range mask {
			a, b := yes[i], no[i]
			if holds != 0 {
				b = a
			}
			dst[i] = b
		}
	}
}

func pickWhole(c *ops.Call) error {
	if taken := c.In[2-bit(dense.Data[bool](c.In[0])[0])]; !taken.SameBuffer(c.Out[0]) {
		c.Out[0].CopyFrom(taken)
	}
	return nil
}

// planSelect binds the runner for a condition that is read under the given shape, or finds that a constant
// condition picks a whole operand.
func planSelect(s *ops.Shapes, l loop, result, condition dense.Shape) {
	if s.Binding() {
		run := stretch(costScalar, l, result, condition, s.In(1), s.In(2))
		if condition.Len() == 1 && s.In(1).Len() == s.In(2).Len() && s.In(1).Len() == result.Len() {
			run = pickWhole
		}
		s.Bind(run)
		return
	}
	if t := s.Peek(0); t != nil && t.Len() > 0 {
		mask := dense.Data[bool](t)
		if taken := 2 - int(bit(mask[0])); !slices.Contains(mask, !mask[0]) && s.In(taken).Len() == result.Len() {
			s.Alias(0, taken, 0)
		}
	}
}

func selectBroadcast(n *ops.Node) ops.Kernel {
	l := selectLoop(n.Out[0])
	return ops.Kernel{InPlace: true, Shape: func(s *ops.Shapes) error {
		shape, err := broadcastShape(s)
		if err == nil {
			planSelect(s, l, shape, s.In(0))
		}
		return err
	}}
}

// selectRows builds Select, whose condition is a scalar, has the operands' shape, or picks along their first axis.
func selectRows(n *ops.Node) ops.Kernel {
	l := selectLoop(n.Out[0])
	return ops.Kernel{InPlace: true, Shape: func(s *ops.Shapes) error {
		shape, err := commonShape(s, 1, 3)
		if err != nil {
			return err
		}
		condition, ok := s.In(0), true
		switch {
		case len(condition) == 1 && len(shape) > 1:
			ok = dense.SizesAgree(condition[0], shape[0])
			shape = slices.Concat(dense.Shape{max(condition[0], shape[0])}, shape[1:])
			condition = slices.Concat(condition, slices.Repeat(dense.Shape{1}, len(shape)-1))
		case len(condition) > 0:
			shape, ok = shape.Merge(condition)
		}
		if !ok {
			return ops.Invalidf("condition must be a scalar, or match the shape %v or its first size, and has %v",
				s.In(1), s.In(0))
		}
		s.Set(0, shape)
		planSelect(s, l, shape, condition)
		return nil
	}}
}

func clip(n *ops.Node) ops.Kernel {
	l := ops.Numbers[loop](n, n.In[0], clamp[float32], clamp[float64], clamp[int8], clamp[int16], clamp[int32],
		clamp[int64], clamp[uint8], clamp[uint16], clamp[uint32], clamp[uint64], clampParts[float32],
		clampParts[float64])
	byVectors := spread(costVector, func(c *ops.Call, lo, hi int) {
		vec.Clamp(floats(c.Out[0])[lo:hi], floats(c.In[0])[lo:], floats(c.In[1])[0], floats(c.In[2])[0])
	})
	return ops.Kernel{InPlace: true, Shape: func(s *ops.Shapes) error {
		shape := s.In(0)
		for i := 1; i <= 2; i++ {
			if bound := s.In(i); len(bound) > 0 && !bound.Compatible(shape) {
				return ops.Invalidf("%s must be a scalar or have the shape %v, and has %v", s.Name(i), shape, bound)
			}
		}
		if s.Set(0, shape); !s.Binding() {
			return nil
		}
		general := stretch(costScalar, l, shape, inputShapes(s)...)
		scalars := n.In[0] == dense.Float32 && len(s.In(1)) == 0 && len(s.In(2)) == 0
		s.Bind(func(c *ops.Call) error {
			if scalars && floats(c.In[1])[0] <= floats(c.In[2])[0] {
				return byVectors(c)
			}
			return general(c)
		})
		return nil
	}}
}

func clamp[T dense.Real](n int, out, x, low, high window) {
	dst, lows, highs := elements[T](out, n), elements[T](low, n), elements[T](high, n)
	for i, v := range elements[T](x, n) {
		dst[i] = clamped(v, lows[i], highs[i])
	}
}

// clampParts clamps the real and imaginary parts of complex numbers apart.
func clampParts[T dense.Float](n int, out, x, low, high window) {
	dst, lows, highs := elements[[2]T](out, n), elements[[2]T](low, n), elements[[2]T](high, n)
	for i, z := range elements[[2]T](x, n) {
		dst[i] = [2]T{clamped(z[0], lows[i][0], highs[i][0]), clamped(z[1], lows[i][1], highs[i][1])}
	}
}

// clamped lets the lower bound win where the bounds cross, and ignores a bound that is NaN.
func clamped[T dense.Real](v, low, high T) T {
	if v > high {
		v = high
	}
	if v < low {
		v = low
	}
	return v
}
