package rpc

import (
	"bytes"
	"encoding/binary"
	"math"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/variant"
	"github.com/tenon-ml/tenon/internal/wire"
	"github.com/tenon-ml/tenon/status"
)

// Lists and optionals cross between tasks where a loop or a branch, or its gradient, is cut.
const (
	listName     = "tensorflow::TensorList"
	optionalName = "tensorflow::data::Optional"

	deepestVariant = 64
)

func encodeVariants(t *dense.Tensor) (*pb.TensorProto, error) {
	p := &pb.TensorProto{Dtype: pb.DataType_DT_VARIANT, TensorShape: wire.EncodeShape(t.Shape())}
	for _, boxed := range dense.Data[any](t) {
		data := new(pb.VariantTensorDataProto)
		var held []*dense.Tensor
		switch value := boxed.(type) {
		case nil:
		case *variant.List:
			data.TypeName = listName
			data.Metadata, held = describeList(value)
		case *variant.Optional:
			data.TypeName, data.Metadata, held = optionalName, []byte{0}, value.Values
			if held != nil {
				data.Metadata[0] = 1
			}
		default:
			return nil, status.Errorf(status.Unimplemented,
				"of variants, only lists and optionals can be sent to another task; use this one where it was made")
		}
		for _, item := range held {
			encoded, err := EncodeTensor(item)
			if err != nil {
				return nil, err
			}
			data.Tensors = append(data.Tensors, encoded)
		}
		p.VariantVal = append(p.VariantVal, data)
	}
	return p, nil
}

// describeList returns the items that are set, and as varints the count and positions of the others, the dtype and
// the limit, followed by the shape's message.
func describeList(l *variant.List) (metadata []byte, items []*dense.Tensor) {
	var unset []byte
	for i := range l.Len() {
		if item, ok := l.Item(i); ok {
			items = append(items, &item)
		} else {
			unset = binary.AppendUvarint(unset, uint64(i))
		}
	}
	metadata = append(binary.AppendUvarint(nil, uint64(l.Len()-len(items))), unset...)
	metadata = binary.AppendUvarint(binary.AppendUvarint(metadata, uint64(l.DType())), uint64(l.Limit()))
	metadata, _ = proto.MarshalOptions{}.MarshalAppend(metadata, wire.EncodeShape(l.Shape())) // It holds only numbers.
	return metadata, items
}

func badVariant() error {
	return status.Errorf(status.InvalidArgument, "a variant tensor is malformed")
}

func decodeVariants(p *pb.TensorProto, depth int) (*dense.Tensor, error) {
	shape, err := wire.DecodeShape(p.GetTensorShape())
	if err != nil {
		return nil, err
	}
	values, err := unpack(p, p.GetVariantVal())
	if err != nil {
		return nil, err
	}
	if !shape.Known() || shape.Len() != len(values) || depth == deepestVariant {
		return nil, badVariant()
	}
	boxes := make([]any, len(values))
	for i, data := range values {
		if boxes[i], err = decodeVariant(data, depth); err != nil {
			return nil, err
		}
	}
	return dense.Wrap(dense.Variant, boxes, shape), nil
}

func decodeVariant(data *pb.VariantTensorDataProto, depth int) (_ any, err error) {
	held := make([]*dense.Tensor, len(data.GetTensors()))
	for i, p := range data.GetTensors() {
		if held[i], err = decodeTensor(p, depth+1); err != nil {
			return nil, err
		}
	}
	switch data.GetTypeName() {
	case "":
		return nil, nil
	case listName:
		return decodeList(data.GetMetadata(), held)
	case optionalName:
		if !bytes.Equal(data.GetMetadata(), []byte{1}) {
			held = nil
		}
		return &variant.Optional{Values: held}, nil
	}
	return nil, status.Errorf(status.Unimplemented, "a variant of the type %q can't be received", data.GetTypeName())
}

func decodeList(metadata []byte, items []*dense.Tensor) (*variant.List, error) {
	intact := true
	next := func() int {
		value, n := binary.Uvarint(metadata)
		metadata, intact = metadata[max(n, 0):], intact && n > 0
		return int(value)
	}
	unset := map[int]bool{}
	for count := next(); count > 0 && intact; count-- {
		unset[next()] = true
	}
	dtype, limit, declared := next(), next(), new(pb.TensorShapeProto)
	if !intact || uint(dtype) > math.MaxInt8 || proto.Unmarshal(metadata, declared) != nil {
		return nil, badVariant()
	}
	shape, err := wire.DecodeShape(declared)
	if err != nil {
		return nil, err
	}
	l, err := variant.NewList(dense.BaseType(pb.DataType(dtype)), shape, limit).Resize(len(items) + len(unset))
	for i := 0; len(items) > 0 && err == nil; i++ {
		if !unset[i] {
			l, err = l.Set(i, items[0])
			items = items[1:]
		}
	}
	return l, err
}
