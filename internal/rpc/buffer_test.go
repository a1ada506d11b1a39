package rpc

import (
	"testing"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	cpb "github.com/tenon-ml/tenon/internal/pb/clusterpb"
	"github.com/tenon-ml/tenon/internal/statustest"
	"github.com/tenon-ml/tenon/status"
)

func responseOf(slices ...[]byte) *cpb.RecvBufResponse {
	extra, _ := proto.Marshal(&cpb.RecvBufRespExtra{TensorContent: slices})
	return &cpb.RecvBufResponse{TransportOptions: &anypb.Any{TypeUrl: extraType, Value: extra}}
}

func TestABufferIsARecvBufResponse(t *testing.T) {
	for _, length := range []int{0, 5, 200, 1 << 16} {
		data, got := make([]byte, length), new(cpb.RecvBufResponse)
		copy(data, "tenon")
		if err := proto.Unmarshal(NewBuffer(data).encoded.Materialize(), got); !proto.Equal(got, responseOf(data)) {
			t.Errorf("%d bytes came out wrong: %v", length, err)
		}
	}
}

func TestUnpackingSlices(t *testing.T) {
	response := responseOf([]byte("ab"), nil, []byte("cde"))
	response.BufPtr, response.SendStartMicros, response.RequireAck = 1, 2, true
	encoded, _ := proto.Marshal(response)
	unpack := func(encoded, into []byte) (bool, error) {
		return (&Buffer{mem.BufferSlice{mem.SliceBuffer(encoded[:3]), mem.SliceBuffer(encoded[3:])}}).Unpack(into)
	}
	into := make([]byte, 5)
	if acknowledge, err := unpack(encoded, into); err != nil || !acknowledge || string(into) != "abcde" {
		t.Errorf("got %q, %v and %v", into, acknowledge, err)
	}
	for _, length := range []int{1, 6} {
		_, err := unpack(encoded, make([]byte, length))
		statustest.Want(t, err, status.InvalidArgument, "got 5")
	}
	_, err := unpack(encoded[:len(encoded)-5], into)
	statustest.Want(t, err, status.DataLoss)
}
