package main

// #include "tenon.h"
import "C"

import (
	"context"
	"sync"
	"sync/atomic"
	"unsafe"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/graphdef"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/wire"
)

// graphObject is a graph with the C memory that lasts as long as it does.
type graphObject struct {
	*graphdef.Graph
	users atomic.Int64   // The TF_Graph, and its sessions.
	loop  *graphdef.Loop // Set for the condition of a loop being built.
	outer *graphObject   // The graph that the loop is for.

	mu         sync.Mutex
	operations map[*graphdef.Node]*C.TF_Operation
	texts      map[string]*C.char
}

// operationObject is what a TF_Operation refers to.
type operationObject struct {
	*graphdef.Node
	owner *graphObject
}

func newGraphObject(core *graphdef.Graph) *graphObject {
	g := &graphObject{Graph: core, operations: map[*graphdef.Node]*C.TF_Operation{}, texts: map[string]*C.char{}}
	return g.retain()
}

func graphOf(g *C.TF_Graph) *graphObject { return valueOf[*graphObject](g) }

func (g *graphObject) retain() *graphObject {
	g.users.Add(1)
	return g
}

func (g *graphObject) release() {
	if g.users.Add(-1) > 0 {
		return
	}
	for _, operation := range g.operations {
		deleteObject(operation)
	}
	for _, text := range g.texts {
		free(text)
	}
}

// operation returns the one TF_Operation of a node, and NULL for nil.
func (g *graphObject) operation(n *graphdef.Node) *C.TF_Operation {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.operations[n] == nil && n != nil {
		g.operations[n] = newObject[C.TF_Operation](operationObject{n, g})
	}
	return g.operations[n]
}

func (g *graphObject) output(o graphdef.Output) C.TF_Output {
	return C.TF_Output{oper: g.operation(o.Node), index: C.int(o.Index)}
}

func (g *graphObject) text(s string) *C.char {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.texts[s] == nil {
		g.texts[s] = cString(s)
	}
	return g.texts[s]
}

// graphNode gives nil for NULL, which the graph's methods refuse.
func graphNode(operation *C.TF_Operation) *graphdef.Node {
	if operation == nil {
		return nil
	}
	return deref[operationObject](operation.ref).Node
}

func graphOutput(o C.TF_Output) graphdef.Output {
	return graphdef.Output{Node: graphNode(o.oper), Index: int(o.index)}
}

func graphOutputs(first *C.TF_Output, n C.int) []graphdef.Output {
	return mapEach(sliceOf(first, n), graphOutput)
}

// mapEach never returns nil.
func mapEach[From, To any](values []From, f func(From) To) []To {
	mapped := make([]To, len(values))
	for i, value := range values {
		mapped[i] = f(value)
	}
	return mapped
}

// fillArray converts as many values as a caller's array has room for, and returns how many there are in all.
func fillArray[From, To any](first *To, room C.int, values []From, f func(From) To) C.int {
	array := sliceOf(first, min(int(room), len(values)))
	for i := range array {
		storeInC(&array[i], f(values[i]))
	}
	return C.int(len(values))
}

// storeInC writes to a caller's memory, which may hold anything. A plain assignment of a pointer would show the old
// value to the collector.
func storeInC[T any](to *T, value T) {
	size := unsafe.Sizeof(value)
	copy(unsafe.Slice((*byte)(unsafe.Pointer(to)), size), unsafe.Slice((*byte)(unsafe.Pointer(&value)), size))
}

//export TF_NewGraph
func TF_NewGraph() *C.TF_Graph {
	defer guard(nil)
	return newObject[C.TF_Graph](newGraphObject(new(graphdef.Graph)))
}

//export TF_DeleteGraph
func TF_DeleteGraph(graph *C.TF_Graph) {
	defer guard(nil)
	if g, ok := deleteObject(graph).(*graphObject); ok {
		g.release()
	}
}

//export TF_GraphOperationByName
func TF_GraphOperationByName(graph *C.TF_Graph, name *C.const_char) *C.TF_Operation {
	defer guard(nil)
	g := graphOf(graph)
	return g.operation(g.Node(goString(name)))
}

//export TF_GraphNextOperation
func TF_GraphNextOperation(graph *C.TF_Graph, position *C.size_t) *C.TF_Operation {
	defer guard(nil)
	g := graphOf(graph)
	nodes := g.Nodes()
	if *required(position) >= C.size_t(len(nodes)) {
		return nil
	}
	*position++
	return g.operation(nodes[*position-1])
}

//export TF_GraphToGraphDef
func TF_GraphToGraphDef(graph *C.TF_Graph, out *C.TF_Buffer, s *C.TF_Status) {
	run(s, func() error { return fillBufferWith(out, graphOf(graph).Def()) })
}

