package rpc

import (
	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/wire"
	"github.com/tenon-ml/tenon/status"
)

// foreignResource is the handle of a resource that TensorFlow has on another task. It can only be sent back.
type foreignResource struct {
	device  string
	message *pb.TensorProto
}

// HomeOf returns the device of the resource that a received handle names, and "" for any other tensor.
func HomeOf(t *dense.Tensor) string {
	if foreign, ok := t.Boxed().(*foreignResource); ok {
		return foreign.device
	}
	return ""
}

func encodeResource(t *dense.Tensor) (*pb.TensorProto, error) {
	if foreign, ok := t.Boxed().(*foreignResource); ok && t.Rank() == 0 {
		return foreign.message, nil
	}
	return nil, status.Errorf(status.Unimplemented,
		"the handle of a resource can't be sent to another task; use it on the device that has the resource")
}

func decodeResource(p *pb.TensorProto) (*dense.Tensor, error) {
	handles, err := unpack(p, p.GetResourceHandleVal())
	if err != nil {
		return nil, err
	}
	if len(p.GetTensorShape().GetDim()) > 0 || len(handles) != 1 || handles[0].GetDevice() == "" {
		return nil, status.Errorf(status.InvalidArgument, "a resource tensor must be one handle that names its device")
	}
	return dense.Box(dense.Resource, &foreignResource{handles[0].GetDevice(), p}), nil
}

// unpack returns the elements of a tensor of messages, which are either listed or packed as strings are.
func unpack[M any, P interface {
	*M
	proto.Message
}](p *pb.TensorProto, listed []P) ([]P, error) {
	if len(p.GetTensorContent()) == 0 {
		return listed, nil
	}
	packed, err := wire.DecodeTensor(&pb.TensorProto{
		Dtype: pb.DataType_DT_STRING, TensorShape: p.GetTensorShape(), TensorContent: p.GetTensorContent(),
	})
	if err != nil {
		return nil, err
	}
	messages := make([]P, packed.Len())
	for i, text := range dense.Data[string](packed) {
		if messages[i] = new(M); proto.Unmarshal([]byte(text), messages[i]) != nil {
			return nil, status.Errorf(status.InvalidArgument, "element %d of a %v tensor is malformed", i, p.Dtype)
		}
	}
	return messages, nil
}
