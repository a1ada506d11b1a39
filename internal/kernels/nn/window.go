package nn

import (
	"math"
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

// A window is how an op slides over an image. Its lists have an entry for every axis of the image.
type window struct {
	rank                 int
	channelsFirst        bool
	dynamic              bool // The size and strides are operands.
	centred              bool // SAME padding may be negative, which centres windows that leave gaps.
	padding              string
	size, strides, rates []int
	margins              []int // Two entries for every axis, if padding is EXPLICIT.
}

// readWindow reads the attributes that the op has. Sizes and strides that are operands are left nil.
func readWindow(n *ops.Node) window {
	w := window{rank: 4, padding: n.String("padding"), channelsFirst: channelsFirst(n)}
	if strings.Contains(n.Op(), "3D") || strings.Contains(n.Op(), "Volume") {
		// TensorFlow centres these ops' windows, but not those of their gradients.
		w.rank, w.centred = 5, !strings.Contains(n.Op(), "Grad")
	}
	w.dynamic = !declares(n, "strides")
	w.rates = slices.Repeat([]int{1}, w.rank)
	for name, list := range map[string]*[]int{
		"ksize": &w.size, "ksizes": &w.size, "strides": &w.strides, "rates": &w.rates, "explicit_paddings": &w.margins,
	} {
		if declares(n, name) {
			*list = n.Ints(name)
		}
	}
	if declares(n, "data_format") && n.String("data_format") == "NCHW_VECT_C" {
		n.Fail(status.Errorf(status.Unimplemented, "the data format NCHW_VECT_C is not supported; use NHWC or NCHW"))
	}
	return w
}

// declares reports whether the op's signature has an attribute. A node may carry others.
func declares(n *ops.Node, name string) bool {
	for _, attr := range n.Def.GetAttr() {
		if attr.GetName() == name {
			return true
		}
	}
	return false
}

func channelsFirst(n *ops.Node) bool {
	return declares(n, "data_format") && strings.HasPrefix(n.String("data_format"), "NC")
}

// withOperands returns w with the size and strides of a V2 op, its last two inputs. They stay nil while unknown.
func (w window) withOperands(s *ops.Shapes) (window, error) {
	if !w.dynamic {
		return w, nil
	}
	size, strides := s.NumIn()-2, s.NumIn()-1
	if err := needShapes(s, dense.Shape{w.rank}, size, strides); err != nil {
		return w, err
	}
	w.size, _ = s.Ints(size)
	w.strides, _ = s.Ints(strides)
	return w, nil
}

// axes returns the position of the channels, and that of the first spatial axis.
func (w window) axes() (channel, spatial int) {
	if w.channelsFirst {
		return 1, 2
	}
	return w.rank - 1, 1
}

func (w window) check() error {
	for i, list := range [...][]int{w.size, w.strides, w.rates} {
		name := [...]string{"the window's size", "strides", "rates"}[i]
		if len(list) != w.rank || slices.Min(list) < 1 || slices.Max(list) > math.MaxInt32 {
			return ops.Invalidf("%s must be %d positive 32-bit integers, and is %v", name, w.rank, list)
		}
		if list[0] != 1 {
			return status.Errorf(status.Unimplemented, "%s must be 1 along the batch, and is %v", name, list)
		}
	}
	if w.padding != "EXPLICIT" {
		if len(w.margins) > 0 {
			return ops.Invalidf("explicit_paddings must be empty for %s padding, and is %v", w.padding, w.margins)
		}
		return nil
	}
	if len(w.margins) != 2*w.rank {
		return ops.Invalidf("explicit_paddings must have %d entries, and is %v", 2*w.rank, w.margins)
	}
	for i, margin := range w.margins {
		if margin < 0 || margin >= w.size[i/2] {
			return ops.Invalidf("explicit_paddings %v must be from 0 to below the window's size %v", w.margins, w.size)
		}
	}
	return nil
}

// over lays the window over an image of the window's rank, and returns the result's shape. The grid is complete if
// the image's shape is.
func (w window) over(image dense.Shape) (grid, dense.Shape, error) {
	if w.size == nil || w.strides == nil {
		out := dense.OfRank(w.rank)
		out[0] = image[0]
		return grid{}, out, nil
	}
	if err := w.check(); err != nil {
		return grid{}, nil, err
	}
	channel, spatial := w.axes()
	if w.size[channel] != 1 {
		return grid{}, nil, status.Errorf(status.Unimplemented, "the window %v must not span channels", w.size)
	}
	g, out := newGrid(image[0], image[channel]), image.Clone()
	if w.channelsFirst {
		g = newGrid(dense.MulSizes(image[0], image[channel]), 1)
	}
	for i := range w.rank - 2 {
		a, err := w.slide(spatial+i, image[spatial+i])
		if err != nil {
			return grid{}, nil, err
		}
		g.axes[len(g.axes)-(w.rank-2)+i], out[spatial+i] = a, a.out
	}
	return g, out, nil
}

// slide lays the window along one axis of the image.
func (w window) slide(dim, in int) (axis, error) {
	a := axis{in: in, out: dense.Unknown, size: w.size[dim], stride: w.strides[dim], rate: w.rates[dim]}
	if in == dense.Unknown {
		return a, nil
	}
	reach := dense.AddSizes(dense.MulSizes(a.size-1, a.rate), 1)
	switch w.padding {
	case "SAME":
		a.out = (in + a.stride - 1) / a.stride
		a.before = ((a.out-1)*a.stride + reach - in) / 2
		if !w.centred {
			a.before = max(a.before, 0)
		}
	case "EXPLICIT":
		a.before = w.margins[2*dim]
		a.out = (in + a.before + w.margins[2*dim+1] - reach + a.stride) / a.stride
	default:
		a.out = (in - reach + a.stride) / a.stride
	}
	if a.out < 0 {
		return a, ops.Invalidf("a window that spans %d doesn't fit axis %d, whose size is %d", reach, dim, in)
	}
	return a, nil
}

// overInput is over for the op's first input, with any operands of a V2 op.
func (w window) overInput(s *ops.Shapes) (grid, dense.Shape, error) {
	image, err := s.Dims(0, w.rank)
	if err != nil {
		return grid{}, nil, err
	}
	if w, err = w.withOperands(s); err != nil {
		return grid{}, nil, err
	}
	return w.over(image)
}
