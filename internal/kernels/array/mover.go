package array

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels/strided"
	"github.com/tenon-ml/tenon/internal/ops"
)

// The sources of a move that are not inputs.
const (
	fromZero   = -1 // One element that is zero, false or "".
	fromOutput = -2 // What earlier moves put in the output.
)

type move struct {
	*strided.Copy
	out, in int
}

// mover is the list of copies that makes an op's outputs.
type mover struct {
	dtype dense.DType
	moves []move
	zero  *dense.Tensor
	// then, if set, runs after the moves.
	then ops.Runner
}

// add appends the copy of a box to an output, from an input or one of the other sources.
func (m *mover) add(box []int, out int, dst strided.View, in int, src strided.View) {
	if dense.Shape(box).Len() == 0 {
		return
	}
	if in == fromZero && m.zero == nil {
		m.zero = zeroOf(m.dtype)
	}
	m.moves = append(m.moves, move{strided.Plan(m.dtype, box, dst, src), out, in})
}

// take makes all of an output, in order, from a view of an input.
func (m *mover) take(box dense.Shape, out, in int, src strided.View) {
	m.add(box, out, strided.Whole(box), in, src)
}

func (m *mover) run(c *ops.Call) error {
	for _, step := range m.moves {
		dst, src := c.Out[step.out], m.zero
		switch {
		case step.in >= 0:
			src = c.In[step.in]
		case step.in == fromOutput:
			src = dst
		}
		step.Run(c, dst, src)
	}
	if m.then != nil {
		return m.then(c)
	}
	return nil
}

// planMoves ends the shape rule of an op that is a list of moves. It sets the outputs' shapes. If those and the
// inputs' are known, and some output has elements, it calls plan, and then binds the moves or declares aliases.
func planMoves(n *ops.Node, s *ops.Shapes, plan func(m *mover), shapes ...dense.Shape) error {
	known, elements := true, 0
	for i, shape := range shapes {
		s.Set(i, shape)
		known, elements = known && shape.Known(), max(elements, shape.Len())
	}
	for i := range s.NumIn() {
		known = known && s.In(i).Known()
	}
	if !known {
		return nil
	}
	for _, shape := range shapes {
		if err := s.Afford(n.Out[0], shape); err != nil {
			return err
		}
	}
	m := new(mover)
	if elements > 0 {
		m.dtype = n.Out[0]
		plan(m)
	}
	if s.Binding() {
		s.Bind(m.run)
	} else if len(m.moves) == len(shapes) && m.then == nil {
		for _, step := range m.moves {
			if start, ok := step.Fills(shapes[step.out].Len()); ok && step.in >= 0 {
				s.Alias(step.out, step.in, start)
			}
		}
	}
	return nil
}

func zeroOf(dtype dense.DType) *dense.Tensor {
	zero := new(dense.Tensor)
	zero.Describe(dtype, nil)
	zero.Lodge(nil)
	return zero
}

// resized returns a copy of shape with another size on one axis.
func resized(shape dense.Shape, axis, size int) dense.Shape {
	shape = shape.Clone()
	shape[axis] = size
	return shape
}

// checkSingle returns an error unless input i can have one element. Old graphs give a vector of one for a scalar.
func checkSingle(s *ops.Shapes, i int) error {
	if !dense.SizesAgree(s.In(i).Len(), 1) {
		return ops.Invalidf("%s must be a single value, and has the shape %v", s.Name(i), s.In(i))
	}
	return nil
}

// axisInput returns the axis that input i names, counted from the front, or Unknown if that is not known yet.
func axisInput(s *ops.Shapes, i, rank int) (int, error) {
	if axis, known := s.Int(i); known {
		return ops.Axis(axis, rank)
	}
	return dense.Unknown, checkSingle(s, i)
}

// perAxis returns the values of an input that has one for each axis of a tensor, and whether they are known yet.
func perAxis(s *ops.Shapes, i int, of dense.Shape) (values []int, known bool, err error) {
	if !s.In(i).Compatible(dense.Shape{of.Rank()}) {
		return nil, false, ops.Invalidf("%s must be a vector with a value for each axis of %v, and has the shape %v",
			s.Name(i), of, s.In(i))
	}
	values, known = s.Ints(i)
	return values, known, nil
}

// ranked returns shape, or if its rank is unknown, as many unknown sizes as list has along its first axis.
func ranked(shape, list dense.Shape) dense.Shape {
	if shape.HasRank() || list.Rank() < 1 {
		return shape
	}
	return dense.OfRank(list[0])
}

// divided returns size/by, or Unknown, and false if there is a remainder.
func divided(size, by int) (int, bool) {
	if size == dense.Unknown {
		return size, true
	}
	return size / by, size%by == 0
}
