package array

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels/strided"
	"github.com/tenon-ml/tenon/internal/ops"
)

// margin is what is added to an axis, or cut from it, at each end.
type margin struct{ before, after int }

// around returns the size of an axis with the margin added.
func (m margin) around(size int) int { return dense.AddSizes(size, dense.AddSizes(m.before, m.after)) }

// within returns the size of an axis with the margin cut off, and false if it is too short.
func (m margin) within(size int) (int, bool) {
	if size == dense.Unknown {
		return size, true
	}
	return size - m.around(0), size >= m.around(0)
}

// margins returns the rows of input i, a matrix with one for each of some axes, and whether they are known yet.
func margins(s *ops.Shapes, i, axes int) (rows []margin, known bool, err error) {
	if want := (dense.Shape{axes, 2}); !s.In(i).Compatible(want) {
		return nil, false, ops.Invalidf("%s must have the shape %v, and has %v", s.Name(i), want, s.In(i))
	}
	values, known := s.Ints(i)
	if !dense.Shape(values).Known() {
		return nil, false, ops.Invalidf("%s must not be negative, and is %v", s.Name(i), values)
	}
	rows = make([]margin, len(values)/2)
	for d := range rows {
		rows[d] = margin{values[2*d], values[2*d+1]}
	}
	return rows, known, nil
}

// border is the part of a padded tensor beside what is already filled, on both sides along one axis.
type border struct {
	margin
	axis   int
	filled dense.Shape
	view   strided.View // Of what is filled.
}

// padder returns the kernel that copies input 0 into the middle of its output, and has fill plan each border in turn.
func padder(n *ops.Node, check func(*ops.Shapes, []margin) error, fill func(*mover, border)) ops.Kernel {
	return ops.Kernel{AnyRank: true, Shape: func(s *ops.Shapes) error {
		in := ranked(s.In(0), s.In(1))
		paddings, known, err := margins(s, 1, in.Rank())
		if !known || !in.HasRank() {
			s.Set(0, dense.OfRank(in.Rank()))
			return err
		}
		if err := check(s, paddings); err != nil {
			return err
		}
		out := make(dense.Shape, len(in))
		for d, padding := range paddings {
			out[d] = padding.around(in[d])
		}
		return planMoves(n, s, func(m *mover) {
			view, filled := strided.Whole(out), in.Clone()
			for d, padding := range paddings {
				view = view.Shifted(d, padding.before)
			}
			m.add(in, 0, view, 0, strided.Whole(in))
			for d := len(in) - 1; d >= 0; d-- {
				if filled[d] != out[d] {
					fill(m, border{paddings[d], d, filled, view})
					view, filled[d] = view.Shifted(d, -paddings[d].before), out[d]
				}
			}
		}, out)
	}}
}

// plan fills the border's two sides from the given views of a source.
func (b border) plan(m *mover, source int, before, after strided.View) {
	m.add(resized(b.filled, b.axis, b.before), 0, b.view.Shifted(b.axis, -b.before), source, before)
	m.add(resized(b.filled, b.axis, b.after), 0, b.view.Shifted(b.axis, b.filled[b.axis]), source, after)
}

func pad(n *ops.Node) ops.Kernel {
	value := fromZero
	if n.Op() == "PadV2" {
		value = 2
	}
	check := func(s *ops.Shapes, _ []margin) error {
		if value == fromZero {
			return nil
		}
		_, err := s.Dims(value, 0)
		return err
	}
	return padder(n, check, func(m *mover, b border) { b.plan(m, value, strided.View{}, strided.View{}) })
}

// mirrorSkip returns how many elements at an edge a mirror leaves out of its image.
func mirrorSkip(n *ops.Node) int {
	if n.String("mode") == "REFLECT" {
		return 1
	}
	return 0
}

// checkMirror returns an error unless the tensor is large enough to be mirrored into the paddings.
func checkMirror(shape dense.Shape, paddings []margin, skip int) error {
	for d, size := range shape {
		if widest := max(paddings[d].before, paddings[d].after); size >= 0 && widest > 0 && widest > size-skip {
			return ops.Invalidf("axis %d of %v can be mirrored by at most %d, and its paddings are %d and %d",
				d, shape, max(size-skip, 0), paddings[d].before, paddings[d].after)
		}
	}
	return nil
}

func mirrorPad(n *ops.Node) ops.Kernel {
	skip := mirrorSkip(n)
	check := func(s *ops.Shapes, paddings []margin) error {
		return checkMirror(ranked(s.In(0), s.In(1)), paddings, skip)
	}
	return padder(n, check, func(m *mover, b border) {
		b.plan(m, fromOutput, b.view.Flipped(b.axis, b.before-1+skip), b.view.Flipped(b.axis, b.filled[b.axis]-1-skip))
	})
}
