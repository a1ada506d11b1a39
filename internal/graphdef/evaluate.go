package graphdef

import (
	"context"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

// Evaluate returns a new tensor with the value of an output, or nil if that depends on a feed, on state, on control
// flow or on a call.
func (g *Graph) Evaluate(ctx context.Context, o Output) (_ *dense.Tensor, err error) {
	defer ops.Recover(&err)
	if err := g.Check(o); err != nil {
		return nil, err
	}
	t, err := evaluator{ctx, map[*Node][]*dense.Tensor{}}.value(o)
	if t == nil {
		return nil, err
	}
	return t.Clone(), nil
}

type evaluator struct {
	ctx    context.Context
	values map[*Node][]*dense.Tensor // Nil for a node that has none, or is being evaluated.
}

func (e evaluator) value(o Output) (_ *dense.Tensor, err error) {
	info := o.Info()
	if info.DType == dense.Resource {
		return nil, nil
	}
	if info.Const != nil {
		return info.Const.Tensor(), nil
	}
	if _, seen := e.values[o.Node]; !seen {
		e.values[o.Node] = nil
		e.values[o.Node], err = e.run(o.Node)
	}
	if values := e.values[o.Node]; values != nil {
		return values[o.Index], nil
	}
	return nil, err
}

func (e evaluator) run(n *Node) ([]*dense.Tensor, error) {
	if err := e.ctx.Err(); err != nil {
		return nil, status.Annotate(err, "the evaluation was stopped")
	}
	k := kernelOf(n.Signature())
	if k == nil || k.State != ops.Pure || n.op == "PlaceholderWithDefault" || read(n, n.isGeneric) {
		return nil, nil
	}
	var operands []*dense.Tensor
	for _, from := range n.Inputs() {
		t, err := e.value(from)
		if t == nil {
			return nil, err
		}
		operands = append(operands, t)
	}
	results, err := evaluate(e.ctx, k, operands)
	return results, n.blame(err)
}
