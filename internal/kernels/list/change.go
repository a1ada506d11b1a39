package list

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/variant"
)

func setItem(n *ops.Node) ops.Kernel {
	grows := n.Bool("resize_if_index_out_of_bounds")
	return maker(
		func(s *ops.Shapes) *ops.ListInfo {
			info := known(s).Holding(s.In(2))
			if grows {
				info.Len = dense.Unknown
			}
			return info
		},
		func(c *ops.Call) (*variant.List, error) {
			l, err := operand(c, n.In[2])
			if err != nil {
				return nil, err
			}
			index, err := scalar(c.In[1], "index")
			if err == nil && grows && index >= l.Len() {
				l, err = resized(c, l, index+1)
			}
			if err != nil {
				return nil, err
			}
			return l.Set(index, c.In[2])
		})
}

func pushBack(n *ops.Node) ops.Kernel {
	return maker(
		func(s *ops.Shapes) *ops.ListInfo {
			info := known(s).Holding(s.In(1))
			info.Len = dense.AddSizes(info.Len, 1)
			return info
		},
		func(c *ops.Call) (*variant.List, error) {
			l, err := operand(c, n.In[1])
			if err != nil {
				return nil, err
			}
			return l.Push(c.In[1])
		})
}

func popBack(n *ops.Node) ops.Kernel {
	return reader(n.Out[1],
		func(s *ops.Shapes) {
			info := known(s)
			s.Set(1, knownItem(s, info, 1))
			info.Len = max(info.Len-1, dense.Unknown)
			s.SetList(0, info)
		},
		func(c *ops.Call, l *variant.List) error {
			if err := readItem(c, 1, l, l.Len()-1, c.In[1]); err != nil {
				return err
			}
			rest, err := l.Resize(l.Len() - 1)
			if err != nil {
				return err
			}
			return setBoxed(c, 0, rest)
		})
}

// setBoxed makes output i a scalar that holds value.
func setBoxed(c *ops.Call, i int, value any) error {
	out, err := c.Alloc(i)
	if err == nil {
		dense.Data[any](out)[0] = value
	}
	return err
}

func resize(*ops.Node) ops.Kernel {
	return maker(
		func(s *ops.Shapes) *ops.ListInfo {
			info := known(s)
			info.Len = knownSize(s, 1)
			return info
		},
		func(c *ops.Call) (*variant.List, error) {
			l, err := operand(c, dense.Invalid)
			if err != nil {
				return nil, err
			}
			size, err := scalar(c.In[1], "size")
			if err != nil {
				return nil, err
			}
			return resized(c, l, size)
		})
}

// eachList returns the kernel of an op that changes each of the lists of dtype in input 0.
func eachList(
	dtype dense.DType, rule func(s *ops.Shapes) error,
	change func(c *ops.Call, i int, l *variant.List) (*variant.List, error),
) ops.Kernel {
	return ops.Kernel{Shape: rule, Run: func(c *ops.Call) error {
		for i, boxed := range dense.Data[any](c.In[0]) {
			l, err := unbox(boxed, dtype)
			if err == nil {
				l, err = change(c, i, l)
			}
			if err != nil {
				return err
			}
			dense.Data[any](c.Out[0])[i] = l
		}
		return nil
	}}
}

func pushBackBatch(n *ops.Node) ops.Kernel {
	return eachList(n.In[1],
		func(s *ops.Shapes) error {
			if lists, rows := s.In(0), s.In(1); len(rows) == 0 || !lists.Compatible(rows[:1]) {
				return ops.Invalidf("want a vector of lists and a row for each, got the shapes %v and %v", lists, rows)
			}
			return ops.SameShape(s)
		},
		func(c *ops.Call, i int, l *variant.List) (*variant.List, error) {
			shape := c.In[1].Shape()[1:]
			row := c.In[1].Section(i*shape.Len(), shape)
			return l.Push(&row)
		})
}

func concatLists(n *ops.Node) ops.Kernel {
	dtype := n.Type("element_dtype")
	return eachList(dtype,
		func(s *ops.Shapes) error {
			if !s.In(0).Compatible(s.In(1)) {
				return ops.Invalidf("the inputs must have one shape, and have %v and %v", s.In(0), s.In(1))
			}
			return ops.SameShape(s)
		},
		func(c *ops.Call, i int, front *variant.List) (*variant.List, error) {
			back, err := unbox(dense.Data[any](c.In[1])[i], dtype)
			if err != nil {
				return nil, err
			}
			if !front.Shape().Equal(back.Shape()) {
				return nil, ops.Invalidf("the lists have the element shapes %v and %v", front.Shape(), back.Shape())
			}
			joined, err := resized(c, front, front.Len()+back.Len())
			for k := 0; k < back.Len() && err == nil; k++ {
				if item, ok := back.Item(k); ok {
					joined, err = joined.Set(front.Len()+k, &item)
				}
			}
			return joined, err
		})
}
