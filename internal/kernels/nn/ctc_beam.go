package nn

import (
	"cmp"
	"slices"
	"sort"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

func ctcBeamSearch(n *ops.Node) ops.Kernel {
	width, paths, merge := n.Int("beam_width"), n.Int("top_paths"), n.Bool("merge_repeated")
	if paths > width {
		n.Invalidf("top_paths is %d, and must not exceed the beam_width of %d", paths, width)
	}
	return ops.Kernel{
		AnyRank: true,
		Shape: func(s *ops.Shapes) error {
			dims, err := frameDims(s, status.FailedPrecondition)
			if err == nil {
				setDecodedShapes(s, dims[1], paths)
			}
			return err
		},
		Run: func(c *ops.Call) error {
			f, err := readFrames(c, status.FailedPrecondition)
			if err != nil {
				return err
			}
			found := make([][]*prefix, f.batch)
			c.For(f.batch, dense.Shape{f.steps, f.classes, width, scalarCost}.Len(), func(c *ops.Call, lo, hi int) {
				for item := lo; item < hi; item++ {
					found[item] = search(c, &f, item, width)
				}
			})
			if err := c.Stopped(); err != nil {
				return err
			}
			return storePaths(c, found, paths, merge)
		},
	}
}

func storePaths(c *ops.Call, found [][]*prefix, paths int, merge bool) error {
	sequences := make([][]int64, len(found))
	for path := range paths {
		for item, ranked := range found {
			if len(ranked) < paths {
				return ops.Invalidf("batch item %d has only %d paths, and top_paths is %d", item, len(ranked), paths)
			}
			sequences[item] = ranked[path].labels(merge)
			c.Out[3*paths].SetFloat(item*paths+path, ranked[path].now.total)
		}
		if err := storeDecoded(c, path, sequences); err != nil {
			return err
		}
	}
	return nil
}

// odds are the log-probabilities of a prefix's alignments: all, those that end in a blank, and those that don't.
type odds struct{ total, blank, label float64 }

func impossible() odds { return odds{never(), never(), never()} }

// A prefix is a node in the tree of label sequences.
type prefix struct {
	parent      *prefix
	label       int
	children    map[int]*prefix
	before, now odds // At the last step, and at this one. A prefix outside the beam is impossible now.
}

func (p *prefix) inBeam() bool { return p != nil && p.now.total != never() }

// leadingTo returns the log-probability at the last step of the alignments that a label would lengthen.
func (p *prefix) leadingTo(label int) float64 {
	if label == p.label {
		return p.before.blank
	}
	return p.before.total
}

func (p *prefix) labels(merge bool) []int64 {
	var labels []int64
	for ; p.parent != nil; p = p.parent {
		labels = append(labels, int64(p.label))
	}
	if slices.Reverse(labels); merge {
		return slices.Compact(labels)
	}
	return labels
}

// A beam holds the likeliest prefixes, best first.
type beam struct {
	width    int
	prefixes []*prefix
}

func likelier(a, b *prefix) int { return cmp.Compare(b.now.total, a.now.total) }

// search returns the beam at the end of one item's steps.
func search(c *ops.Call, f *frames, item, width int) []*prefix {
	b := beam{width, []*prefix{{label: -1, now: odds{0, 0, never()}}}}
	frame := make([]float64, f.classes)
	var branches []*prefix
	for step := 0; step < f.length(item) && !c.Team.Stopped(); step++ {
		f.logProbabilities(frame, item, step)
		branches = append(branches[:0], b.prefixes...)
		b.stay(frame)
		for _, p := range branches {
			if b.admits(p.before.total) {
				b.branch(p, frame[:f.classes-1])
			}
		}
	}
	return b.prefixes
}

// stay takes the prefixes that are in the beam through a step. The last class is the blank.
func (b *beam) stay(frame []float64) {
	for _, p := range b.prefixes {
		p.before = p.now
	}
	for _, p := range b.prefixes {
		if p.parent.inBeam() {
			p.now.label = logAdd(p.now.label, p.parent.leadingTo(p.label))
		}
		if p.parent != nil {
			p.now.label += frame[p.label]
		}
		p.now.blank = p.before.total + frame[len(frame)-1]
		p.now.total = logAdd(p.now.blank, p.now.label)
	}
	slices.SortStableFunc(b.prefixes, likelier)
}

func (b *beam) admits(total float64) bool {
	return total > never() && (len(b.prefixes) < b.width || total > b.prefixes[len(b.prefixes)-1].now.total)
}

// branch offers the beam each prefix that is one label longer than p.
func (b *beam) branch(p *prefix, frame []float64) {
	for label, score := range frame {
		total, child := score+p.leadingTo(label), p.children[label]
		switch {
		case child.inBeam():
		case b.admits(total):
			if child == nil {
				child = p.grow(label)
			}
			child.now = odds{total, never(), total}
			b.insert(child)
		case child != nil:
			child.before = impossible()
		}
	}
}

func (p *prefix) grow(label int) *prefix {
	if p.children == nil {
		p.children = map[int]*prefix{}
	}
	p.children[label] = &prefix{parent: p, label: label, before: impossible()}
	return p.children[label]
}

func (b *beam) insert(p *prefix) {
	if last := len(b.prefixes) - 1; last+1 == b.width {
		b.prefixes[last].now = impossible()
		b.prefixes = b.prefixes[:last]
	}
	at := sort.Search(len(b.prefixes), func(i int) bool { return b.prefixes[i].now.total < p.now.total })
	b.prefixes = slices.Insert(b.prefixes, at, p)
}
