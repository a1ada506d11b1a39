package engine

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/resource"
)

// Variable is a variable as programs hold it: a handle that refers to it, or a poisoned one.
type Variable Handle

// VariableOf returns a Variable over a resource.
func VariableOf(r *resource.Variable) *Variable {
	return (*Variable)(Wrap(dense.Box(dense.Resource, r)))
}
