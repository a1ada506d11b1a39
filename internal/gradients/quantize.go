package gradients

import "github.com/tenon-ml/tenon/eager"

// addQuantizers has rules that let a gradient pass through rounding, as if there were none.
func addQuantizers(t table) {
	t.add("QuantizeAndDequantize QuantizeAndDequantizeV2 QuantizeAndDequantizeV3",
		func(c *Call) []*eager.Handle { return c.Up })
	t.add("FakeQuantWithMinMaxArgs", func(c *Call) []*eager.Handle {
		return c.siblings("FakeQuantWithMinMaxArgsGradient", c.Up[0], c.In[0])
	})
	t.add("FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel", func(c *Call) []*eager.Handle {
		return c.siblings(c.Node.Op()+"Gradient", c.Up[0], c.In[0], c.In[1], c.In[2])
	})
	t.add("QuantizeAndDequantizeV4", func(c *Call) []*eager.Handle {
		return c.siblings("QuantizeAndDequantizeV4Grad", c.Up[0], c.In[0], c.In[1], c.In[2])
	})
	t.add("QuantizeAndDequantizeV4Grad", func(c *Call) []*eager.Handle {
		return c.siblings(c.Node.Op(), c.Upstream(0), c.In[1], c.In[2], c.In[3])[:1]
	})
}
