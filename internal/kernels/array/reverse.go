package array

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels/strided"
	"github.com/tenon-ml/tenon/internal/ops"
)

func reverse(n *ops.Node) ops.Kernel {
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		in := s.In(0)
		if s.Set(0, in); len(in) == 0 || in.Len() == 0 { // TensorFlow doesn't look at the axes of these.
			return planMoves(n, s, func(m *mover) { m.take(in, 0, 0, strided.View{}) }, in)
		}
		if !in.Known() {
			return nil
		}
		flags, known, err := reversedAxes(n, s)
		if !known {
			return err
		}
		return planMoves(n, s, func(m *mover) {
			src := strided.Whole(in)
			for d, flag := range flags {
				if flag != 0 {
					src = src.Flipped(d, in[d]-1)
				}
			}
			m.take(in, 0, 0, src)
		}, in)
	}}
}

// reversedAxes returns a flag for each axis, which is not zero if it is reversed.
func reversedAxes(n *ops.Node, s *ops.Shapes) (flags []int, known bool, err error) {
	if n.In[1] == dense.Bool {
		return perAxis(s, 1, s.In(0))
	}
	if _, err := s.Dims(1, 1); err != nil {
		return nil, false, err
	}
	axes, known := s.Ints(1)
	flags = make([]int, len(s.In(0)))
	for _, given := range axes {
		axis, err := ops.Axis(given, len(flags))
		if err != nil {
			return nil, false, err
		}
		if flags[axis]++; flags[axis] > 1 {
			return nil, false, ops.Invalidf("axis %d is named twice in %v", axis, axes)
		}
	}
	return flags, known, nil
}

func reverseSequence(n *ops.Node) ops.Kernel {
	batch, seq := n.Int("batch_dim"), n.Int("seq_dim")
	if batch < 0 || seq < 0 || batch == seq {
		n.Invalidf("batch_dim and seq_dim must differ and not be negative, and are %d and %d", batch, seq)
	}
	mirror := ops.BySize(n.Out[0], mirrorRuns[uint8], mirrorRuns[uint16], mirrorRuns[uint32], mirrorRuns[uint64],
		mirrorRuns[complex128], mirrorRuns[string], mirrorRuns[any])
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		in := s.In(0)
		if max(batch, seq) >= len(in) {
			return ops.Invalidf("batch_dim and seq_dim are %d and %d, for the shape %v", batch, seq, in)
		}
		if !s.In(1).Compatible(dense.Shape{in[batch]}) {
			return ops.Invalidf("seq_lengths must have a length for each batch on axis %d of %v, and has the shape %v",
				batch, in, s.In(1))
		}
		if s.Set(0, in); !s.Binding() || in.Len() == 0 {
			return nil
		}
		strides := in.Strides()
		q := &sequences{lengths: make([]int, in[batch]), steps: in[seq], run: strides[max(batch, seq)]}
		q.batchStride, q.stepStride = strides[batch]/q.run, strides[seq]/q.run
		body := func(c *ops.Call, lo, hi int) { mirror(c, q, lo, hi) }
		s.Bind(func(c *ops.Call) error {
			for i := range q.lengths {
				if q.lengths[i] = c.In[1].Int(i); q.lengths[i] < 0 || q.lengths[i] > q.steps {
					return ops.Invalidf("seq_lengths[%d] is %d, which is not in [0, %d]", i, q.lengths[i], q.steps)
				}
			}
			c.For(c.Out[0].Len()/q.run, q.run+16, body)
			return nil
		})
		return nil
	}}
}

// sequences describes a tensor as runs of elements that share a batch and a step. The strides count runs.
type sequences struct {
	lengths                             []int
	steps, run, batchStride, stepStride int
}

func mirrorRuns[T any](c *ops.Call, q *sequences, lo, hi int) {
	dst, src := dense.Data[T](c.Out[0]), dense.Data[T](c.In[0])
	for i := lo; i < hi; i++ {
		from, step := i, i/q.stepStride%q.steps
		if length := q.lengths[i/q.batchStride%len(q.lengths)]; step < length {
			from += (length - 1 - 2*step) * q.stepStride
		}
		copy(dst[i*q.run:][:q.run], src[from*q.run:])
	}
}

func roll(n *ops.Node) ops.Kernel {
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		in := s.In(0)
		if len(in) == 0 || len(s.In(1)) > 1 || !s.In(1).Compatible(s.In(2)) {
			return ops.Invalidf("want an input with axes, and a shift and an axis that are scalars or equal vectors; "+
				"got the shapes %v, %v and %v", in, s.In(1), s.In(2))
		}
		amounts, shifted := s.Ints(1)
		axes, placed := s.Ints(2)
		if s.Set(0, in); !shifted || !placed || !in.Known() {
			return nil
		}
		shifts := make([]int, len(in))
		for i, given := range axes {
			axis, err := ops.Axis(given, len(in))
			if err != nil {
				return err
			}
			size := max(in[axis], 1)
			shifts[axis] = (shifts[axis] + amounts[i]%size + size) % size
		}
		return planMoves(n, s, func(m *mover) { planRoll(m, in, shifts) }, in)
	}}
}

func planRoll(m *mover, shape dense.Shape, shifts []int) {
	choices := make([][]piece, len(shape))
	for d, stride := range shape.Strides() {
		part := func(size, to, from int) piece {
			return piece{[]int{size}, strided.View{Offset: to * stride, Strides: []int{stride}},
				strided.View{Offset: from * stride, Strides: []int{stride}}}
		}
		kept := shape[d] - shifts[d]
		choices[d] = []piece{part(kept, shifts[d], 0), part(shifts[d], 0, kept)}
	}
	for _, p := range crossed(choices) {
		m.add(p.box, 0, p.dst, 0, p.src)
	}
}

// piece is a box, or some of its axes, with its place on both sides of a copy.
type piece struct {
	box      []int
	dst, src strided.View
}

// crossed returns the pieces that come of joining one from each list, in every way that gives any cells.
func crossed(choices [][]piece) []piece {
	join := func(a, b strided.View) strided.View {
		return strided.View{Offset: a.Offset + b.Offset, Strides: slices.Concat(a.Strides, b.Strides)}
	}
	pieces := []piece{{}}
	for _, options := range choices {
		var longer []piece
		for _, p := range pieces {
			for _, next := range options {
				if dense.Shape(next.box).Len() > 0 {
					longer = append(longer, piece{slices.Concat(p.box, next.box),
						join(p.dst, next.dst), join(p.src, next.src)})
				}
			}
		}
		pieces = longer
	}
	return pieces
}
