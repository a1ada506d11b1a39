package rpc

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/pb"
	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
)

// mixedRequest has large and small fields in lists, oneofs, maps and unknown fields.
func mixedRequest() *cpb.EnqueueRequest {
	random := rand.NewChaCha8([32]byte{})
	noise := func(n int) []byte {
		b := make([]byte, n)
		_, _ = random.Read(b)
		return b
	}
	tensor := func(n int) *pb.TensorProto { return &pb.TensorProto{Dtype: 4, TensorContent: noise(n)} }
	texts := &pb.TensorProto{StringVal: [][]byte{noise(3), noise(large), {}, noise(large + 1)},
		FloatVal: make([]float32, large/4)}
	texts.ProtoReflect().SetUnknown(protowire.AppendBytes([]byte{0xfa, 0x7f}, noise(large)))
	operation := &cpb.Operation{Id: -1, Name: "Const",
		Attrs:    map[string]*pb.AttrValue{"value": {Value: &pb.AttrValue_Tensor{Tensor: tensor(large)}}},
		OpInputs: []*cpb.Operation_Input{{Item: &cpb.Operation_Input_Tensor{Tensor: tensor(large)}}, {}},
	}
	send := &cpb.SendTensorOp{OpId: 3, Tensors: []*pb.TensorProto{tensor(large), tensor(5), texts, tensor(large - 1)}}
	return &cpb.EnqueueRequest{ContextId: 9, Queue: []*cpb.QueueItem{
		{Item: &cpb.QueueItem_SendTensor{SendTensor: send}}, {}, {Item: &cpb.QueueItem_Operation{Operation: operation}},
	}}
}

func frames(data []byte) (parts mem.BufferSlice) {
	for part := range slices.Chunk(data, 1001) {
		parts = append(parts, mem.SliceBuffer(part))
	}
	return parts
}

func TestTheCodecAgreesWithTheStandardOne(t *testing.T) {
	want := mixedRequest()
	parts, err := codec{}.Marshal(want)
	if err != nil {
		t.Fatal(err)
	}
	content := want.GetQueue()[0].GetSendTensor().GetTensors()[0].GetTensorContent()
	if &parts[1].ReadOnlyData()[0] != &content[0] {
		t.Error("a large field was copied")
	}
	got := new(cpb.EnqueueRequest)
	if err := proto.Unmarshal(parts.Materialize(), got); err != nil || !proto.Equal(got, want) {
		t.Errorf("the standard codec reads something else: %v", err)
	}
	standard, _ := proto.Marshal(want)
	got = new(cpb.EnqueueRequest)
	if err := (codec{}).Unmarshal(frames(standard), got); err != nil || !proto.Equal(got, want) {
		t.Errorf("what the standard codec writes is read as something else: %v", err)
	}
}

func TestADamagedMessageIsReadAsByTheStandardCodec(t *testing.T) {
	whole, _ := proto.Marshal(mixedRequest())
	damaged := [][]byte{whole[:len(whole)-1], whole[:len(whole)/2]}
	for at := range 28 { // These bytes are the tags and lengths in front of the first large field.
		for _, value := range []byte{0, 0x12, 0xff} {
			damaged = append(damaged, bytes.Clone(whole))
			damaged[len(damaged)-1][at] = value
		}
	}
	for i, data := range damaged {
		got, want := new(cpb.EnqueueRequest), new(cpb.EnqueueRequest)
		err, wantErr := codec{}.Unmarshal(frames(data), got), proto.Unmarshal(data, want)
		if (err == nil) != (wantErr == nil) || err == nil && !proto.Equal(got, want) {
			t.Errorf("damage %d: got the error %v, want %v and an equal message", i, err, wantErr)
		}
	}
}

func TestALargeTensorAdoptsItsMessageOnlyIfThatFits(t *testing.T) {
	p, _ := EncodeTensor(dense.Vector(dense.AlignedFloats(large)...))
	got, err := DecodeTensor(p)
	if err != nil || &got.Bytes()[0] != &p.GetTensorContent()[0] {
		t.Errorf("the content was copied: %v", err)
	}
	p.TensorShape.Dim[0].Size++
	_, err = DecodeTensor(p)
	statustest.Want(t, err, status.InvalidArgument, "bytes")
}
