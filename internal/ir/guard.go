package ir

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// guard is a condition under which nodes run: its parent's, and one test more. Nil is the one that always holds.
// Inside a loop, guards start afresh.
type guard struct {
	literal
	depth int
	flag  *Value // Computed whether or not the parent holds.
}

// literal is the key of a guard, so that equal ones are shared.
type literal struct {
	parent  *guard
	subject *Value
	test    test
}

func (g *guard) value() *Value {
	if g == nil {
		return nil
	}
	return g.flag
}

// implies reports whether g is other or lies inside it.
func (g *guard) implies(other *guard) bool {
	if other == nil {
		return true
	}
	for g != nil && g.depth > other.depth {
		g = g.parent
	}
	return g == other
}

func flagOf(b bool) *Value { return Literal(dense.Scalar(b)) }

// literal returns the guard that holds where parent does and subject passes a test.
func (im *importer) literal(parent *guard, subject *Value, t test, name string) *guard {
	key := literal{parent, im.resolve(subject), t}
	for g := parent; g != nil; g = g.parent {
		if g.subject == key.subject && g.test == t {
			return parent
		}
	}
	if g := im.guards[key]; g != nil {
		return g
	}
	g := &guard{literal: key, depth: 1, flag: im.compute(t.kernel(name, subject.DType), parent, subject).Out[0]}
	if parent != nil {
		g.depth += parent.depth
		g.flag = im.merge(name, nil, []endpoint{{value: g.flag, guard: parent}, {value: flagOf(false)}})
	}
	im.guards[key] = g
	return g
}

// both returns the guard that holds where a and b do.
func (im *importer) both(a, b *guard) *guard {
	switch {
	case a.implies(b):
		return a
	case b.implies(a):
		return b
	}
	return im.literal(a, b.flag, isTrue, "both")
}

// either returns the guard that holds where any of the edges exists.
func (im *importer) either(name string, edges []endpoint) *guard {
	first := edges[0].guard
	outermost, covered := first, map[test]bool{}
	for _, e := range edges {
		if outermost.implies(e.guard) {
			outermost = e.guard
		}
		if first != nil && e.guard != nil && e.guard.parent == first.parent && e.guard.subject == first.subject {
			covered[e.guard.test] = true
		}
	}
	if first != nil && first.test.exhausted(covered) {
		outermost = first.parent
	}
	choices, inside := make([]endpoint, 0, len(edges)+1), true
	for _, e := range edges {
		inside = inside && e.guard.implies(outermost)
		choices = append(choices, endpoint{value: flagOf(true), guard: e.guard})
	}
	if inside {
		return outermost
	}
	return im.literal(nil, im.merge(name, nil, append(choices, endpoint{value: flagOf(false)})), isTrue, name)
}

// merge returns the first of the edges that exists.
func (im *importer) merge(name string, when *guard, edges []endpoint) *Value {
	n, same := &Node{Kind: Merge, Name: name, Op: "Merge", Guard: when.value(), In: values(edges)}, true
	for _, e := range edges {
		n.When = append(n.When, e.guard.value())
		same = same && im.resolve(e.value) == im.resolve(edges[0].value)
	}
	if same {
		return edges[0].value
	}
	return im.graph.AddOutput(im.add(n), Unknown(edges[0].value.DType))
}

// test asks whether a tensor selects one of several branches.
type test struct {
	branch, branches int
	by               selector
}

// selector is how a tensor selects a branch.
type selector uint8

const (
	byBool  selector = iota // A bool scalar selects 0 or 1.
	byTruth                 // So does any tensor: a scalar by being zero or empty or not, and another by being empty.
	byIndex                 // An int32 scalar selects its branch, or the last if it is out of range.
)

var isFalse, isTrue = test{0, 2, byBool}, test{1, 2, byBool}

// exhausted reports whether the tests cover all the branches that t is one of.
func (t test) exhausted(covered map[test]bool) bool {
	for t.branch = 0; t.branch < t.branches; t.branch++ {
		if !covered[t] {
			return false
		}
	}
	return true
}

func (t test) kernel(name string, dtype dense.DType) *ops.Kernel {
	return &ops.Kernel{
		Node:    ops.Synthetic(name, "Condition", []dense.DType{dtype}, []dense.DType{dense.Bool}),
		State:   ops.Pure,
		AnyRank: true,
		Shape: func(s *ops.Shapes) error {
			if s.SetDims(0); s.In(0).Rank() > 0 && t.by != byTruth {
				return ops.Invalidf("the condition must be a scalar, and has the shape %v", s.In(0))
			}
			if s.In(0).Rank() == 0 && dtype == dense.Bool && t.branch == 1 {
				s.Alias(0, 0, 0)
			}
			return nil
		},
		Run: func(c *ops.Call) error {
			branch, err := t.selected(c.In[0])
			dense.Data[bool](c.Out[0])[0] = branch == t.branch
			return err
		},
	}
}

func (t test) selected(subject *dense.Tensor) (int, error) {
	if t.by == byIndex {
		if i := subject.Int(0); i >= 0 && i < t.branches {
			return i, nil
		}
		return t.branches - 1, nil
	}
	if truth, err := ops.Truth(subject); !truth {
		return 0, err
	}
	return 1, nil
}
