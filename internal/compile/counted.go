package compile

import (
	"math"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
)

// countLoops finds the loops that run a known number of times. Their tests move to the end of the body, whose nodes
// then need no guard, and their counters become one.
func countLoops(r *rewriter, block []*ir.Node) []*ir.Node {
	for _, n := range block {
		if n.Kind != ir.Loop || n.Passes > 0 || r.holdsNewValues(n) {
			continue
		}
		if passes := passesOf(n, n.Continue, maxExpansion); passes > 0 && passes < math.MaxInt32 && r.isSealed(n) {
			r.count(n, passes)
		}
	}
	return block
}

// holdsNewValues reports whether this run of the pass has changed a loop inside another, which must wait for the next.
func (r *rewriter) holdsNewValues(loop *ir.Node) bool {
	for n := range loop.All() {
		if n.Passes > 0 && n.Out[0].ID >= len(r.uses) {
			return true
		}
	}
	return false
}

// integer returns the value of a constant int32 or int64 scalar.
func integer(v *ir.Value) (int, bool) {
	if v.Const == nil || v.DType != dense.Int32 && v.DType != dense.Int64 || v.Shape.Rank() != 0 {
		return 0, false
	}
	return v.Const.Tensor().Int(0), true
}

// counterStart returns the first value of v, if it is a variable of the loop that goes up by one in each pass.
func counterStart(loop *ir.Node, v *ir.Value) (int, bool) {
	if v.Node != loop {
		return 0, false
	}
	sum := producer(loop.Next[v.Index], "Add", "AddV2")
	if sum == nil || !slices.Contains(sum.In, v) {
		return 0, false
	}
	if by, _ := integer(sum.In[1-slices.Index(sum.In, v)]); by != 1 {
		return 0, false
	}
	start, ok := integer(loop.In[v.Index])
	return start, ok && start >= 0
}

// passesOf returns for how many passes a test holds, and 0 if that is none or can't be told.
func passesOf(loop *ir.Node, test *ir.Value, depth int) int {
	if both := producer(test, "LogicalAnd"); both != nil && depth > 0 {
		return min(passesOf(loop, both.In[0], depth-1), passesOf(loop, both.In[1], depth-1))
	}
	if test.Const != nil && test.Shape.Rank() == 0 && test.Const.Tensor().Int(0) != 0 {
		return math.MaxInt
	}
	less := producer(test, "Less")
	if less == nil {
		return 0
	}
	start, isCounter := counterStart(loop, less.In[0])
	if limit, isConstant := integer(less.In[1]); isCounter && isConstant && limit > start {
		return limit - start
	}
	return 0
}

// isSealed reports whether a loop's last test can be left out: what runs with it has no effect, and nothing outside
// the loop reads anything but its variables.
func (r *rewriter) isSealed(loop *ir.Node) bool {
	inside := map[*ir.Value]int{}
	for n := range loop.All() {
		n.Uses(func(use **ir.Value) { inside[*use]++ })
	}
	underTest := map[*ir.Value]bool{loop.Continue: true} // The flags that hold only where the test does.
	for _, n := range loop.Body {
		if n.Kind == ir.Merge && len(n.In) == 2 && underTest[n.When[0]] && n.When[1] == nil && isFalse(n.In[1]) {
			underTest[n.Out[0]] = true
		}
		for m := range n.All() {
			usedOutside := func(v *ir.Value) bool { return r.uses[v.ID] > inside[v] }
			if !underTest[n.Guard] && m.HasEffect() || slices.ContainsFunc(m.Out, usedOutside) {
				return false
			}
		}
	}
	return true
}

func isFalse(v *ir.Value) bool {
	return v.Const != nil && v.DType == dense.Bool && v.Shape.Rank() == 0 && v.Const.Tensor().Int(0) == 0
}

func (r *rewriter) count(loop *ir.Node, passes int) {
	old := *loop
	loop.In, loop.Out, loop.Next, loop.Passes = []*ir.Value{ir.Literal(dense.Scalar[int32](0))}, nil, nil, passes
	pass := r.graph.AddOutput(loop, ir.Literal(dense.Scalar[int32](0)).Info)
	pass.Const = nil
	renamed := map[*ir.Value]*ir.Value{old.Continue: ir.Literal(dense.Scalar(true))}
	for i, v := range old.Out {
		v.Node = &old
		if start, ok := counterStart(&old, v); ok && start == 0 && v.DType == dense.Int32 {
			renamed[v] = pass
			r.replaced[v] = ir.Literal(dense.Scalar(int32(passes)))
			continue
		}
		renamed[v] = r.graph.AddOutput(loop, v.Info)
		loop.In, loop.Next = append(loop.In, old.In[i]), append(loop.Next, old.Next[i])
	}
	for n := range loop.All() {
		n.Uses(func(use **ir.Value) {
			if v := renamed[*use]; v != nil {
				*use = v
			}
		})
	}
	// After the last pass the variables are not updated, so their readers take the next values.
	for _, v := range old.Out {
		if inner := renamed[v]; inner != pass {
			r.replaced[v] = loop.Next[inner.Index-1]
		}
	}
	place := &ir.Node{Name: loop.Name}
	next := r.makeOp(place, "AddV2", nil, pass, ir.Literal(dense.Scalar[int32](1)))
	test := r.makeOp(place, "Less", nil, next.Out[0], ir.Literal(dense.Scalar(int32(passes))))
	loop.Body, loop.Next, loop.Continue = append(loop.Body, next, test), slices.Insert(loop.Next, 0, next.Out[0]), test.Out[0]
	r.unsettled = true
}
