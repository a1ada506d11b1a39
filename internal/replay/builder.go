package replay

import (
	"context"
	"maps"
	"slices"

	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/pool"
	"github.com/tenon-ml/tenon/status"
)

// edge is a tensor as nodes pass it on.
type edge struct {
	slot  slot
	dtype dense.DType // Invalid for the output of a failure, which fits anywhere.
	ref   dense.DType // If not Invalid, the slot holds a TensorFlow 1 variable with elements of this dtype.
	from  string      // The device that its step asks for.
}

type builder struct {
	Config
	program   *Program
	block     *block // Where steps are added.
	functions map[string]*pb.FunctionDef
	literals  map[*pb.TensorProto]*engine.Handle
	resources map[any]edge
	aliases   map[slot]slot // From the loop variables that never change, to their values.
	device    string        // What the node being built, with the calls around it, asks for.
	depth     int
	nodes     int
}

func newBuilder(ctx context.Context, config Config) *builder {
	config.Env.Context = ctx
	p := new(Program)
	return &builder{
		Config: config, program: p, block: &p.main, functions: map[string]*pb.FunctionDef{},
		literals: map[*pb.TensorProto]*engine.Handle{}, resources: map[any]edge{}, aliases: map[slot]slot{},
	}
}

// newEdge takes a slot, with a constant in it unless that is nil.
func (b *builder) newEdge(dtype dense.DType, constant *engine.Handle) edge {
	b.program.constants = append(b.program.constants, constant)
	return edge{slot: slot(len(b.program.constants) - 1), dtype: dtype}
}

func (b *builder) addParam(dtype dense.DType) edge {
	e := b.newEdge(dtype, nil)
	b.program.params, b.program.in = append(b.program.params, e.slot), append(b.program.in, dtype)
	return e
}

// add appends a step, and gives it outputs of some dtypes.
func (b *builder) add(st *step, out ...dense.DType) []edge {
	st.device = b.device
	b.block.steps = append(b.block.steps, st)
	edges := make([]edge, len(out))
	for i, dtype := range out {
		edges[i] = b.newEdge(dtype, nil)
		edges[i].from = b.device
	}
	st.out = slotsOf(edges)
	return edges
}

func slotsOf(edges []edge) []slot {
	slots := make([]slot, len(edges))
	for i, e := range edges {
		slots[i] = e.slot
	}
	return slots
}

// addKernel adds the step of an op, or for one that names a resource finds that at once.
func (b *builder) addKernel(n *ops.Node, in []edge) ([]edge, error) {
	n.Off = b.Off
	st := &step{name: n.Name, op: n.Op(), in: slotsOf(in)}
	build := engine.NewOperation
	if b.Placed {
		build = engine.NewPortableOperation
	}
	if st.operation, st.err = build(n); st.err != nil {
		st.kind, st.effect = failure, n.Def.GetIsStateful()
		return b.add(st, n.Out...), nil
	}
	var operands []*dense.Tensor
	for _, e := range in {
		if h := b.program.constants[e.slot]; h != nil {
			operands = append(operands, h.Known())
		}
	}
	var out []edge
	if k := st.operation.Kernel(); b.Placed || k.State != ops.Handle || len(operands) < len(in) {
		st.effect = k == nil && n.Def.GetIsStateful() || k != nil && k.State == ops.Effect
		out = b.add(st, n.Out...)
	} else {
		results, err := ops.Eval(k, &b.Env, pool.NewTeam(1), operands...)
		if err != nil {
			return nil, err
		}
		for _, t := range results {
			if _, seen := b.resources[t.Boxed()]; !seen {
				b.resources[t.Boxed()] = b.newEdge(dense.Resource, engine.Wrap(t))
			}
			out = append(out, b.resources[t.Boxed()])
		}
	}
	for i := range out {
		if arg := n.OutArg(i); out[i].dtype == dense.Resource && arg.GetIsRef() {
			out[i].ref = n.ArgType(arg)
		}
	}
	return out, nil
}

func (b *builder) addConstant(n *ops.Node) ([]edge, error) {
	stored := n.Attr("value").GetTensor()
	if b.literals[stored] == nil {
		t := n.Tensor("value")
		if n.Err() != nil {
			return nil, n.Err()
		}
		b.literals[stored] = engine.Literal(t)
	}
	h := b.literals[stored]
	return []edge{b.newEdge(h.DType(), h)}, nil
}

