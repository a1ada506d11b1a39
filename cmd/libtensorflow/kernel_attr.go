package main

// #include "tenon.h"
import "C"

import (
	"maps"
	"math"
	"strings"
	"unsafe"

	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/wire"
	"github.com/tenon-ml/tenon/status"
)

// kernelAttr returns an attribute of a kind such as "list(int)", or for "" of any.
func kernelAttr(n *ops.Node, cName *C.const_char, kind string) (*pb.AttrValue, error) {
	name := goString(cName)
	if !n.Has(name) {
		return nil, status.Errorf(status.NotFound, "node %q has no attribute %q", n.Name, name)
	}
	value := n.Attr(name)
	actual := ops.KindOf(value)
	if kind != "" && actual != kind && (actual != "list" || !strings.HasPrefix(kind, "list")) {
		return nil, invalidf("want %s for the attribute %q of node %q, and it is %s", kind, name, n.Name, actual)
	}
	return value, nil
}

// withAttr gives use an attribute of the node whose kernel is being created.
func withAttr(object *C.TF_OpKernelConstruction, name *C.const_char, kind string, use func(*pb.AttrValue) error) error {
	value, err := kernelAttr(valueOf[*construction](object).node, name, kind)
	if err != nil {
		return err
	}
	return status.Annotate(use(value), "attribute %q", goString(name))
}

// storeAttrs converts as many values as there is room for.
func storeAttrs[From, To any](to *To, room C.int, convert func(From) (To, error), values ...From) (err error) {
	places := sliceOf(to, min(int(room), len(values)))
	for i := 0; i < len(places) && err == nil; i++ {
		var converted To
		converted, err = convert(values[i])
		storeInC(&places[i], converted)
	}
	return err
}

func asDataType(v pb.DataType) (C.TF_DataType, error) { return C.TF_DataType(v), nil }
func asInt64(v int64) (C.int64_t, error)              { return C.int64_t(v), nil }
func asFloat(v float32) (C.float, error)              { return C.float(v), nil }
func asBool(v bool) (C.uchar, error)                  { return cBool(v), nil }

func asInt32(v int64) (C.int32_t, error) {
	if v < math.MinInt32 || v > math.MaxInt32 {
		return 0, invalidf("%d doesn't fit 32 bits", v)
	}
	return C.int32_t(v), nil
}

func asTensor(v *pb.TensorProto) (*C.TF_Tensor, error) {
	t, err := wire.DecodeTensor(v)
	if err != nil {
		return nil, err
	}
	return newTensor(t)
}

// packTexts copies as many texts as there is room for into a caller's storage, and says where each is.
func packTexts[T string | []byte](
	texts []T, starts **C.char, lengths *C.size_t, room C.int, storage unsafe.Pointer, size C.size_t,
) error {
	texts = texts[:len(sliceOf(starts, min(int(room), len(texts))))]
	space, used := bytesAt((*byte)(storage), size), 0
	for i, text := range texts {
		if len(text) > len(space)-used {
			return invalidf("the texts need more than the %d bytes of storage", size)
		}
		storeInC(&sliceOf(starts, room)[i], (*C.char)(unsafe.Add(storage, used)))
		sliceOf(lengths, room)[i] = C.size_t(len(text))
		used += copy(space[used:], text)
	}
	return nil
}

//export TF_OpKernelConstruction_GetNodeDef
func TF_OpKernelConstruction_GetNodeDef(object *C.TF_OpKernelConstruction, s *C.TF_Status) *C.TF_Buffer {
	return produce(s, func() (*C.TF_Buffer, error) {
		n := valueOf[*construction](object).node
		def := &pb.NodeDef{Name: n.Name, Op: n.Op(), Attr: map[string]*pb.AttrValue{}}
		maps.Copy(def.Attr, n.Attrs())
		for _, attr := range n.Def.GetAttr() {
			def.Attr[attr.GetName()] = n.Attr(attr.GetName())
		}
		return bufferOfMessage(def)
	})
}

//export TF_OpKernelConstruction_HasAttr
func TF_OpKernelConstruction_HasAttr(object *C.TF_OpKernelConstruction, name *C.const_char, s *C.TF_Status) C.bool {
	return produce(s, func() (C.bool, error) {
		return C.bool(valueOf[*construction](object).node.Has(goString(name))), nil
	})
}

//export TF_OpKernelConstruction_GetAttrSize
func TF_OpKernelConstruction_GetAttrSize(
	object *C.TF_OpKernelConstruction, name *C.const_char, items, total *C.int32_t, s *C.TF_Status,
) {
	run(s, func() error {
		*required(items), *required(total) = -1, -1
		return withAttr(object, name, "", func(v *pb.AttrValue) error {
			list := v.GetList()
			if list != nil {
				*items = C.int32_t(len(list.S) + len(list.I) + len(list.F) + len(list.B) + len(list.Type) +
					len(list.Shape) + len(list.Tensor) + len(list.Func))
			}
			if kind := ops.KindOf(v); strings.Contains(kind, "string") || strings.Contains(kind, "shape") {
				*total = C.int32_t(len(v.GetS()))
			}
			for _, text := range list.GetS() {
				*total += C.int32_t(len(text))
			}
			for _, shape := range list.GetShape() {
				*total += C.int32_t(len(shape.GetDim()))
			}
			if *total += C.int32_t(len(v.GetShape().GetDim())); v.GetShape().GetUnknownRank() {
				*total = -1
			}
			return nil
		})
	})
}

//export TF_OpKernelConstruction_GetAttrString
func TF_OpKernelConstruction_GetAttrString(
	object *C.TF_OpKernelConstruction, name *C.const_char, to *C.char, room C.size_t, s *C.TF_Status,
) {
	run(s, func() error {
		return withAttr(object, name, "string", func(v *pb.AttrValue) error {
			copy(bytesAt(to, room), v.GetS())
			return nil
		})
	})
}

//export TF_OpKernelConstruction_GetAttrStringList
func TF_OpKernelConstruction_GetAttrStringList(object *C.TF_OpKernelConstruction, name *C.const_char, starts **C.char,
	lengths *C.size_t, room C.int, storage unsafe.Pointer, size C.size_t, s *C.TF_Status,
) {
	run(s, func() error {
		return withAttr(object, name, "list(string)", func(v *pb.AttrValue) error {
			return packTexts(v.GetList().GetS(), starts, lengths, room, storage, size)
		})
	})
}

//export TF_OpKernelConstruction_GetAttrFunction
func TF_OpKernelConstruction_GetAttrFunction(
	object *C.TF_OpKernelConstruction, name *C.const_char, s *C.TF_Status,
) *C.TF_Buffer {
	return produce(s, func() (*C.TF_Buffer, error) {
		value, err := kernelAttr(valueOf[*construction](object).node, name, "func")
		if err != nil {
			return nil, err
		}
		return bufferOfMessage(value.GetFunc())
	})
}
