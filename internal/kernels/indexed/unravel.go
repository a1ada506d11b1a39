package indexed

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

func unravel(n *ops.Node) ops.Kernel {
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			indices, dims := s.In(0), s.In(1)
			if len(indices) > 1 || indices.Len() == 0 || len(dims) != 1 {
				return ops.Invalidf("want one or more indices and a vector of dims; got the shapes %v and %v",
					indices, dims)
			}
			s.Set(0, slices.Concat(dims, indices))
			return nil
		},
		Run: ops.Indices(n, n.Out[0], unravelIndices[int32], unravelIndices[int64]),
	}
}

func unravelIndices[I dense.Index](c *ops.Call) error {
	out, indices, dims := dense.Data[I](c.Out[0]), dense.Data[I](c.In[0]), dense.Data[I](c.In[1])
	if slices.Min(dims) < 1 {
		return ops.Invalidf("dims must be positive, and is %v", dims)
	}
	for i, index := range indices {
		rest := index
		for d, size := range slices.Backward(dims) {
			out[d*len(indices)+i], rest = rest%size, rest/size
		}
		if index < 0 || rest != 0 {
			return ops.Invalidf("the index %d is outside a tensor of shape %v", index, dims)
		}
	}
	return nil
}
