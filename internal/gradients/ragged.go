package gradients

import (
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op/raw"
)

func addRaggedTensors(t table) {
	t.add("RaggedGather", raggedGatherRule)
	t.add("RaggedTensorToTensor", raggedToDenseRule)
	t.add("RaggedTensorToSparse", func(c *Call) []*eager.Handle {
		values := len(c.In) - 1
		return onlyFor(values, raw.Reshape(c.S, c.Up[1], shapeOf(c.S, c.In[values])))
	})
	t.add("RaggedTensorToVariant", func(c *Call) []*eager.Handle {
		values, splits := len(c.In)-1, c.In[0]
		if values == 0 {
			splits = c.S.Handle(int64(0))
		}
		return onlyFor(values, c.sibling("RaggedTensorToVariantGradient", c.Up[0], splits, shapeOf(c.S, c.In[values])))
	})
	t.add("RaggedTensorFromVariant", func(c *Call) []*eager.Handle {
		values := len(c.Out) - 1
		batched := values > c.Node.Int("input_ragged_rank")
		if rank := core(c.In[0]).Shape().Rank(); rank >= 0 {
			batched = rank > 0
		}
		return []*eager.Handle{raw.RaggedTensorToVariant(c.S, c.Out[:values], c.Up[values], batched)}
	})
}

func raggedGatherRule(c *Call) []*eager.Handle {
	s, values := c.S, len(c.In)-2
	bounds := c.In[0] // Where each outermost row starts among the values.
	for _, splits := range c.In[1:values] {
		bounds = raw.GatherV2(s, splits, bounds, 0)
	}
	rows := flattened(s, c.In[values+1])
	_, taken := raw.RaggedRange(s, raw.GatherV2(s, bounds, rows, 0),
		raw.GatherV2(s, bounds, raw.AddV2(s, rows, 1), 0), 1)
	parts := Slices{Indices: taken, Values: c.Up[len(c.Up)-1], Rows: sizeOf(s, c.In[values], 0)}
	return onlyFor(values, Sparse(s, parts, staticSize(c.In[values], 0)))
}

// raggedToDenseRule learns where the values and the default went by running the op on markers.
func raggedToDenseRule(c *Call) []*eager.Handle {
	s, values, fallback, up := c.S, c.In[1], c.In[2], c.Up[0]
	place := func(values, fallback eager.Operand) *eager.Handle {
		return c.sibling(c.Node.Op(), shapeOf(s, up), values, fallback, c.In[3:])
	}
	return partials{
		nil,
		func() *eager.Handle {
			sizes, count := shapeOf(s, values), raw.Size(s, values)
			sources := place(raw.Reshape(s, raw.Range(s, 0, count, 1), sizes), -1)
			return raw.Reshape(s, raw.UnsortedSegmentSum(s, up, sources, count), sizes)
		},
		func() *eager.Handle { return sumLike(s, raw.Mul(s, up, place(zerosLike(s, values), 1)), fallback) },
	}.of(c)
}
