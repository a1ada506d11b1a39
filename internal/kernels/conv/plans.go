package conv

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/conv"
	"github.com/tenon-ml/tenon/internal/simd/gemm"
)

// tensors holds a tensor for each role.
type tensors [3]*dense.Tensor

func (t *tensors) floats(r role) []float32 { return dense.Data[float32](t[r]) }

// computation fills the wanted tensor. The images have their channels last.
type computation func(c *ops.Call, t *tensors)

// choose picks the fastest way to compute a shape that is not empty.
func (k *convolution) choose(s *ops.Shapes, shape conv.Shape) computation {
	// With one channel a group, a gradient's products have a single row or a depth of one.
	thin := shape.Groups > 1 && shape.Groups == shape.InChannels
	loader := k.epilogue.Loader(shape.OutChannels)
	switch {
	case k.dtype != dense.Float32:
	case k.wanted == output && thin && shape.IsDepthwise():
		plan := conv.NewDepthwise(shape)
		return func(c *ops.Call, t *tensors) {
			e := loader.Load(c)
			plan.Run(c.Team, t.floats(output), t.floats(input), t.floats(filter), &e)
		}
	case !shape.IsCompact():
	case k.wanted == output && k.winograd && shape.WinogradSize() > 0 && s.Constant(int(filter)) != nil:
		plan := conv.NewWinograd(shape, shape.WinogradSize())
		weights := dense.Derived(s.Constant(int(filter)), plan.Form(), func(t *dense.Tensor) []float32 {
			return plan.Form().Transform(dense.Data[float32](t))
		})
		return func(c *ops.Call, t *tensors) {
			e := loader.Load(c)
			plan.Run(c.Team, t.floats(output), t.floats(input), weights, &e)
		}
	case k.wanted == output:
		plan := conv.NewDirect(shape)
		weights := packedFilter(s, plan.Layout())
		return func(c *ops.Call, t *tensors) {
			e := loader.Load(c)
			plan.Run(c.Team, t.floats(output), t.floats(input), weights(t), &e)
		}
	case thin || !shape.HasShortLines():
	case k.wanted == input:
		plan := conv.NewTransposed(shape)
		weights := packedFilter(s, plan.Layout())
		return func(c *ops.Call, t *tensors) { plan.Run(c.Team, t.floats(input), t.floats(output), weights(t)) }
	default:
		plan := conv.NewFilterGradient(shape)
		return func(c *ops.Call, t *tensors) { plan.Run(c.Team, t.floats(filter), t.floats(input), t.floats(output)) }
	}
	return k.unfused(shape, k.plainLoops(shape))
}

// packedFilter returns the source of the packed filter: a constant is packed once, and any other at each call.
func packedFilter(s *ops.Shapes, layout gemm.Layout) func(t *tensors) []float32 {
	if constant := s.Constant(int(filter)); constant != nil {
		packed := constant.Packed(layout)
		return func(*tensors) []float32 { return packed }
	}
	packed := dense.AlignedFloats(s.In(int(filter)).Len())
	return func(t *tensors) []float32 {
		layout.Pack(packed, t.floats(filter))
		return packed
	}
}

// unfused follows a computation with the epilogue.
func (k *convolution) unfused(shape conv.Shape, compute computation) computation {
	loader := k.epilogue.Loader(shape.OutChannels)
	return func(c *ops.Call, t *tensors) {
		compute(c, t)
		loader.Apply(c)
	}
}

// channelsLast runs a computation on transposed copies of images that have their channels first.
func (k *convolution) channelsLast(shape conv.Shape, compute computation) computation {
	var copies tensors
	channels := [3]int{input: shape.InChannels, output: shape.OutChannels}
	pixels := [3]int{input: shape.InPixels() / shape.Batch, output: shape.OutPixels() / shape.Batch}
	return func(c *ops.Call, t *tensors) {
		copies[filter] = t[filter]
		for _, r := range [...]role{input, output} {
			if copies[r] == nil {
				copies[r] = dense.Like(t[r])
			}
			if r != k.wanted {
				k.loops.transpose(copies[r], t[r], channels[r], pixels[r])
			}
		}
		compute(c, &copies)
		if r := k.wanted; r != filter {
			k.loops.transpose(t[r], copies[r], pixels[r], channels[r])
		}
	}
}
