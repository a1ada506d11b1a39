package catalog

import (
	"fmt"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/prototext"

	"github.com/tenon-ml/tenon/internal/pb"
)

func parseAttr(spec string) (*pb.OpDef_AttrDef, error) {
	in := scanner{spec}
	name, err := in.label()
	if err != nil {
		return nil, err
	}
	isList := in.accept("list")
	if isList && !in.accept("(") {
		return nil, in.want(`"("`)
	}
	kind, allowed, err := parseKind(&in)
	if err != nil {
		return nil, err
	}
	attr := &pb.OpDef_AttrDef{Name: name, Type: kind}
	if allowed != nil {
		attr.AllowedValues = &pb.AttrValue{Value: &pb.AttrValue_List{List: allowed}}
	}
	if isList {
		if !in.accept(")") {
			return nil, in.want(`")"`)
		}
		attr.Type = "list(" + kind + ")"
	}
	if attr.HasMinimum = (isList || kind == "int") && in.accept(">="); attr.HasMinimum {
		if attr.Minimum, err = strconv.ParseInt(in.word(), 10, 64); err != nil {
			return nil, fmt.Errorf("minimum: %w", err)
		}
	}
	if in.accept("=") {
		attr.DefaultValue, err = parseDefault(kind, isList, in.rest)
		return attr, err
	}
	if in.rest != "" {
		return nil, in.want("a default or the end")
	}
	return attr, nil
}

// parseKind reads the type of an attribute or of its elements, which may be given as the set of allowed values.
func parseKind(in *scanner) (kind string, allowed *pb.AttrValue_ListValue, err error) {
	allowed = new(pb.AttrValue_ListValue)
	if !in.accept("{") {
		word := in.word()
		if valueField(word) != "" {
			return word, nil, nil
		}
		if allowed.Type = typeSet(word); allowed.Type == nil {
			return "", nil, fmt.Errorf("%q is not a type of attribute", word)
		}
		return "type", allowed, nil
	}
	for closed := false; !closed; {
		if err := parseChoice(in, allowed); err != nil {
			return "", nil, err
		}
		comma := in.accept(",")
		if closed = in.accept("}"); !closed && !comma {
			return "", nil, in.want(`"," or "}"`)
		}
	}
	if allowed.S != nil {
		return "string", allowed, nil
	}
	return "type", allowed, nil
}

func parseChoice(in *scanner, allowed *pb.AttrValue_ListValue) error {
	if allowed.Type == nil {
		if text, ok := in.quoted(); ok {
			allowed.S = append(allowed.S, []byte(text))
			return nil
		}
	}
	if allowed.S != nil {
		return in.want("a quoted string")
	}
	word := in.word()
	if dtype, ok := typeByName(word); ok {
		allowed.Type = append(allowed.Type, dtype)
		return nil
	}
	set := typeSet(word)
	if set == nil {
		return fmt.Errorf("%q is not a dtype", word)
	}
	allowed.Type = append(allowed.Type, set...)
	return nil
}

// typeSet returns the members of a named set of types in TensorFlow's order, or nil for any other name.
func typeSet(name string) []pb.DataType {
	var members string
	switch name {
	case "numbertype", "numerictype":
		members = "float double int32 uint8 int16 int8 complex64 int64 qint8 quint8 qint32 bfloat16 qint16 quint16 " +
			"uint16 complex128 half uint32 uint64"
	case "realnumbertype", "realnumerictype":
		members = "float double int32 uint8 int16 int8 int64 bfloat16 uint16 half uint32 uint64"
	case "quantizedtype":
		members = "qint8 quint8 qint32 qint16 quint16"
	}
	var set []pb.DataType
	for member := range strings.FieldsSeq(members) {
		dtype, _ := typeByName(member)
		set = append(set, dtype)
	}
	return set
}

// valueField returns the field of AttrValue that holds an attribute of the given kind, or "" for an unknown kind.
func valueField(kind string) string {
	switch kind {
	case "string", "int", "float", "bool":
		return kind[:1]
	case "type", "shape", "tensor", "func":
		return kind
	}
	return ""
}

// parseDefault reads a value in protobuf's text format.
func parseDefault(kind string, isList bool, text string) (*pb.AttrValue, error) {
	text = valueField(kind) + ": " + text
	if isList {
		text = "list {" + text + "}"
	}
	value := new(pb.AttrValue)
	if err := prototext.Unmarshal([]byte(text), value); err != nil {
		return nil, fmt.Errorf("default: %w", err)
	}
	return value, nil
}
