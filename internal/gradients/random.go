package gradients

import (
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/op/raw"
)

// addSamplers differentiates a sample by its distribution's parameter, at a fixed quantile.
func addSamplers(t table) {
	for name, alpha := range map[string]int{"RandomGamma": 1, "StatelessRandomGammaV2": 2,
		"StatelessRandomGammaV3": 4} {
		t.add(name, func(c *Call) []*eager.Handle {
			slopes := raw.RandomGammaGrad(c.S, c.In[alpha], c.Out[0])
			return onlyFor(alpha, sumLike(c.S, raw.Mul(c.S, c.Up[0], slopes), c.In[alpha]))
		})
	}
}
