package variable

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels/indexed"
	"github.com/tenon-ml/tenon/internal/ops"
)

type (
	gatherShape func(params, indices dense.Shape) (dense.Shape, error)
	gatherInto  func(g *indexed.Gatherer, c *ops.Call, out, params, indices *dense.Tensor) error
)

func gather(n *ops.Node) ops.Kernel {
	batch := n.Int("batch_dims")
	return gatherer(n,
		func(params, indices dense.Shape) (dense.Shape, error) {
			return indexed.GatherShape(params, indices, batch, batch)
		},
		func(g *indexed.Gatherer, c *ops.Call, out, params, indices *dense.Tensor) error {
			return g.Gather(c, out, params, indices, batch, batch)
		})
}

func gatherNd(n *ops.Node) ops.Kernel {
	return gatherer(n, indexed.GatherNdShape, (*indexed.Gatherer).GatherNd)
}

// gatherer returns a kernel that reads straight from a variable, whose shape may change between runs.
func gatherer(n *ops.Node, shapeOf gatherShape, into gatherInto) ops.Kernel {
	bind := func() ops.Runner {
		g, from, to := indexed.NewGatherer(n), dense.AnyShape(), dense.AnyShape()
		lent := func(c *ops.Call, params *dense.Tensor) error {
			if !params.Shape().Equal(from) {
				shape, err := shapeOf(params.Shape(), c.In[1].Shape())
				if err != nil {
					return err
				}
				from, to = params.Shape(), shape
			}
			out, err := c.Alloc(0, to...)
			if err != nil {
				return err
			}
			return into(g, c, out, params, c.In[1])
		}
		return func(c *ops.Call) error {
			v, err := typedOperand(c, 0, n.Out[0])
			if err != nil {
				return err
			}
			return v.View(func(params *dense.Tensor) error { return lent(c, params) })
		}
	}
	return ops.Kernel{State: ops.ReadOnly, Shape: func(s *ops.Shapes) error {
		if s.Binding() {
			s.Bind(bind())
		}
		params := declaredShape(s, 0)
		if !params.HasRank() {
			return nil
		}
		shape, err := shapeOf(params, s.In(1))
		s.Set(0, shape)
		return err
	}}
}
