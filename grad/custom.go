package grad

import (
	"slices"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/gradients"
	"github.com/tenon-ml/tenon/internal/ops"
)

// Forward is the op, or the custom function, that a [Rule] differentiates.
type Forward struct {
	Inputs, Outputs []*eager.Handle // With lists flattened.
	// Wanted tells for each input whether its gradient is of any use.
	Wanted []bool

	node *ops.Node
}

// Attr returns an attribute of the op in the form that [eager.Attr] gives it, or nil if there is none.
func (f *Forward) Attr(name string) any {
	if f.node == nil {
		return nil
	}
	return engine.PublicAttr(f.node, name)
}

// Rule returns the gradients of the inputs, in their dtypes and shapes, given those of the outputs. Either kind may be
// nil, for absent, but at least one upstream gradient is there. Written from ops on s, a rule can be differentiated
// too.
type Rule func(s *eager.Scope, forward *Forward, upstream []*eager.Handle) []*eager.Handle

// Register gives an op its gradient, for the whole program. An op that has one already is ALREADY_EXISTS.
func Register(op string, rule Rule) error {
	if rule == nil {
		return ops.Invalidf("the rule of %s is nil", op)
	}
	return gradients.Register(op, func(c *gradients.Call) []*eager.Handle {
		return rule(c.S, &Forward{c.In, c.Out, c.Wanted, c.Node}, c.Up)
	})
}

// Custom calls body on the inputs, and has its results differentiated by rule in place of its ops. No gradient reaches
// anything else that body uses, so pass a variable as an input to train it.
func Custom(s *eager.Scope, body eager.Body, rule Rule, inputs ...eager.Operand) []*eager.Handle {
	if body == nil || rule == nil {
		return []*eager.Handle{eager.Poison(ops.Invalidf("a custom gradient needs a body and a rule"))}
	}
	in := make([]*eager.Handle, len(inputs))
	for i, x := range inputs {
		in[i] = s.Handle(x)
	}
	out := body((*eager.Scope)((*engine.Scope)(s).WithoutRecorders()), slices.Clone(in))
	n := len(out)
	return gradients.WithRule(s, out, in, func(c *gradients.Call) []*eager.Handle {
		forward := &Forward{Inputs: c.In[n:], Outputs: c.Out[:n], Wanted: c.Wanted[n:]}
		return append(make([]*eager.Handle, n), rule(c.S, forward, c.Up[:n])...)
	})
}
