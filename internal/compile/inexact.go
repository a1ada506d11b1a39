package compile

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/ir"
)

// sums reports whether n's result depends on the order of its arithmetic, so that no model can rely on its last bit.
func sums(n *ir.Node) bool {
	switch n.Op {
	case "MatMul", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3", "Einsum", "Conv2D", "Conv3D", "DepthwiseConv2dNative",
		"Conv2DBackpropInput", "FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3", "LayerNorm":
		return n.Kind == ir.Compute
	}
	return false
}

// inexactValues returns the values of a block whose rounding is free: those that come from a sum, and those that only
// sums read. Any other may be meant to be exact, as (x-least)/range is 0 at the least x, and its root a number.
func (r *rewriter) inexactValues(block []*ir.Node) map[*ir.Value]bool {
	inexact := map[*ir.Value]bool{}
	for _, n := range block {
		if isFloat32(n) && (sums(n) || slices.ContainsFunc(n.In, func(v *ir.Value) bool { return inexact[v] })) {
			for _, v := range n.Out {
				inexact[v] = true
			}
		}
	}
	summed := map[*ir.Value]int{} // How many of a value's uses end in a sum.
	onlySummed := func(v *ir.Value) bool { return v.Const == nil && v.ID < len(r.uses) && summed[v] == r.uses[v.ID] }
	for _, n := range slices.Backward(block) {
		moves := isFloat32(n) && len(n.Out) == 1 && (n.Op == "Pad" || n.Aliases != nil)
		if sums(n) || moves && onlySummed(n.Out[0]) {
			for _, v := range n.In {
				if summed[v]++; onlySummed(v) {
					inexact[v] = true
				}
			}
		}
	}
	return inexact
}
