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
