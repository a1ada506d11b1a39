package worker

import (
	"cmp"
	"context"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/dataflow"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/fanout"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/partition"
	"github.com/tenon-ml/tenon/internal/pb"
	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	"github.com/tenon-ml/tenon/internal/rendezvous"
	"github.com/tenon-ml/tenon/internal/rpc"
	"github.com/tenon-ml/tenon/status"
)

// lead is a whole function that this task has cut, and whose pieces it has given out.
type lead struct {
	*partition.Pieces
	view  *view
	local *dataflow.Executable // This task's piece, or nil.
}

// argument is an input of a whole function: a tensor here, a handle on another task, or several of those, packed.
type argument struct {
	tensor *dense.Tensor
	at     string // The device that the tensor is for, if its client has said so.
	handle *cpb.RemoteTensorHandle
	parts  []argument
}

func (c *clientContext) argument(ctx context.Context, input *cpb.Operation_Input) (a argument, err error) {
	if a.parts = c.handles.partsOf(input.GetRemoteHandle()); a.parts != nil {
		return a, nil
	}
	if a.handle = input.GetRemoteHandle(); !c.isForeign(a.handle) {
		a.tensor, err = c.input(ctx, input)
	}
	return a, err
}

// device returns where the argument is used, and "" for here. A client sends the handles of its own variables.
func (a argument) device() string {
	if a.tensor == nil {
		return a.handle.GetDevice()
	}
	return cmp.Or(rpc.HomeOf(a.tensor), a.at)
}

func (a argument) input() (*cpb.Operation_Input, error) {
	if a.tensor == nil {
		return byHandle(a.handle), nil
	}
	return byValue(a.tensor)
}

// call runs a whole function. For each result it returns the device where that stays, and "" for this one.
func (c *clientContext) call(ctx context.Context, op *cpb.Operation) (results []result, devices []string, err error) {
	f, err := c.function(op)
	if err != nil {
		return nil, nil, err
	}
	args, err := each(op.GetOpInputs(), func(input *cpb.Operation_Input) (argument, error) {
		return c.argument(ctx, input)
	})
	if err != nil {
		return nil, nil, err
	}
	v, inputs := c.view.Load(), make([]partition.Input, len(args))
	key := fmt.Appendf(nil, "%d;%s", v.serial, keyOf(op))
	for i, a := range args {
		inputs[i] = a.whereabouts()
		key = append(append(key, ';'), inputs[i].Device...)
		for _, part := range inputs[i].Parts {
			key = append(append(key, ','), part...)
		}
	}
	l, err := f.leads.find(ctx, string(key), func() (*lead, error) { return c.newLead(ctx, v, f, op, inputs) })
	if err != nil {
		return nil, nil, err
	}
	devices = make([]string, len(l.Outputs))
	for i, output := range l.Outputs {
		if !v.has(output.Device) && op.GetId() != unstored {
			devices[i] = output.Device
		}
	}
	results, err = c.runLead(ctx, l, op.GetId(), args)
	return results, devices, err
}

func (c *clientContext) newLead(ctx context.Context, v *view, f *function, op *cpb.Operation,
	inputs []partition.Input,
) (*lead, error) {
	var config pb.ConfigProto
	if err := proto.Unmarshal(op.GetAttrs()["config_proto"].GetS(), &config); err != nil {
		return nil, ops.Invalidf("the attribute config_proto of a call of %q is malformed", op.GetName())
	}
	pieces, err := partition.Function(f.def, op.GetAttrs(), f.library, inputs, v.placement(&config))
	if err != nil {
		return nil, err
	}
	l := &lead{Pieces: pieces, view: v}
	err = fanout.Each(ctx, pieces.Pieces, nil, func(ctx context.Context, p partition.Piece) (err error) {
		if v.has(p.Device) {
			l.local, err = dataflow.NewFunction(ctx, p.Function, nil, ir.LibraryOf(p.Library), c.config)
			return err
		}
		_, err = c.ask(ctx, p.Device, &cpb.QueueItem{Item: &cpb.QueueItem_RegisterFunction{
			RegisterFunction: &cpb.RegisterFunctionOp{
				FunctionDef: p.Function, IsComponentFunction: true,
				Library: &pb.FunctionDefLibrary{Function: p.Library},
			},
		}})
		return err
	})
	if err != nil {
		c.recall(l)
	}
	return l, err
}

