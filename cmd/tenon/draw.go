package main

import (
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/cmd/tenon/internal/diagram"
	"github.com/tenon-ml/tenon/internal/ir"
)

// drawing turns a graph into boxes. It shows how the inputs flow, so it leaves out weights, constants, and what
// is computed from those alone.
type drawing struct {
	diagram.Diagram
	boxes map[*ir.Value]int
	// everything is for a graph whose outputs depend on no input.
	everything bool
}

func (s *signatureSummary) diagram(path string) (*diagram.Diagram, error) {
	if s.fault != nil {
		return nil, s.fault
	}
	d := drawing{boxes: map[*ir.Value]int{}, everything: len(s.Inputs) == 0}
	d.Title = path + ": " + s.title()
	for i, t := range s.Inputs {
		d.add(t.box(diagram.Input), nil, s.graph.Inputs[i])
	}
	d.addNodes(s.graph.Nodes)
	for i, t := range s.Outputs {
		d.add(t.box(diagram.Output), s.graph.Outputs[i:i+1])
	}
	return &d.Diagram, nil
}

func (t tensorSummary) box(role diagram.Role) diagram.Box {
	return diagram.Box{Title: t.Key, Detail: t.DType + " " + t.Shape.String(), Tooltip: t.Name, Role: role}
}

func (d *drawing) add(box diagram.Box, in []*ir.Value, out ...*ir.Value) {
	for _, value := range in {
		if from, drawn := d.boxes[value]; drawn && !slices.Contains(box.From, from) {
			box.From = append(box.From, from)
		}
	}
	if len(box.From) == 0 && box.Role == diagram.Step && !d.everything {
		return
	}
	for _, value := range out {
		d.boxes[value] = len(d.Boxes)
	}
	d.Boxes = append(d.Boxes, box)
}

// addNodes draws a loop as two boxes with its body between them. The import bounds how deeply loops nest.
func (d *drawing) addNodes(nodes []*ir.Node) {
	for _, node := range nodes {
		box := diagram.Box{Title: node.Op, Detail: shortName(node.Name), Tooltip: node.Name}
		switch {
		case node.Missing:
			box.Title, box.Role = node.Op+" (missing)", diagram.Missing
		case node.Kind == ir.Loop:
			box.Role = diagram.Control
		}
		in := node.In
		if !slices.ContainsFunc(in, func(v *ir.Value) bool { return v.Node != nil && v.Node.Guard == node.Guard }) {
			in = append(slices.Clone(in), node.Guard) // Only the first nodes under a condition get its arrow.
		}
		d.add(box, in, node.Out...)
		if node.Kind == ir.Loop {
			d.addNodes(node.Body)
			box.Title = "end of " + node.Op
			d.add(box, append(slices.Clone(node.Next), node.Continue), node.Out...)
		}
	}
}

// shortName keeps a node's own name and that of its layer.
func shortName(name string) string {
	parts := strings.Split(name, "/")
	return strings.Join(parts[max(len(parts)-2, 0):], "/")
}
