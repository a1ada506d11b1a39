package main

// #include "tenon.h"
import "C"

import (
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/apidef"
	"github.com/tenon-ml/tenon/internal/catalog"
	"github.com/tenon-ml/tenon/internal/custom"
	"github.com/tenon-ml/tenon/internal/kernellist"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

// bufferOfMessage returns a new buffer with a serialized message.
func bufferOfMessage(message proto.Message) (*C.TF_Buffer, error) {
	b := C.TF_NewBuffer()
	if err := fillBufferWith(b, message); err != nil {
		C.TF_DeleteBuffer(b)
		return nil, err
	}
	return b, nil
}

func registeredOp(name string) (*pb.OpDef, error) {
	if def, ok := catalog.Lookup(name); ok {
		return def, nil
	}
	return nil, status.Errorf(status.NotFound, "there is no op %q", name)
}

//export TF_GetAllOpList
func TF_GetAllOpList() *C.TF_Buffer {
	return produce(nil, func() (*C.TF_Buffer, error) { return bufferOfMessage(&pb.OpList{Op: custom.Ops()}) })
}

//export TF_OpIsStateful
func TF_OpIsStateful(op *C.const_char, s *C.TF_Status) C.int {
	return produce(s, func() (C.int, error) {
		def, err := registeredOp(goString(op))
		return C.int(cBool(def.GetIsStateful())), err
	})
}

// lengthAttrs has a lasting copy in C memory of each name that has been asked for.
var lengthAttrs sync.Map

//export TF_GetNumberAttrForOpListInput
func TF_GetNumberAttrForOpListInput(op *C.const_char, input C.int, s *C.TF_Status) *C.const_char {
	return produce(s, func() (*C.const_char, error) {
		def, err := registeredOp(goString(op))
		if err != nil {
			return nil, err
		}
		args := def.GetInputArg()
		if input < 0 || int(input) >= len(args) {
			return nil, invalidf("%s has %d inputs, and no input %d", def.GetName(), len(args), input)
		}
		name := args[input].GetNumberAttr()
		if name == "" {
			return nil, status.Errorf(status.NotFound, "no attribute gives a length to input %d of %s", input, def.GetName())
		}
		fresh := cString(name)
		lasting, known := lengthAttrs.LoadOrStore(name, fresh)
		if known {
			free(fresh)
		}
		return lasting.(*C.char), nil
	})
}

//export TF_GetAllRegisteredKernels
func TF_GetAllRegisteredKernels(s *C.TF_Status) *C.TF_Buffer {
	return produce(s, func() (*C.TF_Buffer, error) {
		return bufferOfMessage(kernellist.Where(func(string) bool { return true }))
	})
}

//export TF_GetRegisteredKernelsForOp
func TF_GetRegisteredKernelsForOp(op *C.const_char, s *C.TF_Status) *C.TF_Buffer {
	return produce(s, func() (*C.TF_Buffer, error) {
		wanted := goString(op)
		return bufferOfMessage(kernellist.Where(func(name string) bool { return name == wanted }))
	})
}

//export TF_NewApiDefMap
func TF_NewApiDefMap(ops *C.TF_Buffer, s *C.TF_Status) *C.TF_ApiDefMap {
	return produce(s, func() (*C.TF_ApiDefMap, error) {
		var list pb.OpList
		if err := parse(bufferBytes(required(ops)), &list); err != nil {
			return nil, err
		}
		return newObject[C.TF_ApiDefMap](apidef.NewMap(list.GetOp())), nil
	})
}

//export TF_ApiDefMapPut
func TF_ApiDefMapPut(m *C.TF_ApiDefMap, text *C.const_char, length C.size_t, s *C.TF_Status) {
	run(s, func() error { return valueOf[*apidef.Map](m).Put(string(bytesAt(text, length))) })
}

//export TF_ApiDefMapGet
func TF_ApiDefMapGet(m *C.TF_ApiDefMap, op *C.const_char, length C.size_t, s *C.TF_Status) *C.TF_Buffer {
	return produce(s, func() (*C.TF_Buffer, error) {
		def, err := valueOf[*apidef.Map](m).Get(string(bytesAt(op, length)))
		if err != nil {
			return nil, err
		}
		return bufferOfMessage(def)
	})
}

//export TF_DeleteApiDefMap
func TF_DeleteApiDefMap(m *C.TF_ApiDefMap) {
	defer guard(nil)
	deleteObject(m)
}
