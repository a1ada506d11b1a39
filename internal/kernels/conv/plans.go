package conv

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels/matmul"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pool"
	"github.com/tenon-ml/tenon/internal/simd/conv"
	"github.com/tenon-ml/tenon/internal/simd/gemm"
)

// tensors holds a tensor for each role.
type tensors [3]*dense.Tensor

func (t *tensors) floats(r role) []float32 { return dense.Data[float32](t[r]) }

// computation fills the wanted tensor. The images have their channels last.
type computation func(c *ops.Call, t *tensors)

const (
	// With manyPixels it pays to rearrange a filter at every call, as training must.
	manyPixels = 512
	// A mirrored convolution needs leastMirrored results for each pixel to use its vectors.
	leastMirrored = 6
	// With fewer than leastPaired channels, a pointwise convolution waits on its results, and pairing gains nothing.
	leastPaired = 128
)

// isThin reports whether each group has one channel, so that a gradient's products have a single row or a depth of one.
func isThin(shape conv.Shape) bool { return shape.Groups > 1 && shape.Groups == shape.InChannels }

func isDepthwise(shape conv.Shape) bool { return isThin(shape) && shape.IsDepthwise() }

// choose picks the fastest way to compute a shape that is not empty.
func (k *convolution) choose(s *ops.Shapes, shape conv.Shape) computation {
	constant := func() *dense.Constant { return s.Constant(int(filter)) }
	switch mirror, hasMirror := shape.Mirror(); {
	case k.dtype != dense.Float32:
	case k.wanted == output && (isDepthwise(shape) || shape.IsCompact()):
		run, loader, e := k.forwardPlan(shape, constant), k.epilogue.Loader(shape.OutChannels), new(gemm.Epilogue)
		return func(c *ops.Call, t *tensors) {
			*e = loader.Load(c)
			run(c.Team, t.floats(output), t.floats(input), t[filter], e)
		}
	case k.wanted == input && hasMirror && (isDepthwise(mirror) ||
		mirror.IsCompact() && shape.InChannels >= leastMirrored*shape.Groups && shape.InPixels() >= manyPixels):
		run := k.forwardPlan(mirror, func() *dense.Constant { return nil })
		mirrored, none := dense.Of(make([]float32, shape.FilterLen()), shape.FilterLen()), new(gemm.Epilogue)
		return func(c *ops.Call, t *tensors) {
			shape.MirrorFilter(dense.Data[float32](mirrored), t.floats(filter))
			run(c.Team, t.floats(input), t.floats(output), mirrored, none)
		}
	case isThin(shape) || !shape.IsCompact():
	case k.wanted == filter:
		plan := conv.NewFilterGradient(shape)
		return func(c *ops.Call, t *tensors) { plan.Run(c.Team, t.floats(filter), t.floats(input), t.floats(output)) }
	case shape.HasShortLines():
		plan := conv.NewTransposed(shape)
		weights := packedFilter(constant(), plan.Layout(), shape.FilterLen())
		return func(c *ops.Call, t *tensors) { plan.Run(c.Team, t.floats(input), t.floats(output), weights(t[filter])) }
	}
	return k.unfused(shape, k.plainLoops(shape))
}

// A filterForm gives a filter as a plan takes it. That of a constant ignores its argument.
type filterForm func(filter *dense.Tensor) []float32

// forwardPlan takes a shape that is depthwise or compact. It asks for the constant filter only if it will then do
// without the operand.
func (k *convolution) forwardPlan(shape conv.Shape, constant func() *dense.Constant) func(
	team *pool.Team, out, in []float32, filter *dense.Tensor, e *gemm.Epilogue,
) {
	var run func(team *pool.Team, out, in, filter []float32, e *gemm.Epilogue)
	var form filterForm
	switch size := shape.WinogradSize(); {
	case isDepthwise(shape):
		run, form = conv.NewDepthwise(shape).Run, dense.Data[float32]
	case k.winograd && shape.PrefersSpectral() && constant() != nil:
		plan := conv.NewSpectral(shape)
		run, form = plan.Run, packedFilter(constant(), plan.Layout(), shape.FilterLen())
	case k.winograd && size > 0 && (constant() != nil || shape.OutPixels() >= manyPixels):
		plan := conv.NewWinograd(shape, size)
		run, form = plan.Run, transformedFilter(constant(), plan.Form())
	case k.pairs && shape.Groups == 1 && shape.IsPointwise() && pairing(constant(), shape) != nil:
		problem := gemm.Dense(shape.OutPixels(), shape.InChannels, shape.OutChannels)
		problem.Packed, problem.Pairing = true, pairing(constant(), shape)
		run, form = gemm.NewPlan(problem).Run, packedFilter(constant(), pointwiseLayout(shape), shape.FilterLen())
	default:
		plan := conv.NewDirect(shape)
		if weights := constant(); k.skips && weights != nil {
			plan.Finite = matmul.Finite(weights, weights.Packed(plan.Layout()))
		}
		run, form = plan.Run, packedFilter(constant(), plan.Layout(), shape.FilterLen())
	}
	return func(team *pool.Team, out, in []float32, filter *dense.Tensor, e *gemm.Epilogue) {
		run(team, out, in, form(filter), e)
	}
}

func pointwiseLayout(shape conv.Shape) gemm.Layout {
	return gemm.RowMajor(shape.ISA, shape.InChannels, shape.OutChannels)
}

// pairing returns that of the filter of a pointwise convolution, if it is a constant that gains by one.
func pairing(constant *dense.Constant, shape conv.Shape) *gemm.Pairing {
	if constant == nil || shape.InChannels < leastPaired {
		return nil
	}
	layout := pointwiseLayout(shape)
	return matmul.Pairing(constant, layout, constant.Packed(layout), shape.OutPixels())
}

// packedFilter packs a constant once, and any other filter at each call.
func packedFilter(constant *dense.Constant, layout dense.Layout, length int) filterForm {
	if constant != nil {
		packed := constant.Packed(layout)
		return func(*dense.Tensor) []float32 { return packed }
	}
	packed := dense.AlignedFloats(length)
	return func(filter *dense.Tensor) []float32 {
		layout.Pack(packed, dense.Data[float32](filter))
		return packed
	}
}

// transformedFilter is like packedFilter, for Winograd's method.
func transformedFilter(constant *dense.Constant, form conv.WinogradForm) filterForm {
	if constant != nil {
		transformed := dense.Derived(constant, form, func(t *dense.Tensor) []float32 {
			return form.Transform(dense.Data[float32](t))
		})
		return func(*dense.Tensor) []float32 { return transformed }
	}
	transform := form.Transformer()
	return func(filter *dense.Tensor) []float32 { return transform(dense.Data[float32](filter)) }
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
