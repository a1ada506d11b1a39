package main

import (
	"go/token"
	"slices"
	"strings"
)

// goTypes are the Go types of the kinds of attribute that can be given eagerly.
var goTypes = map[string]string{
	"int": "int", "float": "float32", "bool": "bool", "string": "string", "type": "tensor.DType",
	"shape": "tensor.Shape", "list(int)": "[]int", "list(float)": "[]float32", "list(bool)": "[]bool",
	"list(string)": "[]string", "list(type)": "[]tensor.DType", "list(shape)": "[]tensor.Shape",
}

var initialisms = map[string]string{
	"dtype": "DType", "dtypes": "DTypes", "id": "ID", "ids": "IDs", "gpu": "GPU", "json": "JSON", "utf8": "UTF8",
}

// exported turns "data_format" into "DataFormat".
func exported(name string) string {
	var b strings.Builder
	for word := range strings.SplitSeq(name, "_") {
		if spelling, ok := initialisms[word]; ok {
			b.WriteString(spelling)
		} else if word != "" {
			b.WriteString(strings.ToUpper(word[:1]) + word[1:])
		}
	}
	return b.String()
}

// reserved are the names that the bodies of the wrappers use.
var reserved = []string{"s", "attrs", "eager", "len", "operands", "results", "dealt", "space"}

// local turns "data_format" into "dataFormat", or another name that a parameter can have.
func local(name string) string {
	first, rest, _ := strings.Cut(name, "_")
	name = strings.ToLower(first[:1]) + first[1:] + exported(rest)
	switch {
	case name == "var":
		return "variable"
	case token.IsKeyword(name) || slices.Contains(reserved, name):
		return name + "Value"
	}
	return name
}

const lineWidth = 120

// wrapped joins words with spaces into lines, of which the first begins with one prefix and the others with another.
func wrapped(first, others string, words []string) string {
	const room = lineWidth - 8 // Leaves some for tabs.
	var b strings.Builder
	line := first
	for i, word := range words {
		if i > 0 && len(line)+1+len(word) > room {
			b.WriteString(line + "\n")
			line = others
		} else if i > 0 {
			line += " "
		}
		line += word
	}
	return b.String() + line + "\n"
}

func paragraph(text string) string { return wrapped("// ", "// ", strings.Fields(text)) }

// code wraps a line of Go after its commas.
func code(line string) string {
	return wrapped("", "\t", strings.Split(strings.ReplaceAll(line, ", ", ",\n"), "\n"))
}
