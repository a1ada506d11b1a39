package indexed

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// rowShape returns the shape of what data has for each of the indices, and an error unless it begins with their shape.
func rowShape(data, indices dense.Shape) (dense.Shape, error) {
	if len(data) < len(indices) || !indices.Compatible(data[:len(indices)]) {
		return nil, ops.Invalidf("the shape of the data, %v, must begin with that of its indices, %v", data, indices)
	}
	return data[len(indices):], nil
}

func rowsOf(count int, row dense.Shape) dense.Shape { return slices.Concat(dense.Shape{count}, row) }

func partition(n *ops.Node) ops.Kernel {
	grid := dense.Shape{len(n.Out)}
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		row, err := rowShape(s.In(0), s.In(1))
		if err != nil {
			return err
		}
		for i := range s.NumOut() {
			s.Set(i, rowsOf(dense.Unknown, row))
		}
		if !s.Binding() {
			return nil
		}
		var parts positions
		g, members := NewGatherer(n), make([]positions, len(n.Out))
		s.Bind(func(c *ops.Call) error {
			if !parts.locate(c.In[1], c.In[1].Len(), grid) {
				return parts.fault(c.In[1], grid)
			}
			for i := range members {
				members[i] = members[i][:0]
			}
			for i, part := range parts {
				members[part] = append(members[part], i)
			}
			for i, rows := range members {
				out, err := c.Alloc(i, rowsOf(len(rows), row)...)
				if err != nil {
					return err
				}
				if out.Len() > 0 {
					g.at, g.tables, g.size, g.width, g.picks = rows, 1, len(parts), row.Len(), len(rows)
					g.run(c, out, c.In[0])
				}
			}
			return nil
		})
		return nil
	}}
}

func stitch(n *ops.Node) ops.Kernel {
	parts, scatter := len(n.In)/2, NewScatter(n, n.Out[0], Assign)
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		row := dense.AnyShape()
		for i := range parts {
			own, err := rowShape(s.In(parts+i), s.In(i))
			if err != nil {
				return err
			}
			merged, ok := row.Merge(own)
			if !ok {
				return ops.Invalidf("data %d has the shape %v for each index, and those before it %v", i, own, row)
			}
			row = merged
		}
		if !s.Binding() {
			s.Set(0, rowsOf(stitchedRows(parts, s.Peek), row))
			return nil
		}
		var at positions
		s.Bind(func(c *ops.Call) error {
			out, err := c.Alloc(0, rowsOf(stitchedRows(parts, func(i int) *dense.Tensor { return c.In[i] }), row)...)
			if err != nil {
				return err
			}
			out.Zero()
			for i, indices := range c.In[:parts] {
				if grid := out.Shape()[:1]; !at.locate(indices, indices.Len(), grid) {
					return at.fault(indices, grid)
				}
				scatter.Rows(out, c.In[parts+i], at, row.Len())
			}
			return nil
		})
		return nil
	}}
}

// stitchedRows returns one more than the largest index of all the parts, or Unknown if indices gives nil for one.
func stitchedRows(parts int, indices func(part int) *dense.Tensor) int {
	rows := 0
	for part := range parts {
		t := indices(part)
		if t == nil {
			return dense.Unknown
		}
		if t.Len() > 0 {
			rows = max(rows, int(slices.Max(dense.Data[int32](t)))+1)
		}
	}
	return rows
}
