package image

import "math"

// bounds is a box with its corners in order.
type bounds struct{ top, left, bottom, right, area float32 }

func boundsOf(corners []float32) bounds {
	b := bounds{top: corners[0], left: corners[1], bottom: corners[2], right: corners[3]}
	if b.top > b.bottom {
		b.top, b.bottom = b.bottom, b.top
	}
	if b.left > b.right {
		b.left, b.right = b.right, b.left
	}
	b.area = (b.bottom - b.top) * (b.right - b.left)
	return b
}

// overlap is the intersection of two boxes over their union, and 0 if either is empty.
func (a *bounds) overlap(b *bounds) float32 {
	if a.top >= b.bottom || b.top >= a.bottom || a.left >= b.right || b.left >= a.right || a.area <= 0 || b.area <= 0 {
		return 0
	}
	shared := float32((min(a.bottom, b.bottom) - max(a.top, b.top)) * (min(a.right, b.right) - max(a.left, b.left)))
	return shared / (a.area + b.area - shared)
}

// candidate is a box that may be selected.
type candidate struct {
	score float32
	index int32
	met   int32 // How many of the selected boxes have already lowered its score.
}

// selector picks boxes greedily by score, and drops or demotes those that overlap a picked one.
type selector struct {
	limit               int
	mostOverlap, cutoff float32
	softness            float32 // The sigma of soft suppression, or 0.
	firstWinsTies       bool    // Otherwise the heap's layout decides them.
	corners             []float32
	stride              int       // The distance between boxes in corners.
	overlaps            []float32 // If not nil, a matrix of stride columns that stands in for corners.
	queue, picked       []candidate
	pickedBounds        []bounds
}

func (s *selector) below(a, b candidate) bool {
	return a.score < b.score || s.firstWinsTies && a.score == b.score && a.index > b.index
}

// raise puts c into the heap's hole, or above it.
func (s *selector) raise(hole int, c candidate) {
	for hole > 0 && s.below(s.queue[(hole-1)/2], c) {
		s.queue[hole] = s.queue[(hole-1)/2]
		hole = (hole - 1) / 2
	}
	s.queue[hole] = c
}

func (s *selector) push(c candidate) {
	s.queue = append(s.queue, c)
	s.raise(len(s.queue)-1, c)
}

// pop sinks the hole to a leaf, by the right of equal children, which gives ties the order that TensorFlow's have.
func (s *selector) pop() candidate {
	best, n, hole := s.queue[0], len(s.queue)-1, 0
	for child := 1; child < n; child = 2*hole + 1 {
		if child+1 < n && !s.below(s.queue[child+1], s.queue[child]) {
			child++
		}
		s.queue[hole], hole = s.queue[child], child
	}
	s.raise(hole, s.queue[n])
	s.queue = s.queue[:n]
	return best
}

// run selects among count boxes, whose scores lie step apart. The result is valid until the next run.
func (s *selector) run(scores []float32, count, step int) []candidate {
	s.queue, s.picked, s.pickedBounds = s.queue[:0], s.picked[:0], s.pickedBounds[:0]
	for i := range count {
		if score := scores[i*step]; score > s.cutoff {
			s.push(candidate{score: score, index: int32(i)})
		}
	}
	for len(s.queue) > 0 && len(s.picked) < s.limit {
		next := s.pop()
		var box bounds
		if s.overlaps == nil {
			box = boundsOf(s.corners[int(next.index)*s.stride:])
		}
		if s.softness > 0 {
			if score := s.demoted(next, &box); score != next.score {
				if score > s.cutoff {
					s.push(candidate{score, next.index, int32(len(s.picked))})
				}
				continue
			}
		} else if s.suppressed(next, &box) {
			continue
		}
		s.picked, s.pickedBounds = append(s.picked, next), append(s.pickedBounds, box)
	}
	return s.picked
}

// suppressed looks at the latest picks first, since boxes that overlap tend to score alike.
func (s *selector) suppressed(c candidate, box *bounds) bool {
	if s.overlaps != nil {
		for _, other := range s.picked {
			if !(s.overlaps[int(c.index)*s.stride+int(other.index)] <= s.mostOverlap) {
				return true
			}
		}
		return false
	}
	for i := len(s.pickedBounds) - 1; i >= 0; i-- {
		if box.overlap(&s.pickedBounds[i]) > s.mostOverlap {
			return true
		}
	}
	return false
}

// demoted returns c's score after the picks that it has not met yet.
func (s *selector) demoted(c candidate, box *bounds) float32 {
	for i := len(s.picked) - 1; i >= int(c.met) && c.score > s.cutoff; i-- {
		if overlap := box.overlap(&s.pickedBounds[i]); overlap != 0 {
			c.score *= float32(math.Exp(float64(-0.5 / s.softness * overlap * overlap)))
		}
	}
	return c.score
}
