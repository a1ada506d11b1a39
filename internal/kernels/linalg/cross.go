package linalg

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

func cross(n *ops.Node) ops.Kernel {
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			shape, ok := s.In(0).Merge(s.In(1))
			if !ok || len(shape) == 0 {
				return ops.Invalidf("a and b must be vectors of one shape, and are %v and %v", s.In(0), s.In(1))
			}
			if !dense.SizesAgree(shape[len(shape)-1], 3) {
				return status.Errorf(status.FailedPrecondition, "the shape must end in 3, and is %v", shape)
			}
			s.Set(0, shape)
			return nil
		},
		Run: ops.Reals[ops.Runner](n, n.In[0], crossProducts[float32], crossProducts[float64],
			crossProducts[uint8], crossProducts[uint16], crossProducts[uint32], crossProducts[uint64],
			crossProducts[uint8], crossProducts[uint16], crossProducts[uint32], crossProducts[uint64]),
	}
}

//nolint:unconvert // The conversions keep Go from fusing the products.
func crossProducts[T dense.Real](c *ops.Call) error {
	a, b := dense.Data[T](c.In[0]), dense.Data[T](c.In[1])
	for out := dense.Data[T](c.Out[0]); len(out) > 0; a, b, out = a[3:], b[3:], out[3:] {
		// If one product were fused, parallel vectors would not give zero.
		out[0], out[1], out[2] = T(a[1]*b[2])-T(a[2]*b[1]), T(a[2]*b[0])-T(a[0]*b[2]), T(a[0]*b[1])-T(a[1]*b[0])
	}
	return nil
}
