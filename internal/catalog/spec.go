package catalog

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

// Spec is an op's signature in the strings that TensorFlow's op registration takes.
type Spec struct {
	Name string
	// Inputs and Outputs are such as "x: float", "x: T", "items: N * T" and "ref: Ref(T)".
	Inputs, Outputs []string
	// Attrs are such as "N: int >= 2", "T: {half, float}", "axes: list(int) = []" and "mode: {'a', 'b'} = 'a'".
	Attrs []string
}

// Parse returns the signature that s describes. As in TensorFlow, a list argument has at least one tensor unless its
// attribute gives another minimum, and an op with a resource argument is stateful.
func (s Spec) Parse() (*pb.OpDef, error) {
	op := &pb.OpDef{Name: s.Name}
	for _, spec := range s.Attrs {
		attr, err := parseAttr(spec)
		if err == nil && findAttr(op, attr.GetName()) != nil {
			err = errors.New("the name is already taken")
		}
		if err != nil {
			return nil, status.Errorf(status.InvalidArgument, "op %s: attribute %q: %w", s.Name, spec, err)
		}
		op.Attr = append(op.Attr, attr)
	}
	var err error
	if op.InputArg, err = parseArgs(op, s.Inputs); err != nil {
		return nil, err
	}
	if op.OutputArg, err = parseArgs(op, s.Outputs); err != nil {
		return nil, err
	}
	return op, nil
}

func parseArgs(op *pb.OpDef, specs []string) ([]*pb.OpDef_ArgDef, error) {
	args := make([]*pb.OpDef_ArgDef, len(specs))
	for i, spec := range specs {
		var err error
		if args[i], err = parseArg(op, spec); err != nil {
			return nil, status.Errorf(status.InvalidArgument, "op %s: argument %q: %w", op.GetName(), spec, err)
		}
	}
	return args, nil
}

func parseArg(op *pb.OpDef, spec string) (*pb.OpDef_ArgDef, error) {
	in := scanner{spec}
	name, err := in.label()
	if err != nil {
		return nil, err
	}
	arg := &pb.OpDef_ArgDef{Name: name}
	word := in.word()
	if arg.IsRef = word == "Ref" && in.accept("("); arg.IsRef {
		word = in.word()
	}
	if in.accept("*") {
		length := findAttr(op, word)
		if length.GetType() != "int" {
			return nil, fmt.Errorf("the length %q is not an int attribute", word)
		}
		defaultMinimum(length)
		arg.NumberAttr, word = word, in.word()
	}
	if arg.IsRef && !in.accept(")") {
		return nil, in.want(`")"`)
	}
	if in.rest != "" {
		return nil, in.want("the end")
	}
	dtype, isType := typeByName(word)
	switch attr := findAttr(op, word); {
	case isType:
		arg.Type = dtype
		op.IsStateful = op.IsStateful || dtype == pb.DataType_DT_RESOURCE
	case attr.GetType() == "type":
		arg.TypeAttr = word
	case attr.GetType() == "list(type)" && arg.NumberAttr == "":
		arg.TypeListAttr = word
		defaultMinimum(attr)
	default:
		return nil, fmt.Errorf("%q is neither a dtype nor a type attribute", word)
	}
	return arg, nil
}

func findAttr(op *pb.OpDef, name string) *pb.OpDef_AttrDef {
	if i := slices.IndexFunc(op.GetAttr(), func(a *pb.OpDef_AttrDef) bool { return a.GetName() == name }); i >= 0 {
		return op.GetAttr()[i]
	}
	return nil
}

func defaultMinimum(attr *pb.OpDef_AttrDef) {
	if !attr.GetHasMinimum() {
		attr.HasMinimum, attr.Minimum = true, 1
	}
}

// typeByName knows the lower-case names of the DataType values, and the aliases that give a float's width.
func typeByName(name string) (pb.DataType, bool) {
	switch name {
	case "float16":
		return pb.DataType_DT_HALF, true
	case "float32":
		return pb.DataType_DT_FLOAT, true
	case "float64":
		return pb.DataType_DT_DOUBLE, true
	}
	dtype := pb.DataType(pb.DataType_value["DT_"+strings.ToUpper(name)])
	return dtype, dtype != pb.DataType_DT_INVALID && name == strings.ToLower(name)
}
