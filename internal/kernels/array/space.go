package array

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels/strided"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

func depthAndSpace(n *ops.Node) ops.Kernel {
	block, toDepth := n.Int("block_size"), n.Op() == "SpaceToDepth"
	area := dense.MulSizes(block, block)
	row, col, channel := 1, 2, 3
	switch format := n.String("data_format"); format {
	case "NCHW":
		row, col, channel = 2, 3, 1
	case "NHWC":
	default:
		n.Fail(status.Errorf(status.Unimplemented, "the data_format %s is not supported: use NHWC or NCHW", format))
	}
	// Both sides are viewed as [batch, row, row in block, column, column in block, channel].
	views := func(flat, deep dense.Shape) (box []int, flatView, deepView strided.View) {
		f, d, depth := flat.Strides(), deep.Strides(), flat[channel]
		flatView.Strides = []int{f[0], block * f[row], f[row], block * f[col], f[col], f[channel]}
		deepView.Strides = []int{d[0], d[row], block * depth * d[channel], d[col], depth * d[channel], d[channel]}
		return []int{deep[0], deep[row], block, deep[col], block, depth}, flatView, deepView
	}
	return ops.Kernel{AnyRank: true, Shape: func(s *ops.Shapes) error {
		in, err := s.Dims(0, 4)
		if err != nil {
			return err
		}
		out := in.Clone()
		if !toDepth {
			var even bool
			if out[channel], even = divided(in[channel], area); !even {
				return ops.Invalidf("the depth of %v must be a multiple of the square of block_size, %d", in, block)
			}
			out[row], out[col] = dense.MulSizes(in[row], block), dense.MulSizes(in[col], block)
			return planMoves(n, s, func(m *mover) {
				box, flat, deep := views(out, in)
				m.add(box, 0, flat, 0, deep)
			}, out)
		}
		for _, d := range [...]int{row, col} {
			var even bool
			if out[d], even = divided(in[d], block); !even {
				return ops.Invalidf("the height and width of %v must be multiples of block_size, %d", in, block)
			}
		}
		out[channel] = dense.MulSizes(in[channel], area)
		return planMoves(n, s, func(m *mover) {
			box, flat, deep := views(in, out)
			m.add(box, 0, deep, 0, flat)
		}, out)
	}}
}

// blocking is how the axes after the batch are cut into blocks, once their margins are added.
type blocking struct {
	sizes   dense.Shape
	margins []margin
}

// blocked returns the kernel that reads an op's blocking, and leaves the rest of the rule to finish.
func blocked(n *ops.Node, finish func(s *ops.Shapes, in dense.Shape, b blocking) error) ops.Kernel {
	var square dense.Shape
	if len(n.In) == 2 {
		square = dense.Shape{n.Int("block_size"), n.Int("block_size")}
	}
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		in, sizes, sized, axes := s.In(0), square, true, len(square)
		if square != nil {
			if err := s.Ranks(4); err != nil {
				return err
			}
		} else {
			list, err := s.Dims(1, 1)
			if err != nil {
				return err
			}
			axes = list[0]
			sizes, sized = s.Ints(1)
		}
		if axes >= len(in) || slices.ContainsFunc(sizes, func(size int) bool { return size < 1 }) {
			return ops.Invalidf("block_shape must have positive sizes for axes that follow the first of %v, and is %v",
				in, sizes)
		}
		rows, known, err := margins(s, s.NumIn()-1, axes)
		if known && sized {
			return finish(s, in, blocking{sizes, rows})
		}
		out := dense.OfRank(len(in))
		if axes != dense.Unknown {
			copy(out[axes+1:], in[axes+1:])
		}
		s.Set(0, out)
		return err
	}}
}

func spaceToBatch(n *ops.Node) ops.Kernel {
	return blocked(n, func(s *ops.Shapes, in dense.Shape, b blocking) error {
		out := resized(in, 0, dense.MulSizes(in[0], b.sizes.Len()))
		for d, size := range b.sizes {
			var even bool
			if out[d+1], even = divided(b.margins[d].around(in[d+1]), size); !even {
				return ops.Invalidf("axis %d of %v, padded by %d and %d, must be a multiple of its block's size, %d",
					d+1, in, b.margins[d].before, b.margins[d].after, size)
			}
		}
		return planMoves(n, s, func(m *mover) {
			if in.Len() < out.Len() {
				m.take(out, 0, fromZero, strided.View{})
			}
			for _, p := range b.pieces(in, out) {
				m.add(p.box, 0, p.dst, 0, p.src)
			}
		}, out)
	})
}

func batchToSpace(n *ops.Node) ops.Kernel {
	return blocked(n, func(s *ops.Shapes, in dense.Shape, b blocking) error {
		batch, ok := divided(in[0], b.sizes.Len())
		if !ok {
			return ops.Invalidf("the batch of %v must be a multiple of the number of cells in a block of %v",
				in, b.sizes)
		}
		out := resized(in, 0, batch)
		for d, size := range b.sizes {
			if out[d+1], ok = b.margins[d].within(dense.MulSizes(in[d+1], size)); !ok {
				return ops.Invalidf("axis %d of %v, in blocks of %d, is too short to be cropped by %d and %d",
					d+1, in, size, b.margins[d].before, b.margins[d].after)
			}
		}
		return planMoves(n, s, func(m *mover) {
			for _, p := range b.pieces(out, in) {
				m.add(p.box, 0, p.src, 0, p.dst)
			}
		}, out)
	})
}

// pieces returns the copies that take all of a spatial tensor to its batched form. Along each axis there are up to
// three: the rest of the block in which the margin ends, the whole blocks, and the start of the last block.
func (b blocking) pieces(space, batched dense.Shape) []piece {
	from, to, cells := space.Strides(), batched.Strides(), b.sizes.Strides()
	choices := make([][]piece, len(space))
	for d, size := range space {
		if d == 0 || d > len(b.sizes) {
			dst, src := strided.View{Strides: to[d : d+1]}, strided.View{Strides: from[d : d+1]}
			choices[d] = []piece{{[]int{size}, dst, src}}
			continue
		}
		block, before, cell := b.sizes[d-1], b.margins[d-1].before, cells[d-1]*space[0]*to[0]
		part := func(start, blocks, width int) piece {
			at := before + start
			return piece{
				[]int{blocks, width},
				strided.View{Offset: at/block*to[d] + at%block*cell, Strides: []int{to[d], cell}},
				strided.View{Offset: start * from[d], Strides: []int{block * from[d], from[d]}},
			}
		}
		head := min(size, (block-before%block)%block)
		whole, tail := (size-head)/block, (size-head)%block
		choices[d] = []piece{part(0, 1, head), part(head, whole, block), part(size-tail, 1, tail)}
	}
	return crossed(choices)
}
