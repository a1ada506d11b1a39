package compile

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/kernels/matmul"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// leastQueries is how many pay for packing the keys and the values.
const leastQueries = 4

// attention is a match in progress, which goes from the second product back to the first.
type attention struct {
	matmul.Attention
	guard    *ir.Value
	operands []*ir.Value // Of the adjustments.
	first    *ir.Node
}

// fuseAttention makes one node of two products with a softmax between them, the scales and masks around that, and the
// transposes that split and join the heads. The scores then never leave the cache.
func fuseAttention(r *rewriter, block []*ir.Node) []*ir.Node {
	if !slices.ContainsFunc(block, func(n *ir.Node) bool { return n.Op == "Softmax" }) {
		return block
	}
	transposes, replaced := r.lateTransposes(block), map[*ir.Node][]*ir.Node{}
	for _, n := range block {
		tensors, ok := labelsOf(n)
		if !ok {
			continue
		}
		last := n
		if t := transposes[n.Out[0]]; t != nil {
			last, tensors[2] = t, tensors[2].transposed(t)
		}
		for i := 0; i < 2 && replaced[last] == nil; i++ {
			replaced[last] = r.attention(n, tensors[i], tensors[1-i].untransposed(), tensors[2])
		}
	}
	return each(func(_ *rewriter, n *ir.Node) []*ir.Node { return replaced[n] })(r, block)
}

// attention returns the node that computes result, if the product second takes its weights from a softmax of scores.
func (r *rewriter) attention(second *ir.Node, weights, values, result labelled) []*ir.Node {
	rank, width := len(weights.labels), result.without(weights.labels)
	if rank < 2 || weights.Shape[rank-2] < leastQueries || len(width) != 1 || len(result.labels) != rank {
		return nil
	}
	query, key := weights.labels[rank-2], weights.labels[rank-1]
	if result.has(key) || !values.has(key) || values.has(query) || values.without(weights.labels) != width ||
		result.labels[rank-1] != width[0] || result.Shape[:rank-1].Len() != weights.Shape[:rank-1].Len() {
		return nil
	}
	a := attention{guard: second.Guard, Attention: matmul.Attention{
		Scores: weights.Shape, Result: result.Shape, Width: values.size(width[0]), ValueStep: values.stride(width[0]),
		ValueStrides: values.strides(weights.labels), ResultStrides: result.strides(weights.labels),
	}}
	softmax := producer(a.adjusted(r, weights.Value), "Softmax")
	if softmax == nil || !a.owns(r, softmax.Out[0]) {
		return nil
	}
	after := len(a.Adjustments)
	queries, keys, ok := a.scored(r, a.adjusted(r, softmax.In[0]))
	if !ok {
		return nil
	}
	a.SoftmaxAt = len(a.Adjustments) - after
	in := append([]*ir.Value{queries.Value, keys.Value, values.Value}, a.operands...)
	n := makeNode(second, "Attention", a.Kernel(), result.Value, in...)
	n.Fuses = []*ir.Node{a.first, second}
	return []*ir.Node{n}
}

// owns reports whether v is a stage of the scores that nothing else needs.
func (a *attention) owns(r *rewriter, v *ir.Value) bool {
	return r.private(v) && v.Node.Guard == a.guard && v.Shape.Equal(a.Scores)
}

// adjusted takes in the scales and masks that lead to v, and returns what they start from.
func (a *attention) adjusted(r *rewriter, v *ir.Value) *ir.Value {
	for range maxExpansion {
		if !a.owns(r, v) || v.Node.Kind != ir.Compute {
			break
		}
		n := v.Node
		at := slices.IndexFunc(n.In, func(in *ir.Value) bool { return r.leadsToScores(in, a.Scores, maxExpansion) })
		if op, ok := vectorOps[n.Op]; ok && (at == 0 || at == 1 && (op == vec.Add || op == vec.Mul)) &&
			n.In[1-at].Shape.Known() {
			a.prepend(matmul.Adjustment{Op: op}, n.In[1-at])
		} else if n.Op != "SelectV2" || at < 1 || !a.masked(n.In[0], n.In[3-at], at == 2) {
			break
		}
		v = n.In[at]
	}
	return v
}

// leadsToScores tells the scores from a mask of the same shape: they come from a product or a softmax.
func (r *rewriter) leadsToScores(v *ir.Value, shape dense.Shape, depth int) bool {
	if !r.private(v) || !v.Shape.Equal(shape) || depth == 0 {
		return false
	}
	if _, ok := labelsOf(v.Node); ok || v.Node.Op == "Softmax" {
		return true
	}
	return slices.ContainsFunc(v.Node.In, func(in *ir.Value) bool { return r.leadsToScores(in, shape, depth-1) })
}

func (a *attention) masked(mask, filler *ir.Value, hides bool) bool {
	fill, ok := scalar(filler)
	if ok = ok && mask.Shape.Known() && len(mask.Shape) > 0 && channelsOf(mask) == a.Scores[len(a.Scores)-1]; ok {
		a.prepend(matmul.Adjustment{Masks: true, Hides: hides, Fill: float32(fill)}, mask)
	}
	return ok
}

func (a *attention) prepend(step matmul.Adjustment, operand *ir.Value) {
	step.Strides = make([]int, len(a.Scores))
	for i, size := range operand.Shape {
		if size > 1 {
			step.Strides[len(a.Scores)-len(operand.Shape)+i] = operand.Shape[i+1:].Len()
		}
	}
	a.Adjustments, a.operands = slices.Insert(a.Adjustments, 0, step), slices.Insert(a.operands, 0, operand)
}

// scored takes in the first product, and returns its operands.
func (a *attention) scored(r *rewriter, v *ir.Value) (queries, keys labelled, ok bool) {
	tensors, ok := labelsOf(v.Node)
	if !ok || !a.owns(r, v) {
		return queries, keys, false
	}
	axes := tensors[2].labels
	query, key := axes[len(axes)-2], axes[len(axes)-1]
	if queries, keys = tensors[0], tensors[1]; queries.has(key) {
		queries, keys = keys, queries
	}
	depth := queries.without(axes)
	if queries.has(key) || keys.has(query) || len(depth) != 1 || keys.without(axes) != depth {
		return queries, keys, false
	}
	queries, keys = a.unscaled(queries), a.unscaled(keys).untransposed()
	if source := queries.untransposed(); source.stride(depth[0]) == 1 {
		queries = source
	}
	a.first, a.Depth, a.KeyStep = v.Node, keys.size(depth[0]), keys.stride(depth[0])
	a.QueryStrides, a.KeyStrides = queries.strides(axes), keys.strides(axes)
	return queries, keys, queries.stride(depth[0]) == 1
}

// unscaled moves to the scores a factor that stands between a transpose and the first product.
func (a *attention) unscaled(t labelled) labelled {
	n := producer(t.Value, "Mul", "RealDiv")
	if n == nil || permutation(n.In[0].Node) == nil || !n.In[0].Shape.Equal(t.Shape) {
		return t
	}
	if factor, ok := scalar(n.In[1]); ok && factor > 1.0/largestBareShift && factor < largestBareShift {
		a.prepend(matmul.Adjustment{Op: vectorOps[n.Op]}, n.In[1])
		t.Value = n.In[0]
	}
	return t
}
