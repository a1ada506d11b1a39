package main

import (
	"fmt"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/pb"
)

// comment states the facts of the op's signature.
func (w *wrapper) comment() string {
	summary := fmt.Sprintf("%s carries out TensorFlow's op of that name.", w.def.GetName())
	if w.def.GetIsStateful() {
		summary += " It is stateful."
	}
	var items []string
	for _, in := range w.def.GetInputArg() {
		items = append(items, local(in.GetName())+": "+w.describeArg(in))
	}
	for _, attr := range w.required {
		if limits := limits(attr); limits != "" {
			items = append(items, local(attr.GetName())+": "+limits)
		}
	}
	for _, attr := range w.optional {
		option := w.options.use(w.def.GetName(), attr)
		item := fmt.Sprintf("[%s]: %s by default", option, literal(attr.GetDefaultValue()))
		if limits := limits(attr); limits != "" {
			item += "; " + limits
		}
		items = append(items, item)
	}
	for _, out := range w.def.GetOutputArg() {
		items = append(items, "returns "+w.resultName(out)+": "+w.describeArg(out))
	}
	text := paragraph(summary)
	if len(items) > 0 {
		text += "//\n"
	}
	for _, item := range items {
		text += wrapped("//   - ", "//     ", strings.Fields(item))
	}
	return text
}

func (w *wrapper) describeArg(arg *pb.OpDef_ArgDef) string {
	text := dense.DType(arg.GetType()).String()
	if name := arg.GetTypeAttr() + arg.GetTypeListAttr(); name != "" {
		switch in := implyingInput(w.def, name); {
		case in == nil:
			text = "the dtype that " + local(name) + " gives"
		case in != arg:
			text = "the dtype of " + local(in.GetName())
		case len(w.attr(name).GetAllowedValues().GetList().GetType()) == 0:
			text = "any dtype"
		default:
			text = series(literals(w.attr(name).GetAllowedValues().GetList()), "or")
		}
	}
	if lengthAttr(arg) != "" {
		return "a list, each of " + text
	}
	return text
}

// limits says which values an attribute can have, or is "" if any will do.
func limits(attr *pb.OpDef_AttrDef) string {
	switch allowed := literals(attr.GetAllowedValues().GetList()); {
	case len(allowed) > 0:
		return series(allowed, "or")
	case attr.GetHasMinimum() && attr.GetType() == "int":
		return fmt.Sprintf("at least %d", attr.GetMinimum())
	case attr.GetMinimum() > 0:
		return fmt.Sprintf("of length %d or more", attr.GetMinimum())
	}
	return ""
}

func literal(value *pb.AttrValue) string {
	switch v := value.GetValue().(type) {
	case *pb.AttrValue_I:
		return fmt.Sprint(v.I)
	case *pb.AttrValue_F:
		return fmt.Sprint(v.F)
	case *pb.AttrValue_B:
		return fmt.Sprint(v.B)
	case *pb.AttrValue_S:
		return fmt.Sprintf("%q", v.S)
	case *pb.AttrValue_Type:
		return dense.DType(v.Type).String()
	case *pb.AttrValue_Shape:
		if v.Shape.GetUnknownRank() {
			return "unknown"
		}
		var sizes []int64
		for _, dim := range v.Shape.GetDim() {
			sizes = append(sizes, dim.GetSize())
		}
		return fmt.Sprint(sizes)
	}
	if elements := literals(value.GetList()); len(elements) > 0 {
		return "{" + strings.Join(elements, ", ") + "}"
	}
	return "empty"
}

func literals(list *pb.AttrValue_ListValue) (texts []string) {
	for _, x := range list.GetI() {
		texts = append(texts, fmt.Sprint(x))
	}
	for _, x := range list.GetF() {
		texts = append(texts, fmt.Sprint(x))
	}
	for _, x := range list.GetS() {
		texts = append(texts, fmt.Sprintf("%q", x))
	}
	for _, x := range list.GetType() {
		texts = append(texts, dense.DType(x).String())
	}
	return texts
}

// series returns such as "a, b or c".
func series(items []string, conjunction string) string {
	last := len(items) - 1
	if last == 0 {
		return items[0]
	}
	return strings.Join(items[:last], ", ") + " " + conjunction + " " + items[last]
}
