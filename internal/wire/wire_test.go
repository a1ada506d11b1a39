package wire_test

import (
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/wire"
	"github.com/tenon-ml/tenon/status"
)

const three = "tensor_shape { dim { size: 3 } } "

var valid = map[string]*dense.Tensor{
	`dtype: DT_FLOAT float_val: 1.5`:                               dense.Scalar[float32](1.5),
	`dtype: DT_FLOAT_REF float_val: 1.5`:                           dense.Scalar[float32](1.5),
	three + `dtype: DT_DOUBLE`:                                     dense.Vector(0.0, 0, 0),
	three + `dtype: DT_INT8 int_val: [1, -2]`:                      dense.Vector[int8](1, -2, -2),
	three + `dtype: DT_UINT16 int_val: 65535`:                      dense.Vector[uint16](65535, 65535, 65535),
	three + `dtype: DT_INT64 int64_val: [1, 2, 3, 4]`:              dense.Vector[int64](1, 2, 3),
	three + `dtype: DT_UINT64 uint64_val: [1, 0x8000000000000000]`: dense.Vector[uint64](1, 1<<63, 1<<63),
	three + `dtype: DT_HALF half_val: 0x3c00`:                      dense.Vector[dense.F16](0x3c00, 0x3c00, 0x3c00),
	three + `dtype: DT_COMPLEX64 scomplex_val: [1, 2, 3, 4]`:       dense.Vector[complex64](1+2i, 3+4i, 3+4i),
	three + `dtype: DT_BOOL tensor_content: "\0\1\7"`:              dense.Vector(false, true, true),
	three + `dtype: DT_INT16 tensor_content: "\1\0\0\1\377\377"`:   dense.Vector[int16](1, 256, -1),
	three + `dtype: DT_STRING string_val: ["", "\377"]`:            dense.Vector("", "\xff", "\xff"),
	three + `dtype: DT_STRING tensor_content: "\1\0\2abc"`:         dense.Vector("a", "", "bc"),
}

var faulty = map[string]status.Code{
	``: status.InvalidArgument,
	three + `dtype: DT_FLOAT tensor_content: "short"`:                   status.InvalidArgument,
	three + `dtype: DT_STRING tensor_content: "\1\1"`:                   status.InvalidArgument,
	three + `dtype: DT_STRING tensor_content: "\1\1\5abc"`:              status.InvalidArgument,
	three + `dtype: DT_STRING tensor_content: "\1\1\1abcd"`:             status.InvalidArgument,
	three + `dtype: DT_VARIANT`:                                         status.Unimplemented,
	`dtype: DT_FLOAT tensor_shape { dim { size: -1 } }`:                 status.InvalidArgument,
	`dtype: DT_FLOAT tensor_shape { dim { size: -2 } }`:                 status.InvalidArgument,
	`dtype: DT_FLOAT tensor_shape { unknown_rank: true }`:               status.InvalidArgument,
	`dtype: DT_FLOAT tensor_shape { dim { size: 0x2000000000000000 } }`: status.ResourceExhausted,
}

func parse(t testing.TB, text string) *pb.TensorProto {
	t.Helper()
	p := new(pb.TensorProto)
	if err := prototext.Unmarshal([]byte(text), p); err != nil {
		t.Fatal(err)
	}
	return p
}

func TestEveryEncodingIsRead(t *testing.T) {
	for text, want := range valid {
		if got, err := wire.DecodeTensor(parse(t, text)); err != nil || !dense.Identical(got, want) {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
}

func TestFaultyTensorsAreRefused(t *testing.T) {
	for text, code := range faulty {
		if _, err := wire.DecodeTensor(parse(t, text)); status.CodeOf(err) != code {
			t.Errorf("%s: got %v, want %v", text, err, code)
		}
	}
	if _, err := wire.EncodeTensor(dense.Box(dense.Resource, 1)); status.CodeOf(err) != status.Unimplemented {
		t.Errorf("encoding a resource gave %v", err)
	}
}

func TestOnlyMissingValuesCountAsRepeated(t *testing.T) {
	for text, want := range map[string]int{
		`dtype: DT_FLOAT float_val: 1`: 8, `dtype: DT_UINT32 uint32_val: [1, 2, 3]`: 0,
		`dtype: DT_UINT64 uint64_val: [1, 2]`: 8, `dtype: DT_COMPLEX64 scomplex_val: [1, 2, 3, 4, 5, 6]`: 0,
		`dtype: DT_COMPLEX128 dcomplex_val: [1, 2, 3, 4]`: 16,
	} {
		if got := wire.Repeated(parse(t, three+text)); got != want {
			t.Errorf("%s: got %d bytes, want %d", text, got, want)
		}
	}
}

func TestPackStrings(t *testing.T) {
	if got := string(wire.PackStrings([]string{"a", "", "bc"})); got != "\x01\x00\x02abc" {
		t.Errorf("got %q", got)
	}
}

func TestShapesSurviveTheWire(t *testing.T) {
	for _, want := range []dense.Shape{nil, {0}, {dense.Unknown, 3}, dense.AnyShape()} {
		if got, err := wire.DecodeShape(wire.EncodeShape(want)); err != nil || !got.Equal(want) {
			t.Errorf("%v came back as %v, %v", want, got, err)
		}
	}
	if _, err := wire.DecodeShape(wire.EncodeShape(make(dense.Shape, dense.MaxRank+1))); err == nil {
		t.Error("a shape of too many dimensions was read")
	}
}

// FuzzDecodeTensor checks that whatever is read can be written, and read again as the same.
func FuzzDecodeTensor(f *testing.F) {
	for text := range valid {
		seed, _ := proto.Marshal(parse(f, text))
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		p := new(pb.TensorProto)
		if proto.Unmarshal(data, p) != nil {
			return
		}
		if shape, err := wire.DecodeShape(p.GetTensorShape()); err == nil && shape.Len() > 1<<16 {
			return // A few bytes may rightly stand for gigabytes of one value.
		}
		first, err := wire.DecodeTensor(p)
		if err != nil || first.DType().Storage() == dense.Variant {
			return
		}
		if p, err = wire.EncodeTensor(first); err != nil {
			t.Fatal(err)
		}
		if second, err := wire.DecodeTensor(p); err != nil || !dense.Identical(first, second) {
			t.Fatalf("%v came back as %v, %v", first, second, err)
		}
	})
}
