package sparse

import (
	"math"
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels/indexed"
	"github.com/tenon-ml/tenon/internal/ops"
)

func reduce(n *ops.Node) ops.Kernel {
	op, keep, toSparse := indexed.Add, n.Bool("keep_dims"), len(n.Out) > 1
	if strings.Contains(n.Op(), "Max") {
		op = indexed.Max
	}
	apply := folder(n, op, n.In[1])
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			_, rank, err := cooSizes(s, 0, 1, 2)
			if !keep {
				rank = dense.Unknown
			}
			if toSparse {
				setSizes(s, dense.Unknown, rank)
			} else {
				s.Set(0, dense.OfRank(rank))
			}
			if err == nil && len(s.In(3)) > 1 {
				return ops.Invalidf("reduction_axes must be a scalar or a vector, and has the shape %v", s.In(3))
			}
			return err
		},
		Run: func(c *ops.Call) error {
			t, err := cooAt(c, 0).project(c.In[3].Ints(), keep)
			if err != nil {
				return err
			}
			if t = t.merged(apply); !toSparse {
				return t.densify(c)
			}
			if _, err := t.emit(c, 0, 1, sequence(t.cells)); err != nil {
				return err
			}
			return ops.SetInts(c, 2, t.shape)
		},
	}
}

// project drops some axes, or with keep gives them a size of 1. Cells may then have equal indices.
func (t coo) project(axes []int, keep bool) (coo, error) {
	dropped := make([]bool, t.rank())
	for _, axis := range axes {
		axis, err := ops.Axis(axis, t.rank())
		if err != nil {
			return t, err
		}
		dropped[axis] = true
	}
	appendKept := func(to, from []int64, filler int64) []int64 {
		for d, x := range from {
			if !dropped[d] {
				to = append(to, x)
			} else if keep {
				to = append(to, filler)
			}
		}
		return to
	}
	projected := coo{make([]int64, 0, len(t.indices)), t.values, appendKept(nil, t.shape, 1), t.cells}
	for i := range t.cells {
		projected.indices = appendKept(projected.indices, t.at(i), 0)
	}
	return projected, nil
}

// merged returns t in order, with the cells that have equal indices combined.
func (t coo) merged(apply fold) coo {
	out := coo{shape: t.shape}
	var firsts, others, places []int
	for _, i := range t.sorted() {
		if out.cells > 0 && slices.Equal(t.at(i), out.at(out.cells-1)) {
			others, places = append(others, i), append(places, out.cells-1)
			continue
		}
		out.indices, firsts = append(out.indices, t.at(i)...), append(firsts, i)
		out.cells++
	}
	out.values = taken(t.values, firsts)
	apply(out.values, places, taken(t.values, others))
	return out
}

// densify makes t output 0, with zeros between its cells.
func (t coo) densify(c *ops.Call) error {
	shape, err := t.sizes()
	if err != nil {
		return err
	}
	offsets, err := t.offsets(shape.Strides())
	if err != nil {
		return err
	}
	out, err := c.Alloc(0, shape...)
	if err == nil {
		out.Zero()
		put(out, t.values, offsets)
	}
	return err
}

// softmax normalises the cells of each innermost row. As in TensorFlow, the results are in row-major order.
func softmax(n *ops.Node) ops.Kernel {
	normalize := ops.Floats(n, n.Out[0], softmaxRun[float32], softmaxRun[float64])
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			cells, rank, err := cooSizes(s, 0, 1, 2)
			if err == nil && rank != dense.Unknown && rank < 2 {
				return ops.Invalidf("the tensor must have a rank of 2 or more, and has %d", rank)
			}
			s.SetDims(0, cells)
			return err
		},
		Run: func(c *ops.Call) error {
			t := cooAt(c, 0)
			order, last, start := t.sorted(), t.rank()-1, 0
			take(c.Out[0], t.values, order)
			for end := 1; end <= t.cells; end++ {
				if end == t.cells || !slices.Equal(t.at(order[start])[:last], t.at(order[end])[:last]) {
					normalize(c.Out[0], start, end)
					start = end
				}
			}
			return nil
		},
	}
}

func softmaxRun[T dense.Float](t *dense.Tensor, start, end int) {
	row := dense.Data[T](t)[start:end]
	peak, total := slices.Max(row), 0.0
	for i, x := range row {
		row[i] = T(math.Exp(float64(x - peak)))
		total += float64(row[i])
	}
	for i := range row {
		row[i] /= T(total)
	}
}
