package main

// #include "tenon.h"
import "C"

import (
	"slices"
	"strings"
	"unsafe"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/wire"
	"github.com/tenon-ml/tenon/status"
)

// nodeAttr returns an attribute, and ends the guarded call unless it is of the wanted kind.
func nodeAttr(operation *C.TF_Operation, name *C.char, want string) *pb.AttrValue {
	n := operationOf(operation)
	value, kind, err := n.Attr(goString(name))
	insist(err)
	if kind != want && (kind != "list" || !strings.HasPrefix(want, "list(")) {
		insist(invalidf("node %q: attribute %q is of kind %s, and not %s", n.Name(), goString(name), kind, want))
	}
	return value
}

func nodeListAttr(operation *C.TF_Operation, name *C.char, item string) *pb.AttrValue_ListValue {
	return nodeAttr(operation, name, "list("+item+")").GetList()
}

//export TF_OperationGetNumAttrs
func TF_OperationGetNumAttrs(operation *C.TF_Operation) C.int {
	defer guard(nil)
	return C.int(len(operationOf(operation).Def().GetAttr()))
}

//export TF_OperationGetAttrNameLength
func TF_OperationGetAttrNameLength(operation *C.TF_Operation, i C.int) C.int {
	defer guard(nil)
	if names := operationOf(operation).AttrNames(); i >= 0 && int(i) < len(names) {
		return C.int(len(names[i]))
	}
	return -1
}

//export TF_OperationGetAttrName
func TF_OperationGetAttrName(operation *C.TF_Operation, i C.int, out *C.char, s *C.TF_Status) {
	run(s, func() error {
		n := operationOf(operation)
		names := n.AttrNames()
		if i < 0 || int(i) >= len(names) {
			return status.Errorf(status.OutOfRange, "node %q has %d attributes, and none at %d", n.Name(), len(names), i)
		}
		copy(bytesAt(out, C.size_t(len(names[i]))), names[i])
		return nil
	})
}

//export TF_OperationGetAttrMetadata
func TF_OperationGetAttrMetadata(operation *C.TF_Operation, name *C.const_char, s *C.TF_Status) C.TF_AttrMetadata {
	return produce(s, func() (C.TF_AttrMetadata, error) {
		m := C.TF_AttrMetadata{list_size: -1, total_size: -1}
		value, kind, err := operationOf(operation).Attr(goString(name))
		if err != nil {
			return m, err
		}
		list := value.GetList()
		texts, shapes := [][]byte{value.GetS()}, []*pb.TensorShapeProto{value.GetShape()}
		if item, isList := strings.CutPrefix(kind, "list"); isList {
			kind, texts, shapes = strings.Trim(item, "()"), list.GetS(), list.GetShape()
			m.is_list, m.list_size = 1, C.int64_t(max(len(texts), len(shapes), len(list.GetI()), len(list.GetF()),
				len(list.GetB()), len(list.GetType()), len(list.GetTensor()), len(list.GetFunc())))
		}
		switch {
		case kind == "string":
			m.total_size = C.int64_t(len(slices.Concat(texts...)))
		case kind == "shape" && !value.GetShape().GetUnknownRank():
			m.total_size = 0
			for _, shape := range shapes {
				m.total_size += C.int64_t(len(shape.GetDim()))
			}
		}
		// These are in the order of TF_AttrType. An empty list that the op doesn't declare counts as one of the first.
		kinds := []string{"string", "int", "float", "bool", "type", "shape", "tensor", "placeholder", "func"}
		m._type = C.TF_AttrType(max(slices.Index(kinds, kind), 0))
		return m, nil
	})
}

//export TF_OperationGetAttrString
func TF_OperationGetAttrString(operation *C.TF_Operation, name *C.const_char, out unsafe.Pointer, room C.size_t,
	s *C.TF_Status,
) {
	run(s, func() error {
		copy(bytesAt((*byte)(out), room), nodeAttr(operation, name, "string").GetS())
		return nil
	})
}

