package main

// #include "tenon.h"
import "C"

import (
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/graphdef"
	"github.com/tenon-ml/tenon/internal/pb"
)

func operationOf(operation *C.TF_Operation) operationObject {
	return valueOf[operationObject](operation)
}

// checkedOutput is for the calls that have no status.
func checkedOutput(o C.TF_Output) graphdef.Output {
	insist(graphOutput(o).Err())
	return graphOutput(o)
}

func checkedInput(at C.TF_Input) (operationObject, int) {
	n := operationOf(at.oper)
	if count := len(n.Inputs()); at.index < 0 || int(at.index) >= count {
		insist(invalidf("node %q has %d inputs, and none at %d", n.Name(), count, at.index))
	}
	return n, int(at.index)
}

func edgeType(dtype dense.DType, isRef bool) C.TF_DataType {
	const reference = 100
	if isRef {
		dtype += reference
	}
	return C.TF_DataType(dtype)
}

//export TF_OperationName
func TF_OperationName(operation *C.TF_Operation) *C.const_char {
	defer guard(nil)
	n := operationOf(operation)
	return n.owner.text(n.Name())
}

//export TF_OperationOpType
func TF_OperationOpType(operation *C.TF_Operation) *C.const_char {
	defer guard(nil)
	n := operationOf(operation)
	return n.owner.text(n.Op())
}

//export TF_OperationDevice
func TF_OperationDevice(operation *C.TF_Operation) *C.const_char {
	defer guard(nil)
	n := operationOf(operation)
	return n.owner.text(n.Def().GetDevice())
}

//export TF_OperationToNodeDef
func TF_OperationToNodeDef(operation *C.TF_Operation, out *C.TF_Buffer, s *C.TF_Status) {
	run(s, func() error { return fillBufferWith(out, operationOf(operation).Def()) })
}

//export TF_OperationNumInputs
func TF_OperationNumInputs(operation *C.TF_Operation) C.int {
	defer guard(nil)
	return C.int(len(operationOf(operation).Inputs()))
}

//export TF_OperationNumOutputs
func TF_OperationNumOutputs(operation *C.TF_Operation) C.int {
	defer guard(nil)
	return C.int(operationOf(operation).NumOutputs())
}

//export TF_OperationInputType
func TF_OperationInputType(at C.TF_Input) C.TF_DataType {
	defer guard(nil)
	n, i := checkedInput(at)
	return edgeType(n.Inputs()[i].DType(), n.Signature().InArg(i).GetIsRef())
}

//export TF_OperationOutputType
func TF_OperationOutputType(output C.TF_Output) C.TF_DataType {
	defer guard(nil)
	o := checkedOutput(output)
	return edgeType(o.DType(), o.IsRef())
}

func listLength(n operationObject, args func(*pb.OpDef) []*pb.OpDef_ArgDef, name string) (C.int, error) {
	signature := n.Signature()
	for _, arg := range args(signature.Def) {
		if arg.GetName() == name {
			return C.int(signature.ArgLen(arg)), nil
		}
	}
	return -1, invalidf("node %q (%s) has no such argument as %q", n.Name(), n.Op(), name)
}

//export TF_OperationInputListLength
func TF_OperationInputListLength(operation *C.TF_Operation, name *C.const_char, s *C.TF_Status) C.int {
	return produce(s, func() (C.int, error) {
		return listLength(operationOf(operation), (*pb.OpDef).GetInputArg, goString(name))
	})
}

//export TF_OperationOutputListLength
func TF_OperationOutputListLength(operation *C.TF_Operation, name *C.const_char, s *C.TF_Status) C.int {
	return produce(s, func() (C.int, error) {
		return listLength(operationOf(operation), (*pb.OpDef).GetOutputArg, goString(name))
	})
}

//export TF_OperationInput
func TF_OperationInput(at C.TF_Input) C.TF_Output {
	defer guard(nil)
	n, i := checkedInput(at)
	return n.owner.output(n.Inputs()[i])
}

//export TF_OperationAllInputs
func TF_OperationAllInputs(operation *C.TF_Operation, inputs *C.TF_Output, room C.int) {
	defer guard(nil)
	n := operationOf(operation)
	fillArray(inputs, room, n.Inputs(), n.owner.output)
}

//export TF_OperationOutputNumConsumers
func TF_OperationOutputNumConsumers(output C.TF_Output) C.int {
	defer guard(nil)
	return C.int(len(checkedOutput(output).Consumers()))
}

//export TF_OperationOutputConsumers
func TF_OperationOutputConsumers(output C.TF_Output, consumers *C.TF_Input, room C.int) C.int {
	defer guard(nil)
	return fillArray(consumers, room, checkedOutput(output).Consumers(), func(at graphdef.Input) C.TF_Input {
		return C.TF_Input{oper: operationOf(output.oper).owner.operation(at.Node), index: C.int(at.Index)}
	})
}

//export TF_OperationNumControlInputs
func TF_OperationNumControlInputs(operation *C.TF_Operation) C.int {
	defer guard(nil)
	return C.int(len(operationOf(operation).After()))
}

//export TF_OperationGetControlInputs
func TF_OperationGetControlInputs(operation *C.TF_Operation, inputs **C.TF_Operation, room C.int) C.int {
	defer guard(nil)
	n := operationOf(operation)
	return fillArray(inputs, room, n.After(), n.owner.operation)
}

//export TF_OperationNumControlOutputs
func TF_OperationNumControlOutputs(operation *C.TF_Operation) C.int {
	defer guard(nil)
	return C.int(len(operationOf(operation).Followers()))
}

//export TF_OperationGetControlOutputs
func TF_OperationGetControlOutputs(operation *C.TF_Operation, outputs **C.TF_Operation, room C.int) C.int {
	defer guard(nil)
	n := operationOf(operation)
	return fillArray(outputs, room, n.Followers(), n.owner.operation)
}
