package dataflow

import (
	"context"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/flat"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/plan"
)

// segment is a part of the graph that is compiled as one.
type segment struct {
	inputs, outputs []flat.Port

	function *plan.Function // Nil if there is nothing to compute.
	computed int            // How many results it has.
	origins  []origin       // By output.
}

// origin says where a segment's output comes from. One that needs no computing is handed on without a copy.
type origin struct {
	constant  *dense.Tensor
	isOperand bool
	index     int // Among the operands, or among the function's results.
}

// mostShared is the size of the largest constant of which a segment keeps a copy to hand out.
const mostShared = 1024

// importNodes imports some nodes, whose other operands are inputs or have no operands themselves.
func (c *cutter) importNodes(ctx context.Context, nodes []*flat.Node, inputs, outputs []flat.Port, byReference bool) (
	*ir.Graph, error,
) {
	var defs []*pb.NodeDef
	request := ir.Request{References: map[string]bool{}}
	fed, inside := map[flat.Port]string{}, map[*flat.Node]bool{}
	for _, p := range inputs {
		name := "(" + p.String() + ")" // No node can have such a name.
		attrs := ops.Attrs{"dtype": p.DType()}.Encode()
		defs = append(defs, &pb.NodeDef{Name: name, Op: "Placeholder", Attr: attrs})
		fed[p], request.Feeds, request.References[name] = name, append(request.Feeds, name), p.IsRef()
	}
	for _, n := range nodes {
		inside[n] = true
	}
	copied := map[*flat.Node]bool{}
	name := func(p flat.Port) string {
		if fed[p] != "" {
			return fed[p]
		}
		if !inside[p.Node] && !copied[p.Node] {
			copied[p.Node], defs = true, append(defs, p.Node.Def(nil, nil))
		}
		return p.String()
	}
	for _, n := range nodes {
		if err := ir.Stopped(ctx); err != nil {
			return nil, err
		}
		after := slices.Clone(n.After)
		for _, p := range n.In {
			if !inside[p.Node] && fed[p] == "" {
				after = append(after, p.Node.After...)
			}
		}
		def := n.Def(name, slices.DeleteFunc(after, func(from *flat.Node) bool { return !inside[from] }))
		defs, request.Targets = append(defs, def), append(request.Targets, n.Name)
	}
	for _, p := range outputs {
		request.Fetches = append(request.Fetches, name(p))
		request.References[name(p)] = byReference && p.IsRef()
	}
	imports, err := c.source.imports.With(defs)
	if err != nil {
		return nil, err
	}
	return imports.Import(ctx, request)
}

func (c *cutter) importWhole(ctx context.Context) (*ir.Graph, error) {
	inputs := make([]flat.Port, len(c.Inputs))
	for i, n := range c.Inputs {
		inputs[i] = n.Out(0)
	}
	nodes := slices.DeleteFunc(slices.Clone(c.Nodes), func(n *flat.Node) bool { return c.kinds[n.ID] == feeding })
	return c.importNodes(ctx, nodes, inputs, c.Outputs, false)
}

func (c *cutter) compile(ctx context.Context, g *group) error {
	s := g.unit.segment
	graph, err := c.importNodes(ctx, g.nodes, s.inputs, s.outputs, true)
	if err != nil {
		return err
	}
	var computed []*ir.Value
	for _, v := range graph.Outputs {
		switch operand := slices.Index(graph.Inputs, v); {
		case operand >= 0:
			s.origins = append(s.origins, origin{isOperand: true, index: operand})
		case v.Const != nil && v.Shape.Len() <= mostShared:
			s.origins = append(s.origins, origin{constant: v.Const.Tensor().Clone()})
		default:
			s.origins, computed = append(s.origins, origin{index: len(computed)}), append(computed, v)
		}
	}
	s.inputs, s.outputs = nil, nil
	if graph.Outputs, s.computed = computed, len(computed); len(computed)+len(graph.Nodes) > 0 {
		s.function, err = c.source.newPlan(ctx, graph, c.envs[g.nodes[0].ID], g.unit.kind == blocking)
	}
	return err
}

func (s *segment) run(ctx context.Context, operands []*dense.Tensor) ([]*dense.Tensor, error) {
	all := make([]*dense.Tensor, len(s.origins)+s.computed)
	outputs, computed := all[:len(s.origins)], all[len(s.origins):]
	if s.function != nil {
		if err := s.function.Run(ctx, operands, computed); err != nil {
			return nil, err
		}
	}
	for i, from := range s.origins {
		switch {
		case from.constant != nil:
			outputs[i] = from.constant
		case from.isOperand:
			outputs[i] = operands[from.index]
		default:
			outputs[i] = computed[from.index]
		}
	}
	return outputs, nil
}
