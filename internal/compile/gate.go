package compile

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/kernels/conv"
)

// leastGatedPixels is how large an image must be to pay for reading the weights by itself.
const leastGatedPixels = 36

// foldGate lets a pointwise convolution apply the factors of squeeze-and-excite, one for each channel of each image.
func foldGate(r *rewriter, n *ir.Node) []*ir.Node {
	if len(n.In) < 2 || !r.private(n.In[0]) {
		return nil
	}
	product := producer(n.In[0], "Mul")
	if product == nil {
		return nil
	}
	c := r.convolutionOf(n)
	if c == nil || !c.CanProject() || c.H.In*c.W.In < leastGatedPixels {
		return nil
	}
	for i, image := range product.In {
		gate := product.In[1-i]
		if image.Shape.Equal(n.In[0].Shape) && gate.Shape.Equal(dense.Shape{c.Batch, 1, 1, c.InChannels}) {
			in := slices.Concat([]*ir.Value{image, gate}, n.In[1:])
			gated := makeNode(n, "GatedConv2D", conv.Gated(c.Layer), n.Out[0], in...)
			gated.Fuses = []*ir.Node{n}
			return []*ir.Node{gated}
		}
	}
	return nil
}
