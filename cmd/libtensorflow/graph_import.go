package main

// #include "tenon.h"
import "C"

import (
	"context"
	"unsafe"

	"github.com/tenon-ml/tenon/internal/graphdef"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

func importOptionsOf(options *C.TF_ImportGraphDefOptions) *graphdef.ImportOptions {
	return valueOf[*graphdef.ImportOptions](options)
}

//export TF_NewImportGraphDefOptions
func TF_NewImportGraphDefOptions() *C.TF_ImportGraphDefOptions {
	defer guard(nil)
	options := &graphdef.ImportOptions{Inputs: map[string]graphdef.Output{}, Colocated: true}
	return newObject[C.TF_ImportGraphDefOptions](options)
}

//export TF_DeleteImportGraphDefOptions
func TF_DeleteImportGraphDefOptions(options *C.TF_ImportGraphDefOptions) {
	defer guard(nil)
	deleteObject(options)
}

//export TF_ImportGraphDefOptionsSetPrefix
func TF_ImportGraphDefOptionsSetPrefix(options *C.TF_ImportGraphDefOptions, prefix *C.const_char) {
	defer guard(nil)
	importOptionsOf(options).Prefix = goString(prefix)
}

//export TF_ImportGraphDefOptionsSetDefaultDevice
func TF_ImportGraphDefOptionsSetDefaultDevice(options *C.TF_ImportGraphDefOptions, device *C.const_char) {
	defer guard(nil)
	importOptionsOf(options).Device = goString(device)
}

//export TF_ImportGraphDefOptionsSetUniquifyNames
func TF_ImportGraphDefOptionsSetUniquifyNames(options *C.TF_ImportGraphDefOptions, on C.uchar) {
	defer guard(nil)
	importOptionsOf(options).UniqueNames = on != 0
}

//export TF_ImportGraphDefOptionsSetUniquifyPrefix
func TF_ImportGraphDefOptionsSetUniquifyPrefix(options *C.TF_ImportGraphDefOptions, on C.uchar) {
	defer guard(nil)
	importOptionsOf(options).UniquePrefix = on != 0
}

//export TF_ImportGraphDefOptionsSetValidateColocationConstraints
func TF_ImportGraphDefOptionsSetValidateColocationConstraints(options *C.TF_ImportGraphDefOptions, on C.uchar) {
	defer guard(nil)
	importOptionsOf(options).Colocated = on != 0
}

//export TF_ImportGraphDefOptionsAddInputMapping
func TF_ImportGraphDefOptionsAddInputMapping(options *C.TF_ImportGraphDefOptions, name *C.const_char, index C.int,
	with C.TF_Output,
) {
	defer guard(nil)
	importOptionsOf(options).Inputs[graphdef.InputName(goString(name), int(index))] = graphOutput(with)
}

//export TF_ImportGraphDefOptionsRemapControlDependency
func TF_ImportGraphDefOptionsRemapControlDependency(options *C.TF_ImportGraphDefOptions, name *C.const_char,
	with *C.TF_Operation,
) {
	defer guard(nil)
	TF_ImportGraphDefOptionsAddInputMapping(options, name, graphdef.Control, C.TF_Output{oper: with})
}

//export TF_ImportGraphDefOptionsAddControlDependency
func TF_ImportGraphDefOptionsAddControlDependency(options *C.TF_ImportGraphDefOptions, operation *C.TF_Operation) {
	defer guard(nil)
	o := importOptionsOf(options)
	o.After = append(o.After, graphNode(operation))
}

//export TF_ImportGraphDefOptionsAddReturnOutput
func TF_ImportGraphDefOptionsAddReturnOutput(options *C.TF_ImportGraphDefOptions, name *C.const_char, index C.int) {
	defer guard(nil)
	o := importOptionsOf(options)
	o.Tensors = append(o.Tensors, graphdef.InputName(goString(name), int(index)))
}

//export TF_ImportGraphDefOptionsNumReturnOutputs
func TF_ImportGraphDefOptionsNumReturnOutputs(options *C.const_TF_ImportGraphDefOptions) C.int {
	defer guard(nil)
	return C.int(len(importOptionsOf(options).Tensors))
}

//export TF_ImportGraphDefOptionsAddReturnOperation
func TF_ImportGraphDefOptionsAddReturnOperation(options *C.TF_ImportGraphDefOptions, name *C.const_char) {
	defer guard(nil)
	o := importOptionsOf(options)
	o.Nodes = append(o.Nodes, goString(name))
}

//export TF_ImportGraphDefOptionsNumReturnOperations
func TF_ImportGraphDefOptionsNumReturnOperations(options *C.const_TF_ImportGraphDefOptions) C.int {
	defer guard(nil)
	return C.int(len(importOptionsOf(options).Nodes))
}

func importInto(g *graphdef.Graph, data []byte, options graphdef.ImportOptions) (graphdef.Imported, error) {
	def := new(pb.GraphDef)
	if err := parse(data, def); err != nil {
		return graphdef.Imported{}, err
	}
	return g.Import(context.Background(), def, options)
}

//export TF_GraphImportGraphDef
func TF_GraphImportGraphDef(graph *C.TF_Graph, def *C.const_TF_Buffer, options *C.const_TF_ImportGraphDefOptions,
	s *C.TF_Status,
) {
	run(s, func() error {
		_, err := importInto(graphOf(graph).Graph, bufferBytes(def), *importOptionsOf(options))
		return err
	})
}

//export TF_GraphImportGraphDefWithReturnOutputs
func TF_GraphImportGraphDefWithReturnOutputs(graph *C.TF_Graph, def *C.const_TF_Buffer,
	options *C.const_TF_ImportGraphDefOptions, outputs *C.TF_Output, n C.int, s *C.TF_Status,
) {
	run(s, func() error {
		g, o := graphOf(graph), importOptionsOf(options)
		if len(sliceOf(outputs, n)) != len(o.Tensors) {
			return invalidf("the options ask for %d outputs, and there is room for %d", len(o.Tensors), n)
		}
		imported, err := importInto(g.Graph, bufferBytes(def), *o)
		fillArray(outputs, n, imported.Tensors, g.output)
		return err
	})
}

// importResults is what a TF_ImportGraphDefResults refers to. Its arrays are C memory.
type importResults struct {
	outputs    []C.TF_Output
	operations []*C.TF_Operation
	names      []*C.char
	indexes    []C.int
}

// cArray converts values into C memory, which freeArray gives back.
func cArray[From, To any](values []From, f func(From) To) []To {
	array := allocate[To](len(values))
	copy(array, mapEach(values, f))
	return array
}

func freeArray[T any](array []T) { free(unsafe.SliceData(array)) }

func lendArray[T any](array []T, n *C.int, first **T) {
	*required(n) = C.int(len(array))
	storeInC(required(first), unsafe.SliceData(array))
}

//export TF_GraphImportGraphDefWithResults
func TF_GraphImportGraphDefWithResults(graph *C.TF_Graph, def *C.const_TF_Buffer,
	options *C.const_TF_ImportGraphDefOptions, s *C.TF_Status,
) *C.TF_ImportGraphDefResults {
	return produce(s, func() (*C.TF_ImportGraphDefResults, error) {
		g := graphOf(graph)
		imported, err := importInto(g.Graph, bufferBytes(def), *importOptionsOf(options))
		if err != nil {
			return nil, err
		}
		r := &importResults{
			outputs: cArray(imported.Tensors, g.output), operations: cArray(imported.Nodes, g.operation),
			names: allocate[*C.char](len(imported.Unused)), indexes: allocate[C.int](len(imported.Unused)),
		}
		for i, key := range imported.Unused {
			name, index := graphdef.SplitInput(key)
			r.names[i], r.indexes[i] = cString(name), C.int(index)
		}
		return newObject[C.TF_ImportGraphDefResults](r), nil
	})
}

//export TF_GraphImportGraphDefWithResultsNoSerialization
func TF_GraphImportGraphDefWithResultsNoSerialization(graph *C.TF_Graph, def *C.const_TF_Buffer,
	options *C.const_TF_ImportGraphDefOptions, s *C.TF_Status,
) *C.TF_ImportGraphDefResults {
	return produce(s, func() (*C.TF_ImportGraphDefResults, error) {
		return nil, status.Errorf(status.Unimplemented,
			"this call takes an object of TensorFlow's C++; serialize it, and use TF_GraphImportGraphDefWithResults")
	})
}

//export TF_ImportGraphDefResultsReturnOutputs
func TF_ImportGraphDefResultsReturnOutputs(results *C.TF_ImportGraphDefResults, n *C.int, outputs **C.TF_Output) {
	defer guard(nil)
	lendArray(valueOf[*importResults](results).outputs, n, outputs)
}

//export TF_ImportGraphDefResultsReturnOperations
func TF_ImportGraphDefResultsReturnOperations(results *C.TF_ImportGraphDefResults, n *C.int,
	operations ***C.TF_Operation,
) {
	defer guard(nil)
	lendArray(valueOf[*importResults](results).operations, n, operations)
}

//export TF_ImportGraphDefResultsMissingUnusedInputMappings
func TF_ImportGraphDefResultsMissingUnusedInputMappings(results *C.TF_ImportGraphDefResults, n *C.int,
	names ***C.const_char, indexes **C.int,
) {
	defer guard(nil)
	r := valueOf[*importResults](results)
	lendArray(r.names, n, names)
	lendArray(r.indexes, n, indexes)
}

//export TF_DeleteImportGraphDefResults
func TF_DeleteImportGraphDefResults(results *C.TF_ImportGraphDefResults) {
	defer guard(nil)
	if r, ok := deleteObject(results).(*importResults); ok {
		for _, name := range r.names {
			free(name)
		}
		freeArray(r.outputs)
		freeArray(r.operations)
		freeArray(r.names)
		freeArray(r.indexes)
	}
}
