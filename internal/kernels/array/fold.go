package array

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/kernels/indexed"
	"github.com/tenon-ml/tenon/internal/ops"
)

// fold ends the rule of a gradient that adds each element of input 0 to the place that it was copied from.
// origin gives that place along an axis on which the two shapes differ.
func fold(s *ops.Shapes, sum indexed.Scatter, out dense.Shape, origin func(axis, index int) int) {
	if s.Set(0, out); !s.Binding() || out.Len() == 0 {
		return
	}
	in, axes := s.In(0), len(out)
	for axes > 0 && in[axes-1] == out[axes-1] {
		axes--
	}
	rows := []int{0}
	for axis := range axes {
		finer := make([]int, 0, len(rows)*in[axis])
		for _, row := range rows {
			for index := range in[axis] {
				finer = append(finer, row*out[axis]+origin(axis, index))
			}
		}
		rows = finer
	}
	s.Bind(func(c *ops.Call) error {
		c.Out[0].Zero()
		sum.Rows(c.Out[0], c.In[0], rows, out[axes:].Len())
		return nil
	})
}

func mirrorPadGrad(n *ops.Node) ops.Kernel {
	skip, sum := mirrorSkip(n), indexed.NewScatter(n, n.Out[0], indexed.Add)
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		in := s.In(0)
		out := dense.OfRank(len(in))
		paddings, known, err := margins(s, 1, len(in))
		if !known {
			s.Set(0, out)
			return err
		}
		for d, padding := range paddings {
			var ok bool
			if out[d], ok = padding.within(in[d]); !ok {
				return ops.Invalidf("axis %d of %v is shorter than its paddings, %d and %d",
					d, in, padding.before, padding.after)
			}
		}
		if err := checkMirror(out, paddings, skip); err != nil {
			return err
		}
		fold(s, sum, out, func(axis, index int) int {
			switch index -= paddings[axis].before; {
			case index < 0:
				return skip - 1 - index
			case index >= out[axis]:
				return 2*out[axis] - 1 - skip - index
			}
			return index
		})
		return nil
	}}
}

func tileGrad(n *ops.Node) ops.Kernel {
	sum := indexed.NewScatter(n, n.Out[0], indexed.Add)
	return ops.Kernel{Shape: func(s *ops.Shapes) error {
		in := s.In(0)
		out := dense.OfRank(len(in))
		multiples, known, err := perAxis(s, 1, in)
		if !known {
			s.Set(0, out)
			return err
		}
		for d, multiple := range multiples {
			var even bool
			if out[d], even = divided(in[d], max(multiple, 1)); !even || multiple < 1 {
				return ops.Invalidf("multiples must be positive and divide the sizes %v, and is %v", in, multiples)
			}
		}
		fold(s, sum, out, func(axis, index int) int { return index % out[axis] })
		return nil
	}}
}
