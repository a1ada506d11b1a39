package main

// #include "tenon.h"
import "C"

import (
	"cmp"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/graphdef"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/wire"
	"github.com/tenon-ml/tenon/status"
)

// description is what a TF_OperationDescription refers to.
type description struct {
	graphdef.Spec
	owner *graphObject
	fault error // That of a call which had no status to report it in.
}

// amend changes a description, which keeps any fault in the arguments until it is finished.
func amend(desc *C.TF_OperationDescription, change func(d *description)) {
	d := valueOf[*description](desc)
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case misuse:
			d.fault = cause.err
		default:
			panic(cause)
		}
	}()
	change(d)
}

// describeAttr sets an attribute to a value that ops.Attr takes.
func describeAttr(desc *C.TF_OperationDescription, name *C.char, value func() any) {
	amend(desc, func(d *description) { d.Attrs[goString(name)] = ops.Attr(value()) })
}

// describeMessage is for the calls that have a status.
func describeMessage(desc *C.TF_OperationDescription, name *C.char, value *pb.AttrValue, err error) error {
	if err == nil {
		valueOf[*description](desc).Attrs[goString(name)] = value
	}
	return err
}

func listValue(list *pb.AttrValue_ListValue) *pb.AttrValue {
	return &pb.AttrValue{Value: &pb.AttrValue_List{List: list}}
}

//export TF_NewOperation
func TF_NewOperation(graph *C.TF_Graph, op, name *C.const_char) *C.TF_OperationDescription {
	defer guard(nil)
	spec := graphdef.Spec{Op: goString(op), Name: goString(name), Lengths: []int{}, Attrs: map[string]*pb.AttrValue{}}
	return newObject[C.TF_OperationDescription](&description{Spec: spec, owner: graphOf(graph)})
}

//export TF_NewOperationLocked
func TF_NewOperationLocked(graph *C.TF_Graph, op, name *C.const_char) *C.TF_OperationDescription {
	defer guard(nil)
	return TF_NewOperation(graph, op, name)
}

//export TF_FinishOperation
func TF_FinishOperation(desc *C.TF_OperationDescription, s *C.TF_Status) *C.TF_Operation {
	return produce(s, func() (*C.TF_Operation, error) {
		d := deleteObject(required(desc)).(*description)
		if d.fault != nil {
			return nil, status.Annotate(d.fault, "node %q (%s)", d.Name, d.Op)
		}
		n, err := d.owner.Add(d.Spec)
		return d.owner.operation(n), err
	})
}

//export TF_FinishOperationLocked
func TF_FinishOperationLocked(desc *C.TF_OperationDescription, s *C.TF_Status) *C.TF_Operation {
	defer guard(s)
	return TF_FinishOperation(desc, s)
}

//export TF_SetDevice
func TF_SetDevice(desc *C.TF_OperationDescription, device *C.const_char) {
	defer guard(nil)
	amend(desc, func(d *description) { d.Device = goString(device) })
}

//export TF_AddInput
func TF_AddInput(desc *C.TF_OperationDescription, input C.TF_Output) {
	defer guard(nil)
	amend(desc, func(d *description) {
		d.Inputs, d.Lengths = append(d.Inputs, graphOutput(input)), append(d.Lengths, graphdef.Single)
	})
}

//export TF_AddInputList
func TF_AddInputList(desc *C.TF_OperationDescription, inputs *C.const_TF_Output, n C.int) {
	defer guard(nil)
	amend(desc, func(d *description) {
		d.Inputs, d.Lengths = append(d.Inputs, graphOutputs(inputs, n)...), append(d.Lengths, int(n))
	})
}

//export TF_AddControlInput
func TF_AddControlInput(desc *C.TF_OperationDescription, input *C.TF_Operation) {
	defer guard(nil)
	amend(desc, func(d *description) { d.After = append(d.After, graphNode(input)) })
}

//export TF_ColocateWith
func TF_ColocateWith(desc *C.TF_OperationDescription, other *C.TF_Operation) {
	defer guard(nil)
	amend(desc, func(d *description) { d.With = append(d.With, graphNode(other)) })
}

//export TF_SetAttrString
func TF_SetAttrString(desc *C.TF_OperationDescription, name *C.const_char, value *C.const_void, length C.size_t) {
	defer guard(nil)
	describeAttr(desc, name, func() any { return string(bytesAt(value, length)) })
}

