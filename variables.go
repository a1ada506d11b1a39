package tenon

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/internal/savedmodel"
)

// Variables returns the variables that the loaded signatures use, in the model's own order. They are the model's
// state itself: every later run sees what they are assigned. No two have the same name, which is the one that
// the model's author saw where possible, such as "dense/kernel".
//
// Each call returns the same pointers.
func (m *Model) Variables() []*eager.Variable { return m.pickVariables(false) }

// TrainableVariables returns those of [Model.Variables] that the model marks as trainable. That leaves out the moving
// averages of batch normalisation and the seeds of dropout.
func (m *Model) TrainableVariables() []*eager.Variable { return m.pickVariables(true) }

// modelVariable is a variable that has been shown to the user.
type modelVariable struct {
	savedmodel.Role
	node   string
	public *eager.Variable
}

func (m *Model) pickVariables(trainableOnly bool) []*eager.Variable {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.findVariables()
	var picked []*eager.Variable
	for _, v := range slices.SortedFunc(maps.Values(m.variables), byPosition) {
		if v.Trainable || !trainableOnly {
			picked = append(picked, v.public)
		}
	}
	return picked
}

func byPosition(a, b modelVariable) int {
	return cmp.Or(cmp.Compare(a.Position, b.Position), cmp.Compare(a.node, b.node))
}

// findVariables adds to m.variables those of the signatures that have been loaded since it was last called.
func (m *Model) findVariables() {
	var roles map[string]savedmodel.Role
	found := map[*resource.Variable]modelVariable{}
	for _, key := range slices.Sorted(maps.Keys(m.signatures)) {
		for _, handle := range m.signatures[key].whole.Handles() {
			r, isVariable := handle.Tensor.Boxed().(*resource.Variable)
			if _, known := m.variables[r]; known || !isVariable {
				continue
			}
			if roles == nil {
				roles = m.saved.Roles()
			}
			role, described := roles[handle.Node.Name]
			if !described {
				role.Position = math.MaxInt
			}
			found[r] = modelVariable{role, handle.Node.Name, (*eager.Variable)(engine.VariableOf(r))}
		}
	}
	taken := map[string]bool{}
	for r := range m.variables {
		taken[r.Name()] = true
	}
	inOrder := func(a, b *resource.Variable) int { return byPosition(found[a], found[b]) }
	for _, r := range slices.SortedFunc(maps.Keys(found), inOrder) {
		base := cmp.Or(found[r].Name, r.Name())
		name := base
		for i := 1; taken[name]; i++ {
			name = fmt.Sprintf("%s_%d", base, i)
		}
		r.SetName(name)
		taken[name], m.variables[r] = true, found[r]
	}
}
