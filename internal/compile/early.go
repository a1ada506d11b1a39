package compile

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/ir"
)

// summarisers are what the gradients of weights are made of. None can fail once its shapes are known.
var summarisers = []string{
	"MatMul", "BatchMatMulV2", "Conv2DBackpropFilter", "DepthwiseConv2dNativeBackpropFilter", "BiasAddGrad", "Sum", "Mul",
}

// summariseEarly moves the gradients of weights up to where their operands are made. Nothing asks for them until the
// updates, and by then those operands would have left the cache, and all have been alive at once.
func summariseEarly(_ *rewriter, block []*ir.Node) []*ir.Node {
	first := slices.IndexFunc(block, func(n *ir.Node) bool { return n.Kind == ir.Compute && n.Kernel.Writes() })
	if first < 0 {
		return block
	}
	// An anchor is a node that stays. Each of the others goes behind the last anchor that it depends on.
	anchors, behind := make(map[*ir.Node]int, len(block)), map[int][]*ir.Node{}
	for i, n := range block {
		if anchors[n] = i; i < first || !canRunEarly(n) {
			behind[i] = append(behind[i], n)
			continue
		}
		last := -1
		for _, v := range n.In {
			if at, ok := anchors[v.Node]; ok {
				last = max(last, at)
			}
		}
		if last >= 0 {
			anchors[n] = last
		}
		behind[anchors[n]] = append(behind[anchors[n]], n)
	}
	ordered := make([]*ir.Node, 0, len(block))
	for i := range block {
		ordered = append(ordered, behind[i]...)
	}
	return ordered
}

// canRunEarly reports whether n is a view, or a summariser whose result is smaller than its computed operands.
func canRunEarly(n *ir.Node) bool {
	if !isFloat32(n) || n.Guard != nil || !n.Out[0].Shape.Known() {
		return false
	}
	if n.Aliases != nil {
		return true
	}
	freed := 0
	for _, v := range n.In {
		if v.Const == nil && (v.DType != n.Out[0].DType || !v.Shape.Known()) {
			return false
		} else if v.Const == nil {
			freed += v.Shape.Len()
		}
	}
	return slices.Contains(summarisers, n.Op) && n.Out[0].Shape.Len() < freed
}
