package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/internal/pb"
)

// wrapper is the function of one op.
type wrapper struct {
	def                *pb.OpDef
	options            *options
	required, optional []*pb.OpDef_AttrDef // Those that the inputs don't imply.
}

func newWrapper(def *pb.OpDef, options *options) *wrapper {
	w := &wrapper{def: def, options: options}
	for _, attr := range def.GetAttr() {
		switch {
		case implyingInput(def, attr.GetName()) != nil:
		case attr.GetDefaultValue() == nil:
			w.required = append(w.required, attr)
		default:
			w.optional = append(w.optional, attr)
		}
	}
	return w
}

// implyingInput returns the first input that an attribute follows from, or nil.
func implyingInput(def *pb.OpDef, attr string) *pb.OpDef_ArgDef {
	for _, in := range def.GetInputArg() {
		if in.GetTypeAttr() == attr || lengthAttr(in) == attr {
			return in
		}
	}
	return nil
}

// lengthAttr returns the attribute that gives the length of a list, or "" for one tensor.
func lengthAttr(arg *pb.OpDef_ArgDef) string { return arg.GetNumberAttr() + arg.GetTypeListAttr() }

func (w *wrapper) attr(name string) *pb.OpDef_AttrDef {
	attrs := w.def.GetAttr()
	return attrs[slices.IndexFunc(attrs, func(attr *pb.OpDef_AttrDef) bool { return attr.GetName() == name })]
}

func (w *wrapper) source() string {
	heading := fmt.Sprintf("func %s(%s) %s {", w.def.GetName(), strings.Join(w.parameters(), ", "), w.results())
	return "\n" + w.comment() + code(heading) + w.body() + "}\n"
}

func (w *wrapper) parameters() []string {
	names, types := []string{"s"}, []string{"*eager.Scope"}
	for _, in := range w.def.GetInputArg() {
		names, types = append(names, local(in.GetName())), append(types, "eager.Operand")
		if lengthAttr(in) != "" {
			types[len(types)-1] = "[]*eager.Handle"
		}
	}
	for _, attr := range w.required {
		names, types = append(names, local(attr.GetName())), append(types, goTypes[attr.GetType()])
	}
	if len(w.optional) > 0 {
		names, types = append(names, "attrs"), append(types, "...eager.Attr")
	}
	return declared(names, types)
}

// declared gives each run of names of one type that type once.
func declared(names, types []string) []string {
	for i := range names {
		if i == len(names)-1 || types[i] != types[i+1] {
			names[i] += " " + types[i]
		}
	}
	return names
}

// resultName tells an output from the parameters.
func (w *wrapper) resultName(out *pb.OpDef_ArgDef) string {
	name := local(out.GetName())
	if slices.ContainsFunc(w.parameters(), func(p string) bool { return strings.Fields(p)[0] == name }) {
		return name + "Out"
	}
	return name
}

func (w *wrapper) results() string {
	var names, types []string
	for _, out := range w.def.GetOutputArg() {
		names, types = append(names, w.resultName(out)), append(types, "*eager.Handle")
		if lengthAttr(out) != "" {
			types[len(types)-1] = "[]*eager.Handle"
		}
	}
	if len(names) < 2 {
		return strings.Join(types, "")
	}
	return "(" + strings.Join(declared(names, types), ", ") + ")"
}

// attrs returns the expression for all the attributes, or "" if there are none.
func (w *wrapper) attrs() string {
	var required []string
	for _, attr := range w.required {
		required = append(required, fmt.Sprintf("newAttr(%q, %s)", attr.GetName(), local(attr.GetName())))
	}
	switch list := strings.Join(required, ", "); {
	case len(w.optional) > 0 && list != "":
		return "withRequired(attrs, " + list + ")"
	case len(w.optional) > 0:
		return "attrs"
	case list != "":
		return "[]eager.Attr{" + list + "}"
	}
	return ""
}

func (w *wrapper) body() string {
	var inputs, dealt []string
	for _, in := range w.def.GetInputArg() {
		inputs = append(inputs, local(in.GetName()))
	}
	call, attrs := fmt.Sprintf("%q, operands{%s}", w.def.GetName(), strings.Join(inputs, ", ")), w.attrs()
	outputs, hasList := w.def.GetOutputArg(), false
	for _, out := range outputs {
		if name := lengthAttr(out); name != "" {
			dealt, hasList = append(dealt, "dealt.list("+w.length(w.attr(name))+")"), true
		} else {
			dealt = append(dealt, "dealt.one()")
		}
	}
	if len(outputs) == 1 && !hasList {
		if attrs == "" {
			attrs = "nil"
		}
		return code(fmt.Sprintf("return executeOne(s, %s, %s)", call, attrs))
	}
	if attrs != "" {
		call += ", " + attrs + "..."
	}
	space, into := "", "nil"
	if !hasList {
		space, into = fmt.Sprintf("var space [%d]*eager.Handle\n", len(outputs)), "space[:0]"
	}
	switch len(outputs) {
	case 0:
		return code("s.Execute(nil, " + call + ")")
	case 1:
		return code("return s.Execute(nil, " + call + ")")
	}
	execution := code("dealt := results{all: s.Execute(" + into + ", " + call + ")}")
	return space + execution + code("return "+strings.Join(dealt, ", "))
}

// length returns the expression for the length of the lists that an attribute decides.
func (w *wrapper) length(attr *pb.OpDef_AttrDef) string {
	name, value := attr.GetName(), attr.GetDefaultValue()
	switch in := implyingInput(w.def, name); {
	case in != nil:
		return "len(" + local(in.GetName()) + ")"
	case value != nil:
		return fmt.Sprintf("listLength(attrs, %q, %d)", name, int(value.GetI())+len(value.GetList().GetType()))
	case attr.GetType() == "int":
		return local(name)
	}
	return "len(" + local(name) + ")"
}
