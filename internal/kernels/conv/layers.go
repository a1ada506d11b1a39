package conv

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels/epilogue"
	"github.com/tenon-ml/tenon/internal/kernels/matmul"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/conv"
)

// Layer is a float32, channels-last convolution of known shapes, as a part of a larger kernel. Its operands there are
// a constant filter, and then those of its epilogue.
type Layer struct {
	conv.Shape
	Epilogue ops.Epilogue
	skips    bool
}

// NewLayer describes a Conv2D or a DepthwiseConv2dNative. It returns nil unless a Layer can, and nothing is empty.
func NewLayer(n *ops.Node, e ops.Epilogue, in, weights dense.Shape) *Layer {
	k := newConvolution(n, output)
	if k.channelsFirst || in.Rank() != 4 || weights.Rank() != 4 || in.Len() <= 0 || weights.Len() <= 0 {
		return nil
	}
	out, shape, err := k.apply(in, weights)
	if err != nil || out.Len() <= 0 {
		return nil
	}
	return &Layer{shape, e, k.skips}
}

// CanBeBanded reports whether the layer can be the middle of a [Bottleneck].
func (l *Layer) CanBeBanded() bool {
	return l.Shape.CanBeBanded() && !l.Epilogue.Residual && conv.InRegisters(l.Epilogue.Activation)
}

// CanExpand reports whether the layer can be the start of a [Bottleneck].
func (l *Layer) CanExpand() bool { return l.Shape.CanExpand() && !l.Epilogue.Residual }

// CanProject reports whether the layer can be the end of a [Bottleneck], or be [Gated].
func (l *Layer) CanProject() bool { return l.Groups == 1 && l.IsPointwise() }

// shape returns the layer's shape for a number of images, or nil for no layer.
func (l *Layer) shape(batch int) *conv.Shape {
	if l == nil {
		return nil
	}
	s := l.Shape
	s.Batch = batch
	return &s
}

func (l *Layer) outShape(batch int) dense.Shape {
	return dense.Shape{batch, l.H.Out, l.W.Out, l.OutChannels}
}

// loader returns the loader of the epilogue if the filter is the given input, and the input after the layer's last.
func (l *Layer) loader(filter int) (loader *epilogue.Loader, next int) {
	scale, shift, residual := l.Epilogue.Operands(filter + 1)
	spec := epilogue.Spec{Epilogue: l.Epilogue, Own: filter + 1}
	return spec.Loader(l.OutChannels), max(filter, scale, shift, residual) + 1
}

// Bottleneck returns the kernel of a depthwise layer between two others, which may be nil. Its inputs are the image and
// each layer's operands. If means has a rank, there is no projection, and a second output of that shape gets the mean
// of each image.
func Bottleneck(expand, depthwise, project *Layer, means dense.Shape) ops.Kernel {
	last := depthwise
	if project != nil {
		last = project
	}
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		if s.Set(0, last.outShape(s.In(0)[0])); s.NumOut() > 1 {
			s.Set(1, means)
		}
		if s.Binding() {
			s.Bind(bindBottleneck(s, [3]*Layer{expand, depthwise, project}))
		}
		return nil
	}}
}

func bindBottleneck(s *ops.Shapes, layers [3]*Layer) ops.Runner {
	batch := s.In(0)[0]
	plan := conv.NewBottleneck(layers[0].shape(batch), *layers[1].shape(batch), layers[2].shape(batch))
	var operands [3]conv.Operands
	var loaders [3]*epilogue.Loader
	next := 1
	for i, stage := range [...]*conv.Direct{plan.Expand, nil, plan.Project} {
		if layers[i] == nil {
			continue
		}
		if stage != nil {
			operands[i].Filter = s.Constant(next).Packed(stage.Layout())
			if stage == plan.Project && layers[i].skips {
				stage.Finite = matmul.Finite(s.Constant(next), operands[i].Filter)
			}
		} else {
			operands[i].Filter = dense.Data[float32](s.Constant(next).Tensor())
		}
		loaders[i], next = layers[i].loader(next)
	}
	return func(c *ops.Call) error {
		for i, loader := range loaders {
			if loader != nil {
				operands[i].Epilogue = loader.Load(c)
			}
		}
		var means []float32
		if len(c.Out) > 1 {
			means = dense.Data[float32](c.Out[1])
		}
		plan.Run(c.Team, dense.Data[float32](c.Out[0]), means, dense.Data[float32](c.In[0]), &operands)
		operands[2].Epilogue.Residual = nil // It may be the caller's memory.
		return nil
	}
}

// Gated returns the kernel of a pointwise layer whose inputs are the image, a factor for each channel of each image,
// and the layer's operands.
func Gated(l *Layer) ops.Kernel {
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		if s.Set(0, l.outShape(l.Batch)); !s.Binding() {
			return nil
		}
		plan := conv.NewGated(l.Shape)
		weights := s.Constant(2).Packed(plan.Layout())
		loader, _ := l.loader(2)
		s.Bind(func(c *ops.Call) error {
			e, floats := loader.Load(c), dense.Data[float32]
			plan.Run(c.Team, floats(c.Out[0]), floats(c.In[0]), floats(c.In[1]), weights, &e)
			return nil
		})
		return nil
	}}
}
