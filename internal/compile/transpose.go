package compile

import "github.com/tenon-ml/tenon/internal/ir"

// cancelTransposes drops a transpose that undoes another, as between stacked recurrent layers.
func cancelTransposes(r *rewriter, block []*ir.Node) []*ir.Node {
	for _, n := range block {
		outer := permutation(n)
		if outer == nil {
			continue
		}
		first := producer(n.In[0], "Transpose")
		inner := permutation(first)
		cancels := len(inner) == len(outer)
		for axis := 0; axis < len(outer) && cancels; axis++ {
			cancels = inner[outer[axis]] == axis
		}
		if cancels {
			r.replaced[n.Out[0]] = first.In[0]
		}
	}
	return block
}

// permutation returns the order of the axes that a node gives, if it is a transpose whose operands have been checked.
func permutation(n *ir.Node) []int {
	if n == nil || n.Kind != ir.Compute || n.Op != "Transpose" || n.In[1].Const == nil || n.In[0].Shape.Rank() < 1 {
		return nil
	}
	order := n.In[1].Const.Tensor().Ints()
	for i, axis := range order {
		if axis < 0 {
			order[i] += len(order)
		}
	}
	return order
}
