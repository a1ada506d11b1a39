package rpc

import (
	"context"
	"unsafe"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/pb"
	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	"github.com/tenon-ml/tenon/internal/wire"
)

// EncodeTensor returns a message with t's value, which shares the memory of a Heap tensor.
func EncodeTensor(t *dense.Tensor) (*pb.TensorProto, error) {
	switch {
	case t.DType() == dense.Variant:
		return encodeVariants(t)
	case t.DType() == dense.Resource:
		return encodeResource(t)
	case !t.DType().IsPlain() || t.Owner() != dense.Heap:
		return wire.EncodeTensor(t)
	}
	return &pb.TensorProto{
		Dtype: pb.DataType(t.DType()), TensorShape: wire.EncodeShape(t.Shape()), TensorContent: t.Bytes(),
	}, nil
}

// DecodeTensor returns a Heap tensor with the value of a received message, whose memory it may take over.
func DecodeTensor(p *pb.TensorProto) (*dense.Tensor, error) { return decodeTensor(p, 0) }

func decodeTensor(p *pb.TensorProto, depth int) (*dense.Tensor, error) {
	dtype, content := dense.BaseType(p.GetDtype()), p.GetTensorContent()
	switch dtype {
	case dense.Variant:
		return decodeVariants(p, depth)
	case dense.Resource:
		return decodeResource(p)
	default:
	}
	if len(content) < large || !dtype.IsPlain() || dtype == dense.Bool ||
		uintptr(unsafe.Pointer(&content[0]))%dense.Alignment != 0 {
		return wire.DecodeTensor(p)
	}
	shape, err := wire.DecodeShape(p.GetTensorShape())
	if err != nil || !shape.Known() || dense.MulSizes(shape.Len(), dtype.Size()) != len(content) {
		return wire.DecodeTensor(p)
	}
	return dense.Vector(content...).Bitcast(dtype, shape), nil
}

// Pull takes the tensor that the peer sends under a rendezvous key, and waits for it. A dead one is nil.
func (p Peer) Pull(ctx context.Context, step int64, key string) (*dense.Tensor, error) {
	request := &cpb.RecvTensorRequest{StepId: step, RendezvousKey: key, RequestId: NewID()}
	response, err := RecvTensor.Call(ctx, p, request)
	if err != nil || response.GetIsDead() {
		return nil, err
	}
	if response.GetRequireAck() {
		// This only lets the peer forget the response, so a failure does no harm here.
		_, _ = MarkRecvFinished.Call(ctx, p, &cpb.MarkRecvFinishedRequest{RequestId: request.GetRequestId()})
	}
	return DecodeTensor(response.GetTensor())
}
