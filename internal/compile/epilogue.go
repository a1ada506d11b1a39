package compile

import (
	"math"
	"strings"
	"sync"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/kernels/conv"
	"github.com/tenon-ml/tenon/internal/kernels/elementwise"
	"github.com/tenon-ml/tenon/internal/kernels/matmul"
	"github.com/tenon-ml/tenon/internal/kernels/nn"
	"github.com/tenon-ml/tenon/internal/ops"
)

const (
	// A chain of elementwise ops alone is fused from this many elements. Below, it gains little, and is likely to be
	// arithmetic on coordinates that should round as it does in TensorFlow.
	leastBareChain = 4096
	// Such a chain's input may be exact, so that subtracting a large mean first loses nothing where
	// x·scale+shift would.
	largestBareShift = 64
)

// chain is a product, a convolution or a layer norm, and the elementwise ops after it that its kernel can apply.
// With no head, it is those ops alone.
type chain struct {
	head     *ir.Node
	source   *ir.Value // The head's result, or what the ops start from.
	channels int
	tail     *ir.Node // The last op that is more than a view.
	ops      int
	position int // Of its start in the block.

	affine
	bias     *ir.Value // A shift that only a run knows, such as one that is being trained. It excludes the affine.
	residual *ir.Value
	ops.Epilogue
}

// fuseEpilogues folds biases, batch norms, residual sums and activations into the kernels before them.
func fuseEpilogues(r *rewriter, block []*ir.Node) []*ir.Node {
	open, tails := map[*ir.Value]*chain{}, map[*ir.Node]*chain{}
	for position, n := range block {
		if !isFloat32(n) {
			continue
		}
		c := r.continued(n, open)
		if c == nil {
			c = r.started(n, position)
		}
		if c == nil {
			continue
		}
		if open[n.Out[0]] = c; n != c.head && n.Aliases == nil {
			delete(tails, c.tail)
			c.tail, tails[n] = n, c
			c.ops++
		}
	}
	inexact := sync.OnceValue(func() map[*ir.Value]bool { return r.inexactValues(block) })
	return each(func(r *rewriter, n *ir.Node) []*ir.Node {
		if c := tails[n]; c != nil && (c.head != nil || c.ops > 1 && inexact()[n.Out[0]]) {
			return r.fused(c)
		}
		return nil
	})(r, block)
}

// continued returns the chain that has taken n in, or nil. Of two that a sum joins, it tries the later first, whose
// result is still in the cache.
func (r *rewriter) continued(n *ir.Node, open map[*ir.Value]*chain) *chain {
	order := []int{0, 1}[:min(len(n.In), 2)]
	if len(order) == 2 && open[n.In[0]] != nil && open[n.In[1]] != nil && open[n.In[1]].position > open[n.In[0]].position {
		order = []int{1, 0}
	}
	for _, i := range order {
		v := n.In[i]
		if c := open[v]; c != nil && r.private(v) && v.Node.Guard == n.Guard && r.extend(c, n, i) {
			return c
		}
	}
	return nil
}

func (r *rewriter) started(n *ir.Node, position int) *chain {
	c := &chain{head: n, source: n.Out[0], channels: channelsOf(n.Out[0]), position: position}
	if c.channels <= 0 {
		return nil
	}
	switch n.Op {
	case "MatMul", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3", "Einsum":
		if len(n.In) == 2 && n.In[0].DType == c.source.DType && n.In[1].DType == c.source.DType {
			c.channels = weightChannels(n)
			return c
		}
	case "Conv2D", "Conv3D", "DepthwiseConv2dNative":
		if format := n.Kernel.Node.String("data_format"); format[len(format)-1] == 'C' {
			return c
		}
	case "LayerNorm":
		c.affine = affine{floats(n.In[1]), floats(n.In[2])}
		return c
	}
	if c.head = nil; n.Out[0].Shape.Len() < leastBareChain {
		return nil
	}
	for i, v := range n.In[:min(len(n.In), 2)] {
		if c.source = v; v.Const == nil && v.Shape.Equal(n.Out[0].Shape) && r.extendAffine(c, n, i) {
			return c
		}
	}
	return nil
}

// weightChannels returns how many elements of a product a bias may cover. An Einsum's weights may give it
// several trailing axes, such as heads and their width.
func weightChannels(n *ir.Node) int {
	out, channels := n.Out[0].Shape, channelsOf(n.Out[0])
	if n.Op != "Einsum" {
		return channels
	}
	operands, result, _ := strings.Cut(n.Kernel.Node.String("equation"), "->")
	left, right, _ := strings.Cut(operands, ",")
	axes := len(result) - len(strings.TrimRightFunc(result, func(label rune) bool {
		return label != '.' && strings.ContainsRune(right, label) && !strings.ContainsRune(left, label)
	}))
	return max(channels, out[len(out)-min(axes, len(out)):].Len())
}

