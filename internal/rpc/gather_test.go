package rpc

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/pb"
)

func TestHugeFieldsSurviveAnyFraming(t *testing.T) {
	want := &pb.TensorProto{TensorContent: make([]byte, huge+13), StringVal: [][]byte{[]byte("after")}}
	_, _ = rand.NewChaCha8([32]byte{}).Read(want.TensorContent) // It can't fail.
	encoded, err := proto.Marshal(want)
	if err != nil {
		t.Fatal(err)
	}
	for _, size := range []int{1000, 16 << 10, huge / 2, huge} {
		var frames mem.BufferSlice
		for frame := range slices.Chunk(bytes.Clone(encoded), size) {
			frames = append(frames, mem.SliceBuffer(frame))
		}
		got := new(pb.TensorProto)
		if err := (codec{}).Unmarshal(frames, got); err != nil || !proto.Equal(got, want) {
			t.Errorf("frames of %d bytes give another message, or %v", size, err)
		}
	}
}
