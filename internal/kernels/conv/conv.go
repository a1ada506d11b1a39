// Package conv holds the convolutions and their gradients.
//
// It takes some forms that TensorFlow's CPU kernels leave to other devices: channels first, dilated depthwise filters,
// and gradients of groups.
package conv

import (
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels/epilogue"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/conv"
	"github.com/tenon-ml/tenon/status"
)

// Register adds the family's ops.
func Register(r *ops.Registry) {
	r.Add("Conv Conv2D Conv3D DepthwiseConv2dNative", func(n *ops.Node) ops.Kernel {
		return forward(n, epilogue.Spec{})
	}, ops.HalfViaFloat32)
	r.Add("_FusedConv2D _FusedDepthwiseConv2dNative", func(n *ops.Node) ops.Kernel {
		return forward(n, epilogue.FromAttrs(n))
	}, ops.HalfViaFloat32)
	r.Add(`Conv2DBackpropInput Conv2DBackpropInputV2 Conv3DBackpropInput Conv3DBackpropInputV2
		DepthwiseConv2dNativeBackpropInput`, gradient(input), ops.HalfViaFloat32)
	r.Add(`Conv2DBackpropFilter Conv2DBackpropFilterV2 Conv3DBackpropFilter Conv3DBackpropFilterV2
		DepthwiseConv2dNativeBackpropFilter`, gradient(filter), ops.HalfViaFloat32)
}

// Fused returns the kernel of a float32, channels-last Conv2D, Conv3D or DepthwiseConv2dNative with an epilogue. The
// residual must not share the result's memory.
func Fused(n *ops.Node, e ops.Epilogue) ops.Kernel {
	return forward(n, epilogue.Spec{Epilogue: e, Own: 2})
}

// role names one of the three tensors of a convolution. Each op computes one of them from the other two.
type role int

const (
	input role = iota
	filter
	output
)

// convolution is what a node fixes, before shapes are known.
type convolution struct {
	window
	wanted   role
	dtype    dense.DType
	loops    loops
	epilogue epilogue.Spec
	winograd bool
	pairs    bool
	skips    bool
}

func newConvolution(n *ops.Node, wanted role) *convolution {
	spatial := 2
	if strings.Contains(n.Op(), "3D") {
		spatial = 3
	} else if n.Op() == "Conv" {
		spatial = min(max(len(n.Ints("strides"))-2, 1), 3)
	}
	return &convolution{
		window: parseWindow(n, spatial, strings.Contains(n.Op(), "Depthwise")),
		wanted: wanted, dtype: n.Out[0], loops: loopsFor(n),
		winograd: !n.Disabled("winograd"), pairs: !n.Disabled("pairing"), skips: !n.Disabled("zeros"),
	}
}

func forward(n *ops.Node, e epilogue.Spec) ops.Kernel {
	k := newConvolution(n, output)
	k.epilogue = e
	groups := 0
	if n.Op() == "Conv" {
		k.batchAxes, groups = n.Int("batch_dims"), n.Int("groups")
		if k.batchAxes < 0 || k.batchAxes > dense.MaxRank-5 {
			n.Invalidf("batch_dims is %d, and must be from 0 to %d", k.batchAxes, dense.MaxRank-5)
		}
	}
	if e.Own > 0 && k.channelsFirst || n.Has("filter_format") && n.String("filter_format") != "HWIO" {
		n.Fail(status.Errorf(status.Unimplemented, "a fused convolution takes only NHWC images and HWIO filters"))
	}
	return ops.Kernel{AnyRank: true, Shape: func(s *ops.Shapes) error {
		if err := s.Ranks(k.imageRank(), k.filterRank()); err != nil {
			return err
		}
		in, _ := s.Dims(0, k.imageRank())
		weights, _ := s.Dims(1, k.filterRank())
		out, shape, err := k.apply(in, weights)
		if err != nil {
			return err
		}
		if groups != 0 && shape.Groups != 0 && shape.Groups != groups {
			return ops.Invalidf("groups is %d, but the input %v and the filter %v make %d",
				groups, in, weights, shape.Groups)
		}
		if _, err := e.Check(s, out, 1); err != nil {
			return err
		}
		return k.finish(s, shape, [3]dense.Shape{in, weights, out})
	}}
}

// gradient builds the ops whose operands are the input, the filter and the output's gradient. The one that is wanted
// is given as a list of sizes, or in older ops as a tensor of that shape.
func gradient(wanted role) ops.Builder {
	return func(n *ops.Node) ops.Kernel {
		k := newConvolution(n, wanted)
		listed := strings.HasSuffix(n.InArg(int(wanted)).GetName(), "_sizes")
		return ops.Kernel{AnyRank: true, Shape: func(s *ops.Shapes) error { return k.gradientShape(s, listed) }}
	}
}

func (k *convolution) gradientShape(s *ops.Shapes, listed bool) error {
	var shapes [3]dense.Shape
	var err error
	ranks := [3]int{k.imageRank(), k.filterRank(), k.imageRank()}
	for i := range shapes {
		if listed && role(i) == k.wanted {
			continue
		}
		if shapes[i], err = s.Dims(i, ranks[i]); err != nil {
			return err
		}
	}
	if listed {
		if shapes[k.wanted], err = k.listedShape(s, shapes, ranks[k.wanted]); err != nil {
			return err
		}
	}
	out, shape, err := k.apply(shapes[input], shapes[filter])
	if err != nil {
		return err
	}
	if !out.Compatible(shapes[output]) {
		return ops.Invalidf("out_backprop has the shape %v, but the input %v and the filter %v give %v",
			shapes[output], shapes[input], shapes[filter], out)
	}
	return k.finish(s, shape, shapes)
}

func (k *convolution) listedShape(s *ops.Shapes, shapes [3]dense.Shape, rank int) (dense.Shape, error) {
	sizes, err := s.ShapeFrom(int(k.wanted))
	switch {
	case err != nil:
		return nil, err
	case !sizes.HasRank():
		return dense.OfRank(rank), nil
	case k.wanted == input && rank == 4 && len(sizes) == 2: // Only the height and the width.
		channels, spatial := k.places()
		whole := shapes[output].Clone()
		whole[channels], whole[spatial], whole[spatial+1] = shapes[filter][2], sizes[0], sizes[1]
		return whole, nil
	case len(sizes) != rank:
		return nil, ops.Invalidf("%s must list %d sizes, and is %v", s.Name(int(k.wanted)), rank, sizes)
	}
	return sizes, nil
}

// finish completes a shape rule.
func (k *convolution) finish(s *ops.Shapes, shape conv.Shape, shapes [3]dense.Shape) error {
	result := shapes[k.wanted]
	s.Set(0, result)
	if !s.Binding() || result.Len() == 0 {
		return nil
	}
	if err := s.Afford(k.dtype, result); err != nil {
		return err
	}
	var compute computation
	switch {
	case shapes[input].Len() == 0 || shapes[filter].Len() == 0 || shapes[output].Len() == 0:
		compute = k.unfused(shape, func(_ *ops.Call, t *tensors) { t[k.wanted].Zero() })
	case k.channelsFirst:
		compute = k.channelsLast(shape, k.choose(s, shape))
	default:
		compute = k.choose(s, shape)
	}
	t := new(tensors)
	s.Bind(func(c *ops.Call) error {
		copy(t[:], c.In)
		t[k.wanted] = c.Out[0]
		compute(c, t)
		return nil
	})
	return nil
}
