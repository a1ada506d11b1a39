package list

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/variant"
)

func concat(n *ops.Node) ops.Kernel {
	given, byOperands := dense.AnyShape(), len(n.In) > 1
	if !byOperands {
		if given = n.Shape("element_shape"); given.Rank() > 0 {
			given = withFirst(dense.Unknown, given[1:]) // The first version ignores that size.
		}
	}
	return reader(n.Out[0],
		func(s *ops.Shapes) {
			info := known(s)
			first, rest := cutFirst(info.Item)
			if info.Blank || byOperands && s.In(2).Len() != 0 { // Unset items may take sizes from leading_dims.
				first = dense.Unknown
			}
			s.Set(0, withFirst(dense.MulSizes(first, info.Len), rest))
			s.SetDims(1, info.Len)
		},
		func(c *ops.Call, l *variant.List) (err error) {
			asked, leading := given, []int(nil)
			if byOperands {
				if asked, err = partialShape(c.In[1]); err != nil {
					return err
				}
				leading = c.In[2].Ints()
			}
			lengths, rest, err := concatShape(l, asked, leading)
			if err != nil {
				return err
			}
			return concatItems(c, lengths, rest, l.Item)
		})
}

// concatShape returns the first size of each item, and the other sizes, which they share.
func concatShape(l *variant.List, asked dense.Shape, leading []int) (lengths []int, rest dense.Shape, err error) {
	if asked.Rank() == 0 || l.Shape().Rank() == 0 {
		return nil, nil, ops.Invalidf("a list of scalars can't be concatenated")
	}
	declared, err := merge(l.Shape(), asked)
	if err != nil {
		return nil, nil, err
	}
	first, rest := cutFirst(declared)
	borrow := first == dense.Unknown // Items that agree on their first size lend it to unset ones.
	for shape := range l.Shapes() {
		if len(shape) == 0 {
			return nil, nil, ops.Invalidf("a list that holds a scalar can't be concatenated")
		}
		if rest, err = merge(rest, shape[1:]); err != nil {
			return nil, nil, err
		}
		if borrow && dense.SizesAgree(first, shape[0]) {
			first = shape[0]
		} else if borrow {
			first, borrow = dense.Unknown, false
		}
	}
	if !rest.Known() {
		return nil, nil, ops.Invalidf("no item is set, and the sizes after the first are open: %v", rest)
	}
	lengths = make([]int, l.Len())
	for i := range lengths {
		switch item, ok := l.Item(i); {
		case ok:
			lengths[i] = item.Shape()[0]
		case i < len(leading) && leading[i] >= 0:
			lengths[i] = leading[i]
		case first != dense.Unknown:
			lengths[i] = first
		default:
			return nil, nil, ops.Invalidf("item %d is unset, and leading_dims gives no size for it", i)
		}
	}
	return lengths, rest, nil
}

// concatItems joins items with the given first sizes into output 0, with zeros for unset ones. The sizes are output 1.
func concatItems(c *ops.Call, lengths []int, rest dense.Shape, item func(i int) (dense.Tensor, bool)) error {
	total := 0
	for _, size := range lengths {
		total = dense.AddSizes(total, size)
	}
	out, err := c.Alloc(0, withFirst(total, rest)...)
	if err != nil {
		return err
	}
	out.Zero()
	at := 0
	for i, size := range lengths {
		if t, ok := item(i); ok {
			dense.Copy(out, at, &t, 0, t.Len())
		}
		at += size * rest.Len()
	}
	return ops.SetInts(c, 1, lengths)
}
