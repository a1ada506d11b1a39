package engine

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

// Node is an op that has been carried out, as tapes and traces keep it.
type Node struct {
	Type            string
	Op              *Operation // Nil for a loop or for branches.
	Inputs, Outputs []*Handle
	// Device is where it ran, or in a trace what it asks for. It is "" if nothing spoke of devices.
	Device string
	// Name is that of the graph's node which it stands for, if any.
	Name string
	// Rule, if not nil, takes the place of the op's gradient rule.
	Rule any

	// Blocks are the condition and the body of a traced loop, or the branches. Inputs then begin with Captures.
	Blocks   []*Trace
	Captures []*Handle

	trace   *Trace
	site    site
	effects bool // It must keep its place among the others that have them.
	counter *Handle
}

// Apply carries out an operation, and appends a handle for each of its outputs to results.
func (s *Scope) Apply(o *Operation, inputs, results []*Handle) []*Handle {
	if s.trace != nil || s.executor != nil || s.on != nil || len(s.recorders) > 0 || !o.accepts(inputs) {
		return append(results, s.ApplyWithRule(o, append([]*Handle(nil), inputs...), nil)...)
	}
	results, err := s.run(s.context.cpus[0], o, inputs, results)
	if err != nil {
		return append(results, s.Poison(len(o.Node.Out), Blame(o.Node.Op(), err))...)
	}
	return results
}

// accepts reports whether the inputs are here, on the first CPU, and of the right dtypes.
func (o *Operation) accepts(inputs []*Handle) bool {
	if len(inputs) != len(o.Node.In) || o.kernel == nil {
		return false
	}
	for i, h := range inputs {
		if h.DType() != o.Node.In[i] {
			return false
		}
		if st := h.state; st != nil && !st.literal && (st.step == nil || st.place != nil || st.step.ended.Load()) {
			return false
		}
	}
	return true
}

// ApplyWithRule is like Apply, and gives the node a gradient rule. It takes over inputs.
func (s *Scope) ApplyWithRule(o *Operation, inputs []*Handle, rule any) []*Handle {
	n := &Node{Type: o.Node.Op(), Op: o, Inputs: inputs, Rule: rule}
	err := s.Admit(inputs)
	if err == nil {
		err = checkTypes(o.Node.In, inputs)
	}
	switch {
	case err != nil:
	case s.trace != nil:
		err = s.trace.add(n, s)
	default:
		err = s.execute(n)
	}
	if err != nil {
		return s.Poison(len(o.Node.Out), Blame(n.Type, err))
	}
	s.record(n)
	return slices.Clone(n.Outputs)
}

// Admit replaces each input by a handle that an op in s can take, or returns the first error among them.
func (s *Scope) Admit(inputs []*Handle) error {
	for i, h := range inputs {
		if h = h.wholeOn(s.executor); h.Fault() == nil && (s.trace != nil || h.Symbolic()) {
			h = s.trace.adopt(h)
		}
		if err := h.Fault(); err != nil {
			return err
		}
		inputs[i] = h
	}
	return nil
}

func checkTypes(want []dense.DType, inputs []*Handle) error {
	if len(inputs) != len(want) {
		return ops.Invalidf("want %d inputs, got %d", len(want), len(inputs))
	}
	for i, h := range inputs {
		if h.DType() != want[i] {
			return ops.Invalidf("input %d must be %v, and is %v", i, want[i], h.DType())
		}
	}
	return nil
}

func (s *Scope) record(n *Node) {
	for _, r := range s.recorders {
		if r.Watches(n.Inputs) {
			r.Record(n)
		}
	}
}

// Poison returns the n results of an op that has failed. If there are none, the scope takes the error.
func (s *Scope) Poison(n int, err error) []*Handle {
	if n == 0 {
		s.Fail(err)
	}
	return slices.Repeat([]*Handle{Poisoned(err)}, n)
}

