package main

// #include "tenon.h"
import "C"

import (
	"github.com/tenon-ml/tenon/internal/graphdef"
	"github.com/tenon-ml/tenon/internal/pb"
)

//export TF_UpdateEdge
func TF_UpdateEdge(graph *C.TF_Graph, from C.TF_Output, to C.TF_Input, s *C.TF_Status) {
	run(s, func() error {
		return graphOf(graph).SetInput(graphdef.Input{Node: graphNode(to.oper), Index: int(to.index)}, graphOutput(from))
	})
}

//export TF_AddWhileInputHack
func TF_AddWhileInputHack(graph *C.TF_Graph, from C.TF_Output, loop *C.TF_Operation, s *C.TF_Status) {
	run(s, func() error { return graphOf(graph).AddWhileInput(graphNode(loop), graphOutput(from)) })
}

//export TF_AddOperationControlInput
func TF_AddOperationControlInput(graph *C.TF_Graph, operation, input *C.TF_Operation) {
	defer guard(nil)
	insist(graphOf(graph).AddAfter(graphNode(operation), graphNode(input)))
}

//export TF_RemoveAllControlInputs
func TF_RemoveAllControlInputs(graph *C.TF_Graph, operation *C.TF_Operation) {
	defer guard(nil)
	insist(graphOf(graph).SetAfter(graphNode(operation), nil))
}

//export TF_SetAttr
func TF_SetAttr(graph *C.TF_Graph, operation *C.TF_Operation, name *C.const_char, data *C.TF_Buffer, s *C.TF_Status) {
	run(s, func() error {
		value := new(pb.AttrValue)
		if err := parse(bufferBytes(data), value); err != nil {
			return err
		}
		return graphOf(graph).SetAttr(graphNode(operation), goString(name), value)
	})
}

//export TF_ClearAttr
func TF_ClearAttr(graph *C.TF_Graph, operation *C.TF_Operation, name *C.const_char, s *C.TF_Status) {
	run(s, func() error { return graphOf(graph).SetAttr(graphNode(operation), goString(name), nil) })
}

//export TF_SetFullType
func TF_SetFullType(graph *C.TF_Graph, operation *C.TF_Operation, data *C.const_TF_Buffer) {
	defer guard(nil)
	fullType := new(pb.FullTypeDef)
	insist(parse(bufferBytes(data), fullType))
	insist(graphOf(graph).EditDef(graphNode(operation), func(def *pb.NodeDef) { def.ExperimentalType = fullType }))
}

//export TF_SetRequestedDevice
func TF_SetRequestedDevice(graph *C.TF_Graph, operation *C.TF_Operation, device *C.const_char) {
	defer guard(nil)
	insist(graphOf(graph).EditDef(graphNode(operation), func(def *pb.NodeDef) { def.Device = goString(device) }))
}