// packLists copies as many lists as there is room for into storage, and tells place where each has gone.
func packLists[T any](lists [][]T, room C.int, storage []T, place func(i int, first *T)) error {
	lists = lists[:min(len(lists), max(int(room), 0))]
	if need := len(slices.Concat(lists...)); need > len(storage) {
		return invalidf("the attribute needs storage for %d elements, and there is room for %d", need, len(storage))
	}
	for i, list := range lists {
		place(i, unsafe.SliceData(storage))
		storage = storage[copy(storage, list):]
	}
	return nil
}

//export TF_OperationGetAttrStringList
func TF_OperationGetAttrStringList(operation *C.TF_Operation, name *C.const_char, values *unsafe.Pointer,
	lengths *C.size_t, room C.int, storage unsafe.Pointer, size C.size_t, s *C.TF_Status,
) {
	run(s, func() error {
		texts := nodeListAttr(operation, name, "string").GetS()
		return packLists(texts, room, bytesAt((*byte)(storage), size), func(i int, first *byte) {
			storeInC(&sliceOf(values, room)[i], unsafe.Pointer(first))
			sliceOf(lengths, room)[i] = C.size_t(len(texts[i]))
		})
	})
}

//export TF_OperationGetAttrInt
func TF_OperationGetAttrInt(operation *C.TF_Operation, name *C.const_char, out *C.int64_t, s *C.TF_Status) {
	run(s, func() error {
		*required(out) = C.int64_t(nodeAttr(operation, name, "int").GetI())
		return nil
	})
}

//export TF_OperationGetAttrIntList
func TF_OperationGetAttrIntList(operation *C.TF_Operation, name *C.const_char, out *C.int64_t, room C.int,
	s *C.TF_Status,
) {
	run(s, func() error {
		fillArray(out, room, nodeListAttr(operation, name, "int").GetI(), toCInt64[int64])
		return nil
	})
}

//export TF_OperationGetAttrFloat
func TF_OperationGetAttrFloat(operation *C.TF_Operation, name *C.const_char, out *C.float, s *C.TF_Status) {
	run(s, func() error {
		*required(out) = C.float(nodeAttr(operation, name, "float").GetF())
		return nil
	})
}

//export TF_OperationGetAttrFloatList
func TF_OperationGetAttrFloatList(operation *C.TF_Operation, name *C.const_char, out *C.float, room C.int,
	s *C.TF_Status,
) {
	run(s, func() error {
		fillArray(out, room, nodeListAttr(operation, name, "float").GetF(), func(f float32) C.float { return C.float(f) })
		return nil
	})
}

//export TF_OperationGetAttrBool
func TF_OperationGetAttrBool(operation *C.TF_Operation, name *C.const_char, out *C.uchar, s *C.TF_Status) {
	run(s, func() error {
		*required(out) = cBool(nodeAttr(operation, name, "bool").GetB())
		return nil
	})
}

//export TF_OperationGetAttrBoolList
func TF_OperationGetAttrBoolList(operation *C.TF_Operation, name *C.const_char, out *C.uchar, room C.int,
	s *C.TF_Status,
) {
	run(s, func() error {
		fillArray(out, room, nodeListAttr(operation, name, "bool").GetB(), cBool)
		return nil
	})
}

//export TF_OperationGetAttrType
func TF_OperationGetAttrType(operation *C.TF_Operation, name *C.const_char, out *C.TF_DataType, s *C.TF_Status) {
	run(s, func() error {
		*required(out) = C.TF_DataType(nodeAttr(operation, name, "type").GetType())
		return nil
	})
}

//export TF_OperationGetAttrTypeList
func TF_OperationGetAttrTypeList(operation *C.TF_Operation, name *C.const_char, out *C.TF_DataType, room C.int,
	s *C.TF_Status,
) {
	run(s, func() error {
		dtypes := nodeListAttr(operation, name, "type").GetType()
		fillArray(out, room, dtypes, func(dtype pb.DataType) C.TF_DataType { return C.TF_DataType(dtype) })
		return nil
	})
}

func sizesOfMessage(shape *pb.TensorShapeProto) []C.int64_t {
	return mapEach(shape.GetDim(), func(dim *pb.TensorShapeProto_Dim) C.int64_t { return C.int64_t(dim.GetSize()) })
}

