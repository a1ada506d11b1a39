package gradients

import (
	"math"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/op/raw"
)

// aligned returns h, which has the shape of a reduction's result, so that it broadcasts against the operand.
func (c *Call) aligned(h *eager.Handle) *eager.Handle {
	if c.Node.Bool("keep_dims") || staticShape(c.Out[0]).Rank() == 0 {
		return h
	}
	return keptAxes(c.S, h, c.In[0], c.In[1])
}

func addReductions(t table) {
	t.add("Sum", only(0, func(c *Call, g *eager.Handle) *eager.Handle {
		return broadcastLike(c.S, c.aligned(g), c.In[0])
	}))
	t.add("Mean", only(0, func(c *Call, g *eager.Handle) *eager.Handle {
		return broadcastLike(c.S, c.aligned(raw.RealDiv(c.S, g, reducedCount(c))), c.In[0])
	}))
	// Ties share the gradient equally.
	t.add("Max Min", only(0, func(c *Call, g *eager.Handle) *eager.Handle {
		s := c.S
		chosen := castLike(s, execute(s, "Equal", c.In[0], c.aligned(c.Out[0])), g)
		return raw.Mul(s, chosen, raw.RealDiv(s, c.aligned(g), sumOver(s, chosen, c.In[1], true)))
	}))
	t.add("EuclideanNorm", only(0, func(c *Call, g *eager.Handle) *eager.Handle {
		return raw.Mul(c.S, c.In[0], c.aligned(raw.RealDiv(c.S, g, c.Out[0])))
	}))
	t.add("Prod", only(0, func(c *Call, g *eager.Handle) *eager.Handle {
		return raw.Mul(c.S, c.aligned(g), conjugate(c.S, productOfOthers(c.S, c.In[0], c.In[1])))
	}))
	addScans(t)
}

// reducedCount returns how many elements go into each of a reduction's results, in their dtype.
func reducedCount(c *Call) *eager.Handle {
	s, x, shape := c.S, c.In[0], staticShape(c.In[0])
	if axes, ok := staticAxes(c.In[1], shape); ok {
		if count := dense.Shape(pick(shape, axes)).Len(); count >= 0 {
			return s.HandleAs(count, x.DType())
		}
	}
	sizes := execute(s, "GatherV2", shapeAs(s, x, dense.Int64), flattened(s, frontAxes(s, c.In[1], x)), 0)
	return castLike(s, execute(s, "Prod", sizes, 0), x)
}

// productOfOthers gives each element the product of the others that it is reduced with. It doesn't divide, so that
// zeros do no harm.
func productOfOthers(s *eager.Scope, x, axes *eager.Handle) *eager.Handle {
	along := func(x *eager.Handle, axis int) *eager.Handle {
		return raw.Mul(s, scan(s, "Cumprod", x, axis, true, false), scan(s, "Cumprod", x, axis, true, true))
	}
	if static, ok := staticAxes(axes, staticShape(x)); ok && len(static) == 1 {
		return along(x, static[0])
	}
	reduced := flattened(s, frontAxes(s, axes, x))
	rest, sizes := execute(s, "ListDiff", axesOf(s, x), reduced), shapeOf(s, x)
	count := func(axes *eager.Handle) *eager.Handle {
		return execute(s, "Prod", execute(s, "GatherV2", sizes, axes, 0), 0)
	}
	order := joined(s, reduced, rest)
	moved := raw.Transpose(s, x, order)
	others := along(raw.Reshape(s, moved, vectorOf(s, count(reduced), count(rest))), 0)
	return reshapeLike(s, raw.Transpose(s, reshapeLike(s, others, moved), raw.InvertPermutation(s, order)), x)
}

func scan(s *eager.Scope, op string, x, axis eager.Operand, exclusive, reverse bool) *eager.Handle {
	return s.Execute(nil, op, []eager.Operand{x, axis},
		eager.Attr{Name: "exclusive", Value: exclusive}, eager.Attr{Name: "reverse", Value: reverse})[0]
}

func addScans(t table) {
	backwards := func(c *Call, op string, h *eager.Handle) *eager.Handle {
		return scan(c.S, op, h, c.In[1], c.Node.Bool("exclusive"), !c.Node.Bool("reverse"))
	}
	t.add("Cumsum", only(0, func(c *Call, g *eager.Handle) *eager.Handle { return backwards(c, "Cumsum", g) }))
	// As in TensorFlow, an element that is zero gets zero.
	t.add("Cumprod", only(0, func(c *Call, g *eager.Handle) *eager.Handle {
		return raw.DivNoNan(c.S, backwards(c, "Cumsum", raw.Mul(c.S, c.Out[0], g)), c.In[0])
	}))
	// This stays among logarithms, so the positive and the negative gradients go apart.
	t.add("CumulativeLogsumexp", only(0, func(c *Call, g *eager.Handle) *eager.Handle {
		s := c.S
		ofPositive := func(g *eager.Handle) *eager.Handle {
			logarithm := raw.SelectV2(s, raw.Greater(s, g, 0), raw.Log(s, g), lowestFinite(core(g).DType()))
			later := backwards(c, "CumulativeLogsumexp", raw.Sub(s, logarithm, c.Out[0]))
			return raw.Exp(s, raw.AddV2(s, later, c.In[0]))
		}
		return raw.Sub(s, ofPositive(g), ofPositive(raw.Neg(s, g)))
	}))
}

func lowestFinite(dtype dense.DType) float64 {
	switch dtype {
	case dense.Float16:
		return -0x1.ffcp15
	case dense.Bfloat16:
		return -0x1.fep127
	case dense.Float32:
		return -math.MaxFloat32
	}
	return -math.MaxFloat64
}
