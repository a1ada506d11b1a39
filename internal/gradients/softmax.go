package gradients

import "github.com/tenon-ml/tenon/eager"

func addSoftmaxes(t table) {
	t.add("Softmax", func(c *Call) []*eager.Handle {
		return []*eager.Handle{throughSoftmax(c.S, c.Up[0], c.Out[0])}
	})
	t.add("LogSoftmax", func(c *Call) []*eager.Handle {
		s := c.S
		return []*eager.Handle{execute(s, "Sub", c.Up[0],
			execute(s, "Mul", rowTotals(s, c.Up[0]), execute(s, "Exp", c.Out[0])))}
	})
	t.add("SparseSoftmaxCrossEntropyWithLogits", func(c *Call) []*eager.Handle {
		return []*eager.Handle{logitsGradient(c)}
	})
	t.add("SoftmaxCrossEntropyWithLogits", func(c *Call) []*eager.Handle {
		return partials{
			func() *eager.Handle { return logitsGradient(c) },
			func() *eager.Handle { return labelsGradient(c) },
		}.of(c)
	})
	t.add("L2Loss", func(c *Call) []*eager.Handle {
		return []*eager.Handle{execute(c.S, "Mul", c.In[0], c.Up[0])}
	})
	t.add("CTCLoss", func(c *Call) []*eager.Handle {
		if c.Up[0] == nil {
			return nil
		}
		slopes := c.S.Execute(nil, "PreventGradient", []eager.Operand{c.Out[1]},
			eager.Attr{Name: "message", Value: "CTCLoss has no second derivative"})
		return []*eager.Handle{scaleRows(c.S, c.Up[0], slopes[0])}
	})
}

// rowTotals sums along the last axis, and keeps it.
func rowTotals(s *eager.Scope, x *eager.Handle) *eager.Handle {
	return s.Execute(nil, "Sum", []eager.Operand{x, -1}, eager.Attr{Name: "keep_dims", Value: true})[0]
}

// scaleRows multiplies each row of x by one of the factors.
func scaleRows(s *eager.Scope, factors, x *eager.Handle) *eager.Handle {
	return execute(s, "Mul", execute(s, "ExpandDims", factors, -1), x)
}

// throughSoftmax returns the gradient of the logits, given that of their softmax y.
func throughSoftmax(s *eager.Scope, up, y *eager.Handle) *eager.Handle {
	return execute(s, "Mul", execute(s, "Sub", up, rowTotals(s, execute(s, "Mul", up, y))), y)
}

// logitsGradient serves the cross-entropies, whose second output is softmax(logits) - labels.
func logitsGradient(c *Call) *eager.Handle {
	var terms summand
	if c.Up[0] != nil {
		terms.add(c.S, scaleRows(c.S, c.Up[0], c.Out[1]))
	}
	if c.Up[1] != nil {
		terms.add(c.S, throughSoftmax(c.S, c.Up[1], execute(c.S, "Softmax", c.In[0])))
	}
	return terms.total(c.S)
}

func labelsGradient(c *Call) *eager.Handle {
	var terms summand
	if c.Up[0] != nil {
		terms.add(c.S, scaleRows(c.S, c.Up[0], execute(c.S, "LogSoftmax", c.In[0])))
	}
	if c.Up[1] != nil {
		terms.add(c.S, c.Up[1])
	}
	return execute(c.S, "Neg", terms.total(c.S))
}
