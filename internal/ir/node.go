package ir

import (
	"strings"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

// native lists the ops that the import itself carries out.
const native = " BatchFunction Case Const ControlTrigger Enter Exit For FusedPadConv2D FusedResizeAndPadConv2D " +
	"Identity IdentityN If LoopCond Merge NextIteration NoOp PartitionedCall Placeholder PlaceholderV2 " +
	"PlaceholderWithDefault PreventGradient RefEnter RefExit RefIdentity RefMerge RefNextIteration " +
	"RefSwitch Snapshot StatefulPartitionedCall StatelessCase StatelessIf StatelessWhile StopGradient " +
	"Switch While _If _SwitchN _TensorToHashBucketFast _While "

// NativeOps returns the ops that need no kernel in a graph, sorted.
func NativeOps() []string { return strings.Fields(native) }

// blamed is an error that already names its node, so that the calls around it need not.
type blamed struct{ error }

func (b blamed) Unwrap() error { return b.error }

func (s *scope) importNode(i int) error {
	def := s.nodes[i]
	in, when, err := s.inputs(def)
	if err == nil {
		err = s.importOp(i, in, when)
	}
	if guard := s.states[i].guard; err == nil && guard != nil {
		err = s.Limits.CheckDepth(guard.depth / guardsPerLevel)
	}
	return s.blame(i, err)
}

func (s *scope) blame(i int, err error) error {
	if _, named := err.(blamed); named || err == nil { //nolint:errorlint // It is never wrapped.
		return err
	}
	return blamed{status.Annotate(err, "node %q (%s)", s.prefix+s.nodes[i].GetName(), s.nodes[i].GetOp())}
}

// declare checks a node's attributes and sets its state's op, which stays nil if the op is unknown.
func (s *scope) declare(i int) (callee *body, err error) {
	def := s.nodes[i]
	signature, callee, err := s.signature(def.GetOp())
	if signature != nil {
		s.states[i].op, err = ops.NewNodeOf(s.prefix+def.GetName(), signature, s.attrs(def.GetAttr()))
	}
	return callee, err
}

func (s *scope) importOp(i int, in []endpoint, when *guard) error {
	def, st := s.nodes[i], &s.states[i]
	callee, err := s.declare(i)
	if err == nil {
		err = s.count(s.weight(def, st))
	}
	if err != nil {
		return err
	}
	if def.GetOp() == "Merge" || def.GetOp() == "RefMerge" {
		return s.importMerge(st, in)
	}
	for _, e := range in {
		when = s.both(when, e.guard)
	}
	if st.guard = when; st.op == nil {
		st.unknown = s.add(&Node{
			Kind: Fail, Name: s.prefix + def.GetName(), Op: def.GetOp(), Guard: when.value(), Missing: true,
			Err: status.Errorf(status.NotFound, "there is no op %q", def.GetOp()),
		})
		for _, e := range in {
			st.unknown.In = append(st.unknown.In, e.value)
		}
		return nil
	}
	if err := s.operands(st.op, in, func(int) *guard { return when }); err != nil {
		return err
	}
	if callee != nil {
		st.out, err = s.inline(callee, st.op, st.op.Attrs(), in, when)
		return err
	}
	return s.importKnown(i, in, when)
}

// operands checks the edges against an op's signature, and reads those references that it doesn't take as such.
func (s *scope) operands(op *ops.Node, in []endpoint, when func(i int) *guard) error {
	if len(in) != len(op.In) {
		return ops.Invalidf("want %d inputs, got %d", len(op.In), len(in))
	}
	for i, e := range in {
		want, got := op.In[i], e.value.DType
		if e.ref != dense.Invalid {
			if got = e.ref; op.InArg(i).GetIsRef() {
				want = op.ArgType(op.InArg(i))
			} else {
				e = endpoint{value: s.read(e, when(i), op.Name)}
			}
		}
		if got != want && got != dense.Invalid {
			return ops.Invalidf("input %d must be %v, and is %v", i, want, got)
		}
		e.guard = when(i)
		in[i] = e
	}
	return nil
}

func (s *scope) importKnown(i int, in []endpoint, when *guard) (err error) {
	st := &s.states[i]
	switch op := st.op; op.Op() {
	case "NoOp":
	case "ControlTrigger":
		st.guard = s.base
	case "Identity", "IdentityN", "RefIdentity", "StopGradient", "PreventGradient", "Snapshot", "LoopCond",
		"PlaceholderWithDefault", "Exit", "RefExit", "NextIteration", "RefNextIteration", "Enter", "RefEnter":
		st.out = in
	case "Const":
		v, err := s.constant(op)
		st.out = []endpoint{{value: v, guard: when}}
		return err
	case "Placeholder", "PlaceholderV2":
		n := s.add(&Node{Kind: Fail, Name: op.Name, Op: "Placeholder", Guard: when.value(), Lazy: true,
			Err: ops.Invalidf("the result depends on this %v placeholder, and it was given no value", op.Out[0])})
		st.out = []endpoint{{value: s.graph.AddOutput(n, Unknown(op.Out[0])), guard: when}}
	case "PartitionedCall", "StatefulPartitionedCall", "BatchFunction":
		st.out, err = s.call(op, op.Attr("f").GetFunc(), in, when, op.Out)
	case "If", "StatelessIf", "Case", "StatelessCase", "_If":
		st.out, err = s.importBranches(op, in, when)
	case "While", "StatelessWhile", "_While":
		st.out, err = s.importWhile(op, in, when)
	case "Cast":
		st.out, err = s.importCast(op, in, when)
	case "For":
		st.out, err = s.importFor(op, in, when)
	case "FusedPadConv2D", "FusedResizeAndPadConv2D":
		st.out, err = s.importPaddedConv(op, values(in), when)
	case "_TensorToHashBucketFast":
		st.out, err = s.importHashBucket(op, in[0].value, when)
	case "Switch", "RefSwitch", "_SwitchN":
		st.out = s.importSwitch(op, in, when)
	default:
		if isRewritten(op) {
			st.out, err = s.importRewritten(op, values(in), when)
			break
		}
		st.out = s.importKernel(op, in, when)
	}
	return err
}

func (s *scope) importKernel(op *ops.Node, in []endpoint, when *guard) []endpoint {
	n := s.build(op, when, values(in)...)
	out := make([]endpoint, len(n.Out))
	for i, v := range n.Out {
		out[i] = endpoint{value: v, guard: when}
		if v.DType != dense.Resource {
			continue
		}
		if arg := op.OutArg(i); arg.GetIsRef() {
			// An update passes its reference on, and the compiler should see which variable that is.
			if out[i].ref = op.ArgType(arg); len(in) > 0 && in[0].ref != dense.Invalid && n.HasEffect() {
				out[i].value = in[0].value
			}
		}
	}
	return out
}

func values(edges []endpoint) []*Value {
	list := make([]*Value, len(edges))
	for i, e := range edges {
		list[i] = e.value
	}
	return list
}
