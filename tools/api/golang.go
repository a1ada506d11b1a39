package main

import (
	"errors"
	"fmt"
	"go/types"
	"strings"

	"golang.org/x/tools/go/packages"
)

const module = "github.com/tenon-ml/tenon"

// goFeatures lists what the module's public packages export.
func goFeatures(root string) ([]string, error) {
	listed, err := packages.Load(&packages.Config{Dir: root, Mode: packages.NeedName}, "./...")
	if err != nil {
		return nil, err
	}
	var public []string
	for _, p := range listed {
		if p.Name != "main" && !strings.Contains(p.PkgPath, "/internal") {
			public = append(public, p.PkgPath)
		}
	}
	loaded, err := packages.Load(&packages.Config{Dir: root, Mode: packages.NeedName | packages.NeedTypes}, public...)
	if err != nil {
		return nil, err
	}
	if packages.PrintErrors(loaded) > 0 {
		return nil, errors.New("the packages don't compile")
	}
	var features []string
	for _, p := range loaded {
		features = append(features, exports(p.Types)...)
	}
	return features, nil
}

// shortPath spells a package of the module by its folder, and the root by its name.
func shortPath(p *types.Package) string {
	if p.Path() == module {
		return p.Name()
	}
	return strings.TrimPrefix(p.Path(), module+"/")
}

// exports has a line for each thing that a program may rely on by itself, so that only an incompatible change takes a
// line away. A struct may gain a field, but an interface that others implement may not gain a method.
func exports(p *types.Package) (lines []string) {
	for _, name := range p.Scope().Names() {
		object := p.Scope().Lookup(name)
		if !object.Exported() {
			continue
		}
		add := func(format string, args ...any) {
			lines = append(lines, shortPath(p)+"."+name+fmt.Sprintf(format, args...))
		}
		switch object := object.(type) {
		case *types.Const:
			add(" %s = %s", spell(object.Type()), object.Val().ExactString())
		case *types.TypeName:
			describeType(object, add)
		default:
			add(" %s", spell(object.Type()))
		}
	}
	return lines
}

func describeType(object *types.TypeName, add func(format string, args ...any)) {
	named, ok := object.Type().(*types.Named)
	if !ok {
		add(" = %s", spell(types.Unalias(object.Type())))
		return
	}
	parameters := spellParameters(named.TypeParams())
	switch under := named.Underlying().(type) {
	case *types.Struct:
		add("%s struct", parameters)
		describeFields(under, add)
	case *types.Interface:
		var parts []string
		for method := range under.Methods() {
			parts = append(parts, method.Name()+strings.TrimPrefix(spell(method.Type()), "func"))
		}
		if !under.IsMethodSet() {
			parts = []string{"constraint"}
			describeTerms(under, add)
		}
		add("%s interface{%s}", parameters, strings.Join(parts, "; "))
		return
	default:
		add("%s %s", parameters, spell(under))
	}
	byValue := types.NewMethodSet(named)
	for method := range types.NewMethodSet(types.NewPointer(named)).Methods() {
		if m := method.Obj(); m.Exported() {
			receiver := "pointer"
			if byValue.Lookup(m.Pkg(), m.Name()) != nil {
				receiver = "value"
			}
			add(".%s %s method%s", m.Name(), receiver, strings.TrimPrefix(spell(m.Type()), "func"))
		}
	}
}

// describeTerms has a line for each type that a constraint admits, so that it may gain more.
func describeTerms(constraint *types.Interface, add func(format string, args ...any)) {
	for embedded := range constraint.EmbeddedTypes() {
		union, ok := embedded.(*types.Union)
		if !ok {
			add(" admits %s", spell(embedded))
			continue
		}
		for term := range union.Terms() {
			add(" admits %s", spell(types.NewUnion([]*types.Term{term})))
		}
	}
}

func describeFields(s *types.Struct, add func(format string, args ...any)) {
	for field := range s.Fields() {
		if field.Exported() {
			add(".%s %s", field.Name(), spell(field.Type()))
		} else if inner, ok := field.Type().Underlying().(*types.Struct); ok && field.Embedded() {
			describeFields(inner, add)
		}
	}
}

// spell leaves out the names of a function's parameters, which programs can't rely on.
func spell(t types.Type) string {
	f, ok := t.(*types.Signature)
	if !ok {
		return types.TypeString(t, shortPath)
	}
	list := func(tuple *types.Tuple) (parts []string) {
		for v := range tuple.Variables() {
			parts = append(parts, spell(v.Type()))
		}
		return parts
	}
	in := list(f.Params())
	if f.Variadic() {
		in[len(in)-1] = "..." + strings.TrimPrefix(in[len(in)-1], "[]")
	}
	text := "func" + spellParameters(f.TypeParams()) + "(" + strings.Join(in, ", ") + ")"
	if out := list(f.Results()); len(out) > 0 {
		text += " (" + strings.Join(out, ", ") + ")"
	}
	return text
}

func spellParameters(list *types.TypeParamList) string {
	if list.Len() == 0 {
		return ""
	}
	var parts []string
	for p := range list.TypeParams() {
		parts = append(parts, p.String()+" "+spell(p.Constraint()))
	}
	return "[" + strings.Join(parts, ", ") + "]"
}