// read returns the tensor on an edge. For a reference, that is the variable's value at this point of the run.
func (b *builder) read(e edge, name string) (edge, error) {
	if e.ref == dense.Invalid {
		return e, nil
	}
	n, err := ops.NewNode(name, "ReadVariableOp", ops.Attrs{"dtype": e.ref}.Encode())
	if err != nil {
		return e, err
	}
	out, err := b.addKernel(n, []edge{e})
	if err != nil {
		return e, err
	}
	return out[0], nil
}

// operands checks edges against a signature, and reads the references that it doesn't take as such.
func (b *builder) operands(n *ops.Node, in []edge) (_ []edge, err error) {
	in = slices.Clone(in)
	for i := 0; i < min(len(in), len(n.In)) && err == nil; i++ {
		if in[i].ref != dense.Invalid && !n.InArg(i).GetIsRef() {
			in[i], err = b.read(in[i], n.Name)
		}
	}
	if err != nil {
		return nil, err
	}
	return in, checkTypes("input", in, n.In)
}

func checkTypes(what string, edges []edge, want []dense.DType) error {
	if len(edges) != len(want) {
		return ops.Invalidf("want %d %ss, got %d", len(want), what, len(edges))
	}
	for i, e := range edges {
		if e.dtype != want[i] && e.dtype != dense.Invalid {
			return ops.Invalidf("%s %d must be %v, and is %v", what, i, want[i], e.dtype)
		}
	}
	return nil
}

// function returns nil and no error if the library lacks the name.
func (b *builder) function(name string) (def *pb.FunctionDef, err error) {
	if def = b.functions[name]; def == nil && b.Library != nil {
		def, err = b.Library(name)
		b.functions[name] = def
	}
	return def, err
}

func (b *builder) isStateful(op string) bool {
	if def, ok := catalog.Lookup(op); ok {
		return def.GetIsStateful()
	}
	def, _ := b.function(op) // A fault shows if the node is built.
	return def.GetSignature().GetIsStateful()
}

// instantiate returns a function, and its signature as that of a node with some attributes.
func (b *builder) instantiate(node, function string, attrs map[string]*pb.AttrValue) (
	*pb.FunctionDef, *ops.Node, error,
) {
	def, err := b.function(function)
	if err != nil {
		return nil, nil, err
	}
	if def == nil {
		return nil, nil, status.Errorf(status.NotFound, "there is no op or function %q", function)
	}
	n, err := ops.NewNodeOf(node, def.GetSignature(), attrs)
	return def, n, status.Annotate(err, "function %q", function)
}

// inline adds what a call runs: as in TensorFlow, the function's stateful nodes besides its declared results.
func (b *builder) inline(def *pb.FunctionDef, call *ops.Node, in []edge) ([]edge, error) {
	if err := b.Env.Limits.CheckDepth(b.depth + 1); err != nil {
		return nil, err
	}
	b.depth++
	defer func() { b.depth-- }()
	in, err := b.operands(call, in)
	if err != nil {
		return nil, err
	}
	f, err := b.newFrame(call.Name+"/", call, def.GetNodeDef())
	if err != nil {
		return nil, err
	}
	for _, arg := range call.Def.GetInputArg() {
		n := call.ArgLen(arg)
		f.given[arg.GetName()], in = in[:n], in[n:]
	}
	var fetches, targets []string
	for _, node := range def.GetNodeDef() {
		if b.isStateful(node.GetOp()) {
			targets = append(targets, "^"+node.GetName())
		}
	}
	for _, key := range slices.Sorted(maps.Keys(def.GetControlRet())) {
		targets = append(targets, "^"+def.GetControlRet()[key])
	}
	for _, arg := range call.Def.GetOutputArg() {
		fetches = append(fetches, def.GetRet()[arg.GetName()])
	}
	out, err := f.build(fetches, targets)
	if err != nil {
		return nil, err
	}
	return out, checkTypes("result", out, call.Out)
}

func (b *builder) resolve(at slot) slot {
	for next, ok := b.aliases[at]; ok; next, ok = b.aliases[at] {
		at = next
	}
	return at
}

func (b *builder) resolveAll(in *block) {
	resolve := func(slots []slot) {
		for i, at := range slots {
			slots[i] = b.resolve(at)
		}
	}
	resolve(in.results)
	for _, st := range in.steps {
		resolve(st.in)
		for _, inner := range st.blocks {
			b.resolveAll(inner)
		}
	}
}

func (b *builder) finish(results []edge) (*Program, error) {
	p := b.program
	p.main.results = slotsOf(results)
	b.resolveAll(&p.main)
	if err := prune(&p.main, len(p.constants)); err != nil {
		return nil, err
	}
	return p, nil
}
