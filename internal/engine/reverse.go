package engine

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

func int32Of(i int32) *Handle { return Literal(dense.Scalar(i)) }

// ReverseWhile applies body to some variables once for each pass of a traced loop, from the last to the first.
// body may use the handles of that loop's body, which then saves their values.
func (s *Scope) ReverseWhile(forward *Node, start []*Handle, body Body) ([]*Handle, error) {
	if forward.counter == nil {
		forward.counter = forward.addVariable(int32Of(0), func(s *Scope, count *Handle) *Handle {
			return s.Op("AddV2", nil, count, int32Of(1))[0]
		})
	}
	var pass *Handle
	prepare := func(t *Trace) {
		pass = t.scope.Op("Sub", nil, t.Params[0], int32Of(1))[0]
		t.mirror(forward.Blocks[1], func(h *Handle) *Handle {
			attrs := ops.Attrs{"element_dtype": h.DType()}
			return like(t.scope.Op("TensorListGetItem", attrs, forward.saveEachPass(h), pass, int32Of(-1))[0], h)
		})
	}
	results, err := s.loop(
		func(s *Scope, in []*Handle) []*Handle { return s.Op("Greater", nil, in[0], int32Of(0)) },
		func(s *Scope, in []*Handle) []*Handle { return append([]*Handle{pass}, body(s, in[1:])...) },
		append([]*Handle{forward.counter}, start...), prepare)
	if err != nil {
		return nil, err
	}
	return results[1:], nil
}

// ReverseCase runs the branch that a traced Case ran. Each may use the handles of its counterpart.
func (s *Scope) ReverseCase(forward *Node, branches []Body) ([]*Handle, error) {
	return s.branch(forward.Inputs[len(forward.Inputs)-1], branches, func(i int, t *Trace) {
		t.mirror(forward.Blocks[i], func(h *Handle) *Handle {
			attrs := ops.Attrs{"output_types": []dense.DType{h.DType()}, "output_shapes": []dense.Shape{h.Shape()}}
			return like(t.scope.Op("OptionalGetValue", attrs, forward.saveInBranch(i, h))[0], h)
		})
	})
}

func (t *Trace) mirror(forward *Trace, recall func(h *Handle) *Handle) {
	t.mirrored, t.recall, t.recalled = forward, recall, map[*Handle]*Handle{}
}

// like gives a recalled handle all that is known of the original.
func like(recalled, original *Handle) *Handle {
	if sym := recalled.symbol(); sym != nil {
		sym.info = original.info()
	}
	return recalled
}

// addVariable gives a traced loop one more variable, and returns its last value.
func (n *Node) addVariable(start *Handle, next func(s *Scope, variable *Handle) *Handle) *Handle {
	test, body, info := n.Blocks[0], n.Blocks[1], ops.Info{DType: start.DType()}
	test.addParam(info)
	body.Results = append(body.Results, next(body.scope, body.addParam(info)))
	n.Inputs = append(slices.Clip(n.Inputs), start)
	return n.addOutput(info)
}

// saveEachPass returns the list of the values that a handle of the loop's body had.
func (n *Node) saveEachPass(h *Handle) *Handle {
	body := n.Blocks[1]
	if body.saved[h] == nil {
		empty := n.trace.scope.Op("EmptyTensorList", ops.Attrs{"element_dtype": h.DType()}, int32Of(-1), int32Of(-1))[0]
		body.saved[h] = n.addVariable(empty, func(s *Scope, list *Handle) *Handle {
			return s.Op("TensorListPushBack", nil, list, h)[0]
		})
	}
	return body.saved[h]
}

// saveInBranch returns an optional that holds the value of a handle of branch i, if that ran.
func (n *Node) saveInBranch(i int, h *Handle) *Handle {
	if n.Blocks[i].saved[h] == nil {
		for j, t := range n.Blocks {
			if j == i {
				t.Results = append(t.Results, t.scope.Op("OptionalFromValue", nil, h)...)
			} else {
				t.Results = append(t.Results, t.scope.Op("OptionalNone", nil)...)
			}
		}
		n.Blocks[i].saved[h] = n.addOutput(ops.Info{DType: dense.Variant})
	}
	return n.Blocks[i].saved[h]
}
