package compile

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/ops"
)

// fuseDilation makes one dilated convolution of a plain one between SpaceToBatchND and BatchToSpaceND. Over a single
// spatial axis, exports put the convolution between reshapes that add and drop a height of one.
func fuseDilation(r *rewriter, n *ir.Node) []*ir.Node {
	if n.Op != "BatchToSpaceND" || n.In[1].Const == nil || n.In[2].Const == nil || n.Out[0].Shape.Len() <= 0 {
		return nil
	}
	source := r.viewed(n.In[0])
	c := r.convolutionOf(source.Node)
	if c == nil || !r.private(source) {
		return nil
	}
	split := producer(r.viewed(c.node.In[0]), "SpaceToBatchND")
	if split == nil || split.In[1].Const == nil || split.In[2].Const == nil || split.In[0].Shape.Len() <= 0 {
		return nil
	}
	ints := func(v *ir.Value) []int { return v.Const.Tensor().Ints() }
	rates, pads, crops := ints(split.In[1]), ints(split.In[2]), ints(n.In[2])
	if !slices.Equal(rates, ints(n.In[1])) || len(rates) > 2 || split.In[0].Shape.Rank() != len(rates)+2 ||
		n.In[0].Shape.Rank() != len(rates)+2 || len(rates) == 0 ||
		!asImages(split.Out[0].Shape).Equal(c.node.In[0].Shape) || !asImages(n.In[0].Shape).Equal(source.Shape) {
		return nil
	}
	if len(rates) == 1 {
		rates, pads, crops = append([]int{1}, rates...), append([]int{0, 0}, pads...), append([]int{0, 0}, crops...)
	}
	margins := make([]int, 8)
	for i := range pads {
		margins[2+i] = pads[i] - crops[i]
	}
	if slices.Min(margins) < 0 || !c.IsPlain() {
		return nil
	}
	image := makeView(n, r.newFloats(asImages(split.In[0].Shape)), split.In[0])
	dilated := r.makeOp(c.node, c.node.Op, ops.Attrs{
		"strides": []int{1, 1, 1, 1}, "dilations": []int{1, rates[0], rates[1], 1},
		"padding": "EXPLICIT", "explicit_paddings": margins,
	}, image.Out[0], c.node.In[1])
	if dilated == nil || !dilated.Out[0].Shape.Equal(asImages(n.Out[0].Shape)) {
		return nil
	}
	dilated.Guard = n.Guard
	return []*ir.Node{image, dilated, makeView(n, n.Out[0], dilated.Out[0])}
}

// viewed returns the value that v is a view of, if nothing else reads it on the way, and otherwise v.
func (r *rewriter) viewed(v *ir.Value) *ir.Value {
	for r.private(v) && v.Node.Kind == ir.Compute && isView(v.Node) {
		v = v.Node.In[0]
	}
	return v
}

// asImages gives a batch of sequences a height of one.
func asImages(shape dense.Shape) dense.Shape {
	if len(shape) == 3 {
		return dense.Shape{shape[0], 1, shape[1], shape[2]}
	}
	return shape
}
