package savedmodel

import (
	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/pb"
)

// Role is what the model's author knew a variable as.
type Role struct {
	// Name need not be unique, and is empty if the model doesn't say.
	Name      string
	Trainable bool
	// Position orders the variables as the model's objects or collections do.
	Position int
}

// Roles returns the roles of the variables that the model describes, by the name of their nodes in the main graph.
// It skips a description that is damaged, since the model runs without.
func (m *Model) Roles() map[string]Role {
	roles := map[string]Role{}
	for i, encoded := range m.trainable {
		if def := new(pb.VariableDef); proto.Unmarshal(encoded, def) == nil {
			roles[nodeOf(def.GetVariableName())] = Role{Trainable: true, Position: i}
		}
	}
	g, err := decodeObjectGraph(m.objects)
	if err != nil {
		return roles
	}
	for _, node := range m.Graph.GetNode() {
		bound, _ := g.boundInputs(m.callee(node))
		inputs := dataInputs(node)
		for i := 1; i <= min(len(bound), len(inputs)); i++ {
			if id := int(bound[len(bound)-i]); id >= 0 && id < len(g.nodes) && g.nodes[id].GetVariable() != nil {
				v := g.nodes[id].GetVariable()
				roles[nodeOf(inputs[len(inputs)-i])] = Role{v.GetName(), v.GetTrainable(), id}
			}
		}
	}
	return roles
}
