package compile

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/resource"
)

// Handle is a resource that a graph uses, and the node that names it.
type Handle struct {
	Node   *ops.Node
	Tensor *dense.Tensor
}

// ResolveHandles creates or finds the resources that g's nodes name, and makes their handles constants of g.
func ResolveHandles(g *ir.Graph, o Options) ([]Handle, error) {
	var handles []Handle
	resolved := make([]*ir.Value, g.NumValues)
	for n := range g.All() {
		if n.Kind != ir.Compute || n.Kernel.State != ops.Handle {
			continue
		}
		var operands []*dense.Tensor
		for _, v := range n.In {
			if v.Const != nil {
				operands = append(operands, v.Const.Tensor())
			}
		}
		if len(operands) < len(n.In) {
			continue
		}
		results, err := ops.Eval(n.Kernel, o.Env, o.Team, operands...)
		if err != nil {
			return nil, n.Blame(err)
		}
		for i, t := range results {
			resolved[n.Out[i].ID] = ir.Literal(t)
			handles = append(handles, Handle{n.Kernel.Node, t})
		}
	}
	g.Uses(func(use **ir.Value) {
		if v := *use; v.Const == nil && resolved[v.ID] != nil {
			*use = resolved[v.ID]
		}
	})
	g.Prune()
	return handles, nil
}

// Writes is the set of resources that a graph may change.
type Writes struct {
	known   map[any]bool
	unknown bool // It changes some that only a run can tell.
}

// WritesOf returns what a graph with resolved handles may change. What it has itself made in the run, such as
// a tensor array, doesn't count.
func WritesOf(g *ir.Graph) Writes {
	w := Writes{known: map[any]bool{}}
	for n := range g.All() {
		if n.Kind != ir.Compute || !n.Kernel.Writes() {
			continue
		}
		for _, v := range n.In {
			switch {
			case v.DType != dense.Resource:
			case v.Const != nil:
				w.known[v.Const.Tensor().Boxed()] = true
			case v.Node == nil || v.Node.Kind != ir.Compute || !v.Node.HasEffect():
				w.unknown = true
			}
		}
	}
	return w
}

// Any reports whether the graph may change a resource.
func (w Writes) Any() bool { return w.unknown || len(w.known) > 0 }

// Includes reports whether the graph may change v.
func (w Writes) Includes(v *resource.Variable) bool { return w.unknown || w.known[v] }
