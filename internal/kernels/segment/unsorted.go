package segment

import (
	"math"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

func unsorted(n *ops.Node) ops.Kernel {
	m := methodOf(n, true)
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		data, ids := s.In(0), s.In(1)
		if len(ids) > len(data) || !ids.Compatible(data[:len(ids)]) {
			return ops.Invalidf("the shape of data %v must begin with that of segment_ids %v", data, ids)
		}
		segments, err := sizeOperand(s, 2)
		if err != nil {
			return err
		}
		row := data[len(ids):]
		s.Set(0, dense.WithRows(segments, row))
		if s.Binding() {
			s.Bind(m.scatter(segments, ids.Len(), row.Len()))
		}
		return nil
	}}
}

// scatter returns the runner of an unsorted reduction, which drops the entries whose ids are negative.
func (m method) scatter(segments, entries, width int) ops.Runner {
	// Each task reads all the ids and keeps those of its own segments, which pays only for long rows.
	tasks := min(max(width/32, 1), 8)
	var memory idBuffer
	var ids []int64
	body := func(c *ops.Call, lo, hi int) {
		m.combine(c.Out[0], c.In[0], moves{
			to: ids, hi: len(ids), first: int64(lo * segments / tasks), end: int64(hi * segments / tasks), width: width,
		})
	}
	return func(c *ops.Call) error {
		ids = memory.read(c.In[1])
		for i, id := range ids {
			if id >= int64(segments) {
				return ops.Invalidf("segment_ids[%d] = %d is not below num_segments = %d", i, id, segments)
			}
		}
		c.Out[0].Fill(m.start, 0)
		c.For(tasks, entries*width/tasks, body)
		return nil
	}
}

// sparseGradient builds the gradients of the sparse reductions. Those with two outputs give only the rows in use.
func sparseGradient(n *ops.Node) ops.Kernel {
	m, compact := methodOf(n, false), len(n.Out) == 2
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			if err := checkEntries(s, true); err != nil {
				return err
			}
			rows, err := sizeOperand(s, 3)
			if compact {
				rows = dense.Unknown
				s.SetDims(1, rows)
			}
			s.Set(0, dense.WithRows(rows, s.In(0)[1:]))
			return err
		},
		Run: func(c *ops.Call) (err error) {
			grad, out, row := c.In[0], c.Out[0], c.In[0].Shape()[1:]
			indices, ids := new(idBuffer).read(c.In[1]), new(idBuffer).read(c.In[2])
			if err := checkRange("indices", indices, c.In[3].Int(0)); err != nil {
				return err
			}
			if err := checkRange("segment_ids", ids, grad.Shape()[0]); err != nil {
				return err
			}
			if compact {
				if out, indices, err = compactRows(c, indices, row); err != nil {
					return err
				}
			}
			if m.divisor != nil && grad.Len() > 0 {
				grad = m.perEntry(grad, ids)
			}
			out.Zero()
			m.combine(out, grad, moves{to: indices, from: ids, hi: len(ids), end: math.MaxInt64, width: row.Len()})
			return nil
		},
	}
}

// compactRows writes the distinct indices to output 1. It returns an output 0 with a row for each, and the row of
// every index.
func compactRows(c *ops.Call, indices []int64, row dense.Shape) (*dense.Tensor, []int64, error) {
	distinct := slices.Clone(indices)
	slices.Sort(distinct)
	distinct = slices.Compact(distinct)
	listed, err := c.Alloc(1, len(distinct))
	if err != nil {
		return nil, nil, err
	}
	for i, index := range distinct {
		listed.SetInt(i, int(index))
	}
	rows := make([]int64, len(indices))
	for i, index := range indices {
		at, _ := slices.BinarySearch(distinct, index)
		rows[i] = int64(at)
	}
	out, err := c.Alloc(0, dense.WithRows(len(distinct), row)...)
	return out, rows, err
}

// perEntry returns the share of each segment's gradient that one of its entries gets.
func (m method) perEntry(grad *dense.Tensor, ids []int64) *dense.Tensor {
	counts := make([]int, grad.Shape()[0])
	for _, id := range ids {
		counts[id]++
	}
	shares, width := grad.Clone(), grad.Len()/len(counts)
	for segment, count := range counts {
		if count > 1 {
			divideRow(shares, segment*width, width, m.divisor(count))
		}
	}
	return shares
}
