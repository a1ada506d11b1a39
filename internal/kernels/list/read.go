package list

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/variant"
)

func length(*ops.Node) ops.Kernel {
	return reader(dense.Invalid,
		func(s *ops.Shapes) {
			s.SetDims(0)
			if count := known(s).Len; count != dense.Unknown {
				s.SetValue(0, dense.Scalar(int32(count)))
			}
		},
		func(c *ops.Call, l *variant.List) error { return setInt(c, 0, l.Len()) })
}

// setInt makes output i an integer scalar.
func setInt(c *ops.Call, i, value int) error {
	out, err := c.Alloc(i)
	if err == nil {
		out.SetInt(0, value)
	}
	return err
}

func elementShape(*ops.Node) ops.Kernel {
	return reader(dense.Invalid, func(*ops.Shapes) {}, func(c *ops.Call, l *variant.List) error {
		if !l.Shape().HasRank() {
			return setInt(c, 0, dense.Unknown)
		}
		return ops.SetInts(c, 0, l.Shape())
	})
}

func getItem(n *ops.Node) ops.Kernel {
	return reader(n.Out[0],
		func(s *ops.Shapes) { s.Set(0, knownItem(s, known(s), 2)) },
		func(c *ops.Call, l *variant.List) error {
			index, err := scalar(c.In[1], "index")
			if err != nil {
				return err
			}
			return readItem(c, 0, l, index, c.In[2])
		})
}

func checkIndex(l *variant.List, index int) error {
	if index < 0 || index >= l.Len() {
		return ops.Invalidf("a list of %d items has no item %d", l.Len(), index)
	}
	return nil
}

// readItem makes an item of l an output. One that is unset reads as zeros.
func readItem(c *ops.Call, output int, l *variant.List, index int, elementShape *dense.Tensor) error {
	if err := checkIndex(l, index); err != nil {
		return err
	}
	if item, ok := l.Item(index); ok {
		return c.Set(output, &item)
	}
	shape, err := commonShape(l, elementShape, l.Len(), func(i int) int { return i })
	if err != nil {
		return err
	}
	return setZeros(c, output, shape)
}

func setZeros(c *ops.Call, i int, shape dense.Shape) error {
	out, err := c.Alloc(i, shape...)
	if err == nil {
		out.Zero()
	}
	return err
}

// declaredShape returns what both the list and an element_shape operand say of the items.
func declaredShape(l *variant.List, elementShape *dense.Tensor) (dense.Shape, error) {
	asked, err := partialShape(elementShape)
	if err != nil {
		return nil, err
	}
	return merge(l.Shape(), asked)
}

func merge(a, b dense.Shape) (dense.Shape, error) {
	merged, ok := a.Merge(b)
	if !ok {
		return nil, ops.Invalidf("the items must have one shape, and can't be both %v and %v", a, b)
	}
	return merged, nil
}

// commonShape completes the declared shape from the count items at the positions that index gives.
func commonShape(l *variant.List, elementShape *dense.Tensor, count int, index func(i int) int) (dense.Shape, error) {
	shape, err := declaredShape(l, elementShape)
	if err != nil || shape.Known() {
		return shape, err
	}
	for i := range count {
		if item, ok := l.Item(index(i)); ok {
			if shape, err = merge(shape, item.Shape()); err != nil {
				return nil, err
			}
		}
	}
	if !shape.Known() {
		return nil, ops.Invalidf("no item is set, and the element shape %v leaves sizes open", shape)
	}
	return shape, nil
}

// stackItems makes output 0 from the count items at the positions that index gives.
func stackItems(c *ops.Call, l *variant.List, elementShape *dense.Tensor, count int, index func(i int) int) error {
	shape, err := commonShape(l, elementShape, count, index)
	if err != nil {
		return err
	}
	out, err := c.Alloc(0, withFirst(count, shape)...)
	if err != nil {
		return err
	}
	for i := range count {
		row := out.Section(i*shape.Len(), shape)
		switch item, ok := l.Item(index(i)); {
		case !ok:
			row.Zero()
		case !item.Shape().Equal(shape):
			return ops.Invalidf("item %d has the shape %v, where %v is wanted", index(i), item.Shape(), shape)
		default:
			row.CopyFrom(&item)
		}
	}
	return nil
}

func stack(n *ops.Node) ops.Kernel {
	want := max(n.Int("num_elements"), dense.Unknown)
	return reader(n.Out[0],
		func(s *ops.Shapes) { s.Set(0, knownStack(s, max(want, known(s).Len), 1)) },
		func(c *ops.Call, l *variant.List) error {
			if !dense.SizesAgree(want, l.Len()) {
				return ops.Invalidf("want a list of %d items, got one of %d", want, l.Len())
			}
			return stackItems(c, l, c.In[1], l.Len(), func(i int) int { return i })
		})
}

func gather(n *ops.Node) ops.Kernel {
	return reader(n.Out[0],
		func(s *ops.Shapes) { s.Set(0, knownStack(s, s.In(1).Len(), 2)) },
		func(c *ops.Call, l *variant.List) error {
			indices := dense.Data[int32](c.In[1])
			for _, index := range indices {
				if err := checkIndex(l, int(index)); err != nil {
					return err
				}
			}
			return stackItems(c, l, c.In[2], len(indices), func(i int) int { return int(indices[i]) })
		})
}
