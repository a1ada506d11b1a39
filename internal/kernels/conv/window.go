package conv

import (
	"math"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd"
	"github.com/tenon-ml/tenon/internal/simd/conv"
	"github.com/tenon-ml/tenon/status"
)

// window is what the attributes of a convolution say. Its lists have the spatial axes only.
type window struct {
	strides, dilations []int
	margins            []int // Before and after each axis.
	same               bool
	channelsFirst      bool
	batchAxes          int
	depthwise          bool // The filter is [..., channels, multiplier].
}

// parseWindow reads the attributes of a convolution over some spatial axes.
func parseWindow(n *ops.Node, spatial int, depthwise bool) window {
	w := window{same: n.String("padding") == "SAME", batchAxes: 1, depthwise: depthwise}
	if n.Has("data_format") {
		format := n.String("data_format")
		w.channelsFirst = slices.Contains([]string{"NCHW", "NCDHW", "CHANNELS_FIRST"}, format)
		if format == "NCHW_VECT_C" {
			n.Fail(status.Errorf(status.Unimplemented, "the data format %s is not supported", format))
		}
	}
	dilations := n.Ints("dilations")
	if len(dilations) == 0 {
		dilations = slices.Repeat([]int{1}, spatial+2)
	}
	w.strides = w.spatialPart(n, "strides", n.Ints("strides"), spatial, 1)
	w.dilations = w.spatialPart(n, "dilations", dilations, spatial, 1)
	w.margins = make([]int, 2*spatial)
	if n.String("padding") == "EXPLICIT" {
		w.margins = w.spatialPart(n, "explicit_paddings", n.Ints("explicit_paddings"), spatial, 0)
	} else if n.Has("explicit_paddings") && len(n.Ints("explicit_paddings")) > 0 {
		n.Invalidf("explicit_paddings must be empty unless padding is EXPLICIT")
	}
	return w
}

// spatialPart checks an attribute that has entries for every axis: one each if the least is 1, and two if it is 0.
func (w *window) spatialPart(n *ops.Node, name string, list []int, spatial, least int) []int {
	each := 2 - least
	if len(list) != each*(spatial+2) {
		n.Invalidf("%s must have %d elements, and is %v", name, each*(spatial+2), list)
		return nil
	}
	first := each
	if w.channelsFirst {
		first = 2 * each
	}
	part := list[first:][:each*spatial]
	others := slices.Concat(list[:first], list[first+len(part):])
	if slices.Min(others) != least || slices.Max(others) != least {
		code := status.InvalidArgument
		if least == 1 && n.Op() == "Conv2D" {
			code = status.Unimplemented
		}
		n.Fail(status.Errorf(code, "%s must be %d for the batch and the channels, and is %v", name, least, list))
	}
	if slices.Min(part) < least || slices.Max(part) > math.MaxInt32 {
		n.Invalidf("%s must be from %d to %d, and is %v", name, least, math.MaxInt32, list)
	}
	return part
}

func (w *window) imageRank() int { return w.batchAxes + len(w.strides) + 1 }

func (w *window) filterRank() int { return len(w.strides) + 2 }

// places returns the axis of an image's channels, and the first of its spatial axes.
func (w *window) places() (channels, spatial int) {
	if w.channelsFirst {
		return w.batchAxes, w.batchAxes + 1
	}
	return w.imageRank() - 1, w.batchAxes
}

// apply returns the shape of the output, from shapes of the right ranks. The second result holds if they are known.
func (w *window) apply(in, filter dense.Shape) (dense.Shape, conv.Shape, error) {
	channels, spatial := w.places()
	out, axes := in.Clone(), [3]conv.Axis{conv.Unit(), conv.Unit(), conv.Unit()}
	for i := range w.strides {
		a, ok := w.axis(i, in[spatial+i], filter[i])
		if !ok {
			return nil, conv.Shape{}, ops.Invalidf("the filter %v, with dilations %v, doesn't fit in the input %v",
				filter, w.dilations, in)
		}
		out[spatial+i], axes[len(axes)-len(w.strides)+i] = a.Out, a
	}
	s := conv.Shape{
		ISA: simd.Active(), Batch: in[:w.batchAxes].Len(), D: axes[0], H: axes[1], W: axes[2], InChannels: in[channels],
	}
	err := w.group(&s, in, filter)
	out[channels] = s.OutChannels
	return out, s, err
}

func (w *window) axis(i, size, kernel int) (conv.Axis, bool) {
	a := conv.Axis{
		In: size, Out: dense.Unknown, Kernel: kernel,
		Stride: w.strides[i], Dilation: w.dilations[i], Pad: w.margins[2*i],
	}
	if size > math.MaxInt/2 || kernel > math.MaxInt32 || kernel == 0 && !w.depthwise {
		return a, false
	}
	span := (kernel-1)*a.Dilation + 1
	switch {
	case size == dense.Unknown:
	case w.same:
		a.Out = (size + a.Stride - 1) / a.Stride
		a.Pad = max((a.Out-1)*a.Stride+span-size, 0) / 2
	case kernel != dense.Unknown:
		a.Out = (size + a.Pad + w.margins[2*i+1] - span + a.Stride) / a.Stride
		return a, a.Out >= 0
	}
	return a, true
}

// group sets the groups and the output channels.
func (w *window) group(s *conv.Shape, in, filter dense.Shape) error {
	depth, filters := filter[len(filter)-2], filter[len(filter)-1]
	if w.depthwise {
		if !dense.SizesAgree(depth, s.InChannels) {
			return ops.Invalidf("the input %v and the filter %v must have the same channels", in, filter)
		}
		s.Groups = max(depth, s.InChannels)
		s.OutChannels = dense.MulSizes(s.Groups, filters)
		return nil
	}
	if s.OutChannels = filters; depth == dense.Unknown || s.InChannels == dense.Unknown {
		return nil
	}
	if depth == 0 || s.InChannels == 0 || s.InChannels%depth != 0 {
		return ops.Invalidf("the %d channels of the input %v must be a positive multiple of the %d of the filter %v",
			s.InChannels, in, depth, filter)
	}
	if s.Groups = s.InChannels / depth; filters != dense.Unknown && filters%s.Groups != 0 {
		return ops.Invalidf("the %d outputs of the filter %v can't be divided among %d groups",
			filters, filter, s.Groups)
	}
	return nil
}
