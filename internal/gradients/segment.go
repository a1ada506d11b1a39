package gradients

import (
	"strings"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/op/raw"
)

// segmented is a call of an op that reduces the rows of its first operand by the segment that its second gives each.
type segmented struct{ *Call }

func (c segmented) unsorted() bool { return strings.HasPrefix(c.Node.Op(), "Unsorted") }

// reduce applies a reduction, such as "Sum", to other data in the same segments.
func (c segmented) reduce(kind string, data *eager.Handle) *eager.Handle {
	if c.unsorted() {
		return execute(c.S, "UnsortedSegment"+kind, data, c.In[1], c.In[2])
	}
	return execute(c.S, "Segment"+kind, data, c.In[1])
}

// spread gives each row its segment's, or zeros if a negative id dropped it.
func (c segmented) spread(h *eager.Handle) *eager.Handle {
	s, ids := c.S, c.In[1]
	if !c.unsorted() {
		return rowsAt(s, h, ids)
	}
	zeros := raw.Fill(s, joined(s, []int{1}, tailOf(s, shapeOf(s, c.Out[0]), 1)), s.HandleAs(0, h.DType()))
	return rowsAt(s, joined(s, zeros, h), raw.AddV2(s, raw.Maximum(s, castTo(s, ids, dense.Int64), -1), 1))
}

func segmentRule(gradient func(c segmented, g *eager.Handle) *eager.Handle) Rule {
	return only(0, func(c *Call, g *eager.Handle) *eager.Handle { return gradient(segmented{c}, g) })
}

func addSegments(t table) {
	t.add("SegmentSum UnsortedSegmentSum", segmentRule(segmented.spread))
	t.add("SegmentMean", segmentRule(func(c segmented, g *eager.Handle) *eager.Handle {
		s := c.S
		return c.spread(raw.DivNoNan(s, g, c.reduce("Sum", filledLike(s, c.In[0], 1, "OnesLike"))))
	}))
	// Ties share the gradient equally.
	t.add("SegmentMax SegmentMin UnsortedSegmentMax UnsortedSegmentMin", segmentRule(
		func(c segmented, g *eager.Handle) *eager.Handle {
			s := c.S
			chosen := execute(s, "Equal", c.In[0], c.spread(c.Out[0]))
			return raw.SelectV2(s, chosen, c.spread(raw.DivNoNan(s, g, c.reduce("Sum", castLike(s, chosen, g)))), 0)
		}))
	// A segment's only zero gets the product of the rest. With two zeros, nothing gets anything.
	t.add("SegmentProd UnsortedSegmentProd", segmentRule(func(c segmented, g *eager.Handle) *eager.Handle {
		s := c.S
		isZero := execute(s, "Equal", c.In[0], 0)
		factors := raw.SelectV2(s, isZero, 1, c.In[0])
		g = raw.SelectV2(s, raw.Greater(s, c.reduce("Sum", castTo(s, isZero, dense.Int32)), 1), 0, g)
		quotients := raw.RealDiv(s, c.spread(c.Out[0]), factors)
		others := raw.SelectV2(s, isZero, c.spread(c.reduce("Prod", factors)), quotients)
		return raw.Mul(s, c.spread(g), others)
	}))
	for _, kind := range []string{"Sum", "Mean", "SqrtN"} {
		op := "SparseSegment" + kind
		t.add(op+" "+op+"WithNumSegments", only(0, func(c *Call, g *eager.Handle) *eager.Handle {
			rows := sizeOf(c.S, c.In[0], 0)
			operands := []eager.Operand{g, c.In[1], c.In[2], rows}
			if !c.Node.Bool("sparse_gradient") {
				return execute(c.S, op+"Grad", operands...)
			}
			parts := c.S.Execute(nil, op+"GradV2", operands)
			return Sparse(c.S, Slices{Indices: parts[1], Values: parts[0], Rows: rows}, staticSize(c.In[0], 0))
		}))
		// The gradient op is the transpose of the op, so the op is its gradient.
		t.add(op+"Grad", only(0, func(c *Call, g *eager.Handle) *eager.Handle {
			return execute(c.S, op+"WithNumSegments", g, c.In[1], c.In[2], sizeOf(c.S, c.In[0], 0))
		}))
	}
}
