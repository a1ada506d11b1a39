package eager

import (
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/tensor"
)

// Branch is the code of one way of [Scope.If] or [Scope.Case].
type Branch func(s *Scope) []*Handle

// If runs one of two branches, as a bool scalar says. In a trace both are traced, and must agree on the number and
// the dtypes of their results.
func (s *Scope) If(condition Operand, then, otherwise Branch) ([]*Handle, error) {
	h := s.Handle(condition)
	if h.core().Fault() == nil && h.DType() != tensor.Bool {
		h = Poison(ops.Invalidf("a condition must be bool, and is %v", h.DType()))
	}
	return s.Case(h, otherwise, then)
}

// Case is like [Scope.If] for the branch that an int32 scalar selects, or the last if that is out of range.
func (s *Scope) Case(index Operand, branches ...Branch) ([]*Handle, error) {
	bodies := make([]engine.Body, len(branches))
	for i, branch := range branches {
		var body Body
		if branch != nil {
			body = func(s *Scope, _ []*Handle) []*Handle { return branch(s) }
		}
		bodies[i] = body.core()
	}
	results, err := s.core().Case(s.Handle(index).core(), bodies...)
	return engine.Convert[Handle](results), err
}

// While applies body to some values for as long as condition gives a true bool scalar, and returns the last values.
// They keep their dtypes, and may change their shapes. A trace may call body more than once to learn how.
func (s *Scope) While(condition func(s *Scope, in []*Handle) *Handle, body Body, start ...Operand) ([]*Handle, error) {
	var test Body
	if condition != nil {
		test = func(s *Scope, in []*Handle) []*Handle { return []*Handle{condition(s, in)} }
	}
	results, err := s.core().While(test.core(), body.core(), s.handles(start))
	return engine.Convert[Handle](results), err
}
