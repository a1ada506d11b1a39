package plan

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/resource"
)

// leastBorrowed is the number of elements from which a copy costs more than a loan.
const leastBorrowed = 1024

// loan is a read of a variable that uses its very memory.
type loan struct {
	read     *ir.Node
	variable *resource.Variable
	last     *ir.Node // The last node outside loops that needs the value.
	written  bool     // The graph may have changed the variable since the read.
	refused  bool     // The value is needed after that, when the loan would only make the write copy.
}

// findLoans returns the reads that are done with before the graph next writes their variables.
func findLoans(g *ir.Graph) (loans []*loan) {
	var found, unwritten []*loan
	of, byVariable := map[*ir.Value]*loan{}, map[any][]*loan{}
	for _, outer := range g.Nodes {
		for n := range outer.All() {
			if n.Kind != ir.Compute || !n.Kernel.Writes() {
				continue
			}
			for _, v := range n.In {
				if v.DType != dense.Resource {
					continue
				}
				affected := unwritten
				if v.Const != nil {
					affected = byVariable[v.Const.Tensor().Boxed()]
					delete(byVariable, v.Const.Tensor().Boxed())
				} else {
					unwritten = nil
				}
				for _, l := range affected {
					l.written = true
				}
			}
		}
		for n := range outer.All() {
			n.Uses(func(use **ir.Value) {
				if l := of[*use]; l != nil {
					l.last, l.refused = outer, l.written
				}
			})
			for _, alias := range n.Aliases {
				of[n.Out[alias.Out]] = of[n.In[alias.In]]
			}
			if n.Kind == ir.Compute && n.Aliases == nil && n.Kernel.View {
				of[n.Out[0]] = of[n.In[0]]
			}
		}
		if v := borrowable(outer); v != nil {
			l := &loan{read: outer, variable: v, last: outer}
			of[outer.Out[0]], found, byVariable[v] = l, append(found, l), append(byVariable[v], l)
			unwritten = append(unwritten, l)
		}
	}
	for _, v := range g.Outputs {
		if l := of[v]; l != nil {
			l.refused = true
		}
	}
	for _, l := range found {
		if !l.refused {
			loans = append(loans, l)
		}
	}
	return loans
}

func borrowable(n *ir.Node) *resource.Variable {
	if n.Kind != ir.Compute || n.Op != "ReadVariableOp" || n.In[0].Const == nil || n.Guard != nil ||
		!n.Out[0].DType.IsPlain() || n.Out[0].Shape.Len() < leastBorrowed {
		return nil
	}
	v, _ := n.In[0].Const.Tensor().Boxed().(*resource.Variable)
	return v
}

// take makes header the variable's value, until the receipt is returned.
func (l *loan) take(header *dense.Tensor) (resource.Receipt, error) {
	want := l.read.Out[0]
	if err := l.variable.Expect(want.DType); err != nil {
		return resource.Receipt{}, err
	}
	receipt, err := l.variable.Lend(header)
	if err == nil && !header.Shape().Equal(want.Shape) {
		err = ops.Invalidf("variable %q has the shape %v, where the graph implies %v",
			l.variable.Name(), header.Shape(), want.Shape)
	}
	return receipt, err
}
