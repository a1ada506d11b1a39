package main

// #include "tenon.h"
import "C"

import "github.com/tenon-ml/tenon/internal/pb"

// readAttr stores an attribute that is one value.
func readAttr[From, To any](object *C.TF_OpKernelConstruction, name *C.const_char, kind string, to *To,
	field func(*pb.AttrValue) From, convert func(From) (To, error),
) error {
	return withAttr(object, name, kind, func(v *pb.AttrValue) error { return storeAttrs(to, 1, convert, field(v)) })
}

// readAttrList stores as much of an attribute that is a list as there is room for.
func readAttrList[From, To any](object *C.TF_OpKernelConstruction, name *C.const_char, kind string, to *To, room C.int,
	field func(*pb.AttrValue_ListValue) []From, convert func(From) (To, error),
) error {
	return withAttr(object, name, "list("+kind+")", func(v *pb.AttrValue) error {
		return storeAttrs(to, room, convert, field(v.GetList())...)
	})
}

//export TF_OpKernelConstruction_GetAttrType
func TF_OpKernelConstruction_GetAttrType(
	object *C.TF_OpKernelConstruction, name *C.const_char, to *C.TF_DataType, s *C.TF_Status,
) {
	run(s, func() error { return readAttr(object, name, "type", to, (*pb.AttrValue).GetType, asDataType) })
}

//export TF_OpKernelConstruction_GetAttrTypeList
func TF_OpKernelConstruction_GetAttrTypeList(
	object *C.TF_OpKernelConstruction, name *C.const_char, to *C.TF_DataType, room C.int, s *C.TF_Status,
) {
	run(s, func() error {
		return readAttrList(object, name, "type", to, room, (*pb.AttrValue_ListValue).GetType, asDataType)
	})
}

//export TF_OpKernelConstruction_GetAttrInt32
func TF_OpKernelConstruction_GetAttrInt32(
	object *C.TF_OpKernelConstruction, name *C.const_char, to *C.int32_t, s *C.TF_Status,
) {
	run(s, func() error { return readAttr(object, name, "int", to, (*pb.AttrValue).GetI, asInt32) })
}

//export TF_OpKernelConstruction_GetAttrInt32List
func TF_OpKernelConstruction_GetAttrInt32List(
	object *C.TF_OpKernelConstruction, name *C.const_char, to *C.int32_t, room C.int, s *C.TF_Status,
) {
	run(s, func() error {
		return readAttrList(object, name, "int", to, room, (*pb.AttrValue_ListValue).GetI, asInt32)
	})
}

//export TF_OpKernelConstruction_GetAttrInt64
func TF_OpKernelConstruction_GetAttrInt64(
	object *C.TF_OpKernelConstruction, name *C.const_char, to *C.int64_t, s *C.TF_Status,
) {
	run(s, func() error { return readAttr(object, name, "int", to, (*pb.AttrValue).GetI, asInt64) })
}

//export TF_OpKernelConstruction_GetAttrInt64List
func TF_OpKernelConstruction_GetAttrInt64List(
	object *C.TF_OpKernelConstruction, name *C.const_char, to *C.int64_t, room C.int, s *C.TF_Status,
) {
	run(s, func() error {
		return readAttrList(object, name, "int", to, room, (*pb.AttrValue_ListValue).GetI, asInt64)
	})
}

//export TF_OpKernelConstruction_GetAttrFloat
func TF_OpKernelConstruction_GetAttrFloat(
	object *C.TF_OpKernelConstruction, name *C.const_char, to *C.float, s *C.TF_Status,
) {
	run(s, func() error { return readAttr(object, name, "float", to, (*pb.AttrValue).GetF, asFloat) })
}

//export TF_OpKernelConstruction_GetAttrFloatList
func TF_OpKernelConstruction_GetAttrFloatList(
	object *C.TF_OpKernelConstruction, name *C.const_char, to *C.float, room C.int, s *C.TF_Status,
) {
	run(s, func() error {
		return readAttrList(object, name, "float", to, room, (*pb.AttrValue_ListValue).GetF, asFloat)
	})
}

//export TF_OpKernelConstruction_GetAttrBool
func TF_OpKernelConstruction_GetAttrBool(
	object *C.TF_OpKernelConstruction, name *C.const_char, to *C.uchar, s *C.TF_Status,
) {
	run(s, func() error { return readAttr(object, name, "bool", to, (*pb.AttrValue).GetB, asBool) })
}

//export TF_OpKernelConstruction_GetAttrBoolList
func TF_OpKernelConstruction_GetAttrBoolList(
	object *C.TF_OpKernelConstruction, name *C.const_char, to *C.uchar, room C.int, s *C.TF_Status,
) {
	run(s, func() error {
		return readAttrList(object, name, "bool", to, room, (*pb.AttrValue_ListValue).GetB, asBool)
	})
}

//export TF_OpKernelConstruction_GetAttrTensor
func TF_OpKernelConstruction_GetAttrTensor(
	object *C.TF_OpKernelConstruction, name *C.const_char, to **C.TF_Tensor, s *C.TF_Status,
) {
	run(s, func() error { return readAttr(object, name, "tensor", to, (*pb.AttrValue).GetTensor, asTensor) })
}

//export TF_OpKernelConstruction_GetAttrTensorList
func TF_OpKernelConstruction_GetAttrTensorList(
	object *C.TF_OpKernelConstruction, name *C.const_char, to **C.TF_Tensor, room C.int, s *C.TF_Status,
) {
	run(s, func() error {
		return readAttrList(object, name, "tensor", to, room, (*pb.AttrValue_ListValue).GetTensor, asTensor)
	})
}
