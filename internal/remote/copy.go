package remote

import (
	"context"
	"errors"
	"fmt"
	"math"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	"github.com/tenon-ml/tenon/internal/rpc"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

// Sizes of encoded tensors.
const (
	mostSmall   = 1 << 10 // Sending one this large again costs less than storing and freeing it.
	leastBulky  = 1 << 20
	mostMessage = math.MaxInt32 - 1<<16
)

// CopyIn returns before the tensor has arrived.
func (d *Device) CopyIn(ctx context.Context, t *tensor.Tensor) (device.Value, error) {
	source := (*dense.Tensor)(t)
	encoded, err := rpc.EncodeTensor(source)
	if err != nil {
		return nil, status.Annotate(err, "a copy to %s", d.Name())
	}
	size := proto.Size(encoded)
	switch {
	case size <= mostSmall:
		return &value{at: d, dtype: t.DType(), shape: source.Shape().Clone(), small: encoded}, nil
	case size > mostMessage:
		return nil, status.Errorf(status.ResourceExhausted,
			"%v has %d bytes, and the protocol carries less than 2 GB at once; send it in parts", source, size)
	}
	send := &cpb.SendTensorOp{OpId: d.task.client.lastOp.Add(1), DeviceName: d.Name()}
	send.Tensors = append(send.Tensors, encoded)
	r := d.newRequest("a copy", &cpb.QueueItem{Item: &cpb.QueueItem_SendTensor{SendTensor: send}})
	r.expect(send.GetOpId(), t.DType())
	v := r.outputs[0]
	v.shape, r.bulky = source.Shape().Clone(), size >= leastBulky
	if err := d.task.queue.submit(ctx, r); err != nil {
		return nil, err
	}
	return v, nil
}

func identity(v *value) *cpb.Operation {
	return &cpb.Operation{Name: "Identity", Attrs: ops.Attrs{"T": dense.DType(v.dtype)}.Encode()}
}

// CopyOut asks for the tensor right behind the op that makes it, so that both take one round trip.
func (d *Device) CopyOut(ctx context.Context, from device.Value) (*tensor.Tensor, error) {
	values, err := d.own([]device.Value{from})
	if err != nil {
		return nil, err
	}
	v, encoded := values[0], values[0].small
	if dense.DType(v.dtype) == dense.Resource {
		return nil, ops.Invalidf("a resource can't leave %s; read its value", d.Name())
	}
	if encoded == nil {
		fetch := identity(v)
		fetch.Id = unstored
		r := d.operation(fetch, values)
		r.what = "a fetch"
		if err := r.await(ctx); err != nil {
			return nil, err
		}
		if len(r.tensors) != 1 {
			return nil, r.blame(status.Errorf(status.Internal, "the task gave %d tensors for one", len(r.tensors)))
		}
		encoded = r.tensors[0]
	}
	t, err := rpc.DecodeTensor(encoded)
	return (*tensor.Tensor)(t), status.Annotate(err, "a tensor from %s", d.Name())
}

// Import has d's task pull a tensor straight from another.
func (d *Device) Import(ctx context.Context, from device.Guest) (device.Value, error) {
	v, ok := from.Native().(*value)
	switch {
	case !ok || v.at.task.client != d.task.client:
		return nil, errors.ErrUnsupported
	case v.small != nil:
		return &value{at: d, dtype: v.dtype, shape: v.shape, small: v.small}, nil
	}
	return d.pull(ctx, v)
}

func (d *Device) pull(ctx context.Context, v *value) (device.Value, error) {
	var r *request
	if v.at.task == d.task {
		r = d.operation(identity(v), []*value{v}, v.dtype)
	} else {
		attrs := func(typeAttr string, name int64) ops.Attrs {
			return ops.Attrs{
				typeAttr: dense.DType(v.dtype), "tensor_name": fmt.Sprintf("copy_%d", name), "recv_device": d.Name(),
				"send_device": v.at.Name(), "send_device_incarnation": int64(v.at.attributes.GetIncarnation()),
			}
		}
		// The receiver asks only for what is there, so it never waits for a tensor whose op has failed.
		name := d.task.client.lastOp.Add(1)
		send := v.at.operation(&cpb.Operation{Name: "_Send", Attrs: attrs("T", name).Encode()}, []*value{v})
		send.what = "a copy to " + d.Name()
		if err := send.await(ctx); err != nil {
			return nil, err
		}
		r = d.operation(&cpb.Operation{Name: "_Recv", Attrs: attrs("tensor_type", name).Encode()}, nil, v.dtype)
	}
	r.what = "a copy from " + v.at.Name()
	if err := r.runApart(ctx, (*task).byLane); err != nil {
		return nil, err
	}
	return r.outputs[0], nil
}
