package ops

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/wire"
	"github.com/tenon-ml/tenon/status"
)

// Has reports whether the attribute was given or has a default. One builder can so serve several versions of an op.
func (n *Node) Has(name string) bool { return n.find(name) != nil }

// find ignores an attribute that the op doesn't declare, as TensorFlow does, unless it is an internal one.
func (n *Node) find(name string) *pb.AttrValue {
	for _, attr := range n.Def.GetAttr() {
		if attr.GetName() == name {
			return cmp.Or(n.attrs[name], attr.GetDefaultValue())
		}
	}
	if strings.HasPrefix(name, "_") {
		return n.attrs[name]
	}
	return nil
}

// Attr returns an attribute in its wire form.
func (n *Node) Attr(name string) *pb.AttrValue {
	value := n.find(name)
	if value == nil {
		n.Invalidf("attribute %q is missing", name)
	}
	return value
}

// Int returns an int attribute.
func (n *Node) Int(name string) int { return int(n.Attr(name).GetI()) }

// Float returns a float attribute.
func (n *Node) Float(name string) float32 { return n.Attr(name).GetF() }

// Bool returns a bool attribute.
func (n *Node) Bool(name string) bool { return n.Attr(name).GetB() }

// String returns a string attribute.
func (n *Node) String(name string) string { return string(n.Attr(name).GetS()) }

// Type returns a type attribute.
func (n *Node) Type(name string) dense.DType { return dense.BaseType(n.Attr(name).GetType()) }

// Shape returns a shape attribute, which may be partly unknown.
func (n *Node) Shape(name string) dense.Shape { return n.decodeShape(n.Attr(name).GetShape()) }

// Tensor returns a new copy of a tensor attribute, or nil after a fault.
func (n *Node) Tensor(name string) *dense.Tensor {
	t, err := wire.DecodeTensor(n.Attr(name).GetTensor())
	n.Fail(status.Annotate(err, "attribute %q", name))
	return t
}

// Ints returns a list(int) attribute.
func (n *Node) Ints(name string) []int {
	return convert(n.Attr(name).GetList().GetI(), func(i int64) int { return int(i) })
}

// Floats returns a list(float) attribute, which must not be modified.
func (n *Node) Floats(name string) []float32 { return n.Attr(name).GetList().GetF() }

// Bools returns a list(bool) attribute, which must not be modified.
func (n *Node) Bools(name string) []bool { return n.Attr(name).GetList().GetB() }

// Strings returns a list(string) attribute.
func (n *Node) Strings(name string) []string {
	return convert(n.Attr(name).GetList().GetS(), func(s []byte) string { return string(s) })
}

// Types returns a list(type) attribute.
func (n *Node) Types(name string) []dense.DType {
	return convert(n.Attr(name).GetList().GetType(), dense.BaseType[pb.DataType])
}

// Shapes returns a list(shape) attribute.
func (n *Node) Shapes(name string) []dense.Shape {
	return convert(n.Attr(name).GetList().GetShape(), n.decodeShape)
}

func (n *Node) decodeShape(p *pb.TensorShapeProto) dense.Shape {
	shape, err := wire.DecodeShape(p)
	n.Fail(err)
	return shape
}

func convert[From, To any](values []From, f func(From) To) []To {
	converted := make([]To, len(values))
	for i, value := range values {
		converted[i] = f(value)
	}
	return converted
}

// check records a fault unless the attribute has the kind, the minimum and one of the values that def allows.
func (n *Node) check(def *pb.OpDef_AttrDef) {
	value := n.attrs[def.GetName()]
	if value == nil {
		if def.GetDefaultValue() == nil {
			n.Invalidf("attribute %q is missing", def.GetName())
		}
		return
	}
	kind, list := kindOf(value), value.GetList()
	size := value.GetI()
	if strings.HasPrefix(def.GetType(), "list") && (kind == "list" || value.GetValue() == nil) {
		kind, size = listKind(list)
		if size == 0 {
			kind = def.GetType()
		}
	}
	if kind != def.GetType() {
		n.Invalidf("attribute %q must be of kind %s, and is %s", def.GetName(), def.GetType(), kind)
	}
	if def.GetHasMinimum() && size < def.GetMinimum() {
		n.Invalidf("attribute %q has the value or length %d, below its minimum of %d", def.GetName(), size,
			def.GetMinimum())
	}
	types, texts, allowed := list.GetType(), list.GetS(), def.GetAllowedValues().GetList()
	switch kind {
	case "type":
		types = []pb.DataType{value.GetType()}
	case "string":
		texts = [][]byte{value.GetS()}
	}
	for _, dtype := range types {
		if allowed != nil && !slices.Contains(allowed.GetType(), dtype) {
			n.Invalidf("attribute %q is %v, and must be one of %v", def.GetName(), dense.DType(dtype),
				convert(allowed.GetType(), dense.BaseType[pb.DataType]))
		}
	}
	for _, text := range texts {
		if allowed != nil && !slices.ContainsFunc(allowed.GetS(), func(s []byte) bool { return bytes.Equal(s, text) }) {
			n.Invalidf("attribute %q is %q, and must be one of %q", def.GetName(), text, allowed.GetS())
		}
	}
}

func kindOf(value *pb.AttrValue) string {
	switch value.GetValue().(type) {
	case *pb.AttrValue_S:
		return "string"
	case *pb.AttrValue_I:
		return "int"
	case *pb.AttrValue_F:
		return "float"
	case *pb.AttrValue_B:
		return "bool"
	case *pb.AttrValue_Type:
		return "type"
	case *pb.AttrValue_Shape:
		return "shape"
	case *pb.AttrValue_Tensor:
		return "tensor"
	case *pb.AttrValue_Func:
		return "func"
	case *pb.AttrValue_List:
		return "list"
	}
	return "unset"
}

func listKind(list *pb.AttrValue_ListValue) (kind string, length int64) {
	kinds := [...]string{
		"list(string)", "list(int)", "list(float)", "list(bool)", "list(type)", "list(shape)", "list(tensor)", "list(func)",
	}
	for i, n := range [...]int{
		len(list.GetS()), len(list.GetI()), len(list.GetF()), len(list.GetB()),
		len(list.GetType()), len(list.GetShape()), len(list.GetTensor()), len(list.GetFunc()),
	} {
		if n > 0 {
			return kinds[i], int64(n)
		}
	}
	return "list", 0
}

// KindOf returns a value's kind as signatures write it, such as "int" or "list(type)". An empty list is a "list".
func KindOf(value *pb.AttrValue) string {
	kind := kindOf(value)
	if kind == "list" {
		kind, _ = listKind(value.GetList())
	}
	return kind
}
