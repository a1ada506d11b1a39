package compile

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/kernels/elementwise"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/simd/vec"
)

// mostLinks keeps a group's blocks within the first cache.
const mostLinks = 16

var vectorOps = map[string]vec.Binary{
	"Add": vec.Add, "AddV2": vec.Add, "AddN": vec.Add, "Sub": vec.Sub, "Mul": vec.Mul, "RealDiv": vec.Div, "Div": vec.Div,
	"Maximum": vec.Max, "Minimum": vec.Min, "SquaredDifference": vec.SquaredDifference,
}

// group is connected elementwise nodes with results of one shape. It runs where its last node was, so it takes no more
// nodes once another has read from it.
type group struct {
	members []*ir.Node
	closed  bool
}

// fuseElementwise runs connected elementwise ops block by block, so that what passes between them stays in the cache.
func fuseElementwise(r *rewriter, block []*ir.Node) []*ir.Node {
	groups := map[*ir.Node]*group{}
	for _, n := range block {
		var own *group
		if _, ok := r.link(n); ok {
			own = new(group)
		}
		for m := range n.All() {
			m.Uses(func(use **ir.Value) {
				g := groups[(*use).Node]
				switch {
				case g == nil || g == own:
				case own == nil || g.closed || !fitsWith(g.members[0], n) || len(own.members)+len(g.members) >= mostLinks:
					g.closed = true
				default:
					own.members = append(own.members, g.members...)
					for _, member := range g.members {
						groups[member] = own
					}
				}
			})
		}
		if own != nil {
			own.members, groups[n] = append(own.members, n), own
		}
	}
	rewritten := make([]*ir.Node, 0, len(block))
	for _, n := range block {
		if g := groups[n]; g == nil || len(g.members) == 1 {
			rewritten = append(rewritten, n)
		} else if n == g.members[len(g.members)-1] {
			rewritten, r.changed = append(rewritten, r.chained(g.members)), true
		}
	}
	return rewritten
}

func fitsWith(a, b *ir.Node) bool { return a.Guard == b.Guard && a.Out[0].Shape.Equal(b.Out[0].Shape) }

// link returns the function of a node that a chain can run.
func (r *rewriter) link(n *ir.Node) (link elementwise.Link, ok bool) {
	if !isFloat32(n) || n.Aliases != nil || !n.Out[0].Shape.Known() || n.Out[0].Shape.Len() == 0 {
		return link, false
	}
	if link.Binary, ok = vectorOps[n.Op]; ok {
		return link, len(n.In) == 2 && elementwise.CanChain(n.Out[0].Shape, n.In[0].Shape, n.In[1].Shape)
	}
	if link.Unary = r.activations[n]; link.Unary == nil {
		link.Unary, _ = elementwise.Activation(n.Kernel.Node)
	}
	return link, link.Unary != nil && n.In[0].Shape.Equal(n.Out[0].Shape)
}

// chained returns one node that does the work of the members, which are in an order that can run.
func (r *rewriter) chained(members []*ir.Node) *ir.Node {
	last := members[len(members)-1]
	n := &ir.Node{Name: last.Name, Op: "Elementwise", Guard: last.Guard}
	inner, links := map[*ir.Value]int{}, make([]elementwise.Link, len(members))
	for i, m := range members {
		links[i], _ = r.link(m)
		operands := m.In
		if links[i].Unary != nil { // Any others are constants that the function has taken in.
			operands = operands[:1]
		}
		for j, v := range operands {
			if from := slices.Index(members, v.Node); from >= 0 {
				links[i].Operands[j] = elementwise.Result(from)
				inner[v]++
				continue
			}
			if !slices.Contains(n.In, v) {
				n.In = append(n.In, v)
			}
			links[i].Operands[j] = elementwise.Input(slices.Index(n.In, v))
		}
	}
	for i, m := range members {
		if v := m.Out[0]; v.ID >= len(r.uses) || r.uses[v.ID] > inner[v] {
			links[i].IsOutput, v.Node, v.Index, n.Out = true, n, len(n.Out), append(n.Out, v)
		}
	}
	k := elementwise.Chain(last.Out[0].Shape, links)
	floats := func(count int) []dense.DType { return slices.Repeat([]dense.DType{dense.Float32}, count) }
	k.Node, k.State = ops.Synthetic(n.Name, n.Op, floats(len(n.In)), floats(len(n.Out))), ops.Pure
	n.Kernel = &k
	return n
}
