package gradients

import (
	"strings"

	"github.com/tenon-ml/tenon/eager"
)

func addPools(t table) {
	t.add("AvgPool AvgPool3D", func(c *Call) []*eager.Handle {
		return []*eager.Handle{c.sibling(c.Node.Op()+"Grad", shapeOf(c.S, c.In[0]), c.Up[0])}
	})
	t.add("AvgPoolGrad AvgPool3DGrad", func(c *Call) []*eager.Handle {
		return []*eager.Handle{nil, c.sibling(strings.TrimSuffix(c.Node.Op(), "Grad"), c.Up[0])}
	})
	addMaxPool(t, "MaxPool", "MaxPoolGrad", "MaxPoolGradGrad")
	addMaxPool(t, "MaxPoolV2", "MaxPoolGradV2", "MaxPoolGradGradV2")
	addMaxPool(t, "MaxPool3D", "MaxPool3DGrad", "MaxPool3DGradGrad")

	t.add("MaxPoolWithArgmax", func(c *Call) []*eager.Handle {
		return []*eager.Handle{c.sibling("MaxPoolGradWithArgmax", c.In[0], c.Up[0], c.Out[1])}
	})
	withArgmax := func(transpose string) Rule {
		return func(c *Call) []*eager.Handle {
			return partials{
				c.zerosFor(0),
				func() *eager.Handle { return c.sibling(transpose, c.In[0], c.Up[0], c.In[2]) },
			}.of(c)
		}
	}
	t.add("MaxPoolGradWithArgmax", withArgmax("MaxPoolGradGradWithArgmax"))
	t.add("MaxPoolGradGradWithArgmax", withArgmax("MaxPoolGradWithArgmax"))
}

// addMaxPool takes a pool, the op that carries gradients from windows to their winners, and its transpose.
func addMaxPool(t table, pool, spread, collect string) {
	run := func(c *Call, name string, image, pooled *eager.Handle, window []*eager.Handle) *eager.Handle {
		operands := []eager.Operand{image, pooled, c.Up[0]}
		for _, h := range window {
			operands = append(operands, h)
		}
		return c.sibling(name, operands...)
	}
	higher := func(transpose string) Rule {
		return func(c *Call) []*eager.Handle {
			return partials{
				c.zerosFor(0), c.zerosFor(1),
				func() *eager.Handle { return run(c, transpose, c.In[0], c.In[1], c.In[3:]) },
			}.of(c)
		}
	}
	t.add(pool, func(c *Call) []*eager.Handle {
		return []*eager.Handle{run(c, spread, c.In[0], c.Out[0], c.In[1:])}
	})
	t.add(spread, higher(collect))
	t.add(collect, higher(spread))
}
