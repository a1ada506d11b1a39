package ir

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
)

// importBranches inlines each branch of an If or a Case under its guard.
func (s *scope) importBranches(op *ops.Node, in []endpoint, when *guard) ([]endpoint, error) {
	var branches []*pb.NameAttrList
	by := byIndex
	if op.Has("branches") {
		branches = op.Attr("branches").GetList().GetFunc()
	} else {
		branches, by = []*pb.NameAttrList{op.Attr("else_branch").GetFunc(), op.Attr("then_branch").GetFunc()}, byTruth
	}
	choices := make([][]endpoint, len(op.Out))
	for b, f := range branches {
		taken := s.literal(when, in[0].value, test{b, len(branches), by}, op.Name)
		results, err := s.call(op, f, in[1:], taken, op.Out)
		if err != nil {
			return nil, err
		}
		for i, e := range results {
			choices[i] = append(choices[i], e)
		}
	}
	out := make([]endpoint, len(op.Out))
	for i := range out {
		out[i] = endpoint{value: s.merge(op.Name, when, choices[i]), guard: when}
	}
	return out, op.Err()
}

func (s *scope) importSwitch(op *ops.Node, in []endpoint, when *guard) []endpoint {
	by := byBool
	if op.In[1] != dense.Bool {
		by = byIndex
	}
	out := make([]endpoint, len(op.Out))
	for b := range out {
		out[b] = in[0]
		out[b].guard = s.literal(when, in[1].value, test{b, len(out), by}, op.Name)
	}
	return out
}

// importMerge imports a Merge that heads no loop. It runs if any input exists, whatever its control edges say.
func (s *scope) importMerge(st *state, in []endpoint) error {
	if err := s.operands(st.op, in, func(i int) *guard { return s.both(s.base, in[i].guard) }); err != nil {
		return err
	}
	st.guard = s.either(st.op.Name, in)
	indices := make([]endpoint, len(in))
	for i, e := range in {
		indices[i] = endpoint{value: Literal(dense.Scalar(int32(i))), guard: e.guard}
	}
	st.out = []endpoint{
		{value: s.merge(st.op.Name, st.guard, in), guard: st.guard, ref: in[0].ref},
		{value: s.merge(st.op.Name, st.guard, indices), guard: st.guard},
	}
	return nil
}

// loop adds a Loop node, whose variables, Body, Continue and Next fill makes.
func (s *scope) loop(name string, when *guard, fill func(loop *Node) error) (*Node, error) {
	leave, err := s.descend()
	if err != nil {
		return nil, err
	}
	defer leave()
	loop := s.add(&Node{Kind: Loop, Name: name, Op: "While", Guard: when.value()})
	block, guards, base := s.block, s.guards, s.base
	s.block, s.guards, s.base = &loop.Body, map[literal]*guard{}, nil
	err = fill(loop)
	s.block, s.guards, s.base = block, guards, base
	if err != nil {
		return nil, err
	}
	loop.keepVariables(func(i int) bool {
		if s.resolve(loop.Next[i]) == loop.Out[i] {
			s.forward[loop.Out[i]] = loop.In[i]
		}
		return s.forward[loop.Out[i]] == nil
	})
	return loop, nil
}

func (s *scope) addVariable(loop *Node, start *Value) *Value {
	loop.In = append(loop.In, start)
	return s.graph.AddOutput(loop, Unknown(start.DType))
}

func (s *scope) importWhile(op *ops.Node, in []endpoint, when *guard) ([]endpoint, error) {
	variables := make([]endpoint, len(in))
	_, err := s.loop(op.Name, when, func(loop *Node) error {
		for i, e := range in {
			variables[i].value = s.addVariable(loop, e.value)
		}
		condition, err := s.call(op, op.Attr("cond").GetFunc(), variables, nil, nil)
		if err != nil {
			return err
		}
		if len(condition) != 1 {
			return ops.Invalidf("the condition must have one result, and has %d", len(condition))
		}
		goesOn := s.literal(nil, condition[0].value, test{1, 2, byTruth}, op.Name)
		next, err := s.call(op, op.Attr("body").GetFunc(), variables, goesOn, op.Out)
		loop.Continue, loop.Next = goesOn.flag, values(next)
		return err
	})
	for i := range variables {
		variables[i].guard = when
	}
	return variables, err
}
