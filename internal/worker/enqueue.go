package worker

import (
	"context"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	"github.com/tenon-ml/tenon/internal/rpc"
	"github.com/tenon-ml/tenon/internal/wire"
	"github.com/tenon-ml/tenon/status"
)

// unstored is the id of an op whose outputs go into the response.
const unstored = -1

func (w *Worker) enqueue(ctx context.Context, r *cpb.EnqueueRequest) (*cpb.EnqueueResponse, error) {
	response := &cpb.EnqueueResponse{QueueResponse: make([]*cpb.QueueResponse, len(r.GetQueue()))}
	return response, w.within(ctx, r.GetContextId(), func(ctx context.Context, c *clientContext) error {
		for i, item := range r.GetQueue() {
			response.QueueResponse[i] = new(cpb.QueueResponse)
			if err := c.do(ctx, item, response.QueueResponse[i]); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *clientContext) do(ctx context.Context, item *cpb.QueueItem, response *cpb.QueueResponse) (err error) {
	switch item := item.GetItem().(type) {
	case *cpb.QueueItem_Operation:
		op := item.Operation
		response.Shape, response.Tensor, err = c.answer(op.GetId(), nil, func() (results []result, err error) {
			if op.GetIsFunction() || c.functions.get(op.GetName()) != nil {
				results, response.Device, err = c.call(ctx, op)
				return results, err
			}
			return resultsOf(c.runOp(ctx, op))
		})
	case *cpb.QueueItem_SendTensor:
		_, err = c.handles.produce(item.SendTensor.GetOpId(), nil, func() ([]result, error) {
			return resultsOf(each(item.SendTensor.GetTensors(), rpc.DecodeTensor))
		})
	case *cpb.QueueItem_HandleToDecref:
		err = c.handles.free(idOf(item.HandleToDecref))
	case *cpb.QueueItem_RegisterFunction:
		err = c.functions.register(item.RegisterFunction)
	case *cpb.QueueItem_RemoveFunction:
		c.removeFunction(item.RemoveFunction.GetFunctionName())
	case *cpb.QueueItem_CleanupFunction:
		c.cleanup(item.CleanupFunction.GetStepId())
	case *cpb.QueueItem_SyncRemoteExecutorForStream: // The items before it are done.
	case *cpb.QueueItem_SendPackedHandle:
		err = c.receivePacked(ctx, item.SendPackedHandle)
	default:
		err = ops.Invalidf("a queue has an item that is empty or of an unknown kind")
	}
	return err
}

// result is an output of an op: a tensor, or the shape of one that stays on another task.
type result struct {
	tensor *dense.Tensor
	shape  *pb.TensorShapeProto
}

func resultsOf(tensors []*dense.Tensor, err error) ([]result, error) {
	if err != nil {
		return nil, err
	}
	return each(tensors, func(t *dense.Tensor) (result, error) { return result{tensor: t}, nil })
}

// answer runs an op, and stores its outputs and returns their shapes, or returns the outputs themselves.
func (c *clientContext) answer(id int64, numbers []int32, run func() ([]result, error)) (
	shapes []*pb.TensorShapeProto, tensors []*pb.TensorProto, err error,
) {
	if id == unstored {
		results, err := run()
		if err == nil {
			tensors, err = each(results, func(r result) (*pb.TensorProto, error) { return rpc.EncodeTensor(r.tensor) })
		}
		return nil, tensors, err
	}
	results, err := c.handles.produce(id, numbers, run)
	for _, r := range results {
		if r.tensor != nil {
			r.shape = wire.EncodeShape(r.tensor.Shape())
		}
		shapes = append(shapes, r.shape)
	}
	return shapes, nil, err
}

func (c *clientContext) inputs(ctx context.Context, op *cpb.Operation) ([]*dense.Tensor, error) {
	return each(op.GetOpInputs(), func(in *cpb.Operation_Input) (*dense.Tensor, error) { return c.input(ctx, in) })
}

// input returns an operand, which it copies if it is on another task.
func (c *clientContext) input(ctx context.Context, input *cpb.Operation_Input) (*dense.Tensor, error) {
	switch handle := input.GetRemoteHandle(); {
	case handle == nil:
		return rpc.DecodeTensor(input.GetTensor())
	case c.handles.partsOf(handle) != nil:
		return nil, ops.Invalidf("only a function takes a packed handle; give an op one of its parts")
	case c.isForeign(handle):
		return c.copyIn(ctx, handle)
	default:
		return c.handles.await(ctx, idOf(handle))
	}
}

// isForeign reports whether a handle's tensor is on another task.
func (c *clientContext) isForeign(h *cpb.RemoteTensorHandle) bool {
	return h.GetDevice() != "" && !c.view.Load().has(h.GetDevice()) && c.handles.peek(idOf(h)) == nil
}

func (c *clientContext) copyIn(ctx context.Context, h *cpb.RemoteTensorHandle) (*dense.Tensor, error) {
	if h.GetDtype() == pb.DataType_DT_RESOURCE {
		return nil, ops.Invalidf("an op on %s can't use a resource of %s; run it there", c.view.Load().task,
			h.GetDevice())
	}
	fetch := &cpb.Operation{
		Id: unstored, Name: "Identity", Device: h.GetDevice(), OpInputs: []*cpb.Operation_Input{byHandle(h)},
		Attrs: ops.Attrs{"T": dense.BaseType(h.GetDtype())}.Encode(),
	}
	response, err := c.ask(ctx, h.GetDevice(), &cpb.QueueItem{Item: &cpb.QueueItem_Operation{Operation: fetch}})
	if err != nil {
		return nil, err
	}
	if count := len(response.GetTensor()); count != 1 {
		return nil, status.Errorf(status.Internal, "%s gave %d tensors for one", h.GetDevice(), count)
	}
	return rpc.DecodeTensor(response.GetTensor()[0])
}

func byHandle(h *cpb.RemoteTensorHandle) *cpb.Operation_Input {
	return &cpb.Operation_Input{Item: &cpb.Operation_Input_RemoteHandle{RemoteHandle: h}}
}

func byValue(t *dense.Tensor) (*cpb.Operation_Input, error) {
	p, err := rpc.EncodeTensor(t)
	return &cpb.Operation_Input{Item: &cpb.Operation_Input_Tensor{Tensor: p}}, err
}

// ask has the task of a device do an item in this context.
func (c *clientContext) ask(ctx context.Context, device string, item *cpb.QueueItem) (*cpb.QueueResponse, error) {
	peer, err := c.view.Load().peers.Of(device)
	if err != nil {
		return nil, err
	}
	response, err := rpc.Enqueue.Call(ctx, peer, &cpb.EnqueueRequest{ContextId: c.id, Queue: []*cpb.QueueItem{item}})
	if err != nil || len(response.GetQueueResponse()) == 0 {
		return nil, err
	}
	return response.GetQueueResponse()[0], nil
}

// each converts the items of a list until one fails.
func each[From, To any](list []From, convert func(From) (To, error)) (converted []To, err error) {
	converted = make([]To, len(list))
	for i, item := range list {
		if converted[i], err = convert(item); err != nil {
			return nil, err
		}
	}
	return converted, nil
}
