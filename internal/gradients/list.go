package gradients

import (
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/op/raw"
	"github.com/tenon-ml/tenon/tensor"
)

// The gradient of a tensor list is a list of the same length, whose unset items stand for zeros. It declares no element
// shape, so that any two can be added; whoever reads an item says what shape its zeros have.
const anyItem = -1

func addLists(t table) {
	t.add("TensorListPushBack", func(c *Call) []*eager.Handle {
		return c.siblings("TensorListPopBack", c.Up[0], shapeOf(c.S, c.In[1]))
	})
	t.add("TensorListPopBack", func(c *Call) []*eager.Handle {
		rest := c.Up[0]
		if rest == nil {
			rest = blankLike(c, c.Out[0])
		}
		return []*eager.Handle{raw.TensorListPushBack(c.S, rest, c.Upstream(1))}
	})
	t.add("TensorListGetItem", func(c *Call) []*eager.Handle {
		return []*eager.Handle{raw.TensorListSetItem(c.S, blankLike(c, c.In[0]), c.In[1], c.Up[0])}
	})
	t.add("TensorListSetItem", func(c *Call) []*eager.Handle {
		return partials{
			func() *eager.Handle { return withoutItem(c) },
			nil,
			func() *eager.Handle { return c.sibling("TensorListGetItem", c.Up[0], c.In[1], shapeOf(c.S, c.In[2])) },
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
		return raw.OptionalGetValue(c.S, c.Up[0], dtypes, shapes)
	})
	t.add("OptionalGetValue", func(c *Call) []*eager.Handle {
		values := make([]*eager.Handle, len(c.Up))
		for i := range values {
			values[i] = c.Upstream(i)
		}
		return []*eager.Handle{raw.OptionalFromValue(c.S, values)}
	})
}

// addWholeLists has the ops that move many items between a list and a tensor.
func addWholeLists(t table) {
	t.add("TensorListStack", func(c *Call) []*eager.Handle {
		return []*eager.Handle{raw.TensorListFromTensor(c.S, c.Up[0], anyItem)}
	})
	t.add("TensorListFromTensor", func(c *Call) []*eager.Handle {
		return []*eager.Handle{raw.TensorListStack(c.S, c.Up[0], rowSizes(c.S, c.In[0]), c.In[0].DType(),
			raw.WithNumElements(staticSize(c.In[0], 0)))}
	})
	t.add("TensorListConcat TensorListConcatV2", func(c *Call) []*eager.Handle {
		return []*eager.Handle{raw.TensorListSplit(c.S, c.Up[0], anyItem, c.Out[1])}
	})
	t.add("TensorListSplit", func(c *Call) []*eager.Handle {
		item := joined(c.S, []int{-1}, rowSizes(c.S, c.In[0]))
		return c.siblings("TensorListConcatV2", c.Up[0], item, c.In[2])[:1]
	})
	t.add("TensorListGather", func(c *Call) []*eager.Handle {
		s := c.S
		distinct, places := raw.Unique(s, c.In[1]) // An item may have been read twice.
		sums := raw.UnsortedSegmentSum(s, c.Up[0], places, raw.Size(s, distinct))
		return []*eager.Handle{raw.TensorListScatterIntoExistingList(s, blankLike(c, c.In[0]), sums, distinct)}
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
	return c.sibling("TensorListReserve", anyItem, raw.TensorListLength(c.S, list))
}

func resizedLike(s *eager.Scope, list, model *eager.Handle) *eager.Handle {
	return raw.TensorListResize(s, list, raw.TensorListLength(s, model))
}

// withoutItem is the gradient of the list that TensorListSetItem changed.
func withoutItem(c *Call) *eager.Handle {
	rest := raw.TensorListSetItem(c.S, c.Up[0], c.In[1], zerosLike(c.S, c.In[2]))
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
	return tailOf(s, shapeOf(s, x), 1)
}
