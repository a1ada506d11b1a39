// Package diagram draws a directed graph without cycles, as SVG or for Graphviz.
package diagram

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"unicode"
)

// Role says what a box stands for, and so gives its colour.
type Role int

// The roles.
const (
	Step Role = iota
	Input
	Output
	Control
	Missing
)

func (r Role) colour() string {
	return [...]string{Step: "#eef1f5", Input: "#d5ecd4", Output: "#d3e4f8", Control: "#fbefc9", Missing: "#f8c9c4"}[r]
}

// Box is a node of a diagram. Its text may be anything.
type Box struct {
	Title, Detail, Tooltip string
	Role                   Role
	// From lists the boxes that have an arrow to this one. They must come before it.
	From []int
}

// Diagram is a list of boxes.
type Diagram struct {
	Title string
	Boxes []Box
}

// WriteDOT writes d in Graphviz's language.
func (d *Diagram) WriteDOT(w io.Writer) error {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;").Replace
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "digraph {\n  label=\"%s\"; labelloc=t; fontname=\"sans-serif\";\n", escape(legible(d.Title)))
	fmt.Fprint(out, "  node [shape=box, style=\"rounded,filled\", fontname=\"sans-serif\", fontsize=11];\n")
	for i, box := range d.Boxes {
		fmt.Fprintf(out, "  n%d [label=\"%s\\n%s\", tooltip=\"%s\", fillcolor=\"%s\"];\n", i,
			escape(legible(box.Title)), escape(legible(box.Detail)), escape(legible(box.Tooltip)), box.Role.colour())
		for _, from := range box.From {
			fmt.Fprintf(out, "  n%d -> n%d;\n", from, i)
		}
	}
	fmt.Fprint(out, "}\n")
	return out.Flush()
}

// legible replaces control characters and bad UTF-8, which neither format can hold.
func legible(text string) string {
	return strings.Map(func(char rune) rune {
		if !unicode.IsGraphic(char) {
			return unicode.ReplacementChar
		}
		return char
	}, text)
}
