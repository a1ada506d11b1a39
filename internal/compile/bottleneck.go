package compile

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/kernels/conv"
)

// fuseBottlenecks makes one node of a depthwise convolution, the convolution before it, and either the pointwise one
// after it or the mean of its result.
func fuseBottlenecks(r *rewriter, block []*ir.Node) []*ir.Node {
	var readers imageReaders
	replaced := map[*ir.Node][]*ir.Node{}
	for _, n := range block {
		if n.Op != "DepthwiseConv2dNative" && n.Op != "FusedDepthwiseConv2dNative" {
			continue
		}
		if middle := r.convolutionOf(n); middle != nil && middle.CanBeBanded() {
			if readers == nil {
				readers = readersOf(block)
			}
			r.bottleneck(middle, readers, replaced)
		}
	}
	return each(func(_ *rewriter, n *ir.Node) []*ir.Node { return replaced[n] })(r, block)
}

// bottleneck records the nodes that take the places of a depthwise convolution and its neighbours, if it has any.
func (r *rewriter) bottleneck(middle *convolution, readers imageReaders, replaced map[*ir.Node][]*ir.Node) {
	n := middle.node
	var expand, project *conv.Layer
	var mean *ir.Node
	in, parts := n.In, []*ir.Node{n}
	if c := r.convolutionOf(n.In[0].Node); c != nil && c.CanExpand() && r.private(n.In[0]) &&
		c.node.Guard == n.Guard && slices.Contains(readers[c.node.In[0]], c.node) {
		expand, in, parts = c.Layer, slices.Concat(c.node.In, n.In[1:]), []*ir.Node{c.node, n}
	}
	for _, reader := range readers[n.Out[0]] {
		if reader.Guard != n.Guard {
			continue
		}
		if c := r.convolutionOf(reader); c != nil && c.CanProject() && r.private(n.Out[0]) {
			project, in, parts = c.Layer, slices.Concat(in, reader.In[1:]), append(parts, reader)
		} else if isImageMean(reader) {
			mean = reader
		}
	}
	if expand == nil && project == nil && mean == nil {
		return
	}
	var means dense.Shape
	if mean != nil {
		means = mean.Out[0].Shape
	}
	last := parts[len(parts)-1]
	fused := makeNode(n, "Bottleneck", conv.Bottleneck(expand, middle.Layer, project, means), last.Out[0], in...)
	fused.Fuses = parts
	if replaced[last] = []*ir.Node{fused}; mean != nil {
		addOutputs(fused, mean.Out[0])
		replaced[mean] = []*ir.Node{}
	}
}

// isImageMean reports whether n averages a batch of channels-last images over their height and width.
func isImageMean(n *ir.Node) bool {
	if n.Op != "Mean" || n.Aliases != nil || n.In[1].Const == nil || !n.Out[0].Shape.Known() {
		return false
	}
	var reduced [4]bool
	for _, axis := range n.In[1].Const.Tensor().Ints() {
		reduced[axis&3] = true
	}
	return reduced == [4]bool{false, true, true, false}
}