// byteStrings returns a caller's strings in place.
func byteStrings(values *C.const_pointer, lengths *C.size_t, n C.int) [][]byte {
	strings := make([][]byte, len(sliceOf(values, n)))
	for i, value := range sliceOf(values, n) {
		strings[i] = bytesAt((*byte)(value), sliceOf(lengths, n)[i])
	}
	return strings
}

//export TF_SetAttrStringList
func TF_SetAttrStringList(desc *C.TF_OperationDescription, name *C.const_char, values *C.const_pointer,
	lengths *C.const_size_t, n C.int,
) {
	defer guard(nil)
	describeAttr(desc, name, func() any {
		return mapEach(byteStrings(values, lengths, n), func(b []byte) string { return string(b) })
	})
}

//export TF_SetAttrInt
func TF_SetAttrInt(desc *C.TF_OperationDescription, name *C.const_char, value C.int64_t) {
	defer guard(nil)
	describeAttr(desc, name, func() any { return int64(value) })
}

//export TF_SetAttrIntList
func TF_SetAttrIntList(desc *C.TF_OperationDescription, name *C.const_char, values *C.const_int64_t, n C.int) {
	defer guard(nil)
	describeAttr(desc, name, func() any { return mapEach(sliceOf(values, n), func(i C.int64_t) int { return int(i) }) })
}

//export TF_SetAttrFloat
func TF_SetAttrFloat(desc *C.TF_OperationDescription, name *C.const_char, value C.float) {
	defer guard(nil)
	describeAttr(desc, name, func() any { return float32(value) })
}

//export TF_SetAttrFloatList
func TF_SetAttrFloatList(desc *C.TF_OperationDescription, name *C.const_char, values *C.const_float, n C.int) {
	defer guard(nil)
	describeAttr(desc, name, func() any {
		return mapEach(sliceOf(values, n), func(f C.float) float32 { return float32(f) })
	})
}

//export TF_SetAttrBool
func TF_SetAttrBool(desc *C.TF_OperationDescription, name *C.const_char, value C.uchar) {
	defer guard(nil)
	describeAttr(desc, name, func() any { return value != 0 })
}

//export TF_SetAttrBoolList
func TF_SetAttrBoolList(desc *C.TF_OperationDescription, name *C.const_char, values *C.const_uchar, n C.int) {
	defer guard(nil)
	describeAttr(desc, name, func() any { return mapEach(sliceOf(values, n), func(b C.uchar) bool { return b != 0 }) })
}

func denseTypes(values *C.TF_DataType, n C.int) []dense.DType {
	return mapEach(sliceOf(values, n), func(dtype C.TF_DataType) dense.DType { return dense.DType(dtype) })
}

//export TF_SetAttrType
func TF_SetAttrType(desc *C.TF_OperationDescription, name *C.const_char, value C.TF_DataType) {
	defer guard(nil)
	describeAttr(desc, name, func() any { return dense.DType(value) })
}

//export TF_SetAttrTypeList
func TF_SetAttrTypeList(desc *C.TF_OperationDescription, name *C.const_char, values *C.const_TF_DataType, n C.int) {
	defer guard(nil)
	describeAttr(desc, name, func() any { return denseTypes(values, n) })
}

//export TF_SetAttrPlaceholder
func TF_SetAttrPlaceholder(desc *C.TF_OperationDescription, name, placeholder *C.const_char) {
	defer guard(nil)
	describeAttr(desc, name, func() any {
		return &pb.AttrValue{Value: &pb.AttrValue_Placeholder{Placeholder: goString(placeholder)}}
	})
}

//export TF_SetAttrFuncName
func TF_SetAttrFuncName(desc *C.TF_OperationDescription, name, function *C.const_char, length C.size_t) {
	defer guard(nil)
	describeAttr(desc, name, func() any { return &pb.NameAttrList{Name: string(bytesAt(function, length))} })
}

//export TF_SetAttrShape
func TF_SetAttrShape(desc *C.TF_OperationDescription, name *C.const_char, dims *C.const_int64_t, rank C.int) {
	defer guard(nil)
	describeAttr(desc, name, func() any { return shapeOf(dims, rank) })
}

//export TF_SetAttrShapeList
func TF_SetAttrShapeList(desc *C.TF_OperationDescription, name *C.const_char, dims *C.const_dims, ranks *C.const_int,
	n C.int,
) {
	defer guard(nil)
	describeAttr(desc, name, func() any {
		var shapes []dense.Shape
		for i, rank := range sliceOf(ranks, n) {
			shapes = append(shapes, shapeOf(sliceOf(dims, n)[i], rank))
		}
		return shapes
	})
}

