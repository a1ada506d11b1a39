package diagram

import (
	"cmp"
	"slices"

	"github.com/tenon-ml/tenon/status"
)

const (
	gap       = 14.0 // Between neighbours in a layer.
	mostSlots = 1 << 20
)

// slot is the place in a layer of a box, or of a box's arrows on their way down.
type slot struct {
	x, width     float64 // x is the middle.
	layer        int
	above, below []*slot
}

// layout puts boxes in layers, so that every arrow points down and passes between the boxes.
type layout struct {
	// trails holds for each box its own slot, and then one in each layer that its arrows cross.
	trails [][]*slot
	layers [][]*slot
}

func newLayout(boxes []Box, widths []float64) (*layout, error) {
	depths := depthsOf(boxes)
	l, slots := &layout{trails: make([][]*slot, len(boxes))}, len(boxes)
	for i, box := range boxes {
		own := l.addSlot(depths[i], widths[i])
		l.trails[i] = []*slot{own}
		for _, from := range box.From {
			for len(l.trails[from]) < depths[i]-depths[from] {
				last := l.trails[from][len(l.trails[from])-1]
				next := l.addSlot(last.layer+1, 0)
				link(last, next)
				l.trails[from] = append(l.trails[from], next)
				slots++
			}
			link(l.trails[from][depths[i]-depths[from]-1], own)
			if slots > mostSlots {
				return nil, status.Errorf(status.ResourceExhausted,
					"the graph is too tangled to draw; write it as .dot")
			}
		}
	}
	l.arrange()
	return l, nil
}

// depthsOf puts each box as high as it can be, and then lowers those with no more arrows in than out to just above
// their first user, which shortens the arrows.
func depthsOf(boxes []Box) []int {
	depths, users := make([]int, len(boxes)), make([][]int, len(boxes))
	for i, box := range boxes {
		for _, from := range box.From {
			depths[i], users[from] = max(depths[i], depths[from]+1), append(users[from], i)
		}
	}
	for i, box := range slices.Backward(boxes) {
		if len(users[i]) > 0 && len(box.From) <= len(users[i]) && box.Role != Input {
			depths[i] = depths[slices.MinFunc(users[i], func(a, b int) int { return depths[a] - depths[b] })] - 1
		}
	}
	return depths
}

func (l *layout) addSlot(layer int, width float64) *slot {
	for len(l.layers) <= layer {
		l.layers = append(l.layers, nil)
	}
	s := &slot{layer: layer, width: width}
	l.layers[layer] = append(l.layers[layer], s)
	return s
}

func link(upper, lower *slot) {
	upper.below, lower.above = append(upper.below, lower), append(lower.above, upper)
}

// arrange sweeps down and up, drawing each slot towards those that it is linked to.
func (l *layout) arrange() {
	const sweeps = 4
	above, below := func(s *slot) []*slot { return s.above }, func(s *slot) []*slot { return s.below }
	for range sweeps {
		for _, layer := range l.layers {
			settle(layer, above)
		}
		for _, layer := range slices.Backward(l.layers) {
			settle(layer, below)
		}
	}
	for _, layer := range l.layers {
		settle(layer, above)
	}
}

// settle moves the slots of a layer as near to the mean of their neighbours as they get without overlapping.
func settle(layer []*slot, neighbours func(*slot) []*slot) {
	if len(layer) == 1 {
		return // It stays on the middle line, or else a deep graph would drift sideways.
	}
	for _, s := range layer {
		if linked := neighbours(s); len(linked) > 0 {
			s.x = 0
			for _, other := range linked {
				s.x += other.x / float64(len(linked))
			}
		}
	}
	slices.SortStableFunc(layer, func(a, b *slot) int { return cmp.Compare(a.x, b.x) })
	// Slots that would overlap join a run, which moves as one to the mean of its members' wishes.
	type run struct{ shifts, count float64 }
	var runs []run
	packed := 0.0
	for _, s := range layer {
		wish := s.x
		s.x, packed = packed+s.width/2, packed+s.width+gap
		next := run{wish - s.x, 1}
		for n := len(runs) - 1; n >= 0 && runs[n].shifts/runs[n].count > next.shifts/next.count; n-- {
			next, runs = run{runs[n].shifts + next.shifts, runs[n].count + next.count}, runs[:n]
		}
		runs = append(runs, next)
	}
	for _, r := range runs {
		for _, s := range layer[:int(r.count)] {
			s.x += r.shifts / r.count
		}
		layer = layer[int(r.count):]
	}
}
