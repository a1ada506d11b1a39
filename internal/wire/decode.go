package wire

import (
	"encoding/binary"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

// DecodeTensor returns a new Heap tensor with p's value. As in TensorFlow, a typed list that is too short repeats
// its last value, and one that is empty gives zeros.
func DecodeTensor(p *pb.TensorProto) (*dense.Tensor, error) {
	dtype := dense.BaseType(p.GetDtype())
	if dtype == dense.Invalid {
		return nil, status.Errorf(status.InvalidArgument, "a TensorProto has no dtype")
	}
	shape, err := DecodeShape(p.GetTensorShape())
	if err != nil {
		return nil, err
	}
	content := p.GetTensorContent()
	if want := dense.MulSizes(shape.Len(), dtype.Size()); len(content) > 0 && dtype.IsPlain() && len(content) != want {
		return nil, status.Errorf(status.InvalidArgument, "a TensorProto of %v %v needs %d bytes, and has %d",
			dtype, shape, want, len(content))
	}
	t, err := dense.New(dtype, shape)
	switch {
	case err != nil:
		return nil, err
	case dtype.Storage() == dense.Variant && t.Len() > 0:
		return nil, status.Errorf(status.Unimplemented, "a TensorProto of dtype %v can't be read", dtype)
	case len(content) == 0:
		decodeTyped(t, p)
	case dtype == dense.String:
		err = decodeStrings(dense.Data[string](t), content)
	case dtype == dense.Bool:
		spread(dense.Data[bool](t), content, func(b byte) bool { return b != 0 })
	case dtype.IsPlain():
		copy(t.Bytes(), content)
	}
	return t, err
}

// Repeated returns the bytes that DecodeTensor would fill by repeating a value, which cost the sender nothing.
func Repeated(p *pb.TensorProto) int {
	dtype := dense.BaseType(p.GetDtype())
	if len(p.GetTensorContent()) > 0 && dtype.IsPlain() || !dtype.Valid() {
		return 0
	}
	shape, err := DecodeShape(p.GetTensorShape())
	if err != nil || !shape.Known() {
		return 0
	}
	given := max(len(p.GetFloatVal()), len(p.GetDoubleVal()), len(p.GetHalfVal()), len(p.GetIntVal()),
		len(p.GetInt64Val()), len(p.GetUint32Val()), len(p.GetUint64Val()), len(p.GetBoolVal()),
		len(p.GetScomplexVal())/2, len(p.GetDcomplexVal())/2, len(p.GetStringVal()), len(p.GetTensorContent()))
	missing := dense.Shape{max(shape.Len()-given, 0)}
	size := dense.SizeOf(dtype, missing)
	if texts := p.GetStringVal(); len(texts) > 0 {
		size = dense.AddSizes(size, dense.MulSizes(missing[0], len(texts[len(texts)-1])))
	}
	return size
}

func decodeTyped(t *dense.Tensor, p *pb.TensorProto) {
	switch t.DType().Storage() {
	case dense.Float32:
		spread(dense.Data[float32](t), p.GetFloatVal(), convert)
	case dense.Float64:
		spread(dense.Data[float64](t), p.GetDoubleVal(), convert)
	case dense.Float16, dense.Bfloat16:
		spread(dense.Data[uint16](t), p.GetHalfVal(), convert)
	case dense.Int8, dense.Uint8:
		spread(dense.Data[uint8](t), p.GetIntVal(), convert)
	case dense.Int16, dense.Uint16:
		spread(dense.Data[uint16](t), p.GetIntVal(), convert)
	case dense.Int32:
		spread(dense.Data[int32](t), p.GetIntVal(), convert)
	case dense.Int64:
		spread(dense.Data[int64](t), p.GetInt64Val(), convert)
	case dense.Uint32:
		spread(dense.Data[uint32](t), p.GetUint32Val(), convert)
	case dense.Uint64:
		spread(dense.Data[uint64](t), p.GetUint64Val(), convert)
	case dense.Bool:
		spread(dense.Data[bool](t), p.GetBoolVal(), func(b bool) bool { return b })
	case dense.String:
		spread(dense.Data[string](t), p.GetStringVal(), func(b []byte) string { return string(b) })
	case dense.Complex64:
		spreadPairs(dense.Data[[2]float32](t), p.GetScomplexVal())
	case dense.Complex128:
		spreadPairs(dense.Data[[2]float64](t), p.GetDcomplexVal())
	}
}

func convert[To, From dense.Real](x From) To { return To(x) }

func spread[To, From any](dst []To, src []From, cast func(From) To) {
	for i := range dst {
		switch {
		case i < len(src):
			dst[i] = cast(src[i])
		case i == 0:
			return
		default:
			dst[i] = dst[i-1]
		}
	}
}

func spreadPairs[T dense.Float](dst [][2]T, src []T) {
	if pairs := len(src) / 2; pairs > 0 {
		for i := range dst {
			dst[i] = [2]T(src[2*min(i, pairs-1):])
		}
	}
}

// decodeStrings reads the packed form of strings: every length as a varint, and then all the bytes.
func decodeStrings(dst []string, content []byte) error {
	bad := func() error {
		return status.Errorf(status.InvalidArgument, "the content of a TensorProto is not %d strings", len(dst))
	}
	start := 0
	for range dst {
		_, n := binary.Uvarint(content[start:])
		if n <= 0 {
			return bad()
		}
		start += n
	}
	text := string(content[start:])
	for i := range dst {
		length, n := binary.Uvarint(content)
		if length > uint64(len(text)) {
			return bad()
		}
		content, dst[i], text = content[n:], text[:length], text[length:]
	}
	if text != "" {
		return bad()
	}
	return nil
}
