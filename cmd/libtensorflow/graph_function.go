package main

// #include "tenon.h"
import "C"

import (
	"sync/atomic"

	"github.com/tenon-ml/tenon/internal/graphdef"
	"github.com/tenon-ml/tenon/internal/pb"
)

// functionObject is what a TF_Function refers to. Setting an attribute replaces its function.
type functionObject struct {
	current atomic.Pointer[graphdef.Function]
	name    *C.char
}

// newFunction returns a TF_Function, and NULL for nil.
func newFunction(f *graphdef.Function) *C.TF_Function {
	if f == nil {
		return nil
	}
	object := &functionObject{name: cString(f.Name())}
	object.current.Store(f)
	return newObject[C.TF_Function](object)
}

func functionOf(f *C.TF_Function) *graphdef.Function {
	return valueOf[*functionObject](f).current.Load()
}

// optionalNames gives nil for NULL.
func optionalNames(first *C.const_string, n C.int) []string {
	if first == nil {
		return nil
	}
	return mapEach(sliceOf(first, n), func(name C.const_string) string { return goString(name) })
}

func constantNodes(first *C.const_operation_pointer, n C.int) []*graphdef.Node {
	return mapEach(sliceOf(first, n), func(operation C.const_operation_pointer) *graphdef.Node {
		return graphNode(operation)
	})
}

//export TF_GraphToFunction
func TF_GraphToFunction(graph *C.const_TF_Graph, name *C.const_char, hashed C.uchar, nBody C.int,
	body *C.const_operation_pointer, nInputs C.int, inputs *C.const_TF_Output, nOutputs C.int,
	outputs *C.const_TF_Output, outputNames *C.const_string, options *C.const_TF_FunctionOptions, about *C.const_char,
	s *C.TF_Status,
) *C.TF_Function {
	defer guard(s)
	return TF_GraphToFunctionWithControlOutputs(graph, name, hashed, nBody, body, nInputs, inputs, nOutputs, outputs,
		outputNames, 0, nil, nil, options, about, s)
}

//export TF_GraphToFunctionWithControlOutputs
func TF_GraphToFunctionWithControlOutputs(graph *C.const_TF_Graph, name *C.const_char, hashed C.uchar, nBody C.int,
	body *C.const_operation_pointer, nInputs C.int, inputs *C.const_TF_Output, nOutputs C.int,
	outputs *C.const_TF_Output, outputNames *C.const_string, nTargets C.int, targets *C.const_operation_pointer,
	targetNames *C.const_string, _ *C.const_TF_FunctionOptions, about *C.const_char, s *C.TF_Status,
) *C.TF_Function {
	return produce(s, func() (*C.TF_Function, error) {
		spec := graphdef.FunctionSpec{
			Name: goString(name), Description: goString(about), Hashed: hashed != 0,
			Inputs:  graphOutputs(inputs, nInputs),
			Outputs: graphOutputs(outputs, nOutputs), OutputNames: optionalNames(outputNames, nOutputs),
			Targets: constantNodes(targets, nTargets), TargetNames: optionalNames(targetNames, nTargets),
		}
		if nBody != -1 {
			spec.Body = constantNodes(body, nBody)
		}
		f, err := graphOf(graph).ToFunction(spec)
		return newFunction(f), err
	})
}

//export TF_FunctionImportFunctionDef
func TF_FunctionImportFunctionDef(data *C.const_void, length C.size_t, s *C.TF_Status) *C.TF_Function {
	return produce(s, func() (*C.TF_Function, error) {
		f, err := graphdef.ParseFunction(bytesAt(data, length))
		return newFunction(f), err
	})
}

//export TF_DeleteFunction
func TF_DeleteFunction(function *C.TF_Function) {
	defer guard(nil)
	if f, ok := deleteObject(function).(*functionObject); ok {
		free(f.name)
	}
}

//export TF_FunctionName
func TF_FunctionName(function *C.TF_Function) *C.const_char {
	defer guard(nil)
	return valueOf[*functionObject](function).name
}

//export TF_FunctionToFunctionDef
func TF_FunctionToFunctionDef(function *C.TF_Function, out *C.TF_Buffer, s *C.TF_Status) {
	run(s, func() error { return fillBufferWith(out, functionOf(function).Def()) })
}

//export TF_FunctionDebugString
func TF_FunctionDebugString(function *C.TF_Function, length *C.size_t) *C.char {
	defer guard(nil)
	return debugString(functionOf(function).Def(), length)
}

//export TF_FunctionSetAttrValueProto
func TF_FunctionSetAttrValueProto(function *C.TF_Function, name *C.const_char, data *C.const_void, length C.size_t,
	s *C.TF_Status,
) {
	run(s, func() error {
		value := new(pb.AttrValue)
		if err := parse(bytesAt(data, length), value); err != nil {
			return err
		}
		valueOf[*functionObject](function).current.Store(functionOf(function).WithAttr(goString(name), value))
		return nil
	})
}

//export TF_FunctionGetAttrValueProto
func TF_FunctionGetAttrValueProto(function *C.TF_Function, name *C.const_char, out *C.TF_Buffer, s *C.TF_Status) {
	run(s, func() error {
		f := functionOf(function)
		value := f.Def().GetAttr()[goString(name)]
		if value == nil {
			return invalidf("function %q has no attribute %q", f.Name(), goString(name))
		}
		return fillBufferWith(out, value)
	})
}

//export TF_GraphCopyFunction
func TF_GraphCopyFunction(graph *C.TF_Graph, function, gradient *C.const_TF_Function, s *C.TF_Status) {
	run(s, func() error {
		if gradient == nil {
			return graphOf(graph).AddFunction(functionOf(function), nil)
		}
		return graphOf(graph).AddFunction(functionOf(function), functionOf(gradient))
	})
}

//export TF_GraphRemoveFunction
func TF_GraphRemoveFunction(graph *C.TF_Graph, name *C.const_char, s *C.TF_Status) {
	run(s, func() error { return graphOf(graph).RemoveFunction(goString(name)) })
}

//export TF_GraphNumFunctions
func TF_GraphNumFunctions(graph *C.TF_Graph) C.int {
	defer guard(nil)
	return C.int(len(graphOf(graph).Functions()))
}

//export TF_GraphGetFunctions
func TF_GraphGetFunctions(graph *C.TF_Graph, out **C.TF_Function, room C.int, s *C.TF_Status) C.int {
	return produce(s, func() (C.int, error) {
		return min(room, fillArray(out, room, graphOf(graph).Functions(), newFunction)), nil
	})
}
