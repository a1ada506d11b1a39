package gradients

import (
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op/raw"
)

func addSoftmaxes(t table) {
	t.add("Softmax", func(c *Call) []*eager.Handle {
		return []*eager.Handle{throughSoftmax(c.S, c.Up[0], c.Out[0])}
	})
	t.add("LogSoftmax", func(c *Call) []*eager.Handle {
		s := c.S
		return []*eager.Handle{raw.Sub(s, c.Up[0],
			raw.Mul(s, rowTotals(s, c.Up[0]), raw.Exp(s, c.Out[0])))}
	})
	t.add("SparseSoftmaxCrossEntropyWithLogits", func(c *Call) []*eager.Handle {
		return []*eager.Handle{logitsGradient(c)}
	})
	t.add("SoftmaxCrossEntropyWithLogits", func(c *Call) []*eager.Handle {
		return partials{
			func() *eager.Handle { return sumLike(c.S, logitsGradient(c), c.In[0]) },
			func() *eager.Handle { return sumLike(c.S, labelsGradient(c), c.In[1]) },
		}.of(c)
	})
	t.add("L2Loss", func(c *Call) []*eager.Handle {
		return []*eager.Handle{raw.Mul(c.S, c.In[0], c.Up[0])}
	})
	t.add("CTCLoss", func(c *Call) []*eager.Handle {
		if c.Up[0] == nil {
			return nil
		}
		slopes := raw.PreventGradient(c.S, c.Out[1], raw.WithMessage("CTCLoss has no second derivative"))
		return []*eager.Handle{scaleRows(c.S, c.Up[0], slopes)}
	})
}

// rowTotals sums along the last axis, and keeps it.
func rowTotals(s *eager.Scope, x *eager.Handle) *eager.Handle {
	return raw.Sum(s, x, -1, raw.WithKeepDims(true))
}

// scaleRows multiplies each row of x by one of the factors.
func scaleRows(s *eager.Scope, factors, x *eager.Handle) *eager.Handle {
	return raw.Mul(s, raw.ExpandDims(s, factors, -1), x)
}

// throughSoftmax returns the gradient of the logits, given that of their softmax y.
func throughSoftmax(s *eager.Scope, up, y *eager.Handle) *eager.Handle {
	return raw.Mul(s, raw.Sub(s, up, rowTotals(s, raw.Mul(s, up, y))), y)
}

// logitsGradient serves the cross-entropies, whose second output is softmax(logits) - labels.
func logitsGradient(c *Call) *eager.Handle {
	var terms summand
	if c.Up[0] != nil {
		terms.add(c.S, scaleRows(c.S, c.Up[0], c.Out[1]))
	}
	if c.Up[1] != nil {
		terms.add(c.S, throughSoftmax(c.S, c.Up[1], raw.Softmax(c.S, c.In[0])))
	}
	return terms.total(c.S)
}

func labelsGradient(c *Call) *eager.Handle {
	var terms summand
	if c.Up[0] != nil {
		terms.add(c.S, scaleRows(c.S, c.Up[0], raw.LogSoftmax(c.S, c.In[0])))
	}
	if c.Up[1] != nil {
		terms.add(c.S, c.Up[1])
	}
	return raw.Neg(c.S, terms.total(c.S))
}
