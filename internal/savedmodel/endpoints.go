package savedmodel

import (
	"strconv"
	"strings"

	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/pb"
)

// lastAmbiguousProducer is the last graph version in which a placeholder's empty shape meant any shape.
const lastAmbiguousProducer = 21

// Endpoints guesses a signature for a graph that has none. The inputs are its placeholders, and the outputs are the
// results of the nodes that nothing uses, but for those that only keep house. A key is the node's name, followed by
// the index of any result but the first.
func (m *Model) Endpoints() *Signature {
	used := make(map[string]bool)
	for _, node := range m.Graph.GetNode() {
		for _, input := range node.GetInput() {
			// Freezing a function leaves control edges from its results to a NoOp.
			if node.GetOp() != "NoOp" {
				used[nodeOf(input)] = true
			}
		}
	}
	s := new(Signature)
	for _, node := range m.Graph.GetNode() {
		switch name := node.GetName(); {
		case isPlaceholder(node.GetOp()):
			s.Inputs = append(s.Inputs, m.placeholder(node))
		case !used[name] && !keepsHouse(node):
			for i, dtype := range resultTypes(node) {
				key := name
				if i > 0 {
					key += ":" + strconv.Itoa(i)
				}
				s.Outputs = append(s.Outputs,
					Tensor{Key: key, Name: tensorName(key), DType: dtype, Shape: recordedShape(node, i)})
			}
		}
	}
	sortByKey(s.Inputs)
	sortByKey(s.Outputs)
	return s
}

func isPlaceholder(op string) bool {
	return op == "Placeholder" || op == "PlaceholderV2" || op == "PlaceholderWithDefault"
}

func (m *Model) placeholder(node *pb.NodeDef) Tensor {
	shape, err := optionalShape(node.GetAttr()["shape"].GetShape())
	ambiguous := node.GetOp() == "Placeholder" && m.Graph.GetVersions().GetProducer() <= lastAmbiguousProducer
	if err != nil || ambiguous && shape.Rank() == 0 {
		shape = dense.AnyShape()
	}
	return Tensor{
		Key: node.GetName(), Name: tensorName(node.GetName()), Shape: shape,
		DType: dense.BaseType(node.GetAttr()["dtype"].GetType()), Optional: node.GetOp() == "PlaceholderWithDefault",
	}
}

// keepsHouse reports whether a node is of a kind that is left unused without being a result.
func keepsHouse(node *pb.NodeDef) bool {
	op, name := node.GetOp(), node.GetName()
	switch op {
	case "Const", "Switch", "RefSwitch", "Exit", "RefExit", "VarIsInitializedOp", "IsVariableInitialized":
		return true
	case "Identity", "ReadVariableOp":
		for _, suffix := range []string{
			"/read", "/Read/ReadVariableOp", "/Read/Identity", "/control_dependency", "/switch_t", "/switch_f",
		} {
			if strings.HasSuffix(name, suffix) {
				return true
			}
		}
	}
	return isVariable(op) || isTable(op) || strings.HasPrefix(op, "Assign") || strings.HasPrefix(op, "Apply") ||
		strings.HasSuffix(op, "Summary") || strings.HasPrefix(name, "save/")
}

// resultTypes returns the dtypes of a node's results. Of a list with a counted length it gives the first and stops.
func resultTypes(node *pb.NodeDef) []dense.DType {
	op, ok := catalog.Lookup(node.GetOp())
	if !ok {
		return []dense.DType{dense.Invalid}
	}
	attr := func(name string) *pb.AttrValue {
		value, ok := node.GetAttr()[name]
		for _, def := range op.GetAttr() {
			if !ok && def.GetName() == name {
				value = def.GetDefaultValue()
			}
		}
		return value
	}
	var types []dense.DType
	for _, arg := range op.GetOutputArg() {
		switch {
		case arg.GetTypeListAttr() != "":
			for _, t := range attr(arg.GetTypeListAttr()).GetList().GetType() {
				types = append(types, dense.BaseType(t))
			}
		case arg.GetTypeAttr() != "":
			types = append(types, dense.BaseType(attr(arg.GetTypeAttr()).GetType()))
		default:
			types = append(types, dense.BaseType(arg.GetType()))
		}
		if arg.GetNumberAttr() != "" {
			break
		}
	}
	return types
}

// recordedShape returns the shape that the graph's writer noted for a result, if any.
func recordedShape(node *pb.NodeDef, i int) dense.Shape {
	if shapes := node.GetAttr()["_output_shapes"].GetList().GetShape(); i < len(shapes) {
		if shape, err := optionalShape(shapes[i]); err == nil {
			return shape
		}
	}
	return dense.AnyShape()
}
