package dataset

import (
	"github.com/tenon-ml/tenon/internal/ops"
)

// yielding returns the kernel of an op whose outputs are an element of the declared structure.
func yielding(n *ops.Node, get func(c *ops.Call) (element, error)) ops.Kernel {
	want := declared(n)
	if len(want.shapes) != len(n.Out) {
		n.Invalidf("there are %d output_types and %d output_shapes", len(n.Out), len(want.shapes))
	}
	return ops.Kernel{
		State: ops.Effect, AnyRank: true,
		Shape: func(s *ops.Shapes) error {
			for i := 0; i < len(want.shapes) && !s.Binding(); i++ {
				s.Set(i, want.shapes[i])
			}
			return nil
		},
		Run: func(c *ops.Call) error {
			e, err := get(c)
			if err != nil {
				return err
			}
			return deliver(c, want, e)
		},
	}
}

func deliver(c *ops.Call, want structure, e element) error {
	if len(e) != len(c.Out) {
		return ops.Invalidf("want %d tensors, got %v", len(c.Out), e)
	}
	err := want.admit(structureOf(e))
	for i := 0; i < len(e) && err == nil; i++ {
		err = c.Set(i, e[i])
	}
	return err
}

// consuming returns the kernel of an op that makes one element of a whole dataset.
func consuming(n *ops.Node, consume func(r *recipe, in *cursor) (element, error)) ops.Kernel {
	functions := functionsOf(n)
	return yielding(n, func(c *ops.Call) (element, error) {
		r, err := newRecipe(n, functions, c)
		if err != nil {
			return nil, err
		}
		in := traverse(r.sources[0])
		in.env = c.Env
		defer in.close()
		return consume(r, in)
	})
}

func reduce(n *ops.Node) ops.Kernel {
	return consuming(n, func(r *recipe, in *cursor) (element, error) {
		f, state := r.closure("f", "other_arguments"), r.list("initial_state")
		for {
			e, err := in.next()
			if e == nil {
				return state, err
			}
			if state, err = in.call(f, state, e); err != nil {
				return nil, err
			}
		}
	})
}

func singleElement(n *ops.Node) ops.Kernel {
	return consuming(n, func(_ *recipe, in *cursor) (element, error) {
		var found []element
		switch err := in.fill(&found, 2); {
		case err != nil:
			return nil, err
		case len(found) == 0:
			return nil, ops.Invalidf("want a dataset of one element, got an empty one")
		case len(found) > 1:
			return nil, ops.Invalidf("want a dataset of one element, got one with more")
		}
		return found[0], nil
	})
}
