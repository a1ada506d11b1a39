package gradients

import (
	"slices"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

// key is what a gradient belongs to: a variable, whichever handle refers to it, or else a handle.
func key(h *engine.Handle) any {
	if v := h.Variable(); v != nil {
		return v
	}
	return h
}

// differentiable reports whether a tensor can have a gradient.
func differentiable(h *engine.Handle) bool {
	dtype := h.DType()
	if v := h.Variable(); v != nil {
		dtype = v.DType()
	}
	return dtype.IsFloat() || dtype.IsComplex() || dtype == dense.Variant
}

type set map[any]bool

func setOf(handles []*engine.Handle) set {
	s := set{}
	s.add(handles...)
	return s
}

func (s set) add(handles ...*engine.Handle) {
	for _, h := range handles {
		if differentiable(h) {
			s[key(h)] = true
		}
	}
}

func (s set) has(h *engine.Handle) bool { return s[key(h)] }

// spread adds to s what the nodes compute from it.
func (s set) spread(nodes []*engine.Node) {
	for _, n := range nodes {
		if n.Type != "StopGradient" && slices.ContainsFunc(n.Inputs, s.has) {
			s.add(n.Outputs...)
		}
	}
}

// gather adds to s what the nodes compute it from.
func (s set) gather(nodes []*engine.Node) {
	for _, n := range slices.Backward(nodes) {
		if slices.ContainsFunc(n.Outputs, s.has) {
			s.add(n.Inputs...)
		}
	}
}

// backward returns the gradients of the sources, given those of the targets, with nil for any that is absent.
// If release is set, it drops each node from the list once it is done with it.
func backward(s *eager.Scope, nodes []*engine.Node, release bool, targets []*engine.Handle, seeds []*eager.Handle,
	sources []*engine.Handle,
) ([]*eager.Handle, error) {
	wanted, kept := setOf(sources), setOf(sources)
	wanted.spread(nodes)
	sums := map[any]*summand{}
	arrive := func(s *eager.Scope, h *engine.Handle, g *eager.Handle) {
		if g != nil && wanted.has(h) {
			if sums[key(h)] == nil {
				sums[key(h)] = new(summand)
			}
			sums[key(h)].add(s, g)
		}
	}
	for i, h := range targets {
		arrive(s, h, seeds[i])
	}
	for at, n := range slices.Backward(nodes) {
		if release {
			nodes[at] = nil
		}
		c := Call{S: s, Up: make([]*eager.Handle, len(n.Outputs)), Wanted: make([]bool, len(n.Inputs))}
		for i, h := range n.Inputs {
			c.Wanted[i] = wanted.has(h)
		}
		if !slices.Contains(c.Wanted, true) {
			continue
		}
		if n.Device != "" {
			c.S = s.On("").On(n.Device)
		}
		reached := false
		for i, h := range n.Outputs {
			if h.DType() == dense.Resource { // An op that passes a variable's handle on leaves its gradient alone.
				continue
			}
			if c.Up[i] = sums[h].total(c.S); !kept[h] {
				delete(sums, h)
				delete(wanted, h)
			}
			reached = reached || c.Up[i] != nil
		}
		if !reached {
			continue
		}
		inputs := n.Inputs // The rule of a loop adds to them.
		results, err := apply(n, &c)
		if err != nil && n.Name != "" {
			return nil, status.Annotate(err, "node %q (%s)", n.Name, n.Type)
		}
		if err != nil {
			return nil, status.Annotate(err, "the gradient of %s", n.Type)
		}
		for i, g := range results {
			arrive(c.S, inputs[i], g)
		}
	}
	results := make([]*eager.Handle, len(sources))
	for i, h := range sources {
		results[i] = sums[key(h)].total(beside(s, h))
	}
	return results, nil
}

// apply runs a node's rule, and checks what it gives.
func apply(n *engine.Node, c *Call) (results []*eager.Handle, err error) {
	c.In, c.Out = engine.Convert[eager.Handle](n.Inputs), engine.Convert[eager.Handle](n.Outputs)
	rule, _ := n.Rule.(Rule)
	if slope, ok := n.Rule.(engine.Slope); ok {
		rule = ofElementwise(slope)
	}
	switch {
	case n.Op == nil && n.Type == engine.WhileType:
		results, err = loopGradient(n, c)
	case n.Op == nil:
		results, err = branchGradient(n, c)
	default:
		if c.Node = n.Op.Node; rule == nil {
			rule = lookup(n.Type)
		}
		if rule == nil {
			return nil, status.Errorf(status.NotFound,
				"the op has no gradient; register one, or stop the gradient before it")
		}
		results = rule(c)
	}
	if len(results) > len(c.In) {
		return nil, ops.Invalidf("there are %d inputs, and the rule gave %d gradients", len(c.In), len(results))
	}
	for i := 0; i < len(results) && err == nil; i++ {
		if results[i] != nil && c.Wanted[i] {
			err = checkGradient(core(results[i]), core(c.In[i]))
		}
	}
	return results, err
}

func checkGradient(g, of *engine.Handle) error {
	if err := g.Fault(); err != nil {
		return err
	}
	dtype, shape := of.DType(), dense.AnyShape()
	if v := of.Variable(); v != nil {
		dtype, shape = v.DType(), v.Shape()
	} else if !of.Pending() {
		shape = of.Shape()
	}
	if g.DType() != dtype || !g.Pending() && !shape.Compatible(g.Shape()) {
		return ops.Invalidf("a gradient is %v %v, and its tensor %v %v", g.DType(), g.Shape(), dtype, shape)
	}
	return nil
}
