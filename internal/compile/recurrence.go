package compile

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/kernels/rowwise"
	"github.com/tenon-ml/tenon/internal/simd"
)

// fuseRecurrences makes one node of a counted loop whose body treats each row of a batch by itself, as the cells of
// recurrent layers do. Threads then share out the batch once, for all passes.
func fuseRecurrences(r *rewriter, block []*ir.Node) []*ir.Node {
	for i, n := range block {
		if n.Kind == ir.Loop && n.Passes > 0 && len(n.Out) > 1 && r.isRecurrence(n) {
			block[i], r.changed = r.recurrence(n), true
		}
	}
	return block
}

// isCounting reports whether n advances or tests the counter of a counted loop.
func isCounting(loop, n *ir.Node) bool { return n == loop.Next[0].Node || n == loop.Continue.Node }

func (r *rewriter) isRecurrence(loop *ir.Node) bool {
	rows, weights, reads := rowsOf(loop.Out[1]), 0, readsOf(slices.Collect(loop.All()))
	isOwn := func(v *ir.Value) bool { return v.Node == loop || slices.Contains(loop.Body, v.Node) }
	escapes := func(v *ir.Value) bool { return r.uses[v.ID] > reads[v] }
	for i, v := range loop.Out {
		// The variables change one by one, so none may take its value straight from another.
		next := loop.Next[i].Node
		if escapes(v) || i > 0 && (rowsOf(v) != rows || next == loop || next != nil && isView(next)) {
			return false
		}
	}
	for _, n := range loop.Body {
		var fits bool
		switch {
		case n.Guard != nil:
		case isCounting(loop, n):
			fits = !escapes(n.Out[0])
		case n.Op == "Row":
			fits = n.In[1] == loop.Out[0] && rowsOf(n.Out[0]) == rows && !isOwn(n.In[0])
		case n.Op == "SetRow":
			fits = n.In[1] == loop.Out[0] && rowsOf(n.In[0]) == rows && reads[n.Out[0]] == 0
		default:
			if fits = r.treatsRowsAlone(n, rows); r.denseOf(n) != nil {
				weights += n.In[1].Shape.Len()
			}
		}
		if !fits {
			return false
		}
	}
	return weights > 0 && weights <= simd.FitCache(mostRowWeights) &&
		slices.ContainsFunc(loop.Body, func(n *ir.Node) bool { return slices.ContainsFunc(n.Out, escapes) })
}

func (r *rewriter) recurrence(loop *ir.Node) *ir.Node {
	p := r.newRowProgram(rowsOf(loop.Out[1]), loop.Passes)
	for i, v := range loop.Out[1:] {
		p.write(v, rowwise.Step{In: []int{p.read(loop.In[i+1], false)}})
	}
	p.Start, p.Steps = p.Steps, nil
	for _, n := range loop.Body {
		switch out := n.Out[0]; {
		case isCounting(loop, n):
		case n.Op == "Row":
			p.matrices[out] = p.input(n.In[0], rowwise.Matrix{Columns: channelsOf(out), PerPass: true})
		case n.Op == "SetRow":
			rows := p.output(out, rowwise.Matrix{Columns: channelsOf(n.In[0]), PerPass: true})
			p.Steps = append(p.Steps, rowwise.Step{In: []int{p.read(n.In[0], false)}, Out: p.newMatrix(rows)})
		default:
			p.add(n)
		}
	}
	for i, v := range loop.Out[1:] {
		p.Between = append(p.Between, rowwise.Step{In: []int{p.read(loop.Next[i+1], false)}, Out: p.matrices[v]})
	}
	return p.node(loop, "Recurrence", slices.Collect(loop.All()))
}
