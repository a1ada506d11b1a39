package array

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/variant"
)

func zerosLike(n *ops.Node) ops.Kernel {
	k := ops.Kernel{Shape: ops.SameShape, AnyRank: true, Run: zeroOutput}
	switch n.Out[0] {
	case dense.Resource:
		n.Unsupported(dense.Resource)
	case dense.Variant:
		k.Run = zeroVariants
	default:
		k.InPlace = true
	}
	return k
}

func zeroOutput(c *ops.Call) error {
	c.Out[0].Zero()
	return nil
}

func zeroVariants(c *ops.Call) error {
	zeros, err := variant.Zeros(c.In[0], c.Spend)
	if err == nil {
		c.Out[0].CopyFrom(zeros)
	}
	return err
}

func onesLike(n *ops.Node) ops.Kernel {
	one := zeroOf(n.Out[0])
	one.SetFloat(0, 1)
	return ops.Kernel{Shape: ops.SameShape, AnyRank: true, InPlace: true, Run: func(c *ops.Call) error {
		c.Out[0].Fill(one, 0)
		return nil
	}}
}

// empty gives zeros even without init, so that no result depends on what memory held before.
func empty(*ops.Node) ops.Kernel {
	return ops.Kernel{State: ops.Pure, Run: zeroOutput, Shape: func(s *ops.Shapes) error {
		shape, err := s.ShapeFrom(0)
		s.Set(0, shape)
		return err
	}}
}
