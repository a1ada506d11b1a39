package main

// #include "tenon.h"
import "C"

import (
	"maps"
	"slices"
	"strings"
	"unsafe"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/graphdef"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/tfe"
	"github.com/tenon-ml/tenon/internal/wire"
	"github.com/tenon-ml/tenon/status"
)

func elementsOf[T any](b *C.tenon_bytes) []T {
	var zero T
	return unsafe.Slice((*T)(unsafe.Pointer(b.data)), uintptr(b.length)/unsafe.Sizeof(zero))
}

// viewOp lends what op holds, until that changes. It appends the inputs to those given.
func viewOp(op *C.TFE_Op, inputs []*engine.Handle) tfe.Op {
	for _, h := range elementsOf[*C.TFE_TensorHandle](&required(op).inputs) {
		inputs = append(inputs, handleOf(h))
	}
	return tfe.Op{
		Name: bytesAt(op.name, op.name_length), Attrs: elementsOf[byte](&op.attrs),
		Inputs: inputs, Groups: elementsOf[tfe.Group](&op.groups),
	}
}

// tenon_execute reports whether the op has succeeded.
//
//export tenon_execute
func tenon_execute(op *C.TFE_Op, thread C.tenon_ref, out **C.TFE_TensorHandle, count *C.int, s *C.TF_Status) C.bool {
	defer guard(s)
	const usual = 8 // So many inputs and results stay off the heap.
	var inputSpace, resultSpace [usual]*engine.Handle
	o, room := viewOp(op, inputSpace[:0]), sliceOf(out, *required(count))
	request := tfe.Request{Thread: threadOf(thread), Device: goString(op.device), Room: len(room)}
	if op.cancellation != nil {
		request.Stop = cancellationOf(op.cancellation)
	}
	results, err := contextOf(op.context).Execute(&o, request, resultSpace[:0])
	for i, h := range results {
		storeInC(&room[i], newHandle(op.context, h))
	}
	if setStatus(s, err); err == nil {
		*count = C.int(len(results))
	}
	return err == nil
}

//export tenon_classify_name
func tenon_classify_name(c *C.TFE_Context, name *C.const_char, s *C.TF_Status) C.int {
	return produce(s, func() (C.int, error) {
		if _, err := contextOf(c).Signature(goString(name)); err != nil {
			return C.TENON_NAME_UNKNOWN, err
		}
		if _, isOp := catalog.Lookup(goString(name)); isOp {
			return C.TENON_NAME_OF_OP, nil
		}
		return C.TENON_NAME_OF_FUNCTION, nil
	})
}

//export TFE_OpSetDevice
func TFE_OpSetDevice(op *C.TFE_Op, text *C.const_char, s *C.TF_Status) {
	run(s, func() error {
		name, err := device.ParseName(goString(text))
		if err == nil {
			free(required(op).device)
			op.device = cString(name.String())
		}
		return err
	})
}

// setOpAttrs adds those that op lacks, in an order that makes equal ops have equal keys.
func setOpAttrs(op *C.TFE_Op, attrs map[string]*pb.AttrValue) error {
	for _, name := range slices.Sorted(maps.Keys(attrs)) {
		data, err := graphdef.Marshal(attrs[name])
		if err != nil {
			return err
		}
		key := cString(name)
		C.tenon_set_op_attr(required(op), key, (*C.char)(unsafe.Pointer(unsafe.SliceData(data))), C.size_t(len(data)))
		free(key)
	}
	return nil
}

//export TFE_OpSetAttrValueProto
func TFE_OpSetAttrValueProto(op *C.const_TFE_Op, name *C.const_char, data *C.const_void, length C.size_t,
	s *C.TF_Status,
) {
	run(s, func() error {
		value := new(pb.AttrValue)
		if err := parse(bytesAt(data, length), value); err != nil {
			return status.Annotate(err, "attribute %q", goString(name))
		}
		return setOpAttrs(op, map[string]*pb.AttrValue{goString(name): value})
	})
}

//export TFE_OpSetAttrTensor
func TFE_OpSetAttrTensor(op *C.TFE_Op, name *C.const_char, t *C.TF_Tensor, s *C.TF_Status) {
	run(s, func() error {
		d, err := borrowTensor(t)
		if err != nil {
			return err
		}
		encoded, err := wire.EncodeTensor(d)
		if err != nil {
			return err
		}
		return setOpAttrs(op, map[string]*pb.AttrValue{goString(name): {Value: &pb.AttrValue_Tensor{Tensor: encoded}}})
	})
}

// attrsOfOp returns those that were set, and those that follow from the inputs.
func attrsOfOp(op *C.TFE_Op) (*pb.NameAttrList, error) {
	o := viewOp(op, nil)
	def, attrs, err := contextOf(op.context).Describe(&o)
	return &pb.NameAttrList{Name: def.GetName(), Attr: attrs}, err
}

