package gradients

import (
	"strings"

	"github.com/tenon-ml/tenon/eager"
)

func addNormalizations(t table) {
	t.add("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", batchNormRule)
	t.add("LRN", func(c *Call) []*eager.Handle {
		return []*eager.Handle{c.sibling("LRNGrad", c.Up[0], c.In[0], c.Out[0])}
	})
}

// batchNormRule follows TensorFlow, where no gradient flows from the moments that come out, or to those that go in.
func batchNormRule(c *Call) []*eager.Handle {
	if c.Up[0] == nil {
		return nil
	}
	moments := c.In[3:5]
	if c.Node.Bool("is_training") {
		moments = c.Out[3:5]
	}
	operands := []eager.Operand{c.Up[0], c.In[0], c.In[1], moments[0], moments[1]}
	if len(c.Out) > 5 {
		operands = append(operands, c.Out[5])
	}
	return c.siblings(strings.Replace(c.Node.Op(), "Norm", "NormGrad", 1), operands...)[:3]
}
