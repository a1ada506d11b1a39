package elementwise

import (
	"github.com/tenon-ml/tenon/internal/kernels/indexed"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/variant"
)

// addVariants sums the gradients of tensor lists and optionals.
func addVariants(c *ops.Call) (err error) {
	total := c.In[0]
	for _, t := range c.In[1:] {
		if total, err = variant.Sum(total, t, indexed.AddTo, c.Spend); err != nil {
			return err
		}
	}
	c.Out[0].CopyFrom(total)
	return nil
}