//export TFE_OpAddAttrs
func TFE_OpAddAttrs(op *C.TFE_Op, attrs *C.const_TFE_OpAttrs) {
	defer guard(nil)
	described, err := attrsOfOp(&required(attrs).op)
	if err == nil {
		err = setOpAttrs(op, described.GetAttr())
	}
	if err != nil {
		panic(misuse{err})
	}
}

//export TFE_OpAttrsSerialize
func TFE_OpAttrsSerialize(attrs *C.const_TFE_OpAttrs, out *C.TF_Buffer, s *C.TF_Status) {
	run(s, func() error {
		described, err := attrsOfOp(&required(attrs).op)
		if err != nil {
			return err
		}
		return fillBufferWith(out, described)
	})
}

//export TFE_OpNameGetAttrType
func TFE_OpNameGetAttrType(c *C.TFE_Context, op, name *C.const_char, isList *C.uchar, s *C.TF_Status) C.TF_AttrType {
	return produce(s, func() (C.TF_AttrType, error) {
		attr, err := contextOf(c).AttrDef(goString(op), goString(name))
		if err != nil {
			return C.TF_ATTR_INT, err
		}
		kind, list := strings.CutPrefix(strings.TrimSuffix(attr.GetType(), ")"), "list(")
		*required(isList) = cBool(list)
		kinds := []string{"string", "int", "float", "bool", "type", "shape", "tensor", "placeholder", "func"}
		if i := slices.Index(kinds, kind); i >= 0 {
			return C.TF_AttrType(i), nil
		}
		return C.TF_ATTR_INT, status.Errorf(status.Unimplemented, "attribute %q is of the kind %q", attr.GetName(), kind)
	})
}

//export TFE_OpGetAttrType
func TFE_OpGetAttrType(op *C.TFE_Op, name *C.const_char, isList *C.uchar, s *C.TF_Status) C.TF_AttrType {
	defer guard(s)
	return TFE_OpNameGetAttrType(required(op).context, op.name, name, isList, s)
}

func opArgLen(op *C.TFE_Op, side func(*pb.OpDef) []*pb.OpDef_ArgDef, name *C.char) (C.int, error) {
	o := viewOp(op, nil)
	n, err := contextOf(op.context).ArgLen(&o, side, goString(name))
	if err != nil {
		return -1, err
	}
	return C.int(n), nil
}

//export TFE_OpGetInputLength
func TFE_OpGetInputLength(op *C.TFE_Op, name *C.const_char, s *C.TF_Status) C.int {
	return produce(s, func() (C.int, error) { return opArgLen(op, (*pb.OpDef).GetInputArg, name) })
}

//export TFE_OpGetOutputLength
func TFE_OpGetOutputLength(op *C.TFE_Op, name *C.const_char, s *C.TF_Status) C.int {
	return produce(s, func() (C.int, error) { return opArgLen(op, (*pb.OpDef).GetOutputArg, name) })
}

// knownInputs gathers what TFE_InferShapes is told. A list of sizes is used only if all of them are known.
func knownInputs(shapes *C.TF_ShapeAndTypeList, values **C.TF_Tensor, asShapes *C.TF_ShapeAndTypeList) (
	in []ops.Info, err error,
) {
	for i, item := range sliceOf(required(shapes).items, shapes.num_items) {
		info := ops.Info{DType: dense.DType(item.dtype), Shape: shapeOf(item.dims, item.num_dims)}
		var value *dense.Tensor
		if values != nil && sliceOf(values, shapes.num_items)[i] != nil {
			if value, err = borrowTensor(sliceOf(values, shapes.num_items)[i]); err != nil {
				return nil, status.Annotate(err, "input %d", i)
			}
		} else if asShapes != nil && i < int(asShapes.num_items) {
			sizes := sliceOf(asShapes.items, asShapes.num_items)[i]
			value = tfe.SizesTensor(shapeOf(sizes.dims, sizes.num_dims), info)
		}
		if value != nil {
			info = ops.ConstInfo(dense.Share(value))
		}
		in = append(in, info)
	}
	return in, nil
}

//export TFE_InferShapes
func TFE_InferShapes(op *C.TFE_Op, shapes *C.TF_ShapeAndTypeList, values **C.TF_Tensor, asShapes *C.TF_ShapeAndTypeList,
	inputResources, out **C.TF_ShapeAndTypeList, outputResources ***C.TF_ShapeAndTypeList, s *C.TF_Status,
) {
	run(s, func() error {
		required(out)
		in, err := knownInputs(shapes, values, asShapes)
		if err != nil {
			return err
		}
		o := viewOp(op, nil)
		infos, err := contextOf(op.context).InferShapes(&o, in)
		if err != nil {
			return err
		}
		storeInC(out, C.TF_NewShapeAndTypeList(C.int(len(infos))))
		for i, info := range infos {
			C.TF_ShapeAndTypeListSetShape(*out, C.int(i), dimsOf(info.Shape), C.int(info.Shape.Rank()))
			C.TF_ShapeAndTypeListSetDtype(*out, C.int(i), C.TF_DataType(info.DType))
		}
		return nil
	})
}