// extend adds to a chain the node that takes its result as input i, if its kernel can do that.
func (r *rewriter) extend(c *chain, n *ir.Node, i int) bool {
	v, linear := n.In[i], !c.Clamp && c.Activation == nil
	if n.Aliases != nil {
		return i == 0 && isView(n) && c.source.Shape.Known()
	}
	if !v.Shape.Equal(n.Out[0].Shape) {
		return false
	}
	if linear && c.bias == nil && (r.extendAffine(c, n, i) || c.takeBias(n, i)) {
		return true
	}
	if c.head != nil && c.head.Op == "LayerNorm" || c.Activation != nil {
		return false
	}
	if n.Op == "Add" || n.Op == "AddV2" {
		other := n.In[1-i]
		fits := linear && c.residual == nil && v.Shape.Known() && other.Shape.Len() == v.Shape.Len() &&
			(c.head != nil || !c.isUniform()) // Otherwise the elementwise pass can take in more.
		if fits {
			c.residual = other
		}
		return fits
	}
	if low, high, ok := clampOf(n, i); ok {
		if c.Clamp {
			low, high = min(max(c.Low, low), high), min(max(c.High, low), high)
		}
		c.Clamp, c.Low, c.High = true, low, high
		return true
	}
	if c.Activation = r.activations[n]; c.Activation == nil {
		c.Activation, _ = elementwise.Activation(n.Kernel.Node)
	}
	return c.Activation != nil
}

func (r *rewriter) extendAffine(c *chain, n *ir.Node, i int) bool {
	a, ok := r.affineOf(n, i, c.channels)
	if !ok || a.scale != nil && c.residual != nil {
		return false
	}
	limit := math.Inf(1)
	if c.head == nil {
		limit = largestBareShift
	}
	if a = c.then(a); !a.tame(limit) {
		return false
	}
	c.affine = a
	return true
}

// takeBias adds a BiasAdd to a chain that is only a product so far.
func (c *chain) takeBias(n *ir.Node, i int) bool {
	if n.Op != "BiasAdd" || i != 0 || n.Kernel.Node.String("data_format") != "NHWC" || c.ops > 0 ||
		c.head == nil || !strings.Contains(c.head.Op, "MatMul") || !n.In[1].Shape.Equal(dense.Shape{c.channels}) {
		return false
	}
	c.bias = n.In[1]
	return true
}

// clampOf returns the bounds that a node puts on its input i.
func clampOf(n *ir.Node, i int) (low, high float32, ok bool) {
	infinity := float32(math.Inf(1))
	bound := func(i int) (float32, bool) {
		x, ok := scalar(n.In[i])
		return float32(x), ok && !math.IsNaN(x)
	}
	switch n.Op {
	case "Relu":
		return 0, infinity, true
	case "Relu6":
		return 0, 6, true
	case "Maximum":
		low, ok = bound(1 - i)
		return low, infinity, ok
	case "Minimum":
		high, ok = bound(1 - i)
		return -infinity, high, ok
	case "ClipByValue":
		low, hasLow := bound(1)
		high, hasHigh := bound(2)
		return low, high, i == 0 && hasLow && hasHigh && low <= high
	}
	return 0, 0, false
}

// fused returns the nodes that take the place of a chain's tail.
func (r *rewriter) fused(c *chain) []*ir.Node {
	var operands []*ir.Value
	if c.Scale = c.scale != nil; c.Scale {
		operands = append(operands, floatVector(c.scale))
	}
	if c.Shift = c.shift != nil; c.Shift {
		operands = append(operands, floatVector(c.shift))
	} else if c.Shift = c.bias != nil; c.Shift {
		operands = append(operands, c.bias)
	}
	if c.Residual = c.residual != nil; c.Residual {
		operands = append(operands, c.residual)
	}
	result := c.tail.Out[0]
	out := result
	if !out.Shape.Equal(c.source.Shape) {
		out = r.newFloats(c.source.Shape)
	}
	var n *ir.Node
	switch head := c.head; {
	case head == nil:
		n = makeNode(c.tail, "ScaleShift", nn.ScaleShift(c.Epilogue), out, append([]*ir.Value{c.source}, operands...)...)
		r.activations[n] = c.uniform()
	case head.Op == "LayerNorm":
		n = makeNode(head, head.Op, *head.Kernel, out, append(head.In[:1:1], operands...)...)
	default:
		build := matmul.Fused
		if head.Kernel.Node.Has("strides") {
			build = conv.Fused
		}
		n = makeNode(head, "Fused"+head.Op, build(head.Kernel.Node, c.Epilogue), out, append(head.In[:2:2], operands...)...)
		n.Fuses, r.fusions[n] = []*ir.Node{head}, fusion{head.Kernel.Node, c.Epilogue}
	}
	if out == result {
		return []*ir.Node{n}
	}
	return []*ir.Node{n, makeView(c.tail, result, out)}
}
