package compile

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/ops"
)

// A product of more rows is as fast in each pass as for all at once, and a larger result would leave the caches.
const (
	mostHoistedRows     = 48
	mostHoistedElements = 8 << 20
)

// hoistProjections multiplies all the rows that a loop scans by its input weights at once, before it. The weights are
// then read once rather than in each pass, and stay out of the way of the recurrent ones.
func hoistProjections(r *rewriter, block []*ir.Node) []*ir.Node {
	rewritten := make([]*ir.Node, 0, len(block))
	for _, loop := range block {
		if loop.Passes > 1 {
			inside := map[*ir.Node]bool{}
			for n := range loop.All() { // The body reads what an inner loop's last pass left.
				inside[n] = true
			}
			for i, n := range loop.Body {
				if before, row := r.hoisted(loop, n, inside); row != nil {
					rewritten, loop.Body[i], inside[row], r.changed = append(rewritten, before...), row, true, true
				}
			}
		}
		rewritten = append(rewritten, loop)
	}
	return rewritten
}

// hoisted returns the nodes that do n's work for all passes, and the one that takes n's place.
func (r *rewriter) hoisted(loop, n *ir.Node, inside map[*ir.Node]bool) (before []*ir.Node, row *ir.Node) {
	if !isFloat32(n) || n.Guard != nil || n.Op != "MatMul" && n.Op != "BiasAdd" || inside[n.In[1].Node] {
		return nil, nil
	}
	scanned, shape := producer(n.In[0], "Row"), n.Out[0].Shape
	if scanned == nil || scanned.In[1] != loop.Out[0] || inside[scanned.In[0].Node] || !shape.Known() || len(shape) != 2 ||
		shape[0] > mostHoistedRows || shape.Len() > mostHoistedElements/loop.Passes {
		return nil, nil
	}
	x, attrs := scanned.In[0], ops.Attrs{}
	if n.Op == "MatMul" {
		attrs["transpose_b"] = n.Kernel.Node.Bool("transpose_b")
	}
	if x.Const != nil || x.Shape[0] != loop.Passes || n.Op == "MatMul" && n.Kernel.Node.Bool("transpose_a") {
		return nil, nil
	}
	rows := makeView(loop, r.newFloats(dense.Shape{loop.Passes * shape[0], x.Shape[2]}), x)
	all := r.makeOp(loop, n.Op, attrs, rows.Out[0], n.In[1])
	if all == nil {
		return nil, nil
	}
	byPass := makeView(loop, r.newFloats(dense.Shape{loop.Passes, shape[0], shape[1]}), all.Out[0])
	all.Name = n.Name
	return []*ir.Node{rows, all, byPass}, makeRow(n, n.Out[0], byPass.Out[0], loop.Out[0])
}
