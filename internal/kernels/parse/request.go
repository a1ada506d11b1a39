package parse

import (
	"slices"
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

type layout uint8

const (
	sparseLayout layout = iota
	denseLayout
	raggedLayout
)

// column is a feature that an op is asked for, and the outputs that it goes to.
type column struct {
	layout   layout
	sequence bool // It is a feature list, which has a feature for each step.
	dtype    dense.DType
	values   int
	// others are the indices and shape of a sparse column, the lengths of a dense sequence if the op gives them,
	// and the splits of a ragged column, outermost first.
	others []int

	shape    dense.Shape // Of a dense column's feature, or if it is padded, of each of the feature's rows.
	padded   bool
	defaults int // The input with a dense feature's default.

	key      string
	slot     int // Where the parser keeps what it found under the key.
	optional bool
}

// group is the columns that one argument or attribute has the keys of.
type group struct {
	keys    textList
	columns []column
}

// textList is a list of strings that some versions of an op have as an attribute, and others as inputs.
type textList struct {
	name   string
	fixed  []string
	inputs []int
}

func newTextList(n *ops.Node, name string) textList {
	list := textList{name: name, inputs: inputsNamed(n, name)}
	if len(list.inputs) == 0 && n.Has(name) {
		list.fixed = n.Strings(name)
	}
	return list
}

func (l textList) read(s *ops.Shapes) []string {
	list := slices.Clone(l.fixed)
	for _, i := range l.inputs {
		list = append(list, texts(s.Value(i))...)
	}
	return list
}

func inputsNamed(n *ops.Node, name string) (positions []int) {
	for i := range n.In {
		if n.InArg(i).GetName() == name {
			positions = append(positions, i)
		}
	}
	return positions
}

// request is what a node of any of the Example ops asks for. They all name their arguments alike.
type request struct {
	groups   []group
	optional textList // The dense sequences that may be missing, as keys or as a mask.
	rank     int      // Of the serialised input, or Unknown if it may be 0 or 1.
}

func parseExamples(n *ops.Node) ops.Kernel {
	r := &request{rank: 1}
	if strings.HasSuffix(n.Op(), "V2") {
		r.rank = dense.Unknown
	} else if strings.Contains(n.Op(), "Single") {
		r.rank = 0
	}
	outputs := map[string][]int{}
	for i := range n.Out {
		outputs[n.OutArg(i).GetName()] = append(outputs[n.OutArg(i).GetName()], i)
	}
	prefixes := []string{""}
	if strings.Contains(n.Op(), "Sequence") {
		prefixes, r.optional = []string{"context_", listPrefix}, newTextList(n, listPrefix+"dense_missing_assumed_empty")
	}
	for _, prefix := range prefixes {
		r.groups = append(r.groups,
			newGroup(n, outputs, sparseLayout, prefix, "sparse_", "indices", "shapes"),
			newGroup(n, outputs, denseLayout, prefix, "dense_", "lengths"),
			newGroup(n, outputs, raggedLayout, prefix, "ragged_", "row_splits", "outer_splits", "inner_splits"))
	}
	return ops.Kernel{Shape: r.shape}
}

const listPrefix = "feature_list_"

func newGroup(n *ops.Node, outputs map[string][]int, layout layout, prefix, stem string, others ...string) group {
	stem = prefix + stem
	g := group{keys: newTextList(n, stem+"keys")}
	for _, out := range outputs[stem+"values"] {
		g.columns = append(g.columns, column{layout: layout, sequence: prefix == listPrefix, dtype: n.Out[out], values: out})
	}
	for _, name := range others {
		listed := outputs[stem+name]
		if len(listed) != len(g.columns) && (len(listed) > 0 || hasOutput(n, stem+name)) {
			n.Invalidf("there are %d %svalues and %d %s%s", len(g.columns), stem, len(listed), stem, name)
			return g
		}
		for i, out := range listed {
			g.columns[i].others = append(g.columns[i].others, out)
		}
	}
	if layout == denseLayout {
		g.readShapes(n, stem)
	}
	return g
}

func hasOutput(n *ops.Node, name string) bool {
	for _, arg := range n.Def.GetOutputArg() {
		if arg.GetName() == name {
			return true
		}
	}
	return false
}

func (g *group) readShapes(n *ops.Node, stem string) {
	shapes, defaults := n.Shapes(stem+"shapes"), inputsNamed(n, stem+"defaults")
	if len(shapes) != len(g.columns) {
		n.Invalidf("there are %d %svalues and %d %sshapes", len(g.columns), stem, len(shapes), stem)
		return
	}
	for i, shape := range shapes {
		c := &g.columns[i]
		if c.shape = shape; !c.sequence {
			c.defaults = defaults[i]
			if c.padded = shape.Rank() > 0 && shape[0] == dense.Unknown; c.padded {
				c.shape = shape[1:]
			}
		}
		if !c.shape.Known() {
			n.Invalidf("%sshapes[%d] is %v, and only the first size of a feature may be unknown", stem, i, shape)
		}
	}
}

func (r *request) shape(s *ops.Shapes) error {
	batch := s.In(0)
	if len(batch) > 1 {
		return ops.Invalidf("the serialised records must be a scalar or a vector, and have the shape %v", batch)
	}
	if err := s.Ranks(r.rank); err != nil {
		return err
	}
	for _, g := range r.groups {
		for i := range g.columns {
			g.columns[i].setShapes(s, batch)
		}
	}
	if !s.Binding() {
		return nil
	}
	columns, err := r.bindKeys(s)
	if err == nil {
		s.Bind(newParser(columns).run)
	}
	return err
}

func (c *column) setShapes(s *ops.Shapes, batch dense.Shape) {
	s.SetDims(c.values, dense.Unknown)
	switch c.layout {
	case sparseLayout:
		rank := len(batch) + 1
		if c.sequence {
			rank++
		}
		s.SetDims(c.others[0], dense.Unknown, rank)
		s.SetDims(c.others[1], rank)
	case denseLayout:
		s.Set(c.values, c.denseShape(batch, dense.Unknown))
		for _, lengths := range c.others {
			s.Set(lengths, batch)
		}
	case raggedLayout:
		s.SetDims(c.others[0], dense.AddSizes(batch.Len(), 1))
		if c.sequence {
			s.SetDims(c.others[1], dense.Unknown)
		}
	}
}

// denseShape returns the shape of a dense column's values, if the longest record has so many rows or steps.
func (c *column) denseShape(batch dense.Shape, longest int) dense.Shape {
	if c.padded || c.sequence {
		return slices.Concat(batch, dense.Shape{longest}, c.shape)
	}
	return slices.Concat(batch, c.shape)
}

// bindKeys returns all the columns with their keys, and checks their defaults.
func (r *request) bindKeys(s *ops.Shapes) (columns []column, err error) {
	for _, g := range r.groups {
		keys := g.keys.read(s)
		if len(keys) != len(g.columns) {
			return nil, ops.Invalidf("%s must have %d elements, and has %d", g.keys.name, len(g.columns), len(keys))
		}
		for i, c := range g.columns {
			switch c.key = keys[i]; {
			case c.layout != denseLayout:
			case c.sequence:
				c.optional = r.isOptional(s, i, c.key)
			case c.padded && s.In(c.defaults).Len() != 1:
				return nil, ops.Invalidf("feature %q needs one value to pad with, and got %v", c.key, s.In(c.defaults))
			case !c.padded && s.In(c.defaults).Len() > 0 && !s.In(c.defaults).Equal(c.shape):
				return nil, ops.Invalidf("feature %q has the shape %v, and its default %v", c.key, c.shape, s.In(c.defaults))
			}
			columns = append(columns, c)
		}
	}
	return columns, nil
}

func (r *request) isOptional(s *ops.Shapes, i int, key string) bool {
	if inputs := r.optional.inputs; len(inputs) == 1 && s.Value(inputs[0]).DType() == dense.Bool {
		mask := dense.Data[bool](s.Value(inputs[0]))
		return i < len(mask) && mask[i]
	}
	return slices.Contains(r.optional.read(s), key)
}
