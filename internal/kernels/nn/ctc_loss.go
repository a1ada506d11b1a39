package nn

import (
	"math"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

// aligner sums over the alignments of label sequences with frames. The last class is the blank.
type aligner struct{ collapse, merge, ignoreLonger bool }

func ctcLoss(n *ops.Node) ops.Kernel {
	a := aligner{
		collapse:     n.Bool("preprocess_collapse_repeated"),
		merge:        n.Bool("ctc_merge_repeated"),
		ignoreLonger: n.Bool("ignore_longer_outputs_than_inputs"),
	}
	return ops.Kernel{AnyRank: true, Run: a.run, Shape: func(s *ops.Shapes) error {
		dims, err := frameDims(s, status.InvalidArgument)
		if err != nil {
			return err
		}
		values, err := s.Dims(2, 1)
		if err != nil {
			return err
		}
		s.SetDims(0, dims[1])
		s.Set(1, dims)
		return s.Need(1, values[0], 2)
	}}
}

func (a aligner) run(c *ops.Call) error {
	f, err := readFrames(c, status.InvalidArgument)
	if err != nil {
		return err
	}
	targets, err := readLabels(dense.Data[int64](c.In[1]), dense.Data[int32](c.In[2]), f.batch)
	if err != nil {
		return err
	}
	for item, labels := range targets {
		if targets[item], err = a.states(&f, item, labels); err != nil {
			return status.Annotate(err, "item %d of the batch", item)
		}
	}
	c.Out[0].Zero()
	c.Out[1].Zero()
	c.For(f.batch, 4*scalarCost*f.steps*f.classes, func(c *ops.Call, lo, hi int) {
		for item := lo; item < hi; item++ {
			if targets[item] != nil {
				a.align(c, &f, item, targets[item])
			}
		}
	})
	return nil
}

// readLabels splits a sparse matrix into its rows.
func readLabels(indices []int64, values []int32, batch int) ([][]int, error) {
	rows := make([][]int, batch)
	for i, value := range values {
		at := indices[2*i : 2*i+2]
		if at[0] < 0 || at[0] >= int64(batch) || at[1] < 0 {
			return nil, ops.Invalidf("labels_indices[%d] is %v, which is outside a batch of %d", i, at, batch)
		}
		if i > 0 && slices.Compare(indices[2*i-2:2*i], at) >= 0 {
			return nil, ops.Invalidf("labels_indices[%d] is %v, which is repeated or out of order", i, at)
		}
		rows[at[0]] = append(rows[at[0]], int(value))
	}
	return rows, nil
}

// states returns an item's labels with blanks around each, or nil if the item is to be ignored.
func (a aligner) states(f *frames, item int, labels []int) ([]int, error) {
	blank, steps := f.classes-1, int(f.lengths[item])
	switch {
	case len(labels) == 0:
		return nil, ops.Invalidf("there must be at least one label")
	case slices.Min(labels) < 0 || steps < 0:
		return nil, ops.Invalidf("neither the labels %v nor the sequence_length of %d may be negative", labels, steps)
	case len(labels) > steps && !a.ignoreLonger:
		return nil, ops.Invalidf("%d labels don't fit %d steps; set ignore_longer_outputs_than_inputs to pass over it",
			len(labels), steps)
	}
	states, ended := []int{blank}, false
	for i, label := range labels {
		switch {
		case label >= blank: // Such a label pads the sequence.
			ended = true
		case ended:
			return nil, ops.Invalidf("in the labels %v, a class follows padding (any from %d up)", labels, blank)
		case !a.collapse || i == 0 || label != labels[i-1]:
			states = append(states, label, blank)
		}
	}
	if len(labels) > steps {
		return nil, nil
	}
	return states, dense.CheckSize(dense.Float64, dense.Shape{steps, len(states)})
}

// advance sets to[u] to the log-sum of from[v] over the states v that may precede u. Reversed states run backwards.
// Even states are blanks.
func (a aligner) advance(to, from []float64, states []int) {
	for u := range to {
		sum := never()
		if a.merge || u%2 == 0 {
			sum = from[u]
		}
		if u >= 1 {
			sum = logAdd(sum, from[u-1])
		}
		if u >= 2 && u%2 == 1 && (!a.merge || states[u] != states[u-2]) {
			sum = logAdd(sum, from[u-2])
		}
		to[u] = sum
	}
}

// start returns the log-probabilities of the states before any frame, such that advance reaches the first two.
func start(states int) []float64 {
	odds := slices.Repeat([]float64{never()}, states)
	odds[0] = 0
	return odds
}

// align writes an item's loss and gradient, by the forward-backward algorithm.
func (a aligner) align(c *ops.Call, f *frames, item int, states []int) {
	steps, n := f.length(item), len(states)
	frame, forward, last := make([]float64, f.classes), make([]float64, steps*n), start(n)
	for step := 0; step < steps && !c.Team.Stopped(); step++ {
		now := forward[step*n:][:n]
		a.advance(now, last, states)
		f.logProbabilities(frame, item, step)
		for u, class := range states {
			now[u] += frame[class]
		}
		last = now
	}
	likelihood := last[n-1]
	if n > 1 {
		likelihood = logAdd(likelihood, last[n-2])
	}
	c.Out[0].SetFloat(item, -likelihood)

	slices.Reverse(states)
	later, backward, occupancy := start(n), make([]float64, n), make([]float64, f.classes)
	for step := steps - 1; step >= 0 && !c.Team.Stopped(); step-- {
		a.advance(backward, later, states)
		f.logProbabilities(frame, item, step)
		clear(occupancy)
		for u, class := range states {
			if later[u] = backward[u] + frame[class]; likelihood != never() {
				occupancy[class] += math.Exp(forward[step*n+n-1-u] + backward[u] - likelihood)
			}
		}
		for class, logProbability := range frame {
			c.Out[1].SetFloat(f.offset(item, step)+class, math.Exp(logProbability)-occupancy[class])
		}
	}
}
