package engine

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/status"
)

// Variable is a variable as programs hold it: a handle that refers to it, or a poisoned one.
type Variable Handle

// VariableOf returns a Variable over a resource.
func VariableOf(r *resource.Variable) *Variable {
	return (*Variable)(Wrap(dense.Box(dense.Resource, r)))
}

// A trace must know which variable each resource handle refers to, or gradients would miss some of its uses. So those
// that are passed to a function or a loop are captured instead.

func errVariableChosen() error {
	return status.Errorf(status.Unimplemented,
		"a traced loop or branch can't choose which variable a resource handle refers to; pass on the variable's value")
}

// withVariables returns a copy of some handles, with the given ones in their place wherever those refer to variables.
func withVariables(handles, given []*Handle) []*Handle {
	handles = slices.Clone(handles)
	for i := range handles {
		if given[i].Variable() != nil {
			handles[i] = given[i]
		}
	}
	return handles
}

func givenVariables(body Body, given []*Handle) Body {
	return func(s *Scope, in []*Handle) []*Handle { return body(s, withVariables(in, given)) }
}

// keepingVariables is givenVariables for the body of a loop, which must return each variable in its place.
func keepingVariables(body Body, start []*Handle) Body {
	return func(s *Scope, in []*Handle) []*Handle {
		next := slices.Clone(body(s, withVariables(in, start)))
		for i, h := range next[:min(len(next), len(start))] {
			switch {
			case h.DType() != dense.Resource || start[i].DType() != dense.Resource:
			case h.Variable() != start[i].Variable():
				next[i] = Poisoned(errVariableChosen())
			case h.Variable() != nil:
				next[i] = in[i]
			}
		}
		return next
	}
}
