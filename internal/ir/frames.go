package ir

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// frame is a loop of TensorFlow 1: the nodes between its Enter and Exit nodes, those included.
type frame struct {
	name   string
	parent *frame
	depth  int
	item   int   // What stands for it in its parent's items: a number above any node's.
	items  []int // Its nodes, other than the Enter nodes, and the frames directly inside it.
	enters []int
}

// framing turns a scope's frames into loops.
type framing struct {
	*scope
	needs  [][]int
	home   []*frame // By node.
	frames []*frame // By item, less the number of nodes.
}

func (s *scope) importFrames(order []int, needs [][]int) error {
	f := &framing{scope: s, needs: needs, home: make([]*frame, len(s.nodes))}
	type key struct {
		parent *frame
		name   string
	}
	root, named := new(frame), map[key]*frame{}
	for _, node := range order {
		in := root
		for _, from := range needs[node] {
			if other := f.reach(from); other.depth > in.depth {
				in = other
			}
		}
		for _, from := range needs[node] {
			if other := f.reach(from); other != in && other != root {
				return s.blame(node, ops.Invalidf("its inputs are in different loops, %q and %q", in.name, other.name))
			}
		}
		switch {
		case s.is(node, "Enter"):
			at := key{in, string(s.nodes[node].GetAttr()["frame_name"].GetS())}
			if named[at] == nil {
				named[at] = &frame{name: at.name, parent: in, depth: in.depth + 1, item: len(s.nodes) + len(f.frames)}
				f.frames, in.items = append(f.frames, named[at]), append(in.items, named[at].item)
			}
			in = named[at]
			in.enters = append(in.enters, node)
		case s.is(node, "Exit") && in == root:
			return s.blame(node, ops.Invalidf("it is not in a loop"))
		default:
			in.items = append(in.items, node)
		}
		f.home[node] = in
	}
	return f.importItems(root, nil)
}

// reach returns the frame that a node's outputs are in.
func (f *framing) reach(node int) *frame {
	if f.is(node, "Exit") {
		return f.home[node].parent
	}
	return f.home[node]
}

// importItems imports a frame's items in an order that keeps each inner frame in one piece.
func (f *framing) importItems(in *frame, loop *Node) error {
	roots := slices.Clone(in.items)
	order, cyclic := PostOrder(&roots, func(item int) (needs []int) {
		nodes := []int{item}
		if item >= len(f.nodes) {
			nodes = f.frames[item-len(f.nodes)].enters
		}
		for _, node := range nodes {
			for _, from := range f.needs[node] {
				if home := f.home[from]; home.parent == in {
					needs = append(needs, home.item)
				} else if home == in && !f.is(from, "Enter") {
					needs = append(needs, from)
				}
			}
		}
		return needs
	})
	if cyclic != noNode {
		return ops.Invalidf("a loop in the graph depends on its own result")
	}
	var backEdges []string
	for _, item := range order {
		var err error
		if item >= len(f.nodes) {
			err = f.importFrame(f.frames[item-len(f.nodes)])
		} else if start, back := f.head(item); loop != nil && back != "" {
			backEdges, err = append(backEdges, back), f.blame(item, f.importHead(item, start, loop))
		} else {
			err = f.importNode(item)
		}
		if err != nil {
			return err
		}
	}
	if loop == nil {
		return nil
	}
	return f.closeLoop(loop, backEdges)
}

// head returns the two inputs of a Merge that joins an Enter and a NextIteration, and "" for any other node.
func (f *framing) head(node int) (start, back string) {
	if !f.is(node, "Merge") {
		return "", ""
	}
	for _, input := range f.nodes[node].GetInput() {
		switch from, isControl, _ := f.producer(input); {
		case isControl || from == noNode:
		case f.is(from, "NextIteration"):
			back = input
		case f.is(from, "Enter"):
			start = input
		}
	}
	return start, back
}

func (f *framing) importHead(node int, start string, loop *Node) error {
	if start == "" {
		return ops.Invalidf("it heads a loop, and has no input from an Enter node")
	}
	e, err := f.endpoint(start)
	if err == nil {
		_, err = f.declare(node)
	}
	if err != nil {
		return err
	}
	e.value = f.addVariable(loop, e.value)
	f.states[node].out = []endpoint{e}
	return nil
}

// closeLoop makes the loop go on for as long as its back edges carry values.
func (f *framing) closeLoop(loop *Node, backEdges []string) error {
	var goesOn *guard
	for i, input := range backEdges {
		e, err := f.endpoint(input)
		if err != nil {
			return err
		}
		if got, want := e.value.DType, loop.Out[i].DType; got != want && got != dense.Invalid {
			return ops.Invalidf("%q is %v, and its loop variable is %v", input, got, want)
		}
		loop.Next, goesOn = append(loop.Next, e.value), f.both(goesOn, e.guard)
	}
	if loop.Continue = goesOn.value(); goesOn == nil {
		loop.Continue = flagOf(len(backEdges) > 0)
	}
	return nil
}

func (f *framing) importFrame(in *frame) error {
	when := f.base
	for _, node := range in.enters {
		if err := f.importNode(node); err != nil {
			return err
		}
		st := &f.states[node]
		when = f.both(when, st.guard)
		st.guard, st.out[0].guard = nil, nil
	}
	if _, err := f.loop(f.prefix+in.name, when, func(loop *Node) error { return f.importItems(in, loop) }); err != nil {
		return err
	}
	for _, item := range in.items {
		if item < len(f.nodes) && f.is(item, "Exit") {
			st := &f.states[item]
			st.guard, st.out[0].guard = when, when
		}
	}
	return nil
}
