package gradients

import (
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/tensor"
)

// The gradient of a tensor list is a list of the same length, whose unset items stand for zeros. It declares no element
// shape, so that any two can be added; whoever reads an item says what shape its zeros have.
const anyItem = -1

func addLists(t table) {
	t.add("TensorListPushBack", func(c *Call) []*eager.Handle {
		return c.siblings("TensorListPopBack", c.Up[0], sizesOf(c.S, c.In[1]))
	})
	t.add("TensorListPopBack", func(c *Call) []*eager.Handle {
		rest := c.Up[0]
		if rest == nil {
			rest = blankLike(c, c.Out[0])
		}
		return []*eager.Handle{execute(c.S, "TensorListPushBack", rest, c.Upstream(1))}
	})
	t.add("TensorListGetItem", func(c *Call) []*eager.Handle {
		return []*eager.Handle{execute(c.S, "TensorListSetItem", blankLike(c, c.In[0]), c.In[1], c.Up[0])}
	})
	t.add("TensorListSetItem", func(c *Call) []*eager.Handle {
		return partials{
			func() *eager.Handle { return withoutItem(c) },
			nil,
			func() *eager.Handle { return c.sibling("TensorListGetItem", c.Up[0], c.In[1], sizesOf(c.S, c.In[2])) },
		}.of(c)
	})
	t.add("TensorListResize", func(c *Call) []*eager.Handle {
		return []*eager.Handle{resizedLike(c.S, c.Up[0], c.In[0])}
	})
	addWholeLists(t)

	t.add("OptionalFromValue", func(c *Call) []*eager.Handle {
		dtypes, shapes := make([]tensor.DType, len(c.In)), make([]tensor.Shape, len(c.In))
		for i, h := range c.In {
			dtypes[i], shapes[i] = h.DType(), engine.PublicShape(core(h).Shape())
		}
		return c.S.Execute(nil, "OptionalGetValue", []eager.Operand{c.Up[0]},
			eager.Attr{Name: "output_types", Value: dtypes}, eager.Attr{Name: "output_shapes", Value: shapes})
	})
	t.add("OptionalGetValue", func(c *Call) []*eager.Handle {
		values := make([]*eager.Handle, len(c.Up))
		for i := range values {
			values[i] = c.Upstream(i)
		}
		return []*eager.Handle{execute(c.S, "OptionalFromValue", values)}
	})
}

// addWholeLists has the ops that move many items between a list and a tensor.
func addWholeLists(t table) {
	t.add("TensorListStack", func(c *Call) []*eager.Handle {
		return []*eager.Handle{execute(c.S, "TensorListFromTensor", c.Up[0], anyItem)}
	})
	t.add("TensorListFromTensor", func(c *Call) []*eager.Handle {
		return []*eager.Handle{c.S.Execute(nil, "TensorListStack", []eager.Operand{c.Up[0], rowSizes(c.S, c.In[0])},
			eager.Attr{Name: "element_dtype", Value: c.In[0].DType()},
			eager.Attr{Name: "num_elements", Value: knownRows(c.In[0])})[0]}
	})
	t.add("TensorListConcat TensorListConcatV2", func(c *Call) []*eager.Handle {
		return []*eager.Handle{execute(c.S, "TensorListSplit", c.Up[0], anyItem, c.Out[1])}
	})
	t.add("TensorListSplit", func(c *Call) []*eager.Handle {
		item := execute(c.S, "ConcatV2", []eager.Operand{[]int{-1}, rowSizes(c.S, c.In[0])}, 0)
		return c.siblings("TensorListConcatV2", c.Up[0], item, c.In[2])[:1]
	})
	t.add("TensorListGather", func(c *Call) []*eager.Handle {
		s := c.S
		distinct := s.Execute(nil, "Unique", []eager.Operand{c.In[1]}) // An item may have been read twice.
		sums := execute(s, "UnsortedSegmentSum", c.Up[0], distinct[1], execute(s, "Size", distinct[0]))
		return []*eager.Handle{execute(s, "TensorListScatterIntoExistingList", blankLike(c, c.In[0]), sums, distinct[0])}
	})
	t.add("TensorListScatter TensorListScatterV2", func(c *Call) []*eager.Handle {
		return []*eager.Handle{c.sibling("TensorListGather", c.Up[0], c.In[1], rowSizes(c.S, c.In[0]))}
	})
	t.add("TensorListScatterIntoExistingList", func(c *Call) []*eager.Handle {
		s, rows, indices := c.S, c.In[1], c.In[2]
		return partials{
			func() *eager.Handle {
				return resizedLike(s, execute(s, c.Node.Op(), c.Up[0], zerosLike(s, rows), indices), c.In[0])
			},
			func() *eager.Handle { return c.sibling("TensorListGather", c.Up[0], indices, rowSizes(s, rows)) },
		}.of(c)
	})
}

// blankLike returns the zero gradient of a list whose items have the forward op's element_dtype.
func blankLike(c *Call, list *eager.Handle) *eager.Handle {
	return c.sibling("TensorListReserve", anyItem, execute(c.S, "TensorListLength", list))
}

func resizedLike(s *eager.Scope, list, model *eager.Handle) *eager.Handle {
	return execute(s, "TensorListResize", list, execute(s, "TensorListLength", model))
}

// withoutItem is the gradient of the list that TensorListSetItem changed.
func withoutItem(c *Call) *eager.Handle {
	rest := execute(c.S, "TensorListSetItem", c.Up[0], c.In[1], zerosLike(c.S, c.In[2]))
	if c.Node.Bool("resize_if_index_out_of_bounds") {
		return resizedLike(c.S, rest, c.In[0])
	}
	return rest
}

// rowSizes returns the shape of x without its first size.
func rowSizes(s *eager.Scope, x *eager.Handle) *eager.Handle {
	if shape := core(x).Shape(); shape.Rank() > 0 && shape[1:].Known() {
		return s.Handle(append([]int{}, shape[1:]...))
	}
	return execute(s, "Slice", sizesOf(s, x), []int{1}, []int{-1})
}

// knownRows returns the first size of x, or -1 if that is unknown.
func knownRows(x *eager.Handle) int {
	if shape := core(x).Shape(); shape.Rank() > 0 {
		return shape[0]
	}
	return -1
}
