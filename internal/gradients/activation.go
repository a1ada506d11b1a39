package gradients

import "github.com/tenon-ml/tenon/eager"

func addActivations(t table) {
	t.add("Relu Relu6 Elu Selu", func(c *Call) []*eager.Handle {
		return []*eager.Handle{execute(c.S, c.Node.Op()+"Grad", c.Up[0], c.Out[0])}
	})
	t.add("LeakyRelu Softplus Softsign", func(c *Call) []*eager.Handle {
		name := c.Node.Op() + "Grad"
		if name == "SoftplusGrad" { // As a product it has derivatives of every order.
			return []*eager.Handle{execute(c.S, "Mul", c.Up[0], execute(c.S, "Sigmoid", c.In[0]))}
		}
		return []*eager.Handle{c.sibling(name, c.Up[0], c.In[0])}
	})
	t.add("ReluGrad Relu6Grad LeakyReluGrad", activationGradRule(func(c *Call) *eager.Handle {
		return zerosLike(c.S, c.In[1])
	}))
	t.add("EluGrad SeluGrad", activationGradRule(func(c *Call) *eager.Handle {
		s := c.S
		return execute(s, "SelectV2", execute(s, "Less", c.In[1], 0), execute(s, "Mul", c.Up[0], c.In[0]), 0)
	}))
	t.add("SoftplusGrad", activationGradRule(func(c *Call) *eager.Handle {
		s := c.S
		return execute(s, "SigmoidGrad", execute(s, "Sigmoid", c.In[1]), execute(s, "Mul", c.Up[0], c.In[0]))
	}))
	t.add("SoftsignGrad", activationGradRule(func(c *Call) *eager.Handle {
		s, x := c.S, c.In[1]
		slope := execute(s, "RealDiv", execute(s, "Sign", x), execute(s, "AddV2", execute(s, "Abs", x), 1))
		return execute(s, "Mul", execute(s, "Mul", c.Up[0], c.Out[0]), execute(s, "Mul", slope, -2))
	}))

	t.add("BiasAdd BiasAddV1", func(c *Call) []*eager.Handle {
		return partials{
			func() *eager.Handle { return c.Up[0] },
			func() *eager.Handle { return c.sibling("BiasAddGrad", c.Up[0]) },
		}.of(c)
	})
	t.add("BiasAddGrad", func(c *Call) []*eager.Handle {
		return []*eager.Handle{c.sibling("BiasAdd", zerosLike(c.S, c.In[0]), c.Up[0])}
	})
}

// activationGradRule is the rule of an op that multiplies its first input by a function of its second.
func activationGradRule(second func(c *Call) *eager.Handle) Rule {
	return func(c *Call) []*eager.Handle {
		return partials{
			func() *eager.Handle { return c.sibling(c.Node.Op(), c.Up[0], c.In[1]) },
			func() *eager.Handle { return second(c) },
		}.of(c)
	}
}
