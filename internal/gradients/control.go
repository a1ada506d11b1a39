package gradients

import (
	"cmp"
	"slices"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/engine"
)

func pick[T any](values []T, positions []int) []T {
	picked := make([]T, len(positions))
	for i, at := range positions {
		picked[i] = values[at]
	}
	return picked
}

func positions(n int, keep func(i int) bool) []int {
	var kept []int
	for i := range n {
		if keep(i) {
			kept = append(kept, i)
		}
	}
	return kept
}

// activeCaptures returns the positions of the captures that get gradients. Of the handles of one variable, the first
// gets the whole of it.
func activeCaptures(n *engine.Node, c *Call, useful set) []int {
	seen := set{}
	return positions(len(n.Captures), func(i int) bool {
		h := n.Captures[i]
		if !c.Wanted[i] || !useful.has(h) || seen.has(h) {
			return false
		}
		seen.add(h)
		return true
	})
}

// through differentiates a block, and gives zeros for what is absent. It keeps its first error in fault.
func through(s *eager.Scope, nodes []*engine.Node, targets []*engine.Handle, seeds []*eager.Handle,
	sources []*engine.Handle, fault *error,
) []*eager.Handle {
	results, err := backward(s, nodes, false, targets, seeds, sources)
	if err != nil {
		*fault = cmp.Or(*fault, err)
		return slices.Repeat([]*eager.Handle{eager.Poison(err)}, len(sources))
	}
	for i, g := range results {
		if g == nil {
			results[i] = zerosLike(s, (*eager.Handle)(sources[i]))
		}
	}
	return results
}

// branchGradient differentiates the branch that ran.
func branchGradient(n *engine.Node, c *Call) ([]*eager.Handle, error) {
	seeded, useful := positions(len(c.Up), func(i int) bool { return c.Up[i] != nil }), set{}
	for _, block := range n.Blocks {
		useful.add(pick(block.Results, seeded)...)
		useful.gather(block.Nodes)
	}
	active := activeCaptures(n, c, useful)
	var fault error
	var branches []engine.Body
	for _, block := range n.Blocks {
		nodes := block.Nodes
		branches = append(branches, func(s *engine.Scope, _ []*engine.Handle) []*engine.Handle {
			return engine.Convert[engine.Handle](through((*eager.Scope)(s), nodes,
				pick(block.Results, seeded), pick(c.Up, seeded), pick(n.Captures, active), &fault))
		})
	}
	found, err := (*engine.Scope)(c.S).ReverseCase(n, branches)
	return place(found, active, len(c.In)), cmp.Or(fault, err)
}

func place(gradients []*engine.Handle, positions []int, inputs int) []*eager.Handle {
	placed := make([]*eager.Handle, inputs)
	for i, g := range gradients {
		placed[positions[i]] = (*eager.Handle)(g)
	}
	return placed
}

// loopGradient runs a loop backwards. Its variables are the gradients of the forward variables, and the running sums of
// the gradients of the captures.
func loopGradient(n *engine.Node, c *Call) ([]*eager.Handle, error) {
	body, captured := n.Blocks[1], len(n.Captures)
	nodes, params, next := body.Nodes, body.Params[:len(c.Up)], body.Results[:len(c.Up)]
	wanted, useful := set{}, set{}
	for i, h := range slices.Concat(n.Captures, params) {
		if c.Wanted[i] {
			wanted.add(h)
		}
	}
	for i, h := range params {
		if c.Up[i] != nil {
			useful.add(h)
		}
	}
	for size := -1; size != len(wanted)+len(useful); {
		size = len(wanted) + len(useful)
		wanted.spread(nodes)
		for i, h := range params {
			if wanted.has(next[i]) {
				wanted.add(h)
			}
			if useful.has(h) {
				useful.add(next[i])
			}
		}
		useful.gather(nodes)
	}
	variables := positions(len(params), func(i int) bool { return wanted.has(params[i]) && useful.has(params[i]) })
	captures := activeCaptures(n, c, useful)
	var start []*eager.Handle
	var inputs []int
	for _, i := range variables {
		start, inputs = append(start, c.Upstream(i)), append(inputs, captured+i)
	}
	for _, i := range captures {
		start, inputs = append(start, zerosLike(c.S, c.In[i])), append(inputs, i)
	}
	sources := slices.Concat(pick(params, variables), pick(n.Captures, captures))
	var fault error
	found, err := (*engine.Scope)(c.S).ReverseWhile(n, engine.Convert[engine.Handle](start),
		func(inner *engine.Scope, in []*engine.Handle) []*engine.Handle {
			s, state := (*eager.Scope)(inner), engine.Convert[eager.Handle](in)
			results := through(s, nodes, pick(next, variables), state, sources, &fault)
			for i := len(variables); i < len(results); i++ {
				results[i] = sum(s, []*eager.Handle{state[i], results[i]})
			}
			return engine.Convert[engine.Handle](results)
		})
	return place(found, inputs, len(c.In)), cmp.Or(fault, err)
}