//export TF_GraphVersions
func TF_GraphVersions(graph *C.TF_Graph, out *C.TF_Buffer, s *C.TF_Status) {
	run(s, func() error { return fillBufferWith(out, graphOf(graph).Versions()) })
}

//export TF_GraphGetOpDef
func TF_GraphGetOpDef(graph *C.TF_Graph, name *C.const_char, out *C.TF_Buffer, s *C.TF_Status) {
	run(s, func() error {
		def, err := graphOf(graph).Signature(goString(name))
		if err != nil {
			return err
		}
		return fillBufferWith(out, def)
	})
}

func debugString(message proto.Message, length *C.size_t) *C.char {
	text := prototext.Format(message)
	*required(length) = C.size_t(len(text))
	return cString(text)
}

//export TF_GraphDebugString
func TF_GraphDebugString(graph *C.TF_Graph, length *C.size_t) *C.const_char {
	defer guard(nil)
	return debugString(graphOf(graph).Def(), length)
}

//export TF_GraphSetTensorShape
func TF_GraphSetTensorShape(graph *C.TF_Graph, o C.TF_Output, dims *C.const_int64_t, rank C.int, s *C.TF_Status) {
	run(s, func() error { return graphOf(graph).SetShape(graphOutput(o), shapeOf(dims, rank)) })
}

//export TF_GraphGetTensorNumDims
func TF_GraphGetTensorNumDims(graph *C.TF_Graph, o C.TF_Output, s *C.TF_Status) C.int {
	return produce(s, func() (C.int, error) {
		if err := graphOf(graph).Check(graphOutput(o)); err != nil {
			return -1, err
		}
		return C.int(graphOutput(o).Info().Shape.Rank()), nil
	})
}

//export TF_GraphGetTensorShape
func TF_GraphGetTensorShape(graph *C.TF_Graph, o C.TF_Output, dims *C.int64_t, rank C.int, s *C.TF_Status) {
	run(s, func() error {
		if err := graphOf(graph).Check(graphOutput(o)); err != nil {
			return err
		}
		shape := graphOutput(o).Info().Shape
		if shape.Rank() != int(rank) {
			return invalidf("tensor %q has the rank %d, and not %d", graphOutput(o), shape.Rank(), rank)
		}
		fillArray(dims, max(rank, 0), shape, toCInt64[int])
		return nil
	})
}

func toCInt64[T int | int64](value T) C.int64_t { return C.int64_t(value) }

//export TF_TryEvaluateConstant
func TF_TryEvaluateConstant(graph *C.TF_Graph, o C.TF_Output, result **C.TF_Tensor, s *C.TF_Status) C.uchar {
	return produce(s, func() (C.uchar, error) {
		storeInC(required(result), nil)
		value, err := graphOf(graph).Evaluate(context.Background(), graphOutput(o))
		if value != nil {
			*result, err = newTensor(value)
		}
		return cBool(*result != nil), err
	})
}

//export TF_GetHandleShapeAndType
func TF_GetHandleShapeAndType(graph *C.TF_Graph, o C.TF_Output) *C.TF_Buffer {
	defer guard(nil)
	insist(graphOf(graph).Check(graphOutput(o)))
	dtype, shape, known := graphOutput(o).Content()
	if !known {
		return nil
	}
	held := &pb.HandleData_ShapeAndType{Shape: wire.EncodeShape(shape), Dtype: pb.DataType(dtype)}
	return bufferOf(&pb.HandleData{IsSet: true, ShapeAndType: []*pb.HandleData_ShapeAndType{held}})
}

//export TF_SetHandleShapeAndType
func TF_SetHandleShapeAndType(graph *C.TF_Graph, o C.TF_Output, data *C.const_void, length C.size_t, s *C.TF_Status) {
	run(s, func() error {
		var message pb.HandleData
		if err := parse(bytesAt(data, length), &message); err != nil {
			return err
		}
		return graphOf(graph).SetContent(graphOutput(o), &message)
	})
}

//export TF_SetRequireShapeInferenceFns
func TF_SetRequireShapeInferenceFns(graph *C.TF_Graph, require C.bool) {
	defer guard(nil)
	graphOf(graph).RequireShapeRules(bool(require))
}

// insist ends the guarded call with err, unless that is nil. It is for calls that have no status.
func insist(err error) {
	if err != nil {
		panic(misuse{err})
	}
}

func bufferOf(message proto.Message) *C.TF_Buffer {
	data, err := graphdef.Marshal(message)
	insist(err)
	return newBuffer(data)
}
