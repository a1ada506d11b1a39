package array

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels/strided"
	"github.com/tenon-ml/tenon/internal/ops"
)

func tile(n *ops.Node) ops.Kernel {
	return ops.Kernel{AnyRank: true, Shape: func(s *ops.Shapes) error {
		in := ranked(s.In(0), s.In(1))
		multiples, known, err := perAxis(s, 1, in)
		if !known || !in.HasRank() {
			s.Set(0, dense.OfRank(in.Rank()))
			return err
		}
		if !dense.Shape(multiples).Known() {
			return ops.Invalidf("multiples must not be negative, and is %v", multiples)
		}
		out := make(dense.Shape, len(in))
		for d, size := range in {
			out[d] = dense.MulSizes(size, multiples[d])
		}
		return planMoves(n, s, func(m *mover) {
			box, strides := make([]int, 0, 2*len(in)), make([]int, 0, 2*len(in))
			for d, stride := range in.Strides() {
				box, strides = append(box, multiples[d], in[d]), append(strides, 0, stride)
			}
			m.take(box, 0, 0, strided.View{Strides: strides})
		}, out)
	}}
}

func broadcastTo(n *ops.Node) ops.Kernel {
	return ops.Kernel{AnyRank: true, Shape: func(s *ops.Shapes) error {
		in := s.In(0)
		out, err := s.ShapeFrom(1)
		if s.Set(0, out); err != nil || !out.Known() || !in.HasRank() {
			return err
		}
		fits := len(in) <= len(out)
		for d, size := range in {
			fits = fits && (size == 1 || dense.SizesAgree(size, out[len(out)-len(in)+d]))
		}
		if !fits {
			return ops.Invalidf("the shape %v can't be broadcast to %v", in, out)
		}
		return planMoves(n, s, func(m *mover) { m.take(out, 0, 0, broadcastView(in, len(out))) }, out)
	}}
}

// broadcastView returns the view that repeats a tensor over a box of a rank no lower than its own.
func broadcastView(shape dense.Shape, rank int) strided.View {
	strides := make([]int, rank)
	for d, stride := range shape.Strides() {
		if shape[d] != 1 {
			strides[rank-len(shape)+d] = stride
		}
	}
	return strided.View{Strides: strides}
}
