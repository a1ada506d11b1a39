package graphdef

import (
	"context"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// followSizes carries partly known shapes through the tensors that hold them, and into the ops that take one.
func (n *Node) followSizes(k *ops.Kernel) {
	switch n.op {
	case "Shape", "ShapeN":
		for i, from := range n.in {
			if shape := from.fact().Shape; shape.HasRank() {
				n.out[i].setSizes(sizesTensor(n.out[i].DType, shape, dense.Shape{len(shape)}))
			}
		}
	case "Pack":
		n.moveSizes(k, len(n.in))
	case "ConcatV2":
		n.moveSizes(k, len(n.in)-1)
	case "Identity", "Cast", "StridedSlice", "Slice", "Unpack", "GatherV2", "Squeeze", "ExpandDims":
		n.moveSizes(k, 1)
	case "Reshape", "BroadcastTo":
		n.takeSizes(1)
	case "Fill", "Empty", "RandomUniform", "RandomUniformInt", "RandomStandardNormal", "TruncatedNormal",
		"StatelessRandomUniformV2", "StatelessRandomNormalV2":
		n.takeSizes(0)
	}
}

func isIndex(dtype dense.DType) bool { return dtype == dense.Int32 || dtype == dense.Int64 }

func sizesTensor(dtype dense.DType, sizes []int, shape dense.Shape) *dense.Tensor {
	narrow, wide := make([]int32, len(sizes)), make([]int64, len(sizes))
	for i, size := range sizes {
		narrow[i], wide[i] = int32(size), int64(size)
	}
	if dtype == dense.Int32 {
		return dense.Of(narrow, shape...)
	}
	return dense.Of(wide, shape...)
}

func sizesIn(t *dense.Tensor) dense.Shape {
	sizes := make(dense.Shape, t.Len())
	for i := range sizes {
		sizes[i] = max(t.Int(i), dense.Unknown)
	}
	return sizes
}

func (f *fact) setSizes(t *dense.Tensor) {
	switch {
	case f.Const != nil || !isIndex(f.DType):
	case sizesIn(t).Known():
		f.Const = dense.Share(t)
	default:
		f.sizes = t
	}
}

// moveSizes runs an op that only moves the elements of its first inputs, on as much as is known of them.
func (n *Node) moveSizes(k *ops.Kernel, moved int) {
	unfit := func(f fact) bool { return !isIndex(f.DType) || !f.Shape.Known() || f.Shape.Len() > mostFolded }
	if slices.ContainsFunc(n.out, unfit) {
		return
	}
	operands := make([]*dense.Tensor, len(n.in))
	for i, from := range n.in {
		switch f := from.fact(); {
		case unfit(*f) || f.Const == nil && i >= moved:
			return
		case f.Const != nil:
			operands[i] = f.Const.Tensor()
		case f.sizes != nil:
			operands[i] = f.sizes
		default:
			operands[i] = sizesTensor(f.DType, slices.Repeat([]int{dense.Unknown}, f.Shape.Len()), f.Shape)
		}
	}
	results, _ := evaluate(context.Background(), k, operands) // A failure is left to the run.
	for i, t := range results {
		n.out[i].setSizes(t)
	}
}

func (n *Node) takeSizes(input int) {
	if t := n.in[input].fact().sizes; t != nil && t.Rank() == 1 {
		if merged, ok := n.out[0].Shape.Merge(sizesIn(t)); ok {
			n.out[0].Shape = merged
		}
	}
}
