package compile

import (
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
)

// labelled is a tensor of a product, with a different letter for each axis.
type labelled struct {
	*ir.Value
	labels string
}

// labelsOf returns the operands and the result of a float32 product of known shapes that are not empty.
func labelsOf(n *ir.Node) (tensors [3]labelled, ok bool) {
	const batch = "abcdefgh"
	if n == nil || !isFloat32(n) || len(n.In) != 2 {
		return tensors, false
	}
	var terms []string
	values := [3]*ir.Value{n.In[0], n.In[1], n.Out[0]}
	switch op := n.Kernel.Node; n.Op {
	case "Einsum":
		terms = strings.Split(strings.Replace(op.String("equation"), "->", ",", 1), ",")
	case "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3":
		terms = []string{"ik", "kj", "ij"}
		if op.Bool("adj_x") {
			terms[0] = "ki"
		}
		if op.Bool("adj_y") {
			terms[1] = "jk"
		}
		for i, v := range values {
			terms[i] = batch[len(batch)-min(max(v.Shape.Rank()-2, 0), len(batch)):] + terms[i]
		}
	default:
		return tensors, false
	}
	for i, v := range values {
		repeats := func(label rune) bool { return label > 'z' || strings.Count(terms[i], string(label)) > 1 }
		if v.DType != dense.Float32 || v.Shape.Len() <= 0 || len(terms[i]) != len(v.Shape) ||
			strings.ContainsFunc(terms[i], repeats) {
			return tensors, false
		}
		tensors[i] = labelled{v, terms[i]}
	}
	return tensors, true
}

func (t labelled) has(label byte) bool { return strings.IndexByte(t.labels, label) >= 0 }

// size returns that of an axis which t has.
func (t labelled) size(label byte) int { return t.Shape[strings.IndexByte(t.labels, label)] }

// stride is zero where t is broadcast along an axis.
func (t labelled) stride(label byte) int {
	if axis := strings.IndexByte(t.labels, label); axis >= 0 && t.Shape[axis] > 1 {
		return t.Shape[axis+1:].Len()
	}
	return 0
}

func (t labelled) strides(labels string) []int {
	strides := make([]int, len(labels))
	for i := range strides {
		strides[i] = t.stride(labels[i])
	}
	return strides
}

// without returns t's labels, less some.
func (t labelled) without(labels string) string {
	return string(slices.DeleteFunc([]byte(t.labels), func(label byte) bool { return strings.IndexByte(labels, label) >= 0 }))
}

// untransposed returns the tensor that t is a transpose of, or else t.
func (t labelled) untransposed() labelled {
	order := permutation(t.Node)
	if order == nil {
		return t
	}
	labels := make([]byte, len(order))
	for i, axis := range order {
		labels[axis] = t.labels[i]
	}
	return labelled{t.Node.In[0], string(labels)}
}

// transposed returns the result of n, which transposes t.
func (t labelled) transposed(n *ir.Node) labelled {
	var labels []byte
	for _, axis := range permutation(n) {
		labels = append(labels, t.labels[axis])
	}
	return labelled{n.Out[0], string(labels)}
}

// lateTransposes finds the transposes in a block that keep the last axis, by the operand that only they read.
func (r *rewriter) lateTransposes(block []*ir.Node) map[*ir.Value]*ir.Node {
	found := map[*ir.Value]*ir.Node{}
	for _, n := range block {
		if order := permutation(n); order != nil && order[len(order)-1] == len(order)-1 && r.private(n.In[0]) &&
			n.In[0].Node.Guard == n.Guard {
			found[n.In[0]] = n
		}
	}
	return found
}
