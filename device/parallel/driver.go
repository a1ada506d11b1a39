package parallel

import (
	"context"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

const (
	packOp   = "TPUReplicatedInput"
	unpackOp = "TPUReplicatedOutput"
)

// driver is a Device as the runtime sees it.
type driver Device

func (d *driver) Name() string { return d.name }

func (d *driver) Hosts(*device.Op, device.Guest) bool { return true }

func (d *driver) Sync(ctx context.Context) error { return d.crew.sync(ctx) }

func (d *driver) Close() error {
	d.crew.close()
	return nil
}

func (d *driver) CopyIn(context.Context, *tensor.Tensor) (device.Value, error) {
	return nil, status.Errorf(status.Unimplemented, "a tensor can't be copied to a parallel device; use Pack or Replicate")
}

func (d *driver) CopyOut(ctx context.Context, v device.Value) (*tensor.Tensor, error) {
	own := v.(*value)
	if err := own.Wait(ctx); err != nil {
		return nil, err
	}
	if len(own.parts) > 1 {
		return nil, status.Errorf(status.Unimplemented,
			"a tensor of %d components can't be copied off a parallel device; use Unpack", len(own.parts))
	}
	t, err := own.parts[0].Copy()
	return (*tensor.Tensor)(t), err
}

func (d *driver) Call(ctx context.Context, op *device.Op, inputs []device.Value) ([]device.Value, error) {
	return d.Execute(ctx, op, inputs)
}

func (d *driver) Execute(ctx context.Context, op *device.Op, inputs []device.Value) ([]device.Value, error) {
	requested, _ := device.ParseName(op.Requested())
	if own, _ := device.ParseName(d.name); op.Requested() == "" || !requested.Matches(own) {
		return nil, status.Errorf(status.Internal,
			"an op has an input on %s, and is not placed there; use a scope on that device, or unpack the input", d.name)
	}
	switch op.Type() {
	case packOp:
		return d.pack(ctx, op, inputs)
	case unpackOp:
		return d.unpack(ctx, op, inputs[0])
	}
	for i, input := range inputs {
		if guest, plain := input.(device.Guest); plain && !guest.Constant() {
			return nil, ops.Invalidf("input %d is on %s, and an op on a parallel device takes parallel tensors; "+
				"use Pack or Replicate", i, guest.Device())
		}
	}
	return d.run(ctx, op, inputs, func(_ int, s *engine.Scope, parts []*engine.Handle) ([]*engine.Handle, error) {
		return s.Forward(op, parts)
	})
}

func (d *driver) pack(ctx context.Context, op *device.Op, inputs []device.Value) ([]device.Value, error) {
	if len(inputs) != len(d.components) {
		return nil, ops.Invalidf("the device has %d components, and got %d tensors to pack", len(d.components), len(inputs))
	}
	for i, input := range inputs {
		if _, parallel := input.(*value); parallel {
			return nil, ops.Invalidf("input %d is a parallel tensor already", i)
		}
	}
	return d.run(ctx, op, inputs, func(i int, s *engine.Scope, parts []*engine.Handle) ([]*engine.Handle, error) {
		return []*engine.Handle{s.Copy(parts[i])}, nil
	})
}

func (d *driver) unpack(ctx context.Context, op *device.Op, input device.Value) ([]device.Value, error) {
	if got := len(op.Outputs()); got != len(d.components) {
		return nil, ops.Invalidf("the device has %d components, and num_replicas is %d", len(d.components), got)
	}
	if guest, plain := input.(device.Guest); plain && !guest.Constant() {
		return nil, ops.Invalidf("the input is on %s, and only a parallel tensor can be unpacked", guest.Device())
	}
	results := make([]device.Value, len(d.components))
	v, parallel := input.(*value)
	if parallel {
		if err := v.Wait(ctx); err != nil {
			return nil, err
		}
	}
	for i, s := range d.crew.scopes {
		if parallel {
			results[i] = s.Context().Guest(v.parts[i])
		} else {
			results[i] = s.Context().Guest(s.WithCancellation(ctx).Copy(engine.HandleOf(input)))
		}
	}
	return results, nil
}

// task is one component's share of an op, given that component of each input.
type task func(component int, s *engine.Scope, parts []*engine.Handle) ([]*engine.Handle, error)

// run has every worker do a task, and unless the device is async waits for them.
func (d *driver) run(ctx context.Context, op *device.Op, inputs []device.Value, do task) ([]device.Value, error) {
	turn, err := (*Device)(d).takeTurn(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { <-turn }()
	held, err := hold(ctx, inputs)
	if err != nil {
		return nil, err
	}
	j := &job{done: make(chan struct{}), release: held.release}
	j.work = func(i int, s *engine.Scope) ([]*engine.Handle, error) { return do(i, s, held.parts(i)) }
	var results []device.Value
	for _, dtype := range op.Outputs() {
		v := &value{dtype: dtype, crew: d.crew, job: j, parts: make([]*engine.Handle, len(d.components))}
		v.users.Store(2)
		j.outputs, results = append(j.outputs, v), append(results, v)
	}
	if err := d.crew.submit(ctx, j); err != nil {
		held.release()
		return nil, err
	}
	if d.async {
		return results, nil
	}
	// The components stop when ctx does, and the next op must find them idle.
	if err := d.crew.collect(context.WithoutCancel(ctx), j); err != nil {
		for _, v := range results {
			v.(*value).Release()
		}
		return nil, err
	}
	return results, nil
}

// operands are the inputs of a job, which may outlive the call that gave them.
type operands []operand

// operand has one of its parts set.
type operand struct {
	parallel *value
	plain    *engine.Handle
}

func hold(ctx context.Context, inputs []device.Value) (held operands, err error) {
	for _, input := range inputs {
		x, err := holdOne(ctx, input)
		if err != nil {
			held.release()
			return nil, err
		}
		held = append(held, x)
	}
	return held, nil
}

func holdOne(ctx context.Context, input device.Value) (operand, error) {
	if v, parallel := input.(*value); parallel {
		if err := v.failure(); err != nil {
			return operand{}, err
		}
		v.users.Add(1)
		return operand{parallel: v}, nil
	}
	h := engine.HandleOf(input)
	if h.Native() != nil || h.DType() == dense.Resource {
		return operand{plain: h}, engine.RetainAll([]*engine.Handle{h})
	}
	t, err := h.Keep(ctx) // Its memory may be a step's.
	if err != nil {
		return operand{}, err
	}
	return operand{plain: engine.Literal(t)}, nil
}

func (held operands) parts(component int) []*engine.Handle {
	parts := make([]*engine.Handle, len(held))
	for i, x := range held {
		if parts[i] = x.plain; x.parallel != nil {
			parts[i] = x.parallel.parts[component]
		}
	}
	return parts
}

func (held operands) release() {
	for _, x := range held {
		if x.plain.Release(); x.parallel != nil {
			x.parallel.Release()
		}
	}
}
