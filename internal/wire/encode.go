package wire

import (
	"bytes"
	"encoding/binary"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

// EncodeTensor returns a message with a copy of t's value: strings in string_val, and all else in tensor_content.
func EncodeTensor(t *dense.Tensor) (*pb.TensorProto, error) {
	p := &pb.TensorProto{Dtype: pb.DataType(t.DType()), TensorShape: EncodeShape(t.Shape())}
	switch {
	case t.DType().IsPlain():
		p.TensorContent = bytes.Clone(t.Bytes())
	case t.DType() == dense.String:
		p.StringVal = make([][]byte, t.Len())
		for i, s := range dense.Data[string](t) {
			p.StringVal[i] = []byte(s)
		}
	default:
		return nil, status.Errorf(status.Unimplemented, "a tensor of dtype %v can't be serialised", t.DType())
	}
	return p, nil
}

// EncodeTyped is like EncodeTensor, but puts every element in the field for its dtype, such as float_val. The message
// may share t's memory.
func EncodeTyped(t *dense.Tensor) (*pb.TensorProto, error) {
	p := &pb.TensorProto{Dtype: pb.DataType(t.DType()), TensorShape: EncodeShape(t.Shape())}
	parts := dense.Shape{2 * t.Len()}
	switch t.DType().Storage() {
	case dense.Float32:
		p.FloatVal = dense.Data[float32](t)
	case dense.Float64:
		p.DoubleVal = dense.Data[float64](t)
	case dense.Float16, dense.Bfloat16:
		p.HalfVal = widen[uint16](t)
	case dense.Int8:
		p.IntVal = widen[int8](t)
	case dense.Uint8:
		p.IntVal = widen[uint8](t)
	case dense.Int16:
		p.IntVal = widen[int16](t)
	case dense.Uint16:
		p.IntVal = widen[uint16](t)
	case dense.Int32:
		p.IntVal = dense.Data[int32](t)
	case dense.Int64:
		p.Int64Val = dense.Data[int64](t)
	case dense.Uint32:
		p.Uint32Val = dense.Data[uint32](t)
	case dense.Uint64:
		p.Uint64Val = dense.Data[uint64](t)
	case dense.Bool:
		p.BoolVal = dense.Data[bool](t)
	case dense.Complex64:
		p.ScomplexVal = dense.Data[float32](t.Bitcast(dense.Float32, parts))
	case dense.Complex128:
		p.DcomplexVal = dense.Data[float64](t.Bitcast(dense.Float64, parts))
	default:
		return EncodeTensor(t)
	}
	return p, nil
}

func widen[T dense.Integer](t *dense.Tensor) []int32 {
	wide := make([]int32, t.Len())
	spread(wide, dense.Data[T](t), convert)
	return wide
}

// PackStrings returns the form that strings have in tensor_content.
func PackStrings(values []string) []byte {
	var content []byte
	for _, s := range values {
		content = binary.AppendUvarint(content, uint64(len(s)))
	}
	for _, s := range values {
		content = append(content, s...)
	}
	return content
}
