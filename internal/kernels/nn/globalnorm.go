package nn

import (
	"math"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// globalNorm is the batch normalisation of the earliest graphs.
func globalNorm(n *ops.Node) ops.Kernel {
	epsilon, scaled := float64(n.Float("variance_epsilon")), n.Bool("scale_after_normalization")
	plan := ops.Floats(n, n.In[0], normalizeGlobally[float32], normalizeGlobally[float64])
	return ops.Kernel{AnyRank: true, Shape: func(s *ops.Shapes) error {
		x, err := s.Dims(0, 4)
		if err != nil {
			return err
		}
		if err := needShapes(s, x[3:], 1, 2, 3, 4); err != nil {
			return err
		}
		if s.Set(0, x); s.Binding() {
			s.Bind(plan(channelsOf(x, false), epsilon, scaled))
		}
		return nil
	}}
}

func normalizeGlobally[T dense.Float](ch channels, epsilon float64, scaled bool) ops.Runner {
	const mean, variance, beta, gamma = 1, 2, 3, 4
	factor := make([]T, ch.count)
	normalize := ch.overBlocks(scalarCost, func(c *ops.Call, b block) {
		x, y := dense.Data[T](c.In[0]), dense.Data[T](c.Out[0])
		centre, offset := dense.Data[T](c.In[mean]), dense.Data[T](c.In[beta])
		for at := b.from; at < b.to; at += len(factor) {
			for i, f := range factor {
				y[at+i] = (x[at+i]-centre[i])*f + offset[i]
			}
		}
	})
	return func(c *ops.Call) error {
		for i, v := range dense.Data[T](c.In[variance]) {
			if factor[i] = T(1 / math.Sqrt(float64(v)+epsilon)); scaled {
				factor[i] *= dense.Data[T](c.In[gamma])[i]
			}
		}
		return normalize(c)
	}
}
