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
	// unusedSplits is the shape that TensorFlow gives the splits between records when the input is a scalar.
	unusedSplits dense.Shape
}

func parseExamples(n *ops.Node) ops.Kernel {
	r := &request{rank: 1, unusedSplits: dense.Shape{0}}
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
		prefixes, r.unusedSplits = []string{"context_", listPrefix}, nil
		r.optional = newTextList(n, listPrefix+"dense_missing_assumed_empty")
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
		c := column{layout: layout, sequence: prefix == listPrefix, dtype: n.Out[out], values: out}
		g.columns = append(g.columns, c)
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
