package gradients

import (
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op/raw"
	"github.com/tenon-ml/tenon/tensor"
)

func addRankings(t table) {
	t.add("TopK TopKV2", func(c *Call) []*eager.Handle {
		s, sizes := c.S, shapeOf(c.S, c.In[0])
		outer := headOf(s, sizes, -1)
		starts := raw.Mul(s, raw.Range(s, 0, raw.Prod(s, outer, 0), 1), sizeOf(s, c.In[0], -1))
		places := raw.AddV2(s, raw.Cast(s, c.Out[1], tensor.Int32),
			raw.ExpandDims(s, raw.Reshape(s, starts, outer), -1))
		return []*eager.Handle{raw.Reshape(s, raw.UnsortedSegmentSum(s, c.Up[0], places, raw.Prod(s, sizes, 0)), sizes)}
	})
	t.add("NthElement", func(c *Call) []*eager.Handle {
		s := c.S
		ties := raw.Cast(s, raw.Equal(s, c.In[0], raw.ExpandDims(s, c.Out[0], -1)), c.In[0].DType())
		return []*eager.Handle{scaleRows(s, c.Up[0], raw.RealDiv(s, ties, rowTotals(s, ties)))}
	})
}
