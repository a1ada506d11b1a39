package tensorio

import (
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/pb"
)

func TestReadProto(t *testing.T) {
	three := func(values string) string {
		var message pb.TensorProto
		text := "dtype: DT_INT32 tensor_shape { dim { size: 3 } }" + values
		if err := prototext.Unmarshal([]byte(text), &message); err != nil {
			t.Fatal(err)
		}
		data, err := proto.Marshal(&message)
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	inputs := anyX(dense.Int32)
	checkReadings(t, "a.pb", []reading{
		{name: "short list", data: three("int_val: [1, 2]"), inputs: inputs, want: "x=int32 [3] [1,2,2]"},
		{name: "own dtype", data: three(""), inputs: anyX(dense.Float32), want: "x=int32 [3] [0,0,0]"},
		{name: "long list", data: three("int_val: [1, 2, 3, 4]"), inputs: inputs, fault: "has 4 values"},
		{name: "wrong list", data: three("int64_val: [1, 2, 3]"), inputs: inputs,
			fault: "in int64_val, and not in int_val"},
		{name: "text", data: "dtype: DT_INT32", inputs: inputs, fault: "not a binary TensorProto"},
	})
}
