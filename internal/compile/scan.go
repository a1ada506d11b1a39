package compile

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/ops"
)

// scanTensors lets a counted loop read and write the rows of tensors, where it went through tensor lists.
func scanTensors(r *rewriter, block []*ir.Node) []*ir.Node {
	counted := map[*ir.Node]bool{}
	for i, n := range block {
		switch {
		case n.Passes > 0:
			counted[n] = true
			for j, inner := range n.Body {
				if x := scannedTensor(n, inner); x != nil {
					n.Body[j], r.changed = makeRow(inner, inner.Out[0], x, n.Out[0]), true
				}
			}
		case n.Kind == ir.Compute && n.Op == "TensorListStack":
			if set := producer(n.In[0], "TensorListSetItem"); set != nil && counted[set.In[0].Node] {
				if rows := r.stacked(n, set, set.In[0].Node); rows != nil {
					block[i], r.changed = makeView(n, n.Out[0], rows), true
				}
			}
		}
	}
	return block
}

// scannedTensor returns x if n gets, in each pass of a loop, that row of x from a list made of it.
func scannedTensor(loop, n *ir.Node) *ir.Value {
	if n.Kind != ir.Compute || n.Op != "TensorListGetItem" || n.In[1] != loop.Out[0] {
		return nil
	}
	list := producer(n.In[0], "TensorListFromTensor")
	if list == nil || list.In[1].Const == nil || n.In[2].Const == nil {
		return nil
	}
	x := list.In[0]
	if !x.Shape.Known() || x.DType != n.Out[0].DType || x.Shape[0] < loop.Passes || !x.Shape[1:].Equal(n.Out[0].Shape) {
		return nil
	}
	return x
}

// makeRow returns a node like place, which makes out a copy of a row of x.
func makeRow(place *ir.Node, out, x, row *ir.Value) *ir.Node {
	shape, length := out.Shape, out.Shape.Len()
	return makeNode(place, "Row", ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			s.Set(0, shape)
			return nil
		},
		Run: func(c *ops.Call) error {
			dense.Copy(c.Out[0], 0, c.In[0], length*int(dense.Data[int32](c.In[1])[0]), length)
			return nil
		},
	}, out, x, row)
}

// stacked returns a value with the elements that stack gives, if set fills the whole of its list in the loop.
func (r *rewriter) stacked(stack, set, loop *ir.Node) *ir.Value {
	list, index, item, shape := set.In[0], set.In[1], set.In[2], stack.Out[0].Shape
	at := slices.Index(loop.Body, set)
	if at < 0 || set.Guard != nil || loop.Next[list.Index] != set.Out[0] || list.List == nil || stack.In[1].Const == nil ||
		!shape.Known() || shape[0] != list.List.Len || !shape[1:].Equal(item.Shape) || item.Node == nil ||
		item.DType != stack.Out[0].DType || !item.DType.IsPlain() {
		return nil
	}
	if only, ok := integer(index); ok && only == 0 && shape[0] == 1 {
		return item
	}
	if index != loop.Out[0] || shape[0] != loop.Passes {
		return nil
	}
	rows, length := r.graph.NewValue(ops.Info{DType: item.DType, Shape: shape}), item.Shape.Len()
	n := makeNode(set, "SetRow", ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			s.Set(0, shape)
			return nil
		},
		Run: func(c *ops.Call) error {
			dense.Copy(c.Out[0], length*int(dense.Data[int32](c.In[1])[0]), c.In[0], 0, length)
			return nil
		},
	}, rows, item, index)
	n.Accumulates, loop.Body = true, slices.Insert(loop.Body, at, n)
	return rows
}
