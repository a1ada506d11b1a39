package gradients

import (
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op/raw"
	"github.com/tenon-ml/tenon/tensor"
)

// addSparseTensors has the ops whose operands are indices, values and a shape. Only the values have gradients.
func addSparseTensors(t table) {
	t.add("SparseReorder", func(c *Call) []*eager.Handle {
		s := c.S
		_, order := raw.SparseReorder(s, c.In[0], raw.Range(s, 0, sizeOf(s, c.In[1], 0), 1), c.In[2])
		return []*eager.Handle{nil, raw.GatherV2(s, c.Up[1], raw.InvertPermutation(s, order), 0)}
	})
	t.add("SparseSlice", func(c *Call) []*eager.Handle {
		return []*eager.Handle{nil, raw.SparseSliceGrad(c.S, c.Up[1], c.In[0], c.In[3], c.Out[0])}
	})
	t.add("SparseFillEmptyRows RaggedFillEmptyRows", func(c *Call) []*eager.Handle {
		both := c.siblings(c.Node.Op()+"Grad", c.Out[3], c.Up[1])
		return []*eager.Handle{nil, both[0], nil, both[1]}
	})
	t.add("SparseToDense", func(c *Call) []*eager.Handle {
		s := c.S
		indices := raw.Reshape(s, c.In[0], vectorOf(s, -1, sizeOf(s, c.In[1], 0)))
		values := raw.GatherNd(s, c.Up[0], indices)
		return partials{
			nil, nil,
			func() *eager.Handle { return sumLike(s, values, c.In[2]) },
			func() *eager.Handle { return raw.Sub(s, sumLike(s, c.Up[0], c.In[3]), raw.Sum(s, values, 0)) },
		}.of(c)
	})
	t.add("SparseAdd", func(c *Call) []*eager.Handle {
		a, b := raw.SparseAddGrad(c.S, c.Up[1], c.In[0], c.In[3], c.Out[0])
		return []*eager.Handle{nil, a, nil, nil, b}
	})
	t.add("SparseSparseMaximum SparseSparseMinimum", sparseExtremeRule)
	t.add("SparseTensorDenseAdd", func(c *Call) []*eager.Handle {
		return partials{
			nil, func() *eager.Handle { return raw.GatherNd(c.S, c.Up[0], c.In[0]) },
			nil, func() *eager.Handle { return c.Up[0] },
		}.of(c)
	})
	t.add("SparseReduceSum", func(c *Call) []*eager.Handle {
		s, shape := c.S, c.In[2]
		axes := raw.FloorMod(s, raw.Reshape(s, c.In[3], []int{-1, 1}), sizeOf(s, shape, 0))
		kept := raw.TensorScatterUpdate(s, shape, axes, raw.Fill(s, raw.Shape(s, flattened(s, axes)), int64(1)))
		return []*eager.Handle{nil, raw.GatherNd(s, raw.Reshape(s, c.Up[0], kept), withinSizes(s, c.In[0], kept))}
	})
	t.add("SparseSoftmax", func(c *Call) []*eager.Handle {
		s, indices, shape, y := c.S, c.In[0], c.In[2], c.Out[0]
		totals := raw.SparseReduceSum(s, indices, raw.Mul(s, c.Up[0], y), shape, -1, raw.WithKeepDims(true))
		return []*eager.Handle{nil, raw.Mul(s, raw.SparseDenseCwiseAdd(s, indices, c.Up[0], shape,
			raw.Neg(s, totals)), y)}
	})
	t.add("SparseDenseCwiseAdd SparseDenseCwiseMul SparseDenseCwiseDiv", sparseDenseRule)
	t.add("SparseTensorDenseMatMul", sparseProductRule)
}

// withinSizes turns indices into those of a tensor that is broadcast along its axes of size 1.
func withinSizes(s *eager.Scope, indices, sizes *eager.Handle) *eager.Handle {
	return raw.Minimum(s, indices, raw.Sub(s, sizes, 1))
}

// sparseExtremeRule gives ties to the first operand, as Maximum and Minimum do.
func sparseExtremeRule(c *Call) []*eager.Handle {
	s, a, b := c.S, c.In[:3], c.In[3:]
	_, first, _ := raw.SparseAdd(s, a[0], a[1], a[2], b[0], zerosLike(s, b[1]), b[2], s.HandleAs(0, a[1].DType()))
	chosen := raw.Equal(s, first, c.Out[1])
	// The op that would carry the gradient has none of its own, so it carries positions.
	inA, inB := raw.SparseAddGrad(s, raw.Range(s, 0, sizeOf(s, first, 0), 1), a[0], b[0], c.Out[0])
	return partials{
		nil, func() *eager.Handle { return raw.GatherV2(s, raw.SelectV2(s, chosen, c.Up[1], 0), inA, 0) }, nil,
		nil, func() *eager.Handle { return raw.GatherV2(s, raw.SelectV2(s, chosen, 0, c.Up[1]), inB, 0) },
	}.of(c)
}

func sparseDenseRule(c *Call) []*eager.Handle {
	s, indices, shape, full := c.S, c.In[0], c.In[2], c.In[3]
	values := c.Up[0]
	if c.Node.Op() != "SparseDenseCwiseAdd" {
		values = execute(s, c.Node.Op(), indices, values, shape, conjugate(s, full))
	}
	if !c.Wanted[3] {
		return []*eager.Handle{nil, values}
	}
	terms := c.Up[0]
	switch c.Node.Op() {
	case "SparseDenseCwiseMul":
		terms = raw.Mul(s, terms, conjugate(s, c.In[1]))
	case "SparseDenseCwiseDiv":
		terms = raw.Neg(s, raw.Mul(s, values, conjugate(s, c.Out[0])))
	}
	// Adding the dense elements' numbers to zeros tells which one each value met.
	sizes, count := shapeOf(s, full), raw.Size(s, full)
	numbers := raw.Reshape(s, raw.Range(s, 0, count, 1), sizes)
	zeros := raw.Fill(s, shapeOf(s, terms), s.HandleAs(0, tensor.Int32))
	partners := raw.SparseDenseCwiseAdd(s, indices, zeros, shape, numbers)
	return []*eager.Handle{nil, values, nil, raw.Reshape(s, raw.UnsortedSegmentSum(s, terms, partners, count), sizes)}
}

func sparseProductRule(c *Call) []*eager.Handle {
	s, m, b := c.S, matrices{c.S}, c.In[3]
	adjointA, adjointB := c.Node.Bool("adjoint_a"), c.Node.Bool("adjoint_b")
	return partials{
		nil,
		func() *eager.Handle {
			if adjointB {
				b = m.adjoint(b)
			}
			first, second, at := c.Up[0], b, raw.Unpack(s, c.In[0], 2, raw.WithAxis(1))
			if adjointA {
				first, second = second, first
			}
			return raw.Sum(s, raw.Mul(s, raw.GatherV2(s, first, at[0], 0),
				conjugate(s, raw.GatherV2(s, second, at[1], 0))), 1)
		},
		nil,
		func() *eager.Handle {
			product := raw.SparseTensorDenseMatMul(s, c.In[0], c.In[1], c.In[2], c.Up[0], raw.WithAdjointA(!adjointA))
			if adjointB {
				return m.adjoint(product)
			}
			return product
		},
	}.of(c)
}
