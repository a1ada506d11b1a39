package compile

import (
	"strings"

	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/kernels/conv"
	"github.com/tenon-ml/tenon/internal/ops"
)

// fusion is what a node with an epilogue was made of.
type fusion struct {
	op       *ops.Node
	epilogue ops.Epilogue
}

// convolution is a node that convolves images of a known shape with a constant. Its inputs are the image, the filter,
// and the operands of its epilogue.
type convolution struct {
	*conv.Layer
	node *ir.Node
	op   *ops.Node
}

// convolutionOf describes n, which may be nil, or returns nil.
func (r *rewriter) convolutionOf(n *ir.Node) *convolution {
	if n == nil || !isFloat32(n) {
		return nil
	}
	op := strings.TrimPrefix(n.Op, "Fused")
	if op != "Conv2D" && op != "DepthwiseConv2dNative" || n.In[1].Const == nil {
		return nil
	}
	f, fused := r.fusions[n]
	if !fused {
		f.op = n.Kernel.Node
	}
	layer := conv.NewLayer(f.op, f.epilogue, n.In[0].Shape, n.In[1].Shape)
	if layer == nil {
		return nil
	}
	return &convolution{layer, n, f.op}
}

// imageReaders lists the nodes of a block that have each image as their first input.
type imageReaders map[*ir.Value][]*ir.Node

func readersOf(block []*ir.Node) imageReaders {
	readers := make(imageReaders, len(block))
	for _, n := range block {
		if n.Kind == ir.Compute && len(n.In) > 0 && n.In[0].Shape.Rank() == 4 {
			readers[n.In[0]] = append(readers[n.In[0]], n)
		}
	}
	return readers
}

// remake returns a node for a convolution whose axes have been changed, or nil if the op doesn't take them.
func (r *rewriter) remake(c *convolution, in []*ir.Value) *ir.Node {
	h, w := &c.H, &c.W
	plain := r.makeOp(c.node, c.op.Op(), ops.Attrs{
		"strides": []int{1, h.Stride, w.Stride, 1}, "dilations": []int{1, h.Dilation, w.Dilation, 1},
		"padding": "EXPLICIT", "explicit_paddings": []int{0, 0, h.Pad, h.PadAfter(), w.Pad, w.PadAfter(), 0, 0},
	}, in[:2:2]...)
	if plain == nil {
		return nil
	}
	n := makeNode(c.node, c.node.Op, conv.Fused(plain.Kernel.Node, c.Epilogue), plain.Out[0], in...)
	n.Fuses, r.fusions[n] = []*ir.Node{plain}, fusion{plain.Kernel.Node, c.Epilogue}
	return n
}
