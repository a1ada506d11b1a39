package image

import (
	"cmp"
	"math"
	"slices"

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
		if err := cmp.Or(err, needShape(s, 0, scores[0], columns), needScalars(s, 2)); err != nil {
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

func combinedSuppression(n *ops.Node) ops.Kernel {
	padPerClass, clip := n.Bool("pad_per_class"), n.Bool("clip_boxes")
	return ops.Kernel{
		AnyRank: true,
		Shape: func(s *ops.Shapes) error {
			scores, err := s.Dims(1, 3)
			if err == nil && !s.In(0).Compatible(dense.Shape{scores[0], scores[1], 1, 4}) {
				err = needShape(s, 0, scores[0], scores[1], scores[2], 4)
			}
			if err := cmp.Or(err, needScalars(s, 2)); err != nil {
				return err
			}
			limits := [2]int{dense.Unknown, dense.Unknown} // For a class, and in all.
			for i := range limits {
				if limit, ok := s.Int(2 + i); ok {
					if limits[i] = limit; limit <= 0 {
						return ops.Invalidf("%s must be positive, and is %d", s.Name(2+i), limit)
					}
				}
			}
			length := limits[1]
			if padPerClass {
				length = min(length, dense.MulSizes(limits[0], scores[2]))
			}
			s.SetDims(0, scores[0], length, 4)
			s.SetDims(1, scores[0], length)
			s.SetDims(2, scores[0], length)
			s.SetDims(3, scores[0])
			return nil
		},
		Run: func(c *ops.Call) error {
			if err := checkOverlap(floats(c.In[4])[0]); err != nil {
				return err
			}
			for _, out := range c.Out {
				out.Zero()
			}
			if c.In[1].Len() > 0 {
				mergeClasses(c, detect(c), clip)
			}
			return nil
		},
	}
}

type detection struct {
	score   float32
	class   int
	corners []float32
}

// detect returns the boxes that are selected for each class of each picture.
func detect(c *ops.Call) [][]detection {
	shape, perBox := c.In[1].Shape(), c.In[0].Shape()[2]
	count, classes := shape[1], shape[2]
	found := make([][]detection, shape[0]*classes)
	c.For(len(found), count*scalarCost, func(c *ops.Call, lo, hi int) {
		s := selector{limit: c.In[2].Int(0), mostOverlap: floats(c.In[4])[0], cutoff: floats(c.In[5])[0]}
		for i := lo; i < hi; i++ {
			b, class := i/classes, i%classes
			s.corners, s.stride = floats(c.In[0])[4*(b*count*perBox+class%perBox):], 4*perBox
			picked := s.run(floats(c.In[1])[b*count*classes+class:], count, classes)
			found[i] = make([]detection, len(picked))
			for k, pick := range picked {
				found[i][k] = detection{pick.score, class, s.corners[int(pick.index)*s.stride:][:4]}
			}
		}
	})
	return found
}

// mergeClasses writes the best detections of each picture. Among equal scores the lower class comes first.
func mergeClasses(c *ops.Call, found [][]detection, clip bool) {
	classes, length := c.In[1].Shape()[2], c.Out[1].Shape()[1]
	for b := range c.Out[3].Len() {
		all := slices.Concat(found[b*classes:][:classes]...)
		slices.SortStableFunc(all, func(x, y detection) int { return cmp.Compare(y.score, x.score) })
		all = all[:min(len(all), length)]
		c.Out[3].SetInt(b, len(all))
		for k, d := range all {
			at := b*length + k
			floats(c.Out[1])[at], floats(c.Out[2])[at] = d.score, float32(d.class)
			for side, x := range d.corners {
				if clip {
					x = unit(x)
				}
				floats(c.Out[0])[4*at+side] = x
			}
		}
	}
}
