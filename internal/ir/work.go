package ir

import (
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
)

// Multiplies returns how many multiplications the definitions of n's products and convolutions take, however its
// kernel does them. It is 0 for any other op, and where shapes are unknown.
func (n *Node) Multiplies() int {
	total := 0
	for _, part := range n.Fuses {
		total = dense.AddSizes(total, part.Multiplies())
	}
	total = dense.MulSizes(total, max(n.Passes, 1))
	if n.Kind != Compute || len(n.Fuses) > 0 || len(n.In) < 2 || len(n.Out) == 0 ||
		slices.ContainsFunc(slices.Concat(n.In, n.Out), func(v *Value) bool { return !v.Shape.Known() }) {
		return total
	}
	a, b, out, op := n.In[0].Shape, n.In[1].Shape, n.Out[0].Shape, n.Kernel.Node
	switch n.Op {
	case "MatMul", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3":
		return dense.MulSizes(out.Len(), a[len(a)-2:].Len()/max(out[len(out)-2], 1))
	case "Conv2D", "Conv3D":
		return dense.MulSizes(out.Len(), b[:len(b)-1].Len())
	case "DepthwiseConv2dNative":
		return dense.MulSizes(out.Len(), b[:2].Len())
	case "Conv2DBackpropInput":
		return dense.MulSizes(n.In[2].Shape.Len(), b[:3].Len())
	case "Conv2DBackpropFilter":
		return dense.MulSizes(n.In[2].Shape.Len(), out[:3].Len())
	case "Einsum":
		return dense.MulSizes(out.Len(), contracted(op.String("equation"), a))
	}
	return 0
}

// contracted returns the product of the sizes of an Einsum's first operand that its result lacks.
func contracted(equation string, shape dense.Shape) int {
	operands, result, _ := strings.Cut(equation, "->")
	first, _, _ := strings.Cut(operands, ",")
	leading, trailing, _ := strings.Cut(first, "...")
	product := 1
	for i, label := range []byte(leading + trailing) {
		if i >= len(leading) {
			i += len(shape) - len(leading) - len(trailing)
		}
		if i >= 0 && i < len(shape) && !strings.ContainsRune(result, rune(label)) {
			product = dense.MulSizes(product, shape[i])
		}
	}
	return product
}

// Bytes returns the size of n's operands and results, as far as it is known.
func (n *Node) Bytes() int {
	total := 0
	for _, v := range slices.Concat(n.In, n.Out) {
		total += max(v.Shape.Len(), 0) * v.DType.Size()
	}
	return total
}
