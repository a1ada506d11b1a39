package sparse

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/variant"
)

func raggedToVariant(n *ops.Node) ops.Kernel {
	batched := n.Bool("batched_input")
	return ops.Kernel{
		AnyRank: true,
		Shape: func(s *ops.Shapes) error {
			if s.SetDims(0); batched {
				s.SetDims(0, dense.Unknown)
			}
			return nil
		},
		Run: func(c *ops.Call) error {
			if !batched && len(c.In) == 1 {
				dense.Data[any](c.Out[0])[0] = &variant.Ragged{Values: c.In[0].Keep()}
				return nil
			}
			r, err := raggedOf(c.In)
			if err != nil {
				return err
			}
			if r.values = r.values.Keep(); !batched {
				dense.Data[any](c.Out[0])[0] = r.boxRows(0, r.rows())
				return nil
			}
			out, err := c.Alloc(0, r.rows())
			for row := 0; row < r.rows() && err == nil; row++ {
				dense.Data[any](out)[row] = r.boxRow(row)
			}
			return err
		},
	}
}

// boxRows returns the rows [lo, hi) of r, whose values are on the heap.
func (r ragged) boxRows(lo, hi int) *variant.Ragged {
	splits := make([][]int64, len(r.splits))
	for level := range splits {
		splits[level] = []int64{0}
	}
	start, end := r.appendRows(splits, lo, hi)
	values := r.values.Section(start*r.inner().Len(), dense.WithRows(end-start, r.inner()))
	return &variant.Ragged{Splits: splits, Values: &values}
}

// boxRow returns one row of r, without the first dimension.
func (r ragged) boxRow(row int) *variant.Ragged {
	if len(r.splits) == 0 {
		values := r.values.Section(row*r.inner().Len(), r.inner())
		return &variant.Ragged{Values: &values}
	}
	return ragged{r.splits[1:], r.values}.boxRows(int(r.splits[0][row]), int(r.splits[0][row+1]))
}

func raggedFromVariant(n *ops.Node) ops.Kernel {
	declared, levels, dtype := n.Int("input_ragged_rank"), len(n.Out)-1, n.Type("Tvalues")
	return ops.Kernel{
		AnyRank: true,
		Shape: func(s *ops.Shapes) error {
			for level := range levels {
				s.SetDims(level, dense.Unknown)
			}
			return nil
		},
		Run: func(c *ops.Call) error {
			outer := c.In[0].Shape()
			own := levels - len(outer)
			plain := levels == 0 && len(outer) == 1 && declared <= 0 // Dense tensors, which are stacked.
			if plain {
				own = 0
			}
			if own < 0 || !dense.SizesAgree(declared, own) {
				return ops.Invalidf("variants of the shape %v and ragged rank %d can't give a ragged rank of %d",
					outer, declared, levels)
			}
			rows := make([]ragged, c.In[0].Len())
			for i, boxed := range dense.Data[any](c.In[0]) {
				row, ok := boxed.(*variant.Ragged)
				if !ok || len(row.Splits) != own || row.Values.DType() != dtype {
					return ops.Invalidf("element %d is not a tensor of %v with a ragged rank of %d", i, dtype, own)
				}
				if rows[i] = (ragged{row.Splits, row.Values}); plain {
					rows[i].values = row.Values.Reshaped(dense.WithRows(1, row.Values.Shape()))
				}
			}
			if len(outer) == 0 {
				if err := setSplits(c, rows[0].splits); err != nil {
					return err
				}
				return c.Set(levels, rows[0].values)
			}
			return stackRagged(c, outer, rows, levels)
		},
	}
}

// stackRagged makes the outputs a tensor of a ragged rank, with the rows along its outer dimensions.
func stackRagged(c *ops.Call, outer dense.Shape, rows []ragged, levels int) error {
	splits, err := newSplits(outer, levels)
	if err != nil {
		return err
	}
	var inner dense.Shape
	total := 0
	for i, row := range rows {
		if row.values.Rank() == 0 || i > 0 && !row.inner().Equal(inner) {
			return ops.Invalidf("the values of element %d, of the shape %v, can't be joined to the others",
				i, row.values.Shape())
		}
		inner, total = row.inner(), dense.AddSizes(total, row.values.Shape()[0])
		if levels > 0 {
			joints := &splits[len(outer)-1]
			*joints = append(*joints, (*joints)[i]+int64(row.rows()))
			row.appendRows(splits[len(outer):], 0, row.rows())
		}
	}
	out, err := c.Alloc(levels, dense.WithRows(total, inner)...)
	if err != nil {
		return err
	}
	at := 0
	for _, row := range rows {
		dense.Copy(out, at, row.values, 0, row.values.Len())
		at += row.values.Len()
	}
	return setSplits(c, splits)
}

// raggedVariantGrad joins the gradients of the rows' values. A row that has none counts as zeros.
func raggedVariantGrad(n *ops.Node) ops.Kernel {
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			shape, err := s.ShapeFrom(2)
			s.Set(0, shape)
			return err
		},
		Run: func(c *ops.Call) error {
			out, splits, at := c.Out[0], int64s(c.In[1]), 0
			out.Zero()
			for i, boxed := range dense.Data[any](c.In[0]) {
				row, _ := boxed.(*variant.Ragged)
				switch {
				case row != nil && row.Values.DType() == n.Out[0] && row.Values.Len() <= out.Len()-at:
					dense.Copy(out, at, row.Values, 0, row.Values.Len())
					at += row.Values.Len()
				case boxed != nil:
					return ops.Invalidf("element %d is not a gradient that fits %v", i, out)
				case i+1 < len(splits) && out.Rank() > 0:
					skipped := dense.MulSizes(max(int(splits[i+1]-splits[i]), 0), out.Shape()[1:].Len())
					at += min(skipped, out.Len()-at)
				}
			}
			return nil
		},
	}
}
