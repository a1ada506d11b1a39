package gradients

import (
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/op/raw"
)

func addGathers(t table) {
	t.add("Gather", only(0, func(c *Call, g *eager.Handle) *eager.Handle {
		return sparseRows(c.S, g, c.In[0], c.In[1])
	}))
	t.add("GatherV2 ResourceGather", only(0, gatherGradient))
	t.add("GatherNd ResourceGatherNd", only(0, func(c *Call, g *eager.Handle) *eager.Handle {
		params, indices := c.In[0], c.In[1]
		if staticSize(indices, -1) == 1 && !ignoresBadIndices(c) {
			return sparseRows(c.S, g, params, executeWith(c.S, "Squeeze", "squeeze_dims", []int{-1}, indices))
		}
		return c.sibling("ScatterNd", indices, g, shapeAs(c.S, params, core(indices).DType()))
	}))
	t.add("DynamicPartition", func(c *Call) []*eager.Handle {
		s, partitions := c.S, c.In[1]
		places := reshapeLike(s, raw.Range(s, 0, execute(s, "Size", partitions), 1), partitions)
		stitched := raw.DynamicStitch(s, raw.DynamicPartition(s, places, partitions, len(c.Out)), c.upstreams())
		return []*eager.Handle{reshapeLike(s, stitched, c.In[0])}
	})
	t.add("DynamicStitch ParallelDynamicStitch", func(c *Call) []*eager.Handle {
		results, n := make([]*eager.Handle, len(c.In)), len(c.In)/2
		for i, indices := range c.In[:n] {
			if c.Wanted[n+i] {
				results[n+i] = rowsAt(c.S, c.Up[0], indices)
			}
		}
		return results
	})
	addScatters(t)
}

func ignoresBadIndices(c *Call) bool {
	return c.Node.Has("bad_indices_policy") && c.Node.String("bad_indices_policy") == "IGNORE"
}

func rowsAt(s *eager.Scope, h, indices *eager.Handle) *eager.Handle {
	return execute(s, "GatherV2", h, indices, 0)
}

// sparseRows returns the gradient of params, given that of its rows at some indices.
func sparseRows(s *eager.Scope, g, params, indices *eager.Handle) *eager.Handle {
	if staticShape(indices).Rank() != 1 {
		indices = flattened(s, indices)
		g = raw.Reshape(s, g, joined(s, shapeOf(s, indices), tailOf(s, shapeOf(s, params), 1)))
	}
	return Sparse(s, Slices{Indices: indices, Values: g, Rows: sizeOf(s, params, 0)}, staticSize(params, 0))
}

// gatherGradient is sparse if whole rows were gathered.
func gatherGradient(c *Call, g *eager.Handle) *eager.Handle {
	s, params, indices := c.S, c.In[0], c.In[1]
	batchRank := s.Handle(c.Node.Int("batch_dims"))
	if c.Node.Int("batch_dims") < 0 {
		batchRank = raw.AddV2(s, batchRank, rankOf(s, indices))
	}
	axis := batchRank
	if len(c.In) > 2 {
		axis = c.In[2]
	}
	if at, _ := staticAxes(axis, staticShape(params)); len(at) == 1 && at[0] == 0 {
		return sparseRows(s, g, params, indices)
	}
	// See params as [batch, outer, size, inner], and the indices as [batch, count]. Each gathered run of inner
	// elements goes back to the row that it came from.
	axis = frontAxes(s, axis, params)
	sizes := shapeAs(s, params, dense.Int64)
	total := func(sizes *eager.Handle) *eager.Handle { return execute(s, "Prod", sizes, 0) }
	batch, outer := total(headOf(s, sizes, batchRank)), total(tailOf(s, headOf(s, sizes, axis), batchRank))
	size, inner := rowsAt(s, sizes, axis), total(tailOf(s, sizes, raw.AddV2(s, axis, 1)))
	count := total(tailOf(s, shapeAs(s, indices, dense.Int64), batchRank))
	blocks := raw.Mul(s, batch, outer)
	starts := raw.Reshape(s, raw.Mul(s, raw.Range(s, 0, blocks, 1), size), vectorOf(s, batch, outer, 1))
	rows := raw.AddV2(s, starts, raw.Reshape(s, castTo(s, indices, dense.Int64), vectorOf(s, batch, 1, count)))
	runs := raw.Reshape(s, g, vectorOf(s, batch, outer, count, inner))
	return reshapeLike(s, raw.UnsortedSegmentSum(s, runs, rows, raw.Mul(s, blocks, size)), params)
}

func addScatters(t table) {
	t.add("ScatterNd", only(1, func(c *Call, g *eager.Handle) *eager.Handle {
		return c.sibling("GatherNd", g, c.In[0])
	}))
	const updates = "TensorScatterAdd TensorScatterSub TensorScatterUpdate ScatterNdNonAliasingAdd"
	t.add(updates, func(c *Call) []*eager.Handle {
		s, g, indices := c.S, c.Up[0], c.In[1]
		return partials{
			func() *eager.Handle {
				if c.Node.Op() == "TensorScatterUpdate" {
					return c.sibling("TensorScatterUpdate", g, indices, zerosLike(s, c.In[2]))
				}
				return g
			},
			nil,
			func() *eager.Handle {
				if c.Node.Op() == "TensorScatterSub" {
					return raw.Neg(s, c.sibling("GatherNd", g, indices))
				}
				return c.sibling("GatherNd", g, indices)
			},
		}.of(c)
	})
	// Ties share the gradient equally.
	t.add("TensorScatterMax TensorScatterMin", func(c *Call) []*eager.Handle {
		s, g, indices := c.S, c.Up[0], c.In[1]
		kept := castLike(s, execute(s, "Equal", c.In[0], c.Out[0]), g)
		taken := castLike(s, execute(s, "Equal", c.In[2], c.sibling("GatherNd", c.Out[0], indices)), g)
		share := raw.RealDiv(s, g, c.sibling("TensorScatterAdd", kept, indices, taken))
		return partials{
			func() *eager.Handle { return raw.Mul(s, share, kept) },
			nil,
			func() *eager.Handle { return raw.Mul(s, c.sibling("GatherNd", share, indices), taken) },
		}.of(c)
	})
}
