package graphdef

import (
	"maps"
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/kernels"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

// FindAttr returns the attribute of a name that a signature declares, or nil.
func FindAttr(op *pb.OpDef, name string) *pb.OpDef_AttrDef {
	for _, attr := range op.GetAttr() {
		if attr.GetName() == name {
			return attr
		}
	}
	return nil
}

// Attr returns an attribute's value, and its kind as signatures write it, such as "list(int)". An empty list that
// the op doesn't declare is just a "list".
func (n *Node) Attr(name string) (value *pb.AttrValue, kind string, err error) {
	if value = n.Def().GetAttr()[name]; value == nil {
		return nil, "", n.blame(ops.Invalidf("there is no attribute %q", name))
	}
	if kind = ops.KindOf(value); value.GetPlaceholder() != "" {
		kind = "placeholder"
	}
	if declared := FindAttr(n.Signature().Def, name); declared != nil && (kind == "list" || value.GetValue() == nil) {
		kind = declared.GetType()
	}
	return value, kind, nil
}

// AttrNames returns the names of n's attributes, sorted.
func (n *Node) AttrNames() []string { return slices.Sorted(maps.Keys(n.Def().GetAttr())) }

// standIn returns some value that an attribute may have.
func standIn(attr *pb.OpDef_AttrDef) *pb.AttrValue {
	if attr.GetDefaultValue() != nil {
		return attr.GetDefaultValue()
	}
	kind, isList := strings.CutPrefix(strings.TrimSuffix(attr.GetType(), ")"), "list(")
	least, allowed := int(attr.GetMinimum()), attr.GetAllowedValues().GetList()
	dtype, text := dense.Float32, ""
	if types := allowed.GetType(); len(types) > 0 && !slices.Contains(types, pb.DataType_DT_FLOAT) {
		dtype = dense.BaseType(types[0])
	}
	if len(allowed.GetS()) > 0 {
		text = string(allowed.GetS()[0])
	}
	switch kind {
	case "int":
		return oneOrList(max(least, 1), isList, least)
	case "float":
		return oneOrList(float32(1), isList, least)
	case "bool":
		return oneOrList(false, isList, least)
	case "type":
		return oneOrList(dtype, isList, least)
	case "shape":
		return oneOrList(dense.AnyShape(), isList, least)
	case "func":
		return oneOrList(new(pb.NameAttrList), isList, least)
	case "tensor":
		if !isList {
			return ops.Attr(dense.Scalar(float32(0)))
		}
	}
	return oneOrList(text, isList, least)
}

func oneOrList[T any](value T, isList bool, length int) *pb.AttrValue {
	if isList {
		return ops.Attr(slices.Repeat([]T{value}, max(length, 0)))
	}
	return ops.Attr(value)
}

// CheckKernel returns NOT_FOUND unless a type of device can run an op with some attributes, whatever the others are.
func CheckKernel(op, deviceType string, given map[string]*pb.AttrValue) error {
	def, known := catalog.Lookup(op)
	if !known {
		return status.Errorf(status.NotFound, "there is no op %q", op)
	}
	if deviceType != "CPU" {
		return status.Errorf(status.NotFound, "%s has no kernel for a device of type %q", op, deviceType)
	}
	attrs := map[string]*pb.AttrValue{}
	for _, attr := range def.GetAttr() {
		attrs[attr.GetName()] = standIn(attr)
	}
	maps.Copy(attrs, given)
	n, err := ops.NewNodeOf(op, def, attrs)
	if err == nil && !slices.Contains(ir.NativeOps(), op) {
		if _, err = kernels.Registry().Build(n); status.CodeOf(err) == status.InvalidArgument {
			return nil // There is a kernel, which wants better values than the stand-ins.
		}
	}
	if err != nil {
		return status.Errorf(status.NotFound, "%s can't run on a CPU: %s", op, status.Message(err))
	}
	return nil
}
