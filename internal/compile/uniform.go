package compile

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// isUniform reports whether all channels are treated alike.
func (a affine) isUniform() bool {
	varies := func(values []float64) bool { return len(values) > 0 && slices.Min(values) != slices.Max(values) }
	return !varies(a.scale) && !varies(a.shift)
}

// uniform returns a chain without a head as a function that can join other elementwise ops, or nil.
func (c *chain) uniform() func(dst, src []float32) {
	if c.residual != nil || !c.isUniform() {
		return nil
	}
	e, scale, shift := c.Epilogue, float32(1), float32(0)
	if e.Scale {
		scale = float32(c.scale[0])
	}
	if e.Shift {
		shift = float32(c.shift[0])
	}
	return func(dst, src []float32) {
		if vec.Mul.VectorScalar(dst, src, scale); e.Shift {
			vec.Add.VectorScalar(dst, dst, shift)
		}
		if e.Clamp {
			vec.Clamp(dst, dst, e.Low, e.High)
		}
		if e.Activation != nil {
			e.Activation(dst, dst)
		}
	}
}
