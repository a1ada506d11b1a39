package gradients

import "github.com/tenon-ml/tenon/eager"

func addConvolutions(t table) {
	convolution{"Conv2D", "Conv2DBackpropInput", "Conv2DBackpropFilter"}.add(t)
	convolution{"Conv3D", "Conv3DBackpropInputV2", "Conv3DBackpropFilterV2"}.add(t)
	convolution{
		"DepthwiseConv2dNative", "DepthwiseConv2dNativeBackpropInput", "DepthwiseConv2dNativeBackpropFilter",
	}.add(t)
	t.add("Dilation2D", func(c *Call) []*eager.Handle {
		return partials{
			func() *eager.Handle { return c.sibling("Dilation2DBackpropInput", c.In[0], c.In[1], c.Up[0]) },
			func() *eager.Handle { return c.sibling("Dilation2DBackpropFilter", c.In[0], c.In[1], c.Up[0]) },
		}.of(c)
	})
}

// convolution names three bilinear ops that tie an image, a filter and a result together. Each makes one of these from
// the other two, and so they are each other's gradients.
type convolution struct{ result, image, filter string }

func (k convolution) add(t table) {
	t.add(k.result, func(c *Call) []*eager.Handle {
		image, filter, result := c.In[0], c.In[1], c.Up[0]
		return partials{
			func() *eager.Handle { return c.sibling(k.image, shapeOf(c.S, image), filter, result) },
			func() *eager.Handle { return c.sibling(k.filter, image, shapeOf(c.S, filter), result) },
		}.of(c)
	})
	t.add(k.image, func(c *Call) []*eager.Handle {
		image, filter, result := c.Up[0], c.In[1], c.In[2]
		return partials{
			nil,
			func() *eager.Handle { return c.sibling(k.filter, image, shapeOf(c.S, filter), result) },
			func() *eager.Handle { return c.sibling(k.result, image, filter) },
		}.of(c)
	})
	t.add(k.filter, func(c *Call) []*eager.Handle {
		image, filter, result := c.In[0], c.Up[0], c.In[2]
		return partials{
			func() *eager.Handle { return c.sibling(k.image, shapeOf(c.S, image), filter, result) },
			nil,
			func() *eager.Handle { return c.sibling(k.result, image, filter) },
		}.of(c)
	})
}
