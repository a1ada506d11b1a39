package engine

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pool"
)

// Trace is a function being built, or a loop's or a branch's part of one. Its nodes may use the handles of the traces
// around it, and handles that are here.
type Trace struct {
	Params, Results []*Handle
	Nodes           []*Node

	parent *Trace
	scope  *Scope // Adds nodes to it, and records nothing.

	// Only the outermost has these.
	closed    bool
	calls     int // The functions whose bodies are running.
	recursive bool

	// A trace that computes another's gradient may use that one's handles, which recall brings over.
	mirrored *Trace
	recall   func(h *Handle) *Handle
	recalled map[*Handle]*Handle
	// saved maps the handles that have been recalled from this trace to the outputs of its node that carry them.
	saved map[*Handle]*Handle
}

// newTrace starts a trace inside s's, if s has one.
func (s *Scope) newTrace(params []ops.Info) *Trace {
	t := &Trace{parent: s.trace, saved: map[*Handle]*Handle{}}
	t.scope = &Scope{context: s.context, ctx: s.ctx, done: s.done, on: s.on, trace: t, fault: new(atomic.Pointer[error])}
	for _, info := range params {
		t.addParam(info)
	}
	return t
}

func (t *Trace) addParam(info ops.Info) *Handle {
	info.Const = nil
	t.Params = append(t.Params, t.newSymbol(info, nil))
	return t.Params[len(t.Params)-1]
}

func (t *Trace) newSymbol(info ops.Info, n *Node) *Handle {
	return newHandle(info.DType, &state{symbol: &symbol{info: info, trace: t, node: n}})
}

func (n *Node) addOutput(info ops.Info) *Handle {
	n.Outputs = append(n.Outputs, n.trace.newSymbol(info, n))
	return n.Outputs[len(n.Outputs)-1]
}

// Body is code that can run or be traced.
type Body func(s *Scope, in []*Handle) []*Handle

// fill traces body, and returns the first error of its results or of its ops that have none.
func (t *Trace) fill(body Body) error {
	t.Results = slices.Clone(body(t.scope, slices.Clone(t.Params)))
	return cmp.Or(t.scope.Admit(t.Results), t.scope.Err())
}

func (t *Trace) root() *Trace {
	for t.parent != nil {
		t = t.parent
	}
	return t
}

// adopt returns the handle that stands for h in t, which may be nil.
func (t *Trace) adopt(h *Handle) *Handle {
	sym := h.symbol()
	if sym == nil {
		if here := h.settled(); here.Fault() != nil {
			return here
		}
		return h
	}
	for u := t; u != nil && !u.closed; u = u.parent {
		switch sym.trace {
		case u:
			if u.root().closed {
				return Poisoned(errEscaped())
			}
			return h
		case u.mirrored:
			if v := h.Variable(); v != nil {
				return handleOf(v) // No literal, since a function must capture it.
			}
			// Any other constant may come from a handle that a tape watches for a higher order.
			inexact := sym.info.DType.IsFloat() || sym.info.DType.IsComplex()
			if sym.info.Const != nil && sym.info.DType != dense.Variant && (sym.literal || !inexact) {
				return Literal(sym.info.Const.Tensor())
			}
			if u.recalled[h] == nil {
				u.recalled[h] = u.recall(h)
			}
			return u.recalled[h]
		}
	}
	return Poisoned(errEscaped())
}

// add infers a node's outputs, and appends it.
func (t *Trace) add(n *Node, s *Scope) error {
	if t.root().closed {
		return errEscaped()
	}
	infos := make([]ops.Info, len(n.Inputs))
	for i, h := range n.Inputs {
		infos[i] = h.info()
	}
	out, err := s.infer(n.Op, infos)
	if err != nil {
		return err
	}
	n.Device = s.Requested()
	t.append(n, n.Op.kernel == nil || n.Op.kernel.State != ops.Pure)
	literal := !slices.ContainsFunc(n.Inputs, func(h *Handle) bool {
		return h.state != literalState && (!h.Symbolic() || !h.symbol().literal)
	})
	for _, info := range out {
		n.addOutput(info).symbol().literal = literal
	}
	return nil
}

// infer says nothing of the shapes of an op that only the device which s names may have a kernel for.
func (s *Scope) infer(o *Operation, in []ops.Info) (out []ops.Info, err error) {
	switch {
	case s.on != nil && s.on.err != nil:
		return nil, s.on.err
	case o.kernel == nil && s.on == nil:
		return nil, o.lack
	case o.kernel == nil:
		for _, dtype := range o.Node.Out {
			out = append(out, ops.Info{DType: dtype, Shape: dense.AnyShape()})
		}
		return out, nil
	}
	if out, _, err = o.kernel.Infer(in); err == nil && (s.on == nil || o.kernel.State == ops.Pure) {
		s.fold(o.kernel, in, out)
	}
	return out, err
}

func (t *Trace) append(n *Node, effects bool) {
	n.trace, n.site, n.effects = t, here(), effects
	t.Nodes = append(t.Nodes, n)
}

// fold works out the small constants that shapes are computed from, and passes handles of resources on.
func (s *Scope) fold(k *ops.Kernel, in, out []ops.Info) {
	const small = 64
	unfit := func(info ops.Info) bool { return !info.Shape.Known() || info.Shape.Len() > small }
	if k.State != ops.Pure && k.State != ops.Handle || slices.ContainsFunc(in, unfit) || slices.ContainsFunc(out, unfit) {
		return
	}
	operands := make([]*dense.Tensor, len(in))
	for i, info := range in {
		if info.Const == nil {
			return
		}
		operands[i] = info.Const.Tensor()
	}
	env := s.context.config.Env
	env.Context = s.ctx
	if results, err := ops.Eval(k, &env, pool.NewTeam(1), operands...); err == nil {
		for i, t := range results {
			out[i].Const = dense.Share(t)
		}
	}
}

// captures returns the handles from outside that some traces use, other than literals.
func captures(traces ...*Trace) []*Handle {
	var found []*Handle
	seen := map[*Handle]bool{}
	for _, t := range traces {
		t.uses(func(h *Handle) {
			if sym := h.symbol(); (sym == nil || sym.trace != t) && h.state != literalState && !seen[h] {
				found, seen[h] = append(found, h), true
			}
		})
	}
	return found
}

func (t *Trace) uses(visit func(h *Handle)) {
	for _, n := range t.Nodes {
		for _, h := range n.Inputs {
			visit(h)
		}
	}
	for _, h := range t.Results {
		visit(h)
	}
}

func (t *Trace) hasEffects() bool {
	return slices.ContainsFunc(t.Nodes, func(n *Node) bool { return n.effects })
}
