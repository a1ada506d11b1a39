package ir

import (
	"maps"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

// call inlines the function that an attribute of caller names. Unless want is nil, the results must have its dtypes.
func (s *scope) call(caller *ops.Node, f *pb.NameAttrList, in []endpoint, when *guard, want []dense.DType) (
	[]endpoint, error,
) {
	callee, err := s.Source.function(f.GetName())
	if err != nil {
		return nil, err
	}
	if callee == nil {
		return nil, status.Errorf(status.NotFound, "the graph has no function %q", f.GetName())
	}
	attrs := s.attrs(f.GetAttr())
	op, err := ops.NewNodeOf(caller.Name, callee.function.GetSignature(), attrs)
	if err == nil {
		in = slices.Clone(in)
		err = s.operands(op, in, func(int) *guard { return when })
	}
	if err == nil && want != nil && !slices.Equal(op.Out, want) {
		err = ops.Invalidf("want the results %v, got %v", want, op.Out)
	}
	if err != nil {
		return nil, status.Annotate(err, "function %q", f.GetName())
	}
	return s.inline(callee, op, attrs, in, when)
}

// inline imports a function's results and its stateful nodes. op is its signature, which the edges have been
// checked against.
func (s *scope) inline(callee *body, op *ops.Node, attrs map[string]*pb.AttrValue, in []endpoint, when *guard) (
	[]endpoint, error,
) {
	leave, err := s.descend()
	if err != nil {
		return nil, err
	}
	defer leave()
	if err := s.Limits.CheckNodes(dense.AddSizes(s.visited, s.inlinedSize(callee, s.depth))); err != nil {
		return nil, err
	}
	s.visited += 1 + len(callee.nodes) + (len(op.In)+len(op.Out))/edgesPerNode
	f := callee.function
	inner := s.newScope(callee, op.Name+"/", when)
	inner.args = make(map[string][]endpoint, len(in))
	for _, arg := range op.Def.GetInputArg() {
		n := op.ArgLen(arg)
		inner.args[arg.GetName()], in = in[:n], in[n:]
	}
	if len(op.Def.GetAttr()) > 0 {
		inner.bound = make(map[string]*pb.AttrValue, len(attrs))
		for _, attr := range op.Def.GetAttr() {
			inner.bound[attr.GetName()] = op.Attr(attr.GetName())
		}
	}
	if err := inner.importAll(inner.roots()); err != nil {
		return nil, err
	}
	var out []endpoint
	for _, arg := range op.Def.GetOutputArg() {
		if out, err = inner.endpoints(f.GetRet()[arg.GetName()], out); err != nil {
			return nil, err
		}
	}
	if len(out) != len(op.Out) {
		return nil, ops.Invalidf("function %q returns %d tensors, and declares %d", op.Op(), len(out), len(op.Out))
	}
	for i, e := range out {
		exists := s.both(when, e.guard)
		out[i] = endpoint{value: s.read(e, exists, op.Name), guard: exists}
		if got := out[i].value.DType; got != op.Out[i] && got != dense.Invalid {
			return nil, ops.Invalidf("result %d of function %q is %v, and declared as %v", i, op.Op(), got, op.Out[i])
		}
	}
	return out, nil
}

// descend counts one more level of calls or loops, until leave is called.
func (im *importer) descend() (leave func(), err error) {
	if err := im.Limits.CheckDepth(im.depth + 1); err != nil {
		return nil, err
	}
	im.depth++
	return func() { im.depth-- }, nil
}

// roots lists what a call of the function runs: as in TensorFlow, its stateful nodes besides its declared results.
func (s *scope) roots() []string {
	f := s.function
	var roots []string
	for _, def := range s.nodes {
		if signature, _, _ := s.signature(def.GetOp()); signature.GetIsStateful() {
			roots = append(roots, "^"+def.GetName())
		}
	}
	for _, key := range slices.Sorted(maps.Keys(f.GetControlRet())) {
		roots = append(roots, "^"+f.GetControlRet()[key])
	}
	for _, arg := range f.GetSignature().GetOutputArg() {
		roots = append(roots, f.GetRet()[arg.GetName()])
	}
	return roots
}