// dispatch has the scope's executor call work with the inputs once they are here, and retains them until it has.
// The results are expected on p.
func (s *Scope) dispatch(what string, p *place, inputs []*Handle, out []dense.DType,
	work func([]*Handle) ([]*Handle, error),
) ([]*Handle, error) {
	if err := RetainAll(inputs); err != nil {
		return nil, err
	}
	task := func() ([]*Handle, error) {
		here := make([]*Handle, len(inputs))
		for i, h := range inputs {
			if h.state != nil && h.state.pending != nil {
				select {
				case <-h.state.pending.done:
				case <-s.done:
					return nil, s.stopped()
				}
			}
			here[i] = h.settled()
		}
		if err := FirstFault(here); err != nil {
			return nil, err
		}
		return work(here)
	}
	if s.executor == nil {
		defer ReleaseAll(inputs)
		return task()
	}
	results, err := s.executor.submit(s, what, p, inputs, out, task)
	if err != nil {
		ReleaseAll(inputs)
	}
	return results, err
}

// run runs a kernel on a CPU, with inputs that are here.
func (s *Scope) run(p *place, o *Operation, inputs, results []*Handle) ([]*Handle, error) {
	if err := s.stopped(); err != nil {
		return results, err
	}
	if s.step == nil && !slices.ContainsFunc(inputs, func(h *Handle) bool { return h.step() != nil }) {
		return s.runKernel(p, o, inputs, results)
	}
	defer letGo(s.step, inputs)
	if err := hold(s.step, inputs); err != nil {
		return results, err
	}
	return s.runKernel(p, o, inputs, results)
}

func (s *Scope) runKernel(p *place, o *Operation, inputs, results []*Handle) ([]*Handle, error) {
	b := o.take(inputs)
	if b.tiny != nil && s.step == nil {
		h, err := b.runTiny(s.ctx)
		if o.give(b); err != nil {
			return results, err
		}
		return append(results, h), nil
	}
	if s.step != nil && !o.kernel.View {
		s.step.lend(b.outputs)
	}
	err := s.runStep(p, b.step)
	for i := 0; i < len(b.outputs) && err == nil; i++ {
		h := &Handle{tensor: *b.outputs[i].Tensor}
		switch {
		case h.tensor.Owner() == dense.Foreign:
			h.tensor = *h.tensor.Clone() // A view would delay the deallocator.
		case h.tensor.Owner() != dense.Arena:
		case o.kernel.View && !s.step.within(inputs[0].step()):
			h.tensor = *h.tensor.Clone() // The result is to outlive its operand.
		case o.kernel.View:
			h.state = inputs[0].state
		default:
			h.state = s.step.state
		}
		if h.DType() == dense.Resource && s.step != nil {
			s.step.adopt(o, h)
		}
		results = append(results, h)
	}
	if err == nil && s.step == nil {
		b.noteIfTiny(o.kernel, s.context)
	}
	o.give(b)
	return results, err
}

func (s *Scope) runStep(p *place, step *ops.Step) (err error) {
	w := s.context.workers.Get().(*worker)
	w.env.Context, w.env.Resources, w.env.Device = s.ctx, p.resources, p.label.Load().text
	w.team.Begin(s.done)
	defer func() {
		w.team.End()
		w.env.Context = nil
		s.context.workers.Put(w)
		if stopped := s.stopped(); stopped != nil && (err != nil || step.Kernel().State == ops.Pure) {
			err = stopped // The results may be half done. What a stateful op has finished stands.
		}
	}()
	defer ops.Recover(&err)
	return step.Run(&w.env, w.team)
}

// Op carries out an op whose type and length attributes follow from its inputs, and builds its kernel anew.
// It suits what is done once. If it fails before its outputs can be counted, it returns one.
func (s *Scope) Op(op string, attrs ops.Attrs, inputs ...*Handle) []*Handle {
	o, err := InferOperation(op, attrs, inputs)
	if err != nil {
		return s.Poison(1, Blame(op, err))
	}
	return s.Apply(o, inputs, nil)
}

// InferOperation returns the operation that Scope.Op carries out.
func InferOperation(op string, attrs ops.Attrs, inputs []*Handle) (*Operation, error) {
	if err := FirstFault(inputs); err != nil {
		return nil, err
	}
	def, ok := catalog.Lookup(op)
	if !ok {
		return nil, status.Errorf(status.NotFound, "there is no such op")
	}
	encoded := attrs.Encode()
	ops.InferAttrs(def, encoded, dtypesOf(inputs))
	n, err := ops.NewNodeOf(op, def, encoded)
	if err != nil {
		return nil, err
	}
	return NewPortableOperation(n)
}

func dtypesOf(handles []*Handle) []dense.DType {
	dtypes := make([]dense.DType, len(handles))
	for i, h := range handles {
		dtypes[i] = h.DType()
	}
	return dtypes
}
