package list

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/variant"
)

func empty(n *ops.Node) ops.Kernel {
	dtype := n.Type("element_dtype")
	return maker(
		func(s *ops.Shapes) *ops.ListInfo { return &ops.ListInfo{Item: knownShape(s, 0), Blank: true} },
		func(c *ops.Call) (*variant.List, error) {
			limit, err := scalar(c.In[1], "max_num_elements")
			if err != nil {
				return nil, err
			}
			shape, err := partialShape(c.In[0])
			return variant.NewList(dtype, shape, limit), err
		})
}

func reserve(n *ops.Node) ops.Kernel {
	dtype := n.Type("element_dtype")
	return maker(
		func(s *ops.Shapes) *ops.ListInfo {
			return &ops.ListInfo{Len: knownSize(s, 1), Item: knownShape(s, 0), Blank: true}
		},
		func(c *ops.Call) (*variant.List, error) {
			count, err := scalar(c.In[1], "num_elements")
			if err != nil {
				return nil, err
			}
			return blank(c, dtype, c.In[0], count)
		})
}

// blank returns a list of count unset items.
func blank(c *ops.Call, dtype dense.DType, elementShape *dense.Tensor, count int) (*variant.List, error) {
	shape, err := partialShape(elementShape)
	if err != nil {
		return nil, err
	}
	return resized(c, variant.NewList(dtype, shape, -1), count)
}

// resized is List.Resize within the memory limit. Unset items are free only until one behind them is set.
func resized(c *ops.Call, l *variant.List, n int) (*variant.List, error) {
	const indexBytes = 8
	if err := c.Spend(dense.MulSizes(max(n-l.Len(), 0), indexBytes)); n >= 0 && err != nil {
		return nil, err
	}
	return l.Resize(n)
}

// slicesOf tells of a list whose items are the slices of input 0, under the element_shape in input i.
func slicesOf(s *ops.Shapes, i int) *ops.ListInfo {
	count, item := cutFirst(s.In(0))
	declared := ops.ListInfo{Len: count, Item: knownShape(s, i), Blank: true}
	return declared.Holding(item)
}

func fromTensor(*ops.Node) ops.Kernel {
	return maker(
		func(s *ops.Shapes) *ops.ListInfo { return slicesOf(s, 1) },
		func(c *ops.Call) (*variant.List, error) {
			shape, err := partialShape(c.In[1])
			if err != nil {
				return nil, err
			}
			if c.In[0].Rank() == 0 {
				return nil, ops.Invalidf("a scalar can't be unstacked into a list")
			}
			return variant.Unstack(c.In[0], shape)
		})
}

func split(n *ops.Node) ops.Kernel {
	return maker(
		func(s *ops.Shapes) *ops.ListInfo {
			count, _ := cutFirst(s.In(2))
			_, rest := cutFirst(s.In(0))
			return &ops.ListInfo{Len: count, Item: withFirst(dense.Unknown, rest)}
		},
		func(c *ops.Call) (*variant.List, error) {
			l, err := blank(c, n.In[0], c.In[1], c.In[2].Len())
			if err != nil {
				return nil, err
			}
			err = eachPiece(c.In[0], c.In[2], func(i int, piece *dense.Tensor) (err error) {
				l, err = l.Set(i, piece)
				return err
			})
			return l, err
		})
}

// eachPiece cuts t along its first dimension into pieces of the given lengths.
func eachPiece(t, lengths *dense.Tensor, visit func(i int, piece *dense.Tensor) error) error {
	if t.Rank() == 0 || lengths.Rank() != 1 {
		return ops.Invalidf("a tensor of the shape %v can't be split by lengths of the shape %v",
			t.Shape(), lengths.Shape())
	}
	sizes, total := lengths.Ints(), 0
	for _, size := range sizes {
		total = dense.AddSizes(total, size)
	}
	if total != t.Shape()[0] {
		return ops.Invalidf("lengths must be sizes that add up to %d, the rows of the tensor", t.Shape()[0])
	}
	start := 0
	for i, size := range sizes {
		piece := t.Section(start, withFirst(size, t.Shape()[1:]))
		if err := visit(i, &piece); err != nil {
			return err
		}
		start += piece.Len()
	}
	return nil
}

// eachRow pairs the slices of t along its first dimension with indices.
func eachRow(t, indices *dense.Tensor, visit func(index int, row *dense.Tensor) error) error {
	if t.Rank() == 0 || indices.Rank() != 1 || indices.Len() != t.Shape()[0] {
		return ops.Invalidf("indices must have an element for each row of %v, and has the shape %v",
			t.Shape(), indices.Shape())
	}
	var row dense.Tensor
	shape := t.Shape()[1:]
	for i, index := range dense.Data[int32](indices) {
		row = t.Section(i*shape.Len(), shape)
		if err := visit(int(index), &row); err != nil {
			return err
		}
	}
	return nil
}

func scatter(n *ops.Node) ops.Kernel {
	sized := len(n.In) > 3
	return maker(
		func(s *ops.Shapes) *ops.ListInfo {
			info := slicesOf(s, 2)
			if info.Len = dense.Unknown; sized {
				info.Len = knownSize(s, 3)
			}
			return info
		},
		func(c *ops.Call) (l *variant.List, err error) {
			count := dense.Unknown
			if sized {
				if count, err = scalar(c.In[3], "num_elements"); err != nil {
					return nil, err
				}
			}
			if needed := extent(c.In[1]); count == dense.Unknown {
				count = needed
			}
			if l, err = blank(c, n.In[0], c.In[2], count); err != nil {
				return nil, err
			}
			return setRows(l, c.In[0], c.In[1])
		})
}

func scatterInto(n *ops.Node) ops.Kernel {
	return maker(
		func(s *ops.Shapes) *ops.ListInfo {
			_, item := cutFirst(s.In(1))
			info := known(s).Holding(item)
			if indices := s.Peek(2); indices == nil {
				info.Len = dense.Unknown
			} else if info.Len != dense.Unknown {
				info.Len = max(info.Len, extent(indices))
			}
			return info
		},
		func(c *ops.Call) (*variant.List, error) {
			l, err := operand(c, n.In[1])
			if err == nil {
				l, err = resized(c, l, max(l.Len(), extent(c.In[2])))
			}
			if err != nil {
				return nil, err
			}
			return setRows(l, c.In[1], c.In[2])
		})
}

// extent is the least length that has room for all the indices.
func extent(indices *dense.Tensor) int {
	length := 0
	for _, index := range dense.Data[int32](indices) {
		length = max(length, int(index)+1)
	}
	return length
}

func setRows(l *variant.List, t, indices *dense.Tensor) (*variant.List, error) {
	err := eachRow(t, indices, func(index int, row *dense.Tensor) (err error) {
		l, err = l.Set(index, row)
		return err
	})
	return l, err
}