//export TF_OperationGetAttrShape
func TF_OperationGetAttrShape(operation *C.TF_Operation, name *C.const_char, dims *C.int64_t, room C.int,
	s *C.TF_Status,
) {
	run(s, func() error {
		copy(sliceOf(dims, max(room, 0)), sizesOfMessage(nodeAttr(operation, name, "shape").GetShape()))
		return nil
	})
}

//export TF_OperationGetAttrShapeList
func TF_OperationGetAttrShapeList(operation *C.TF_Operation, name *C.const_char, dims **C.int64_t, ranks *C.int,
	room C.int, storage *C.int64_t, size C.int, s *C.TF_Status,
) {
	run(s, func() error {
		shapes := nodeListAttr(operation, name, "shape").GetShape()
		return packLists(mapEach(shapes, sizesOfMessage), room, sliceOf(storage, size), func(i int, first *C.int64_t) {
			storeInC(&sliceOf(dims, room)[i], first)
			if sliceOf(ranks, room)[i] = C.int(len(shapes[i].GetDim())); shapes[i].GetUnknownRank() {
				sliceOf(ranks, room)[i] = -1
			}
		})
	})
}

//export TF_OperationGetAttrTensorShapeProto
func TF_OperationGetAttrTensorShapeProto(operation *C.TF_Operation, name *C.const_char, out *C.TF_Buffer,
	s *C.TF_Status,
) {
	run(s, func() error { return fillBufferWith(out, nodeAttr(operation, name, "shape").GetShape()) })
}

//export TF_OperationGetAttrTensorShapeProtoList
func TF_OperationGetAttrTensorShapeProtoList(operation *C.TF_Operation, name *C.const_char, out **C.TF_Buffer,
	room C.int, s *C.TF_Status,
) {
	run(s, func() error {
		shapes := nodeListAttr(operation, name, "shape").GetShape()
		fillArray(out, room, shapes, func(shape *pb.TensorShapeProto) *C.TF_Buffer { return bufferOf(shape) })
		return nil
	})
}

func decodeTensors(messages []*pb.TensorProto, out []*C.TF_Tensor) (err error) {
	values := make([]*dense.Tensor, len(out))
	for i := range values {
		if values[i], err = wire.DecodeTensor(messages[i]); err != nil {
			return err
		}
	}
	return giveTensors(values, out)
}

// giveTensors fills a caller's array with new tensors, or if one can't be made, with NULL.
func giveTensors(values []*dense.Tensor, out []*C.TF_Tensor) error {
	for i, value := range values {
		t, err := newTensor(value)
		if err != nil {
			for j, made := range out[:i] {
				C.TF_DeleteTensor(made)
				storeInC(&out[j], nil)
			}
			return err
		}
		storeInC(&out[i], t)
	}
	return nil
}

//export TF_OperationGetAttrTensor
func TF_OperationGetAttrTensor(operation *C.TF_Operation, name *C.const_char, out **C.TF_Tensor, s *C.TF_Status) {
	run(s, func() error {
		storeInC(required(out), nil)
		return decodeTensors([]*pb.TensorProto{nodeAttr(operation, name, "tensor").GetTensor()}, sliceOf(out, 1))
	})
}

//export TF_OperationGetAttrTensorList
func TF_OperationGetAttrTensorList(operation *C.TF_Operation, name *C.const_char, out **C.TF_Tensor, room C.int,
	s *C.TF_Status,
) {
	run(s, func() error {
		messages := nodeListAttr(operation, name, "tensor").GetTensor()
		return decodeTensors(messages, sliceOf(out, min(int(room), len(messages))))
	})
}

//export TF_OperationGetAttrValueProto
func TF_OperationGetAttrValueProto(operation *C.TF_Operation, name *C.const_char, out *C.TF_Buffer, s *C.TF_Status) {
	run(s, func() error {
		value, _, err := operationOf(operation).Attr(goString(name))
		if err != nil {
			return err
		}
		return fillBufferWith(out, value)
	})
}
