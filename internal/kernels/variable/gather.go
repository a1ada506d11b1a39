package variable

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

func gather(n *ops.Node) ops.Kernel {
	batchDims := n.Int("batch_dims")
	if batchDims < 0 {
		n.Invalidf("batch_dims must not be negative, and is %d", batchDims)
	}
	return ops.Kernel{State: ops.ReadOnly, AnyRank: true, Shape: func(s *ops.Shapes) error {
		if s.Binding() {
			s.Bind(ops.Indices(n, n.In[1], bindGather[int32], bindGather[int64])(n.Out[0], batchDims))
			return nil
		}
		shape, err := gatheredShape(declaredShape(s, 0), s.In(1), batchDims)
		s.Set(0, shape)
		return err
	}}
}

func gatheredShape(params, indices dense.Shape, batchDims int) (dense.Shape, error) {
	switch {
	case !params.HasRank() || !indices.HasRank():
		return dense.AnyShape(), nil
	case len(params) <= batchDims || len(indices) < batchDims || !params[:batchDims].Compatible(indices[:batchDims]):
		return nil, ops.Invalidf("a variable of the shape %v can't be gathered by indices %v with %d batch dimensions",
			params, indices, batchDims)
	}
	return slices.Concat(indices, params[batchDims+1:]), nil
}

// rowGatherer copies rows out of a variable, whose shape may change between runs.
type rowGatherer[I dense.Index] struct {
	batchDims             int
	from, to              dense.Shape
	rows, width, perBatch int
	params                *dense.Tensor // Set while the variable is lent.
	copyRows              func(c *ops.Call, lo, hi int)
}

func bindGather[I dense.Index](dtype dense.DType, batchDims int) ops.Runner {
	g := &rowGatherer[I]{batchDims: batchDims, from: dense.AnyShape()}
	g.copyRows = func(c *ops.Call, lo, hi int) {
		indices := dense.Data[I](c.In[1])
		for i := lo; i < hi; i++ {
			dense.Copy(c.Out[0], i*g.width, g.params, (i/g.perBatch*g.rows+int(indices[i]))*g.width, g.width)
		}
	}
	return func(c *ops.Call) error {
		v, err := typedOperand(c, 0, dtype)
		if err != nil {
			return err
		}
		return v.View(func(params *dense.Tensor) error { return g.run(c, params) })
	}
}

func (g *rowGatherer[I]) run(c *ops.Call, params *dense.Tensor) error {
	if shape := params.Shape(); !shape.Equal(g.from) {
		to, err := gatheredShape(shape, c.In[1].Shape(), g.batchDims)
		if err != nil {
			return err
		}
		g.from, g.to, g.rows, g.width = shape, to, shape[g.batchDims], shape[g.batchDims+1:].Len()
		g.perBatch = c.In[1].Shape()[g.batchDims:].Len()
	}
	indices := dense.Data[I](c.In[1])
	for i, index := range indices {
		if uint64(index) >= uint64(g.rows) {
			return ops.Invalidf("index %d, at position %d, is not in [0, %d)", index, i, g.rows)
		}
	}
	if _, err := c.Alloc(0, g.to...); err != nil {
		return err
	}
	g.params = params
	c.For(len(indices), g.width+16, g.copyRows)
	g.params = nil
	return nil
}
