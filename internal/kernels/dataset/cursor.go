package dataset

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/limits"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

// traversal is what the cursors of one iterator share. It is for one run at a time.
type traversal struct {
	env *ops.Env // That of the run in progress.
	// compiled is kept for each iterator, so that a seeded random op begins anew with each, as in TensorFlow.
	compiled map[*function]ops.Compiled
	meter    limits.Meter // Counts the elements that go into making one.
}

// cursor is a place in a dataset.
type cursor struct {
	*traversal
	pull     puller // Nil once it is closed.
	parent   *cursor
	depth    int
	children []*cursor
	release  func() // Gives back what it holds, and may be nil.
}

// traverse returns a cursor at the beginning of d. Its env must be set before each use.
func traverse(d *dataset) *cursor {
	c := &cursor{traversal: &traversal{compiled: map[*function]ops.Compiled{}}}
	c.pull = d.start(c)
	return c
}

// open returns a cursor at the beginning of d, which closes with c at the latest.
func (c *cursor) open(d *dataset) *cursor {
	child := &cursor{traversal: c.traversal, parent: c, depth: c.depth + 1}
	c.children = append(c.children, child)
	if child.depth > maxStages { // Functions make datasets too, and may do so without end.
		child.pull = func() (element, error) { return nil, tooManyStages() }
	} else {
		child.pull = d.start(child)
	}
	return child
}

// next returns an element, or nil from the end onwards. After an error it goes on with the following element.
func (c *cursor) next() (element, error) {
	if c.pull == nil {
		return nil, nil
	}
	if err := c.env.Context.Err(); err != nil {
		return nil, status.Annotate(err, "the run was stopped")
	}
	if c.parent == nil {
		c.meter.Begin()
	}
	e, err := c.pull()
	if e == nil && err == nil {
		c.close()
	}
	if err := c.meter.Spent(&c.env.Limits, dense.Footprint(e)); err != nil {
		return nil, err
	}
	return e, err
}

func (c *cursor) close() {
	if c == nil || c.pull == nil {
		return
	}
	c.pull = nil
	for len(c.children) > 0 {
		c.children[0].close()
	}
	if c.release != nil {
		c.release()
	}
	if p := c.parent; p != nil {
		p.children = slices.DeleteFunc(p.children, func(child *cursor) bool { return child == c })
	}
}

// fill appends elements to *into until it has n or the dataset ends. A cancelled run leaves them there for the next,
// and any other error drops them, as in TensorFlow.
func (c *cursor) fill(into *[]element, n int) error {
	for len(*into) < n {
		e, err := c.next()
		if err != nil && c.env.Context.Err() == nil {
			*into = nil
		}
		if e == nil {
			return err
		}
		*into = append(*into, e)
	}
	return nil
}

// each returns a dataset with what convert makes of each element of another. A nil result ends it.
func each(source *dataset, cardinality int, convert func(c *cursor, e element) (element, error)) dataset {
	return dataset{cardinality: cardinality, start: func(c *cursor) puller {
		in := c.open(source)
		return func() (element, error) {
			e, err := in.next()
			if e == nil {
				return nil, err
			}
			return convert(c, e)
		}
	}}
}

// counted returns a dataset of n elements, each of which follows from its position.
func counted(n int, at func(i int) element) dataset {
	return dataset{cardinality: n, start: func(*cursor) puller {
		done := 0
		return func() (element, error) {
			if done == n {
				return nil, nil
			}
			done++
			return at(done - 1), nil
		}
	}}
}
