package signal

import (
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/fft"
)

// transform is a Fourier transform over the last rank axes.
type transform struct {
	rank          int
	inverse, real bool
}

func fourier(n *ops.Node) ops.Kernel {
	name := n.Op()
	t := transform{rank: 1, inverse: name[0] == 'I', real: strings.Contains(name, "R")}
	if strings.HasSuffix(name, "D") {
		t.rank = int(name[len(name)-2] - '0')
	}
	spectrum := n.Type("Tcomplex")
	if t.real && n.Type("Treal").Size()*2 != spectrum.Size() {
		n.Invalidf("Treal and Tcomplex must have one precision, and are %v and %v", n.Type("Treal"), spectrum)
	}
	plan := ops.Inexact(n, spectrum, nil, nil, planPasses[float32], planPasses[float64])
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		in := s.In(0)
		if len(in) < t.rank {
			return ops.Invalidf("the input must have rank %d or more, and has the shape %v", t.rank, in)
		}
		used, out := in, in
		if t.real {
			var err error
			if used, out, err = t.realShapes(s); err != nil {
				return err
			}
		}
		switch s.Set(0, out); {
		case !s.Binding():
		case used.Len() == 0 || in.Len() == 0:
			s.Bind(func(c *ops.Call) error { c.Out[0].Zero(); return nil })
		default:
			passes := plan(t, used, out)
			s.Bind(func(c *ops.Call) error {
				for _, pass := range passes {
					pass(c)
				}
				return nil
			})
		}
		return nil
	}}
}

// realShapes returns the shapes of the part of the input that fft_length selects, and of the output.
func (t transform) realShapes(s *ops.Shapes) (used, out dense.Shape, err error) {
	if !s.In(1).Compatible(dense.Shape{t.rank}) {
		return nil, nil, ops.Invalidf("fft_length must have the shape [%d], and has %v", t.rank, s.In(1))
	}
	lengths, err := s.ShapeFrom(1)
	if err != nil {
		return nil, nil, err
	}
	if !lengths.HasRank() {
		lengths = dense.OfRank(t.rank)
	}
	in := s.In(0)
	used = slices.Concat(in[:len(in)-t.rank], lengths)
	out = used.Clone()
	if last := len(out) - 1; out[last] > 0 {
		out[last] = out[last]/2 + 1
	}
	if t.inverse {
		used, out = out, used
	}
	for axis, size := range in {
		if size > 0 && size < used[axis] {
			return nil, nil, ops.Invalidf("fft_length %v needs an input of %v or larger, and it is %v",
				lengths, used, in)
		}
	}
	return used, out, nil
}

// planPasses returns a pass for each axis, after one that crops the input if that is needed.
func planPasses[F dense.Float](t transform, used, out dense.Shape) (passes []func(c *ops.Call)) {
	last := len(out) - 1
	input := func(c *ops.Call) *dense.Tensor { return c.In[0] }
	output := func(c *ops.Call) *dense.Tensor { return c.Out[0] }
	along := func(axes int, shape dense.Shape, dst, src func(c *ops.Call) *dense.Tensor) {
		for axis := len(shape) - t.rank; axes > 0; axis, axes, src = axis+1, axes-1, dst {
			from, n, inner := src, shape[axis], shape[axis+1:].Len()
			passes = append(passes, batched(fft.NewComplex[F], n, shape.Len()/n,
				func(c *ops.Call, f *fft.Transform[F], lo, hi int) {
					f.Complex(parts[F](dst(c)), parts[F](from(c)), lo, hi, inner, t.inverse)
				}))
		}
	}
	if !t.real {
		along(t.rank, out, output, input)
		return passes
	}
	source := input
	if t.rank > 1 {
		var part *dense.Tensor
		source = func(*ops.Call) *dense.Tensor { return part }
		passes = append(passes, func(c *ops.Call) { part = crop(part, c.In[0], used) })
	}
	rows, width := out[:last].Len(), out[last]
	if t.inverse {
		along(t.rank-1, used, source, source)
		return append(passes, batched(fft.NewReal[F], width, rows, func(c *ops.Call, f *fft.Transform[F], lo, hi int) {
			stride := 2 * source(c).Shape()[last]
			f.Signals(parts[F](c.Out[0])[lo*width:hi*width], parts[F](source(c))[lo*stride:], stride)
		}))
	}
	passes = append(passes, batched(fft.NewReal[F], used[last], rows,
		func(c *ops.Call, f *fft.Transform[F], lo, hi int) {
			stride := source(c).Shape()[last]
			f.Spectra(parts[F](c.Out[0])[2*lo*width:2*hi*width], parts[F](source(c))[lo*stride:], stride)
		}))
	along(t.rank-1, out, output, output)
	return passes
}

// crop copies the corner of src that has the given shape into dst, which it makes if that is nil.
func crop(dst, src *dense.Tensor, shape dense.Shape) *dense.Tensor {
	if dst == nil {
		corner := src.Section(0, shape)
		dst = dense.Like(&corner)
	}
	last := len(shape) - 1
	for row := range shape[:last].Len() {
		from, stride := 0, src.Shape()[last]
		for axis, rest := last-1, row; axis >= 0; axis-- {
			from += rest % shape[axis] * stride
			rest, stride = rest/shape[axis], stride*src.Shape()[axis]
		}
		dense.Copy(dst, row*shape[last], src, from, shape[last])
	}
	return dst
}
