package gradients

import (
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op/raw"
)

func addActivations(t table) {
	t.add("Relu Relu6 Elu Selu", func(c *Call) []*eager.Handle {
		return []*eager.Handle{execute(c.S, c.Node.Op()+"Grad", c.Up[0], c.Out[0])}
	})
	t.add("Softplus", func(c *Call) []*eager.Handle {
		return []*eager.Handle{raw.Mul(c.S, c.Up[0], raw.Sigmoid(c.S, c.In[0]))}
	})
	t.add("LeakyRelu Softsign", func(c *Call) []*eager.Handle {
		return []*eager.Handle{c.sibling(c.Node.Op()+"Grad", c.Up[0], c.In[0])}
	})
	t.add("ReluGrad Relu6Grad LeakyReluGrad", activationGradRule(func(c *Call) *eager.Handle {
		return zerosLike(c.S, c.In[1])
	}))
	t.add("EluGrad SeluGrad", activationGradRule(func(c *Call) *eager.Handle {
		s := c.S
		return raw.SelectV2(s, raw.Less(s, c.In[1], 0), raw.Mul(s, c.Up[0], c.In[0]), 0)
	}))
	t.add("SoftplusGrad", activationGradRule(func(c *Call) *eager.Handle {
		s := c.S
		return raw.SigmoidGrad(s, raw.Sigmoid(s, c.In[1]), raw.Mul(s, c.Up[0], c.In[0]))
	}))
	t.add("SoftsignGrad", activationGradRule(func(c *Call) *eager.Handle {
		s, x := c.S, c.In[1]
		slope := raw.RealDiv(s, raw.Sign(s, x), raw.AddV2(s, raw.Abs(s, x), 1))
		return raw.Mul(s, raw.Mul(s, c.Up[0], c.Out[0]), raw.Mul(s, slope, -2))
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
