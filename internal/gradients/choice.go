package gradients

import (
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op/raw"
)

// addChoices adds the ops that take each element from one of their operands.
func addChoices(t table) {
	t.add("Maximum", extremeRule("GreaterEqual"))
	t.add("Minimum", extremeRule("LessEqual"))
	t.add("Select", func(c *Call) []*eager.Handle {
		zeros := zerosLike(c.S, c.Up[0])
		return partials{
			nil,
			func() *eager.Handle { return raw.Select(c.S, c.In[0], c.Up[0], zeros) },
			func() *eager.Handle { return raw.Select(c.S, c.In[0], zeros, c.Up[0]) },
		}.of(c)
	})
	t.add("SelectV2", func(c *Call) []*eager.Handle {
		s, g := c.S, c.Up[0]
		return partials{
			nil,
			func() *eager.Handle { return unbroadcast(s, raw.SelectV2(s, c.In[0], g, 0), c.In[1], c.Out[0]) },
			func() *eager.Handle { return unbroadcast(s, raw.SelectV2(s, c.In[0], 0, g), c.In[2], c.Out[0]) },
		}.of(c)
	})
	t.add("ClipByValue", func(c *Call) []*eager.Handle {
		s, g, x := c.S, c.Up[0], c.In[0]
		below, above := raw.Less(s, x, c.In[1]), raw.Greater(s, x, c.In[2])
		return partials{
			func() *eager.Handle { return raw.SelectV2(s, raw.LogicalOr(s, below, above), 0, g) },
			func() *eager.Handle { return unbroadcast(s, raw.SelectV2(s, below, g, 0), c.In[1], x) },
			func() *eager.Handle { return unbroadcast(s, raw.SelectV2(s, above, g, 0), c.In[2], x) },
		}.of(c)
	})
}

// extremeRule gives a tie to the first operand.
func extremeRule(firstWins string) Rule {
	return func(c *Call) []*eager.Handle {
		s, g, x, y := c.S, c.Up[0], c.In[0], c.In[1]
		first := execute(s, firstWins, x, y)
		return partials{
			func() *eager.Handle { return unbroadcast(s, raw.SelectV2(s, first, g, 0), x, y) },
			func() *eager.Handle { return unbroadcast(s, raw.SelectV2(s, first, 0, g), y, x) },
		}.of(c)
	}
}
