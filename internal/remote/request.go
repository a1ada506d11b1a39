package remote

import (
	"context"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/pb"
	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	"github.com/tenon-ml/tenon/internal/wire"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

// unstored is the id of an op whose results come back in the response.
const unstored = -1

// request is some items for a task. The first may have results.
type request struct {
	what    string
	on      *Device
	items   []*cpb.QueueItem
	inputs  []*value
	outputs []*value
	bulky   bool
	slot    chan struct{}

	done    chan struct{} // Closed once the rest, and the outputs' shapes and devices, are set.
	err     error
	tensors []*pb.TensorProto
}

func (d *Device) newRequest(what string, items ...*cpb.QueueItem) *request {
	return &request{what: what, on: d, items: items, done: make(chan struct{})}
}

// operation returns the request of an op, with values for its results.
func (d *Device) operation(op *cpb.Operation, inputs []*value, out ...tensor.DType) *request {
	r := d.newRequest(op.GetName(), &cpb.QueueItem{Item: &cpb.QueueItem_Operation{Operation: op}})
	if op.Device, r.inputs = d.Name(), inputs; op.GetId() != unstored {
		op.Id = d.task.client.lastOp.Add(1)
	}
	for _, v := range inputs {
		op.OpInputs = append(op.OpInputs, v.input())
	}
	r.expect(op.GetId(), out...)
	if len(out) == 0 && op.GetId() != unstored {
		// TensorFlow answers for an op without results before it has run, and would blame its failure on the next.
		r.items = append(r.items, &cpb.QueueItem{Item: &cpb.QueueItem_SyncRemoteExecutorForStream{
			SyncRemoteExecutorForStream: new(cpb.SyncRemoteExecutorForStream),
		}})
	}
	return r
}

func (r *request) expect(id int64, out ...tensor.DType) {
	for i, dtype := range out {
		v := &value{at: r.on, dtype: dtype, op: id, output: int32(i), maker: r}
		v.holds.Store(2) // The caller's, and that of the request.
		r.outputs = append(r.outputs, v)
	}
}

func (r *request) blame(err error) error {
	return status.Annotate(err, "%s on %s", r.what, r.on.Name())
}

// settle records the outcome. It leaves the inputs to whoever has held them.
func (r *request) settle(response *cpb.EnqueueResponse, err error) {
	if err == nil {
		err = r.blame(r.read(response))
	}
	r.err, r.items = err, nil
	close(r.done)
	for _, v := range r.outputs {
		if err == nil {
			v.at.task.litter.weigh(v.size())
		}
		v.Release()
	}
}

func (r *request) read(response *cpb.EnqueueResponse) (err error) {
	if len(response.GetQueueResponse()) != len(r.items) {
		return status.Errorf(status.Internal, "the task answered %d items of %d", len(response.GetQueueResponse()),
			len(r.items))
	}
	answer := response.GetQueueResponse()[0]
	if r.tensors = answer.GetTensor(); r.items[0].GetSendTensor() != nil {
		return nil
	}
	for i, v := range r.outputs {
		if v.shape = dense.AnyShape(); i < len(answer.GetShape()) {
			if v.shape, err = wire.DecodeShape(answer.GetShape()[i]); err != nil {
				return err
			}
		}
		if names := answer.GetDevice(); r.items[0].GetOperation().GetIsFunction() && i < len(names) && names[i] != "" {
			at := r.on.task.client.current.Load().devices[names[i]]
			if at == nil {
				return status.Errorf(status.Aborted, "result %d is on %s, which is not in the cluster", i, names[i])
			}
			v.at = at
		}
	}
	return nil
}

func (r *request) wait(ctx context.Context) error {
	select {
	case <-r.done:
		return r.err
	case <-ctx.Done():
		return r.blame(ctx.Err())
	}
}

// await streams r, and waits for it.
func (r *request) await(ctx context.Context) error {
	if err := r.on.task.queue.submit(ctx, r); err != nil {
		return err
	}
	return r.wait(ctx)
}
