package plan

import (
	"time"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/resource"
	"github.com/tenon-ml/tenon/status"
)

// frame is a plan set up in one workspace.
type frame struct {
	*plan
	headers  []dense.Tensor // By the ID of a value.
	steps    []step         // By instruction.
	results  []*dense.Tensor
	receipts []resource.Receipt // By loan.
	loose    []*dense.Tensor    // The headers that may point outside the workspace after a run.
}

// step is an instruction's operands in a frame.
type step struct {
	kernel  *ops.Step
	in, out *dense.Tensor
}

func newFrame(p *plan, w *workspace) *frame {
	f := &frame{plan: p, headers: make([]dense.Tensor, len(p.slots)), steps: make([]step, len(p.code))}
	f.receipts = make([]resource.Receipt, len(p.loans))
	for id := range p.slots {
		if s := &p.slots[id]; s.placed {
			f.headers[id].Describe(s.value.DType, s.value.Shape)
			f.headers[id].Place(w.arena, s.owner.at+s.offset)
		} else if s.value != nil {
			f.loose = append(f.loose, &f.headers[id])
		}
	}
	for _, v := range p.graph.Inputs {
		f.loose = append(f.loose, &f.headers[v.ID])
	}
	for pc := range p.code {
		switch in := &p.code[pc]; {
		case in.op == opRun:
			f.steps[pc].kernel = f.newStep(in, w)
		case in.op == opSection:
			f.steps[pc] = step{in: f.header(in.in[0]), out: f.header(in.out[0])}
		case len(in.in) > 0:
			f.steps[pc].in = f.header(in.in[0])
		}
	}
	for _, v := range p.graph.Outputs {
		f.results = append(f.results, f.header(v))
	}
	return f
}

func (f *frame) header(v *ir.Value) *dense.Tensor {
	if v.Const != nil {
		return v.Const.Tensor()
	}
	return &f.headers[v.ID]
}

func (f *frame) newStep(in *instruction, w *workspace) *ops.Step {
	infos, operands := make([]ops.Info, len(in.in)), make([]*dense.Tensor, len(in.in))
	for i, v := range in.in {
		if infos[i] = v.Info; v.Const == nil {
			operands[i] = &f.headers[v.ID]
		}
	}
	outputs := make([]ops.Output, len(in.out))
	for i, v := range in.out {
		s := &f.slots[v.ID]
		outputs[i] = ops.Output{Tensor: &f.headers[v.ID], DType: v.DType, Shape: v.Shape, Placed: s.placed}
		if !s.placed && s.owner == s {
			outputs[i].Home = w.homes[s.at]
		}
	}
	return ops.NewStep(in.kernel, infos, operands, outputs)
}

// run borrows the inputs, and fills results with Heap tensors that nothing else refers to.
func (f *frame) run(w *workspace, inputs, results []*dense.Tensor, observe Observer) error {
	defer f.release(w)
	for i, v := range f.graph.Inputs {
		f.headers[v.ID].Borrow(inputs[i])
	}
	w.team.Meter.Hold(f.footprint)
	var pc int
	err := f.execute(w, &pc, observe)
	if stopped := w.stopped(); stopped != nil {
		return stopped // Kernels leave their work half done then, so any other error is an effect of that.
	}
	if err != nil {
		return f.code[pc].node.Blame(err)
	}
	for i, t := range f.results {
		if !t.DType().Valid() {
			return status.Errorf(status.Internal, "result %d was not computed", i)
		}
		if f.open && !f.graph.Outputs[i].Shape.Known() {
			if err := w.team.Meter.Spend(&w.env.Limits, dense.SizeOf(t.DType(), t.Shape())); err != nil {
				return err
			}
		}
		results[i] = t.Clone()
	}
	return nil
}

// execute leaves pc at the instruction that fails.
func (f *frame) execute(w *workspace, pc *int, observe Observer) (err error) {
	defer ops.Recover(&err)
	for *pc < len(f.code) && !w.team.Stopped() {
		in, s := &f.code[*pc], &f.steps[*pc]
		switch in.op {
		case opRun:
			if observe == nil {
				err = s.kernel.Run(&w.env, w.team)
			} else {
				start := time.Now()
				err = s.kernel.Run(&w.env, w.team)
				observe(in.node, start, time.Since(start))
			}
			if err != nil {
				return err
			}
		case opSection:
			*s.out = s.in.Section(in.arg, in.out[0].Shape)
		case opJump:
			if s.in == nil || !dense.Data[bool](s.in)[0] {
				*pc = in.arg
				continue
			}
		case opBorrow:
			if f.receipts[in.arg], err = f.loans[in.arg].take(&f.headers[in.out[0].ID]); err != nil {
				return err
			}
		case opReturn:
			f.receipts[in.arg].Return()
		case opReserve:
		case opFail:
			return in.node.Err
		}
		*pc++
	}
	return nil
}

// release drops every reference to the caller's memory and to what the run allocated.
func (f *frame) release(w *workspace) {
	for i := range f.receipts {
		f.receipts[i].Return()
	}
	for _, header := range f.loose {
		header.Unplace()
	}
	used := f.arenaSize
	for _, home := range w.homes[:f.homes] {
		used += home.Used()
		home.Forget()
	}
	w.weigh(used)
}
