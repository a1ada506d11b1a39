package nn

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// LayerNorm returns the float32 kernel that normalises x along its last axis. Its operands are x, gamma and beta.
// The last two have any shape with an element for each channel.
func LayerNorm(epsilon float32) ops.Kernel {
	return ops.Kernel{AnyRank: true, Shape: func(s *ops.Shapes) error {
		if s.Set(0, s.In(0)); !s.Binding() {
			return nil
		}
		ch := channelsOf(s.In(0), false)
		cols := ch.count
		s.Bind(ops.Parallel(ch.outer, 3*(cols+16), func(c *ops.Call, lo, hi int) {
			dst, src := floats(c.Out[0])[lo*cols:hi*cols], floats(c.In[0])[lo*cols:]
			vec.LayerNorm(dst, src, cols, floats(c.In[1]), floats(c.In[2]), epsilon)
		}))
		return needLengths(s, cols, 1, 2)
	}}
}

// ScaleShift returns the float32 kernel that applies an epilogue to x. Its operands are x and then the epilogue's.
func ScaleShift(e ops.Epilogue) ops.Kernel {
	scale, shift, residual := e.Operands(1)
	apply := func(c *ops.Call, b block) {
		dst, value := b.of(c.Out[0]), b.of(c.In[0])
		affine := dst
		if e.Residual { // dst may be the residual, which is still needed.
			affine = b.scratch(c)
		}
		switch {
		case e.Scale && e.Shift:
			b.scaleShift(affine, value, floats(c.In[scale]), floats(c.In[shift]))
		case e.Scale:
			b.apply(vec.Mul, affine, value, floats(c.In[scale]))
		case e.Shift:
			b.apply(vec.Add, affine, value, floats(c.In[shift]))
		default:
			affine = value
		}
		if value = affine; e.Residual {
			vec.Add.Vectors(dst, value, b.of(c.In[residual]))
			value = dst
		}
		activate(&e, dst, value)
	}
	return ops.Kernel{InPlace: true, AnyRank: true, Shape: func(s *ops.Shapes) error {
		if s.Set(0, s.In(0)); !s.Binding() {
			return nil
		}
		ch := channelsOf(s.In(0), false)
		s.Bind(ch.overBlocks(2, apply))
		if err := needLengths(s, ch.count, scale, shift); err != nil {
			return err
		}
		return needLengths(s, s.In(0).Len(), residual)
	}}
}

// activate applies an epilogue's clamp and activation. dst may be src.
func activate(e *ops.Epilogue, dst, src []float32) {
	if e.Clamp {
		vec.Clamp(dst, src, e.Low, e.High)
		src = dst
	}
	if e.Activation != nil {
		e.Activation(dst, src)
	} else if &dst[0] != &src[0] {
		copy(dst, src)
	}
}

// needLengths returns an error unless the inputs can have n elements. It passes over negative positions.
func needLengths(s *ops.Shapes, n int, inputs ...int) error {
	for _, i := range inputs {
		if i >= 0 && !dense.SizesAgree(s.In(i).Len(), n) {
			return ops.Invalidf("%s must have %d elements, and has the shape %v", s.Name(i), n, s.In(i))
		}
	}
	return nil
}
