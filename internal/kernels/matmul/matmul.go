// Package matmul holds the matrix products and Einsum. Each describes its operands as a contraction over strided axes,
// which becomes a batch of GEMMs.
package matmul

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels/epilogue"
	"github.com/tenon-ml/tenon/internal/ops"
)

// Register adds the family's ops.
func Register(r *ops.Registry) {
	r.Add("MatMul SparseMatMul BatchMatMul BatchMatMulV2 BatchMatMulV3 Einsum", func(n *ops.Node) ops.Kernel {
		return build(n, epilogue.Spec{})
	}, ops.HalfViaFloat32)
	r.Add("_FusedMatMul", func(n *ops.Node) ops.Kernel { return build(n, epilogue.FromAttrs(n)) }, ops.HalfViaFloat32)
}

// Fused returns the kernel of a float32 MatMul, BatchMatMul of any version, or Einsum, with an epilogue. The scale and
// the shift may cover several trailing axes of the result. The residual must not share the result's memory.
func Fused(n *ops.Node, e ops.Epilogue) ops.Kernel {
	spec := epilogue.Spec{Epilogue: e, Own: 2}
	if n.Op() == "Einsum" {
		spec.Own = n.Int("N")
	}
	return build(n, spec)
}

func build(n *ops.Node, e epilogue.Spec) ops.Kernel {
	base := contraction{
		dtype: n.Out[0], loops: loopsFor(n), epilogue: e, operands: 2,
		pairs: !n.Disabled("pairing"), skips: !n.Disabled("zeros"),
	}
	switch n.Op() {
	case "Einsum":
		return einsum(n, base)
	case "MatMul", "SparseMatMul", "_FusedMatMul":
		return product{contraction: base, flipped: [2]bool{n.Bool("transpose_a"), n.Bool("transpose_b")}}.kernel()
	}
	p := product{contraction: base, flipped: [2]bool{n.Bool("adj_x"), n.Bool("adj_y")}, batched: true}
	p.broadcasts = n.Op() != "BatchMatMul"
	for i, dtype := range n.In[:2] {
		p.convert[i] = converter(n, dtype, p.flipped[i])
	}
	return p.kernel()
}

// product is a multiplication of the last two axes.
type product struct {
	contraction
	flipped             [2]bool
	batched, broadcasts bool
}

func (p product) kernel() ops.Kernel {
	return ops.Kernel{Shape: p.shape, AnyRank: !p.batched}
}

func (p product) shape(s *ops.Shapes) error {
	var batches [2]dense.Shape
	var labels [3][]int
	var outer, inner [2]int
	const rowLabel, columnLabel, depthLabel, firstBatchLabel = 0, 1, 2, 3
	for i := range 2 {
		shape := s.In(i)
		if !p.batched {
			var err error
			if shape, err = s.Dims(i, 2); err != nil {
				return err
			}
		} else if len(shape) < 2 {
			return ops.Invalidf("%s must have a rank of at least 2, and has the shape %v", s.Name(i), shape)
		}
		rank := len(shape) - 2
		batches[i], labels[i] = shape[:rank], countDown(firstBatchLabel, rank)
		if p.flipped[i] == (i == 0) {
			inner[i], outer[i], labels[i] = shape[rank], shape[rank+1], append(labels[i], depthLabel, i)
		} else {
			outer[i], inner[i], labels[i] = shape[rank], shape[rank+1], append(labels[i], i, depthLabel)
		}
	}
	if !dense.SizesAgree(inner[0], inner[1]) {
		return ops.Invalidf("can't multiply %v by %v: the inner sizes are %d and %d",
			s.In(0), s.In(1), inner[0], inner[1])
	}
	batch, ok := batches[0].Merge(batches[1])
	if p.broadcasts {
		batch, ok = dense.Broadcast(batches[0], batches[1])
	}
	if !ok {
		return ops.Invalidf("can't multiply %v by %v: the batches don't match", s.In(0), s.In(1))
	}
	labels[2] = append(countDown(firstBatchLabel, len(batch)), rowLabel, columnLabel)
	return p.finish(s, labels, append(batch.Clone(), outer[:]...))
}

// countDown returns n labels that end with last, so that the axes of shapes line up from the right.
func countDown(last, n int) []int {
	labels := make([]int, n, n+2)
	for i := range labels {
		labels[i] = last + n - 1 - i
	}
	return labels
}
