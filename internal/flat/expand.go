package flat

import (
	"cmp"
	"slices"

	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

// Callees returns the functions that an op runs as part of its graph: a call's, a loop's or the branches.
func Callees(op string, attrs map[string]*pb.AttrValue) []*pb.NameAttrList {
	switch op {
	case "PartitionedCall", "StatefulPartitionedCall", "BatchFunction":
		return []*pb.NameAttrList{attrs["f"].GetFunc()}
	case "If", "StatelessIf", "_If":
		return []*pb.NameAttrList{attrs["else_branch"].GetFunc(), attrs["then_branch"].GetFunc()}
	case "Case", "StatelessCase":
		return attrs["branches"].GetList().GetFunc()
	case "While", "StatelessWhile", "_While":
		return []*pb.NameAttrList{attrs["cond"].GetFunc(), attrs["body"].GetFunc()}
	case "For":
		return []*pb.NameAttrList{attrs["body"].GetFunc()}
	}
	if _, isOp := catalog.Lookup(op); !isOp {
		return []*pb.NameAttrList{{Name: op, Attr: attrs}}
	}
	return nil
}

// Expandable reports whether Expand can open n: a call, a While, an If, a Case, or an IdentityN of resources, which
// may be on different devices.
func (n *Node) Expandable() bool {
	return !n.Is("For") && len(Callees(n.Op.Op(), n.Op.Attrs())) > 0 ||
		n.Is("IdentityN") && slices.Contains(n.Op.In, dense.Resource)
}

// IsCall reports whether n calls one function once.
func (n *Node) IsCall() bool {
	return n.Expandable() && !n.IsWhile() && !n.Is("If", "StatelessIf", "_If", "Case", "StatelessCase", "IdentityN")
}

// IsWhile reports whether n is a functional loop.
func (n *Node) IsWhile() bool { return n.Is("While", "StatelessWhile", "_While") }

// Expand inlines the calls, and lowers the functional loops and branches, that wanted picks, among them those that
// this brings in. It reports whether there were any, and leaves the graph sorted.
func (g *Graph) Expand(wanted func(n *Node) bool) (expanded bool, err error) {
	for i := 0; i < len(g.Nodes); i++ {
		n := g.Nodes[i]
		if !n.Expandable() || !wanted(n) {
			continue
		}
		if err := cmp.Or(g.Limits.CheckDepth(n.depth+1), g.Limits.CheckNodes(len(g.Nodes))); err != nil {
			return false, err
		}
		switch callees := Callees(n.Op.Op(), n.Op.Attrs()); {
		case n.IsCall():
			err = g.inlineCall(n, callees[0])
		case n.Is("IdentityN"):
			err = g.separate(n)
		case n.IsWhile():
			err = g.lowerWhile(n, callees[0], callees[1])
		default:
			err = g.lowerBranches(n, callees)
		}
		if expanded = true; err != nil {
			return false, n.Blame(err)
		}
	}
	if !expanded {
		return false, nil
	}
	return true, g.Sort()
}

// gate returns what the parts of n must wait for besides their operands. It is in n's frame, and dead if n is.
func (g *Graph) gate(n *Node) []*Node {
	after := slices.Clone(n.After)
	for i, p := range n.In {
		if p.IsRef() {
			g.Dereference(n, i)
		}
		if n.amidFrames {
			after = append(after, g.Identity(p.Node, n.In[i]))
		}
	}
	if len(after) > 1 {
		return []*Node{g.Join(n, after...)}
	}
	return after
}

// replace lets other tensors stand for n's outputs, and makes n a NoOp, which its control edges go on leaving from.
func (g *Graph) replace(n *Node, outputs []Port, done []*Node) error {
	if got := dtypesOf(outputs); !slices.Equal(got, n.Op.Out) {
		return ops.Invalidf("want the results %v, got %v", n.Op.Out, got)
	}
	noOp, err := ops.NewNode(n.Name, "NoOp", nil)
	n.Op, n.In, n.After, n.Keep, n.forward = noOp, nil, done, false, outputs
	return err
}

// separate makes an Identity for each operand of an IdentityN.
func (g *Graph) separate(n *Node) error {
	done, outputs := slices.Clone(n.After), make([]Port, len(n.In))
	for i, p := range n.In {
		done, outputs[i] = append(done, g.Identity(p.Node, p)), g.Identity(n, p, n).Out(0)
	}
	return g.replace(n, outputs, done)
}

func (g *Graph) inlineCall(n *Node, f *pb.NameAttrList) error {
	gate := g.gate(n)
	results, done, err := g.inline(n, f, n.In, gate)
	if err != nil {
		return err
	}
	if len(done) == 0 {
		for _, p := range results {
			done = append(done, p.Node)
		}
	}
	return g.replace(n, results, append(done, gate...))
}

// inline adds a function's body, all of which runs after gate.
func (g *Graph) inline(caller *Node, f *pb.NameAttrList, args []Port, gate []*Node) ([]Port, []*Node, error) {
	def, err := g.function(f.GetName())
	if err != nil {
		return nil, nil, err
	}
	op, err := ops.NewNodeOf(caller.Name, def.GetSignature(), f.GetAttr())
	if err == nil {
		err = checkInputs(op, args)
	}
	var r *reader
	if err == nil {
		r, err = g.newReader(def.GetNodeDef(), caller)
	}
	if err != nil {
		return nil, nil, status.Annotate(err, "function %q", f.GetName())
	}
	results, effects, err := r.function(def, op, args)
	if err != nil {
		return nil, nil, err
	}
	inside := make(map[*Node]bool, len(r.made))
	for _, n := range r.made {
		inside[n] = true
	}
	admit := func(ports []Port) {
		for i, p := range ports {
			if !inside[p.Node] && len(gate) > 0 {
				ports[i] = g.Identity(caller, p, gate...).Out(0)
			}
		}
	}
	for _, def := range r.order {
		n := r.made[def.GetName()]
		follows := slices.ContainsFunc(n.Sources(), func(from *Node) bool { return inside[from] })
		switch {
		case n.Is("Merge"): // It ignores dead control edges.
			admit(n.In)
		case !follows, n.Expandable() && !n.amidFrames: // The second hands the gate on to its own parts.
			n.After = append(n.After, gate...)
		}
	}
	admit(results)
	for i, p := range results {
		if p.IsRef() {
			results[i] = g.Identity(p.Node, p).Out(0)
		}
	}
	return results, effects, nil
}

func (g *Graph) function(name string) (*pb.FunctionDef, error) {
	f, err := g.library(name)
	if f == nil && err == nil {
		err = status.Errorf(status.NotFound, "the graph has no function %q", name)
	}
	return f, err
}

// lowerBranches puts each branch behind one output of a Switch. Operands need none: a dead gate stops their readers.
func (g *Graph) lowerBranches(n *Node, branches []*pb.NameAttrList) error {
	gate := g.gate(n)
	var choice *Node
	if n.Op.Has("branches") {
		choice = g.Add(n, "_SwitchN", ops.Attrs{"num_outs": len(branches)}, n.In[0], n.In[0])
	} else {
		truth := g.Add(n, "ToBool", nil, n.In[0]).Out(0)
		choice = g.Add(n, "Switch", nil, truth, truth)
	}
	choice.After = gate
	choices := make([][]Port, len(n.Op.Out)+1) // The last are those that say that a branch is done.
	for b, f := range branches {
		taken := g.Identity(n, choice.Out(b))
		results, effects, err := g.inline(n, f, n.In[1:], []*Node{taken})
		if err != nil {
			return err
		}
		if got := dtypesOf(results); !slices.Equal(got, n.Op.Out) {
			return ops.Invalidf("want the results %v from %q, got %v", n.Op.Out, f.GetName(), got)
		}
		for i, p := range append(results, g.Identity(n, taken.Out(0), effects...).Out(0)) {
			choices[i] = append(choices[i], p)
		}
	}
	merged := make([]Port, len(choices))
	for i := range merged {
		merged[i] = g.Add(n, "Merge", nil, choices[i]...).Out(0)
	}
	return g.replace(n, merged[:len(n.Op.Out)], []*Node{merged[len(n.Op.Out)].Node})
}

// Enter adds a node that takes a tensor into a loop: for its first pass, or if it is constant, for all.
func (g *Graph) Enter(beside *Node, loop *Frame, p Port, constant bool) *Node {
	attrs := ops.Attrs{"frame_name": loop.Name, "parallel_iterations": loop.Parallel, "is_constant": constant}
	return g.Add(beside, "Enter", attrs, p)
}

// Head adds the Merge of a loop variable. [Graph.Repeat] closes it.
func (g *Graph) Head(beside *Node, loop *Frame, start Port) *Node {
	entered := g.Enter(beside, loop, start, false).Out(0)
	return g.Add(beside, "Merge", nil, entered, entered)
}

// Repeat gives a loop variable its next value, once some nodes have run.
func (g *Graph) Repeat(head *Node, next Port, after ...*Node) {
	back := g.Add(head, "NextIteration", nil, next)
	back.After, head.In[1] = after, back.Out(0)
}

// lowerWhile makes a frame. It has one more variable than the loop, whose only use is to gate both functions.
func (g *Graph) lowerWhile(n *Node, cond, body *pb.NameAttrList) error {
	loop := &Frame{Name: n.Name, Parallel: 10}
	if n.Op.Has("parallel_iterations") {
		loop.Parallel = max(n.Op.Int("parallel_iterations"), 1)
	}
	pulse := g.Head(n, loop, g.Constant(n, dense.Scalar(true), g.gate(n)...).Out(0))
	heads, values := make([]*Node, len(n.In)), make([]Port, len(n.In))
	for i, p := range n.In {
		if g.passesOn(body.GetName(), i, 0) {
			values[i] = g.Enter(n, loop, p, true).Out(0)
		} else {
			heads[i] = g.Head(n, loop, p)
			values[i] = heads[i].Out(0)
		}
	}
	truth, effects, err := g.inline(n, cond, slices.Clone(values), []*Node{pulse})
	if err != nil {
		return err
	}
	if len(truth) != 1 {
		return ops.Invalidf("the condition must have one result, and has %d", len(truth))
	}
	goesOn := g.Add(n, "LoopCond", nil, g.Add(n, "ToBool", nil, truth[0]).Out(0))
	goesOn.After = effects
	fork := func(head *Node) (exit, onward Port) {
		s := g.Add(n, "Switch", nil, head.Out(0), goesOn.Out(0))
		return g.Add(n, "Exit", nil, s.Out(0)).Out(0), s.Out(1)
	}
	ended, running := fork(pulse)
	outputs := make([]Port, len(heads))
	for i, head := range heads {
		if head == nil {
			outputs[i] = g.Identity(n, n.In[i], ended.Node).Out(0)
		} else {
			outputs[i], values[i] = fork(head)
		}
	}
	gate := g.Identity(n, running)
	next, effects, err := g.inline(n, body, values, []*Node{gate})
	if err != nil {
		return err
	}
	if got := dtypesOf(next); !slices.Equal(got, n.Op.Out) {
		return ops.Invalidf("want the results %v from %q, got %v", n.Op.Out, body.GetName(), got)
	}
	g.Repeat(pulse, gate.Out(0), effects...) // The next test, and so every Switch, waits for the effects.
	for i, head := range heads {
		if head != nil {
			g.Repeat(head, next[i])
		}
	}
	return g.replace(n, outputs, []*Node{ended.Node})
}

// passesOn reports whether result i of a loop's body is certainly its argument i, perhaps by way of inner loops.
func (g *Graph) passesOn(body string, i, depth int) bool {
	f, err := g.function(body)
	in, out := f.GetSignature().GetInputArg(), f.GetSignature().GetOutputArg()
	isList := func(arg *pb.OpDef_ArgDef) bool { return arg.GetNumberAttr()+arg.GetTypeListAttr() != "" }
	if err != nil || i >= min(len(in), len(out)) || depth == g.Limits.MaxDepth() || slices.ContainsFunc(in, isList) {
		return false
	}
	input := f.GetRet()[out[i].GetName()]
	for range len(f.GetNodeDef()) {
		at := parseTensorName(input)
		found := slices.IndexFunc(f.GetNodeDef(), func(def *pb.NodeDef) bool {
			return def.GetName()+":output" == at.node
		})
		if found < 0 {
			break
		}
		def := f.GetNodeDef()[found]
		inner := def.GetAttr()["body"].GetFunc().GetName()
		forwards := def.GetOp() == "Identity" ||
			def.GetOp() != "For" && inner != "" && g.passesOn(inner, at.index, depth+1)
		if !forwards || at.index >= len(def.GetInput()) {
			return false
		}
		input = def.GetInput()[at.index]
	}
	return input == in[i].GetName()
}