func (c *clientContext) removeFunction(name string) {
	if f := c.functions.remove(name); f != nil {
		for _, l := range f.leads.drain() {
			c.recall(l)
		}
	}
}

// recall has the other tasks drop their pieces.
func (c *clientContext) recall(l *lead) {
	for _, p := range l.Pieces.Pieces {
		if !l.view.has(p.Device) {
			c.tell(p.Device, &cpb.QueueItem{Item: &cpb.QueueItem_RemoveFunction{
				RemoveFunction: &cpb.RemoveFunctionOp{FunctionName: p.Function.GetSignature().GetName()},
			}})
		}
	}
}

// tell is ask for an item that only frees something, so nothing waits for it.
func (c *clientContext) tell(device string, item *cpb.QueueItem) {
	c.worker.tidy(func(ctx context.Context) error {
		_, err := c.ask(ctx, device, item)
		return err
	})
}

func (c *clientContext) runLead(ctx context.Context, l *lead, id int64, args []argument) ([]result, error) {
	stepID, results := rpc.NewID(), make([]result, len(l.Outputs))
	step := l.view.reach(stepID, c.step(stepID))
	defer c.cleanup(stepID)
	err := fanout.Each(ctx, l.Pieces.Pieces, step.Abort, func(ctx context.Context, p partition.Piece) (err error) {
		var own []result
		given := make([]argument, len(p.Inputs))
		for i, input := range p.Inputs {
			if given[i] = args[input.Index]; input.Part != partition.Whole {
				given[i] = given[i].parts[input.Part]
			}
		}
		if l.view.has(p.Device) {
			own, err = l.runLocal(ctx, step, given)
		} else {
			own, err = c.runRemote(ctx, p, id, stepID, given)
		}
		for i, r := range own {
			results[p.Outputs[i]] = r
		}
		return err
	})
	for _, p := range l.Pieces.Pieces {
		if !l.view.has(p.Device) {
			cleanup := &cpb.CleanupFunctionOp{StepId: stepID}
			c.tell(p.Device, &cpb.QueueItem{Item: &cpb.QueueItem_CleanupFunction{CleanupFunction: cleanup}})
		}
	}
	for i, r := range results {
		if err != nil && r.shape != nil { // The client will never hear of it.
			orphan := &cpb.RemoteTensorHandle{OpId: id, OutputNum: int32(i)}
			c.tell(l.Outputs[i].Device, &cpb.QueueItem{Item: &cpb.QueueItem_HandleToDecref{HandleToDecref: orphan}})
		}
	}
	return results, err
}

func (l *lead) runLocal(ctx context.Context, step rendezvous.Rendezvous, args []argument) ([]result, error) {
	in := make([]*dense.Tensor, len(args))
	for i, a := range args {
		in[i] = a.tensor
	}
	return resultsOf(l.local.Run(ctx, step, in))
}

func (c *clientContext) runRemote(ctx context.Context, p partition.Piece, id, step int64, args []argument) (
	[]result, error,
) {
	peer, err := c.view.Load().peers.Of(p.Device)
	if err != nil {
		return nil, err
	}
	request := &cpb.RunComponentFunctionRequest{ContextId: c.id, Operation: &cpb.Operation{
		Id: id, Name: p.Function.GetSignature().GetName(), Device: p.Device, FuncStepId: step,
		IsFunction: true, IsComponentFunction: true,
	}}
	if request.Operation.OpInputs, err = each(args, argument.input); err != nil {
		return nil, err
	}
	for _, output := range p.Outputs {
		request.OutputNum = append(request.OutputNum, int32(output))
	}
	response, err := rpc.RunComponentFunction.Call(ctx, peer, request)
	if err != nil {
		return nil, err
	}
	results, err := resultsOf(each(response.GetTensor(), rpc.DecodeTensor))
	if id != unstored {
		results = nil
		for _, shape := range response.GetShape() {
			results = append(results, result{shape: shape})
		}
	}
	if err == nil && len(results) != len(p.Outputs) {
		return nil, status.Errorf(status.Internal, "%s gave %d results for %d", p.Device, len(results), len(p.Outputs))
	}
	return results, err
}
