package golden

import (
	"slices"
	"strings"
	"testing"

	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/graphtest"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
)

// fromSignature returns a case without an answer that has only an op's signature to go by, so that ops without a golden
// are fuzzed too. It returns false if the op needs more, such as a function.
func fromSignature(op string) (record, bool) {
	def, _ := catalog.Lookup(op)
	attrs := map[string]*pb.AttrValue{}
	for _, attr := range def.GetAttr() {
		if value := plainValue(attr); attr.GetDefaultValue() == nil && value != nil {
			attrs[attr.GetName()] = ops.Attr(value)
		}
	}
	n, err := ops.NewNode("op", op, attrs)
	if err != nil {
		return record{}, false
	}
	b, node := graphtest.New(), &pb.NodeDef{Name: "op", Op: op, Attr: attrs}
	for _, dtype := range n.In {
		var operand graphtest.Ref
		switch x, err := dense.New(dtype, nil); {
		case err != nil:
			return record{}, false
		case dtype == dense.Resource:
			operand = b.Op("VarHandleOp", ops.Attrs{"dtype": dense.Float32, "shape": dense.Shape{}})
		case dtype == dense.Variant:
			operand = b.Op("OptionalNone")
		default:
			operand = b.Op("Const", ops.Attrs{"dtype": dtype, "value": x})
		}
		node.Input = append(node.Input, operand.Name)
	}
	b.Graph.Node = append(b.Graph.Node, node)
	outputs := []string{b.Op("Identity", 0, graphtest.After{{Node: "op"}}).Name}
	if len(n.Out) > 0 {
		outputs = append(outputs, "op")
	}
	return record{Name: op + "/signature", Outputs: outputs, parts: [][]byte{b.Bytes()}}, true
}

// plainValue returns a value that an attribute may have, or nil.
func plainValue(attr *pb.OpDef_AttrDef) any {
	allowed, least := attr.GetAllowedValues().GetList(), max(int(attr.GetMinimum()), 1)
	dtype, text := dense.Float32, ""
	if types := allowed.GetType(); len(types) > 0 {
		dtype = dense.BaseType(types[0])
	}
	if texts := allowed.GetS(); len(texts) > 0 {
		text = string(texts[0])
	}
	kind, isList := strings.CutPrefix(strings.TrimSuffix(attr.GetType(), ")"), "list(")
	both := map[string][2]any{
		"int": {least, times(1, least)}, "float": {1.0, times[float32](1, least)}, "bool": {false, times(false, least)},
		"string": {text, times(text, least)}, "type": {dtype, times(dtype, least)},
		"shape": {dense.Shape{}, times(dense.Shape{}, least)},
	}[kind]
	if isList {
		return both[1]
	}
	return both[0]
}

func times[T any](value T, n int) []T { return slices.Repeat([]T{value}, n) }

func TestEveryOpIsFuzzed(t *testing.T) {
	golden := opsInGoldens(t)
	for _, op := range supportedOps() {
		if _, ok := fromSignature(op); !ok && !golden[op] {
			t.Errorf("%s has no case for FuzzOps to change", op)
		}
	}
}
