package image

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

func combinedSuppression(n *ops.Node) ops.Kernel {
	padPerClass, clip := n.Bool("pad_per_class"), n.Bool("clip_boxes")
	return ops.Kernel{
		AnyRank: true,
		Shape: func(s *ops.Shapes) error {
			scores, err := s.Dims(1, 3)
			if err == nil && !s.In(0).Compatible(dense.Shape{scores[0], scores[1], 1, 4}) {
				err = s.Need(0, scores[0], scores[1], scores[2], 4)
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

// detection is a selected box. One without corners holds a place that its class left unused.
type detection struct {
	score   float32
	class   int
	corners []float32
}

// detect selects boxes for each class of each picture, and returns as many places for each as it could fill.
func detect(c *ops.Call) []detection {
	shape, perBox := c.In[1].Shape(), c.In[0].Shape()[2]
	count, classes := shape[1], shape[2]
	limit := min(c.In[2].Int(0), count)
	found := slices.Repeat([]detection{{score: -1}}, shape[0]*classes*limit)
	c.For(shape[0]*classes, count*scalarCost, func(c *ops.Call, lo, hi int) {
		s := selector{limit: limit, mostOverlap: floats(c.In[4])[0], cutoff: floats(c.In[5])[0]}
		for i := lo; i < hi; i++ {
			b, class := i/classes, i%classes
			s.corners, s.stride = floats(c.In[0])[4*(b*count*perBox+class%perBox):], 4*perBox
			for k, pick := range s.run(floats(c.In[1])[b*count*classes+class:], count, classes) {
				found[i*limit+k] = detection{pick.score, class, s.corners[int(pick.index)*s.stride:][:4]}
			}
		}
	})
	return found
}

// mergeClasses writes the best detections of each picture.
func mergeClasses(c *ops.Call, found []detection, clip bool) {
	batch, length := c.Out[1].Shape()[0], c.Out[1].Shape()[1]
	for b := range batch {
		all := found[b*len(found)/batch:][:len(found)/batch]
		roughSort(all, 2*(bits.Len(uint(len(all)))-1))
		all = slices.DeleteFunc(all, func(d detection) bool { return d.corners == nil })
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

// roughSort is the quicksort phase of Musser's introsort, best scores first, at most depth levels deep. It shuffles
// equal scores as TensorFlow's sort does, which decides the boxes that are kept when a detector saturates.
func roughSort(d []detection, depth int) {
	const shortRun = 16
	for ; len(d) > shortRun && depth > 0; depth-- {
		median := medianOfThree(d, 1, len(d)/2, len(d)-1)
		d[0], d[median] = d[median], d[0]
		left := 1
		for right := len(d) - 1; ; left, right = left+1, right-1 {
			for d[left].score > d[0].score {
				left++
			}
			for d[0].score > d[right].score {
				right--
			}
			if left >= right {
				break
			}
			d[left], d[right] = d[right], d[left]
		}
		roughSort(d[left:], depth-1)
		d = d[:left]
	}
}

func medianOfThree(d []detection, a, b, c int) int {
	if d[a].score <= d[b].score {
		a, b = b, a
	}
	switch {
	case d[b].score > d[c].score:
		return b
	case d[a].score > d[c].score:
		return c
	}
	return a
}
