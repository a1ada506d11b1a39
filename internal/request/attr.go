package request

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/tensor"
)

// PublicShape returns a copy of a shape as users see it.
func PublicShape(shape dense.Shape) tensor.Shape {
	if !shape.HasRank() {
		return nil
	}
	return append(tensor.Shape{}, shape...)
}

// PublicAttr returns a copy of an attribute as users give it, or nil if the op has none of that name and kind.
func PublicAttr(node *ops.Node, name string) any {
	n := *node // The getters record faults, and the node is shared.
	for _, def := range n.Def.GetAttr() {
		if def.GetName() != name {
			continue
		}
		switch def.GetType() {
		case "int":
			return n.Int(name)
		case "float":
			return n.Float(name)
		case "bool":
			return n.Bool(name)
		case "string":
			return n.String(name)
		case "type":
			return tensor.DType(n.Type(name))
		case "shape":
			return PublicShape(n.Shape(name))
		case "tensor":
			return (*tensor.Tensor)(n.Tensor(name))
		case "list(int)":
			return n.Ints(name)
		case "list(float)":
			return slices.Clone(n.Floats(name))
		case "list(bool)":
			return slices.Clone(n.Bools(name))
		case "list(string)":
			return n.Strings(name)
		case "list(type)":
			dtypes := []tensor.DType{}
			for _, dtype := range n.Types(name) {
				dtypes = append(dtypes, tensor.DType(dtype))
			}
			return dtypes
		case "list(shape)":
			shapes := []tensor.Shape{}
			for _, shape := range n.Shapes(name) {
				shapes = append(shapes, PublicShape(shape))
			}
			return shapes
		}
	}
	return nil
}

// InternalShape is the inverse of PublicShape, and doesn't copy.
func InternalShape(shape tensor.Shape) dense.Shape {
	if shape == nil {
		return dense.AnyShape()
	}
	return dense.Shape(shape)
}

// WireAttr returns a copy of an attribute that a user gives in its wire form, or nil if it has none.
func WireAttr(value any) *pb.AttrValue {
	switch v := value.(type) {
	case int, int64, float32, float64, bool, string, []int, []string:
		return ops.Attr(v)
	case []float32:
		return ops.Attr(slices.Clone(v))
	case []bool:
		return ops.Attr(slices.Clone(v))
	case tensor.DType:
		return ops.Attr(dense.DType(v))
	case tensor.Shape:
		return ops.Attr(InternalShape(v))
	case []tensor.DType:
		dtypes := make([]dense.DType, len(v))
		for i, dtype := range v {
			dtypes[i] = dense.DType(dtype)
		}
		return ops.Attr(dtypes)
	case []tensor.Shape:
		shapes := make([]dense.Shape, len(v))
		for i, shape := range v {
			shapes[i] = InternalShape(shape)
		}
		return ops.Attr(shapes)
	case *tensor.Tensor:
		if dtype := dense.DType(v.DType()); dtype.IsPlain() || dtype == dense.String {
			return ops.Attr((*dense.Tensor)(v))
		}
	}
	return nil
}
