package order

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// isotonic fits to each row the nearest one that never rises, by pooling neighbours that are out of order.
func isotonic(n *ops.Node) ops.Kernel {
	type run struct {
		mean   float64
		length int
	}
	return ops.Kernel{
		Shape: func(s *ops.Shapes) error {
			if len(s.In(0)) == 0 {
				return ops.Invalidf("the input must have at least one dimension, and is a scalar")
			}
			s.Set(0, s.In(0))
			s.Set(1, s.In(0))
			return checkPositions(n.Out[1], s.In(0)[len(s.In(0))-1])
		},
		Run: func(c *ops.Call) error {
			in, segments := c.In[0], dense.Data[int32](c.Out[1])
			width := in.Shape()[in.Rank()-1]
			runs := make([]run, 0, width)
			for at := 0; at < in.Len(); runs = runs[:0] {
				for i := range width {
					r := run{in.Float(at + i), 1}
					for ; len(runs) > 0 && runs[len(runs)-1].mean < r.mean; runs = runs[:len(runs)-1] {
						last := runs[len(runs)-1]
						r.length += last.length
						r.mean += (last.mean - r.mean) * float64(last.length) / float64(r.length)
					}
					runs = append(runs, r)
				}
				for segment, r := range runs {
					for end := at + r.length; at < end; at++ {
						c.Out[0].SetFloat(at, r.mean)
						segments[at] = int32(segment)
					}
				}
			}
			return nil
		},
	}
}
