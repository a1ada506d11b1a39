package remote

import (
	"context"
	"sync/atomic"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/pb"
	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	"github.com/tenon-ml/tenon/tensor"
)

// value is a tensor on a task, or a small one that travels with each op that takes it.
type value struct {
	at    *Device
	dtype tensor.DType
	shape dense.Shape

	small *pb.TensorProto

	op       int64
	output   int32
	maker    *request
	holds    atomic.Int32                 // The task frees the tensor when there are none.
	variable []*cpb.ResourceDtypeAndShape // What a resource holds, if that is known.
}

func (v *value) DType() tensor.DType { return v.dtype }

func (v *value) Device() string { return v.at.Name() }

func (v *value) Shape() (tensor.Shape, error) {
	if err := v.Wait(context.Background()); err != nil {
		return nil, err
	}
	return engine.PublicShape(v.shape), nil
}

func (v *value) Wait(ctx context.Context) error {
	if v.small != nil {
		return nil
	}
	return v.maker.wait(ctx)
}

func (v *value) Release() {
	if v.small == nil && v.holds.Add(-1) == 0 && v.maker.err == nil {
		v.at.task.litter.weigh(-v.size())
		v.at.task.discard(&cpb.QueueItem{Item: &cpb.QueueItem_HandleToDecref{HandleToDecref: v.handle()}})
	}
}

// size is a lower bound on the bytes of a value that has been computed.
func (v *value) size() int64 {
	const most = 1 << 30 // So that no sum of sizes overflows, whatever a task claims.
	return int64(min(max(v.shape.Len(), 0), most)) * int64(max(dense.DType(v.dtype).Size(), 1))
}

func (v *value) handle() *cpb.RemoteTensorHandle {
	return &cpb.RemoteTensorHandle{
		OpId: v.op, OutputNum: v.output, Device: v.at.Name(), Dtype: pb.DataType(v.dtype),
		ResourceDtypesAndShapes: v.variable,
	}
}

func (v *value) input() *cpb.Operation_Input {
	if v.small != nil {
		return &cpb.Operation_Input{Item: &cpb.Operation_Input_Tensor{Tensor: v.small}}
	}
	return &cpb.Operation_Input{Item: &cpb.Operation_Input_RemoteHandle{RemoteHandle: v.handle()}}
}

// firstFailure returns the error of the first value that is known to have failed.
func firstFailure(values []*value) error {
	for _, v := range values {
		if v.small != nil {
			continue
		}
		select {
		case <-v.maker.done:
			if v.maker.err != nil {
				return v.maker.err
			}
		default:
		}
	}
	return nil
}
