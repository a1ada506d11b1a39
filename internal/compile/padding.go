package compile

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/kernels"
	"github.com/tenon-ml/tenon/internal/ops"
)

// foldPadding lets a convolution or a max pool do the work of a Pad before it.
func foldPadding(r *rewriter, n *ir.Node) []*ir.Node {
	if n.Op != "Conv2D" && n.Op != "DepthwiseConv2dNative" && n.Op != "MaxPool" {
		return nil
	}
	op, pad := n.Kernel.Node, producer(n.In[0], "Pad")
	if pad == nil || pad.In[1].Const == nil || pad.In[0].Shape.Len() <= 0 || !r.private(n.In[0]) ||
		op.String("padding") != "VALID" || op.String("data_format") != "NHWC" {
		return nil
	}
	amounts := pad.In[1].Const.Tensor().Ints()
	if len(amounts) != 8 || slices.Max(amounts[:2]) > 0 || slices.Max(amounts[6:]) > 0 {
		return nil
	}
	if n.Op == "MaxPool" {
		// A pool ignores its own padding. Zeros make no difference if each window has an element, and none is negative.
		window := op.Ints("ksize")
		if producer(pad.In[0], "Relu", "Relu6") == nil ||
			slices.Max(amounts[2:4]) >= window[1] || slices.Max(amounts[4:6]) >= window[2] {
			return nil
		}
	}
	padded, err := op.With(ops.Attrs{"padding": "EXPLICIT", "explicit_paddings": amounts})
	if err != nil {
		return nil
	}
	k, err := kernels.Registry().Build(padded)
	if err != nil {
		return nil
	}
	n.Kernel, n.In[0] = k, pad.In[0]
	return []*ir.Node{n}
}
