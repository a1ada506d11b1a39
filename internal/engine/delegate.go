package engine

import (
	"cmp"
	"slices"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/request"
	"github.com/tenon-ml/tenon/status"
)

// origin is what a device's op was made from: one of the first two.
type origin struct {
	operation *Operation
	callable  *Callable
	sentTo    *place
}

// relay stands in a scope that carries out an op for a device, so that a function's nodes which name that device don't
// go back to it.
type relay struct{ from, to *place }

func (s *Scope) describe(o *Operation, sentTo *place) *device.Op {
	return (*device.Op)(request.NewOp(o.Node, nil, s.Requested(), origin{operation: o, sentTo: sentTo}))
}

// execute places an op and has s's executor carry it out, and fills in its outputs and its device.
func (s *Scope) execute(n *Node) (err error) {
	o, p := n.Op, s.context.cpus[0]
	if s.on != nil || !atHome(n.Inputs) {
		if p, err = s.choose(s.describe(o, nil), n.Inputs); err != nil {
			return err
		}
		n.Device = p.text
	}
	if p.local() && o.kernel == nil {
		return o.lack
	}
	n.Outputs, err = s.dispatch(n.Type, p, n.Inputs, o.Node.Out, func(inputs []*Handle) ([]*Handle, error) {
		if p.local() {
			return s.runOn(p, o, inputs)
		}
		results, err := s.delegate(p, s.describe(o, p), inputs)
		if err == nil {
			noteVariables(o.Node, inputs, results)
		}
		return results, err
	})
	return err
}

// runOn runs a kernel on a CPU.
func (s *Scope) runOn(p *place, o *Operation, inputs []*Handle) ([]*Handle, error) {
	inputs, err := s.onHost(inputs, p)
	if err == nil {
		o, err = o.twinOn(p)
	}
	if err != nil {
		return nil, err
	}
	results, err := s.run(p, o, inputs, nil)
	for _, h := range results {
		switch st := h.step(); {
		case st == nil:
			h.state = p.state
		case p.state == nil:
			h.state = st.state
		default:
			h.state = &state{step: st, place: p}
		}
	}
	return results, err
}

// delegate has an added device carry out an op or a call.
func (s *Scope) delegate(p *place, op *device.Op, inputs []*Handle) ([]*Handle, error) {
	defer letGo(nil, inputs)
	if err := cmp.Or(hold(nil, inputs), s.stopped()); err != nil {
		return nil, err
	}
	values, copies := make([]device.Value, len(inputs)), make([]*Handle, len(inputs))
	defer ReleaseAll(copies)
	var results []device.Value
	err := p.ask(func() (err error) {
		for i, h := range inputs {
			if values[i], copies[i], err = s.onDevice(op, i, h, p); err != nil {
				return err
			}
		}
		if op.Function() != nil {
			results, err = p.device.(device.Caller).Call(s.ctx, op, values)
		} else {
			results, err = p.device.Execute(s.ctx, op, values)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	handles, err := p.adoptAll(results, (*request.Op)(op).Node().Out)
	s.step.own(handles...)
	return handles, err
}

// adoptAll takes over the results of p, which must have some dtypes, even if it fails.
func (p *place) adoptAll(values []device.Value, want []dense.DType) (handles []*Handle, err error) {
	for _, v := range values {
		h, failure := p.adopt(v)
		handles, err = append(handles, h), cmp.Or(err, failure, h.Fault())
	}
	if got := dtypesOf(handles); err == nil && !slices.Equal(got, want) {
		err = status.Errorf(status.Internal, "the device %s was to give the results %v, and gave %v", p.text, want, got)
	}
	if err != nil {
		ReleaseAll(handles)
		return nil, err
	}
	return handles, nil
}

// Forward carries out, in s, an op or a call that a device was given.
func (s *Scope) Forward(op *device.Op, inputs []*Handle) ([]*Handle, error) {
	if op == nil || (*request.Op)(op).Origin() == nil {
		return nil, ops.Invalidf("only an op that a device was given can be forwarded")
	}
	from := (*request.Op)(op).Origin().(origin)
	inner := s.WithOwnErr()
	if from.operation != nil {
		results := inner.ApplyWithRule(from.operation, slices.Clone(inputs), nil)
		if err := cmp.Or(FirstFault(results), inner.Err()); err != nil {
			return nil, err
		}
		return results, nil
	}
	to, err := s.named()
	if err != nil {
		return nil, err
	}
	inner.relay = &relay{from.sentTo, cmp.Or(to, s.context.cpus[0])}
	return from.callable.open.Call(inner, inputs)
}