//export TF_SetAttrTensorShapeProto
func TF_SetAttrTensorShapeProto(desc *C.TF_OperationDescription, name *C.const_char, data *C.const_void,
	length C.size_t, s *C.TF_Status,
) {
	run(s, func() error {
		shape := new(pb.TensorShapeProto)
		err := parse(bytesAt(data, length), shape)
		return describeMessage(desc, name, &pb.AttrValue{Value: &pb.AttrValue_Shape{Shape: shape}}, err)
	})
}

//export TF_SetAttrTensorShapeProtoList
func TF_SetAttrTensorShapeProtoList(desc *C.TF_OperationDescription, name *C.const_char, protos *C.const_pointer,
	lengths *C.const_size_t, n C.int, s *C.TF_Status,
) {
	run(s, func() (err error) {
		shapes := mapEach(byteStrings(protos, lengths, n), func(data []byte) *pb.TensorShapeProto {
			shape := new(pb.TensorShapeProto)
			err = cmp.Or(err, parse(data, shape))
			return shape
		})
		return describeMessage(desc, name, listValue(&pb.AttrValue_ListValue{Shape: shapes}), err)
	})
}

func tensorMessage(t *C.TF_Tensor) *pb.TensorProto {
	value, err := borrowTensor(t)
	insist(err)
	message, err := wire.EncodeTensor(value)
	insist(err)
	return message
}

//export TF_SetAttrTensor
func TF_SetAttrTensor(desc *C.TF_OperationDescription, name *C.const_char, t *C.TF_Tensor, s *C.TF_Status) {
	run(s, func() error {
		return describeMessage(desc, name, &pb.AttrValue{Value: &pb.AttrValue_Tensor{Tensor: tensorMessage(t)}}, nil)
	})
}

//export TF_SetAttrTensorList
func TF_SetAttrTensorList(desc *C.TF_OperationDescription, name *C.const_char, values *C.const_tensor_pointer, n C.int,
	s *C.TF_Status,
) {
	run(s, func() error {
		tensors := mapEach(sliceOf(values, n), func(t C.const_tensor_pointer) *pb.TensorProto { return tensorMessage(t) })
		return describeMessage(desc, name, listValue(&pb.AttrValue_ListValue{Tensor: tensors}), nil)
	})
}

//export TF_SetAttrValueProto
func TF_SetAttrValueProto(desc *C.TF_OperationDescription, name *C.const_char, data *C.const_void, length C.size_t,
	s *C.TF_Status,
) {
	run(s, func() error {
		value := new(pb.AttrValue)
		return describeMessage(desc, name, value, parse(bytesAt(data, length), value))
	})
}

// attrBuilder is what a TF_AttrBuilder refers to.
type attrBuilder struct {
	op    string
	attrs ops.Attrs
}

//export TF_NewAttrBuilder
func TF_NewAttrBuilder(op *C.const_char) *C.TF_AttrBuilder {
	defer guard(nil)
	return newObject[C.TF_AttrBuilder](attrBuilder{goString(op), ops.Attrs{}})
}

//export TF_DeleteAttrBuilder
func TF_DeleteAttrBuilder(builder *C.TF_AttrBuilder) {
	defer guard(nil)
	deleteObject(builder)
}

//export TF_AttrBuilderSetType
func TF_AttrBuilderSetType(builder *C.TF_AttrBuilder, name *C.const_char, value C.TF_DataType) {
	defer guard(nil)
	valueOf[attrBuilder](builder).attrs[goString(name)] = dense.DType(value)
}

//export TF_AttrBuilderSetTypeList
func TF_AttrBuilderSetTypeList(builder *C.TF_AttrBuilder, name *C.const_char, values *C.const_TF_DataType, n C.int) {
	defer guard(nil)
	valueOf[attrBuilder](builder).attrs[goString(name)] = denseTypes(values, n)
}

//export TF_AttrBuilderCheckCanRunOnDevice
func TF_AttrBuilderCheckCanRunOnDevice(builder *C.TF_AttrBuilder, deviceType *C.const_char, s *C.TF_Status) {
	run(s, func() error {
		b := valueOf[attrBuilder](builder)
		return graphdef.CheckKernel(b.op, goString(deviceType), b.attrs.Encode())
	})
}
