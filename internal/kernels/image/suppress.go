package image

import (
	"cmp"
	"math"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

func checkOverlap(threshold float32) error {
	if !(threshold >= 0 && threshold <= 1) {
		return ops.Invalidf("iou_threshold must be in [0, 1], and is %v", threshold)
	}
	return nil
}

// nonMaxSuppression serves every version: each adds inputs and outputs after those of the last.
func nonMaxSuppression(n *ops.Node) ops.Kernel {
	byMatrix := n.Op() == "NonMaxSuppressionWithOverlaps"
	padded := n.Has("pad_to_max_output_size") && n.Bool("pad_to_max_output_size")
	defaults := [3]float32{0, -math.MaxFloat32, 0} // The overlap threshold, the score threshold and sigma.
	if len(n.In) == 3 {
		defaults[0] = n.Float("iou_threshold")
	}
	lists := max(len(n.Out)-1, 1)
	run := func(c *ops.Call, s *selector) error {
		given := defaults
		for i, t := range c.In[3:] {
			given[i] = floats(t)[0]
		}
		s.limit, s.mostOverlap, s.cutoff, s.softness = c.In[2].Int(0), given[0], given[1], given[2]
		if s.limit < 0 || !(s.softness >= 0) {
			return ops.Invalidf("max_output_size and soft_nms_sigma can't be negative, and are %d and %v",
				s.limit, s.softness)
		}
		s.corners, s.stride = floats(c.In[0]), c.In[0].Shape()[1]
		if byMatrix {
			s.overlaps = s.corners
		} else if err := checkOverlap(s.mostOverlap); err != nil {
			return err
		}
		picked := s.run(floats(c.In[1]), c.In[1].Len(), 1)
		s.corners, s.overlaps = nil, nil
		return writePicks(c, picked, lists, padded)
	}
	return ops.Kernel{AnyRank: true, Shape: func(s *ops.Shapes) error {
		scores, err := s.Dims(1, 1)
		columns := 4
		if byMatrix {
			columns = scores[0]
		}
		if err := cmp.Or(err, s.Need(0, scores[0], columns), needScalars(s, 2)); err != nil {
			return err
		}
		length := dense.Unknown
		if padded {
			if limit, ok := s.Int(2); ok && limit >= 0 {
				length = limit
			}
		}
		for i := range s.NumOut() {
			if s.SetDims(i, length); i == lists {
				s.SetDims(i)
			}
		}
		if s.Binding() {
			reused := &selector{firstWinsTies: true}
			s.Bind(func(c *ops.Call) error { return run(c, reused) })
		}
		return nil
	}}
}

// writePicks gives the indices, the scores if there are two lists, and then the count if it is wanted.
func writePicks(c *ops.Call, picked []candidate, lists int, padded bool) error {
	for i := range lists {
		out := c.Out[i]
		if padded {
			out.Zero()
		} else {
			var err error
			if out, err = c.Alloc(i, len(picked)); err != nil {
				return err
			}
		}
		for k, pick := range picked {
			if i == 0 {
				dense.Data[int32](out)[k] = pick.index
			} else {
				floats(out)[k] = pick.score
			}
		}
	}
	if len(c.Out) > lists {
		c.Out[lists].SetInt(0, len(picked))
	}
	return nil
}
