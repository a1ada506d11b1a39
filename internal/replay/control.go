package replay

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
)

// addBlock gives a step one more block, of a call of a function.
func (f *frame) addBlock(st *step, n *ops.Node, function *pb.NameAttrList, in []edge, want []dense.DType) error {
	outer, inner := f.block, new(block)
	f.block = inner
	results, err := f.callFunction(n, function, in, want)
	f.block, inner.results, st.blocks = outer, slotsOf(results), append(st.blocks, inner)
	return err
}

// addBranches lets the branches close over their arguments. A result that is the same in all of them bypasses them.
func (f *frame) addBranches(n *ops.Node, in []edge, functions ...*pb.NameAttrList) ([]edge, error) {
	if len(functions) == 0 {
		return nil, ops.Invalidf("there are no branches")
	}
	st := &step{kind: branches, name: n.Name, op: n.Op(), in: slotsOf(in[:1]), byTruth: !n.Has("branches")}
	out := f.add(st, n.Out...)
	for _, function := range functions {
		if err := f.addBlock(st, n, function, in[1:], n.Out); err != nil {
			return nil, err
		}
	}
	st.keepOutputs(func(i int) bool {
		first := f.resolve(st.blocks[0].results[i])
		differs := func(b *block) bool { return f.resolve(b.results[i]) != first }
		if len(st.blocks) == 1 || slices.ContainsFunc(st.blocks, differs) {
			return true
		}
		f.aliases[out[i].slot] = first
		return false
	})
	return out, nil
}

// addLoop lets a loop close over the variables that it never changes. Resources are among those, and a tape must see
// which they are.
func (f *frame) addLoop(n *ops.Node, in []edge) ([]edge, error) {
	st := &step{kind: loop, name: n.Name, op: n.Op(), in: slotsOf(in)}
	variables := f.add(st, n.Out...)
	if err := f.addBlock(st, n, n.Attr("cond").GetFunc(), variables, nil); err != nil {
		return nil, err
	}
	if got := len(st.blocks[0].results); got != 1 {
		return nil, ops.Invalidf("the condition must have one result, and has %d", got)
	}
	if err := f.addBlock(st, n, n.Attr("body").GetFunc(), variables, n.Out); err != nil {
		return nil, err
	}
	st.keepOutputs(func(i int) bool {
		changes := f.resolve(st.blocks[1].results[i]) != variables[i].slot
		if !changes {
			f.aliases[variables[i].slot] = in[i].slot
		}
		return changes
	})
	return variables, nil
}
