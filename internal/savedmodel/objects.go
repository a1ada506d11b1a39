package savedmodel

import (
	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/pb"
)

// objectGraph is the part of a SavedObjectGraph that ties functions to variables.
type objectGraph struct {
	// nodes have only their children, slots and variables.
	nodes []*pb.SavedObject
	// functions holds each encoded SavedConcreteFunction.
	functions map[string][]byte
}

func decodeObjectGraph(message []byte) (*objectGraph, error) {
	g := &objectGraph{functions: make(map[string][]byte)}
	return g, eachField(message, func(f field) error {
		switch {
		case f.holds(objectGraphNodes):
			node := new(pb.SavedObject)
			g.nodes = append(g.nodes, node)
			return eachField(f.payload, func(f field) error {
				if f.holds(objectChildren) || f.holds(objectSlots) || f.holds(objectVariable) {
					return merge(node, f.whole)
				}
				return nil
			})
		case f.holds(objectGraphFunctions):
			name, function, err := mapEntry(f.payload)
			g.functions[string(name)] = function
			return err
		}
		return nil
	})
}

// boundInputs returns the objects that are a function's last arguments.
func (g *objectGraph) boundInputs(name string) ([]int32, error) {
	var function pb.SavedConcreteFunction
	err := eachField(g.functions[name], func(f field) error {
		if f.number == concreteBoundInputs {
			return merge(&function, f.whole)
		}
		return nil
	})
	return function.GetBoundInputs(), err
}

// match pairs the model's objects with the checkpoint's, as Python does: by the names on the path from the root,
// and then the slots of optimizers by their variable and name.
func (g *objectGraph) match(stored []*pb.TrackableObjectGraph_TrackableObject) map[int32]int32 {
	pairs := make(map[int32]int32, len(g.nodes))
	taken := make(map[int32]bool, len(stored))
	var order []int32
	pair := func(own, other int32) {
		_, paired := pairs[own]
		if !paired && !taken[other] && own >= 0 && int(own) < len(g.nodes) && other >= 0 && int(other) < len(stored) {
			pairs[own], taken[other], order = other, true, append(order, own)
		}
	}
	pair(0, 0)
	children := make(map[string]int32)
	for i := 0; i < len(order); i++ {
		others := stored[pairs[order[i]]].GetChildren()
		for _, child := range others {
			children[child.GetLocalName()] = child.GetNodeId()
		}
		for _, child := range g.nodes[order[i]].GetChildren() {
			if other, ok := children[child.GetLocalName()]; ok {
				pair(child.GetNodeId(), other)
			}
		}
		for _, child := range others {
			delete(children, child.GetLocalName())
		}
	}
	type slotKey struct {
		variable int32
		name     string
	}
	for _, own := range order {
		slots := make(map[slotKey]int32)
		for _, slot := range stored[pairs[own]].GetSlotVariables() {
			slots[slotKey{slot.GetOriginalVariableNodeId(), slot.GetSlotName()}] = slot.GetSlotVariableNodeId()
		}
		for _, slot := range g.nodes[own].GetSlotVariables() {
			variable, paired := pairs[slot.GetOriginalVariableNodeId()]
			if other, ok := slots[slotKey{variable, slot.GetSlotName()}]; ok && paired {
				pair(slot.GetSlotVariableNodeId(), other)
			}
		}
	}
	return pairs
}

// bindCaptures gives captured variables the keys that Python would restore them from. objects is the model's
// encoded object graph, and storedObjects the checkpoint's.
func (m *Model) bindCaptures(captures []capture, objects, storedObjects []byte) error {
	g, err := decodeObjectGraph(objects)
	if err != nil {
		return err
	}
	var stored pb.TrackableObjectGraph
	if err := proto.Unmarshal(storedObjects, &stored); err != nil {
		return err
	}
	pairs, boundInputs := g.match(stored.GetNodes()), make(map[string][]int32)
	for _, c := range captures {
		bound, ok := boundInputs[c.function]
		if !ok {
			if bound, err = g.boundInputs(c.function); err != nil {
				return err
			}
			boundInputs[c.function] = bound
		}
		if c.fromEnd > len(bound) {
			continue
		}
		if other, ok := pairs[bound[len(bound)-c.fromEnd]]; ok {
			for _, attribute := range stored.GetNodes()[other].GetAttributes() {
				if attribute.GetName() == "VARIABLE_VALUE" {
					m.VariableKeys[c.variable] = Source{Key: attribute.GetCheckpointKey()}
				}
			}
		}
	}
	return nil
}
