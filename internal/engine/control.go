package engine

import (
	"cmp"
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
)

// The types of the nodes that have blocks. A loop's Inputs are its Captures and then the starts of its variables.
// Those of branches are their Captures and then the selector.
const (
	WhileType = "While"
	CaseType  = "Case"
)

// Case runs the branch that an int32 scalar selects, or the last if it is out of range. A bool scalar selects
// branch 0 or 1. In a trace, the branches must agree on the number and the dtypes of their results.
func (s *Scope) Case(selector *Handle, branches ...Body) ([]*Handle, error) {
	results, err := s.branch(selector, branches, nil)
	return results, Blame(CaseType, err)
}

func (s *Scope) branch(selector *Handle, branches []Body, prepare func(i int, t *Trace)) ([]*Handle, error) {
	admitted := []*Handle{selector}
	if err := s.Admit(admitted); err != nil {
		return nil, err
	}
	selector = admitted[0]
	if dtype := selector.DType(); dtype != dense.Bool && dtype != dense.Int32 || selector.Shape().Rank() > 0 {
		return nil, ops.Invalidf("a branch is chosen by a bool or int32 scalar, and not by %v %v", dtype, selector.Shape())
	}
	if len(branches) == 0 {
		return nil, ops.Invalidf("there are no branches")
	}
	if prepare == nil && (s.trace == nil || selector.Known() != nil) {
		t, err := selector.Lend(s.ctx)
		if err != nil {
			return nil, err
		}
		i := t.Int(0)
		if i < 0 || i >= len(branches) {
			i = len(branches) - 1
		}
		results := branches[i](s, nil)
		return results, FirstFault(results)
	}
	if selector.DType() == dense.Bool {
		selector = s.WithoutRecorders().Op("Cast", ops.Attrs{"DstT": dense.Int32}, selector)[0]
	}
	return s.traceBranches(selector, branches, prepare)
}

func (s *Scope) traceBranches(selector *Handle, branches []Body, prepare func(i int, t *Trace)) ([]*Handle, error) {
	var blocks []*Trace
	var infos []ops.Info
	for i, branch := range branches {
		t := s.newTrace(nil)
		if prepare != nil {
			prepare(i, t)
		}
		if err := t.fill(branch); err != nil {
			return nil, err
		}
		if blocks = append(blocks, t); i == 0 {
			infos = infosOf(t.Results)
		}
		if got, want := dtypesOf(t.Results), dtypesOf(blocks[0].Results); !slices.Equal(got, want) {
			return nil, ops.Invalidf("one branch gives %v, and another %v", want, got)
		}
		relax(infos, t.Results)
	}
	for i, first := range blocks[0].Results {
		if slices.ContainsFunc(blocks, func(t *Trace) bool { return t.Results[i].Variable() != first.Variable() }) {
			return nil, errVariableChosen()
		}
		if first.Variable() != nil {
			infos[i] = first.info()
		}
	}
	return s.addBlocks(CaseType, blocks, []*Handle{selector}, infos), nil
}

// infosOf describes handles, without their values.
func infosOf(handles []*Handle) []ops.Info {
	infos := make([]ops.Info, len(handles))
	for i, h := range handles {
		infos[i] = ops.Info{DType: h.DType(), Shape: h.Shape()}
		if sym := h.symbol(); sym != nil {
			infos[i].List = sym.info.List
		}
	}
	return infos
}

// relax makes each info hold for its handle too, and reports whether it had to change any.
func relax(infos []ops.Info, handles []*Handle) (changed bool) {
	for i, info := range infosOf(handles) {
		relaxed := infos[i].Relax(info)
		changed = changed || !relaxed.Equal(infos[i])
		infos[i] = relaxed
	}
	return changed
}

func (s *Scope) addBlocks(nodeType string, blocks []*Trace, operands []*Handle, out []ops.Info) []*Handle {
	n := &Node{Type: nodeType, Device: s.Requested(), Blocks: blocks, Captures: captures(blocks...)}
	n.Inputs = slices.Concat(n.Captures, operands)
	s.trace.append(n, slices.ContainsFunc(blocks, (*Trace).hasEffects))
	for _, info := range out {
		n.addOutput(info)
	}
	s.record(n)
	return slices.Clone(n.Outputs)
}

// While applies body to some variables for as long as cond gives a true bool scalar, and returns their last values.
// In a trace it calls body again if that changes what is known of the variables.
func (s *Scope) While(cond, body Body, start []*Handle) ([]*Handle, error) {
	results, err := s.loop(cond, body, slices.Clone(start), nil)
	return results, Blame(WhileType, err)
}

func (s *Scope) loop(cond, body Body, variables []*Handle, prepare func(body *Trace)) ([]*Handle, error) {
	if err := s.Admit(variables); err != nil {
		return nil, err
	}
	if s.trace != nil {
		results, err := s.traceLoop(givenVariables(cond, variables), keepingVariables(body, variables), variables, prepare)
		return withVariables(results, variables), err
	}
	for {
		test := cond(s, slices.Clone(variables))
		if err := cmp.Or(s.stopped(), checkTest(test)); err != nil {
			return nil, err
		}
		if t, err := test[0].Lend(s.ctx); err != nil || t.Int(0) == 0 {
			return variables, err
		}
		next := slices.Clone(body(s, slices.Clone(variables)))
		if err := checkNext(variables, next); err != nil {
			return nil, err
		}
		variables = next
	}
}

func checkTest(test []*Handle) error {
	if err := FirstFault(test); err != nil {
		return err
	}
	if len(test) != 1 {
		return ops.Invalidf("a loop's condition must have one result, and has %d", len(test))
	}
	if test[0].DType() != dense.Bool || test[0].Shape().Rank() > 0 {
		return ops.Invalidf("a loop's condition must be a bool scalar, and is %v %v", test[0].DType(), test[0].Shape())
	}
	return nil
}

func checkNext(variables, next []*Handle) error {
	if err := FirstFault(next); err != nil {
		return err
	}
	if got, want := dtypesOf(next), dtypesOf(variables); !slices.Equal(got, want) {
		return ops.Invalidf("a loop's variables are %v, and its body gives %v", want, got)
	}
	return nil
}

func (s *Scope) traceLoop(cond, body Body, start []*Handle, prepare func(body *Trace)) ([]*Handle, error) {
	infos := infosOf(start)
	var step *Trace
	for settled := false; !settled; settled = !relax(infos, step.Results) {
		if step = s.newTrace(infos); prepare != nil {
			prepare(step)
		}
		if err := cmp.Or(step.fill(body), checkNext(start, step.Results)); err != nil {
			return nil, err
		}
	}
	test := s.newTrace(infos)
	if err := cmp.Or(test.fill(cond), checkTest(test.Results)); err != nil {
		return nil, err
	}
	return s.addBlocks(WhileType, []*Trace{test, step}, start, infos), nil
}
