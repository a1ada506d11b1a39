package main

// #include "tenon.h"
import "C"

import (
	"unsafe"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/graphdef"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/tfe"
	"github.com/tenon-ml/tenon/status"
)

// abstractOp is an op that is described in the same way for an eager context and for a trace.
type abstractOp struct {
	context  *C.TFE_Context
	trace    *tfe.Trace // Nil for an eager one.
	op, name string
	attrs    ops.Attrs
}

func outOfOrder(message string) error {
	return status.Errorf(status.FailedPrecondition, "%s; give an op its type, then its name, then its attributes", message)
}

func traceOf(c *C.TF_ExecutionContext) (*tfe.Trace, error) {
	if t, ok := valueOf[any](c).(*tfe.Trace); ok {
		return t, nil
	}
	return nil, invalidf("the context is eager, and this needs one from TF_CreateFunction")
}

func eagerContextOf(c *C.TF_ExecutionContext) (*C.TFE_Context, error) {
	if _, ok := valueOf[any](c).(*tfe.Context); ok {
		return &c.context, nil
	}
	return nil, invalidf("the context is a trace, and this needs one from TF_NewEagerExecutionContext")
}

func newSymbol(o graphdef.Output) *C.TF_AbstractTensor {
	return (*C.TF_AbstractTensor)(unsafe.Pointer(C.tenon_new_handle(newRef(o), C.TF_DataType(o.DType()), nil)))
}

func symbolsOf(tensors []*C.TF_AbstractTensor) (outputs []graphdef.Output, err error) {
	for i, t := range tensors {
		o, ok := valueOf[any](t).(graphdef.Output)
		if !ok {
			return nil, invalidf("tensor %d is eager, and a trace can take one only as a parameter's value", i)
		}
		outputs = append(outputs, o)
	}
	return outputs, nil
}

//export TF_SetTracingImplementation
func TF_SetTracingImplementation(name *C.const_char, s *C.TF_Status) {
	run(s, func() error {
		if goString(name) != "graphdef" {
			return invalidf(`there is no tracer %q; the only one is "graphdef"`, goString(name))
		}
		return nil
	})
}

//export TF_CreateFunction
func TF_CreateFunction(name *C.const_char, s *C.TF_Status) *C.TF_ExecutionContext {
	return produce(s, func() (*C.TF_ExecutionContext, error) {
		return newObject[C.TF_ExecutionContext](tfe.NewTrace(goString(name))), nil
	})
}

//export TF_NewEagerExecutionContext
func TF_NewEagerExecutionContext(o *C.TFE_ContextOptions, s *C.TF_Status) *C.TF_ExecutionContext {
	defer guard(s)
	return (*C.TF_ExecutionContext)(unsafe.Pointer(TFE_NewContext(o, s)))
}

//export TF_DeleteExecutionContext
func TF_DeleteExecutionContext(c *C.TF_ExecutionContext) {
	defer guard(nil)
	TFE_DeleteContext((*C.TFE_Context)(unsafe.Pointer(c)))
}

//export TF_ExecutionContextGetTFEContext
func TF_ExecutionContextGetTFEContext(c *C.TF_ExecutionContext, s *C.TF_Status) *C.TFE_Context {
	return produce(s, func() (*C.TFE_Context, error) { return eagerContextOf(c) })
}

//export TF_CreateAbstractTensorFromEagerTensor
func TF_CreateAbstractTensorFromEagerTensor(h *C.TFE_TensorHandle, s *C.TF_Status) *C.TF_AbstractTensor {
	return produce(s, func() (*C.TF_AbstractTensor, error) {
		return (*C.TF_AbstractTensor)(unsafe.Pointer(required(h))), nil
	})
}

//export TF_AbstractTensorGetEagerTensor
func TF_AbstractTensorGetEagerTensor(t *C.TF_AbstractTensor, s *C.TF_Status) *C.TFE_TensorHandle {
	return produce(s, func() (*C.TFE_TensorHandle, error) {
		handleOf(&required(t).handle) // It refuses a symbol.
		return &t.handle, nil
	})
}

//export TF_AddFunctionParameter
func TF_AddFunctionParameter(c *C.TF_ExecutionContext, dtype C.TF_DataType, shape C.TF_Shape, s *C.TF_Status,
) *C.TF_AbstractTensor {
	return produce(s, func() (*C.TF_AbstractTensor, error) {
		trace, err := traceOf(c)
		if err != nil {
			return nil, err
		}
		parameter, err := trace.AddParameter(dense.DType(dtype), shapeOf(shape.dim_sizes, shape.num_dims))
		if err != nil {
			return nil, err
		}
		return newSymbol(parameter), nil
	})
}

//export TF_NewAbstractOp
func TF_NewAbstractOp(c *C.TF_ExecutionContext) *C.TF_AbstractOp {
	defer guard(nil)
	trace, _ := traceOf(c)
	return newObject[C.TF_AbstractOp](&abstractOp{context: &c.context, trace: trace, attrs: ops.Attrs{}})
}

//export TF_DeleteAbstractOp
func TF_DeleteAbstractOp(op *C.TF_AbstractOp) {
	defer guard(nil)
	deleteObject(op)
}

//export TF_AbstractOpSetOpType
func TF_AbstractOpSetOpType(op *C.TF_AbstractOp, name *C.const_char, s *C.TF_Status) {
	run(s, func() error {
		o := valueOf[*abstractOp](op)
		if o.trace == nil {
			if _, err := contextOf(o.context).Signature(goString(name)); err != nil {
				return err
			}
		} else if o.op != "" {
			return outOfOrder("the op has the type " + o.op + " already")
		}
		o.op, o.attrs = goString(name), ops.Attrs{}
		return nil
	})
}

//export TF_AbstractOpSetOpName
func TF_AbstractOpSetOpName(op *C.TF_AbstractOp, name *C.const_char, s *C.TF_Status) {
	run(s, func() error {
		switch o := valueOf[*abstractOp](op); {
		case o.trace == nil || goString(name) == "":
			return invalidf("only a traced op can have a name, which must not be empty")
		case o.op == "" || o.name != "":
			return outOfOrder("the op has no type yet, or a name already")
		default:
			o.name = goString(name)
			return nil
		}
	})
}

func (o *abstractOp) begun() error {
	if o.op == "" || o.trace != nil && o.name == "" {
		return outOfOrder("the op has no type or no name yet")
	}
	return nil
}

//export TF_AbstractOpSetAttrType
func TF_AbstractOpSetAttrType(op *C.TF_AbstractOp, name *C.const_char, dtype C.TF_DataType, s *C.TF_Status) {
	run(s, func() error {
		o := valueOf[*abstractOp](op)
		err := o.begun()
		if err == nil {
			o.attrs[goString(name)] = dense.DType(dtype)
		}
		return err
	})
}

func (o *abstractOp) record(inputs []*C.TF_AbstractTensor) (results []*C.TF_AbstractTensor, err error) {
	symbols, err := symbolsOf(inputs)
	if err != nil {
		return nil, status.Annotate(err, "node %q", o.name)
	}
	outputs, err := o.trace.Add(o.op, o.name, o.attrs, symbols)
	for _, output := range outputs {
		results = append(results, newSymbol(output))
	}
	return results, err
}

func (o *abstractOp) execute(inputs []*C.TF_AbstractTensor, room C.int) ([]*C.TF_AbstractTensor, error) {
	if room < 0 {
		return nil, invalidf("an eager op needs room for its outputs; call TF_OutputListSetNumOutputs")
	}
	name := cString(o.op)
	defer free(name)
	op := C.tenon_new_op(o.context, name)
	defer C.TFE_DeleteOp(op)
	for _, input := range inputs {
		C.TFE_OpAddInput(op, &required(input).handle, nil)
	}
	if err := setOpAttrs(op, o.attrs.Encode()); err != nil {
		return nil, err
	}
	const most = 1 << 20 // No op has more outputs.
	room = min(room, most)
	results := make([]*C.TF_AbstractTensor, room)
	if err := callWithStatus(func(s *C.TF_Status) {
		tenon_execute(op, C.tenon_thread(), (**C.TFE_TensorHandle)(unsafe.Pointer(unsafe.SliceData(results))), &room, s)
	}); err != nil {
		return nil, err
	}
	return results[:room], nil
}

//export TF_ExecuteOperation
func TF_ExecuteOperation(op *C.TF_AbstractOp, count C.int, inputs *C.const_abstract_pointer, out *C.TF_OutputList,
	s *C.TF_Status,
) {
	run(s, func() error {
		o, room := valueOf[*abstractOp](op), required(out).room
		tensors := sliceOf((**C.TF_AbstractTensor)(unsafe.Pointer(inputs)), count)
		var results []*C.TF_AbstractTensor
		err := o.begun()
		switch {
		case err != nil:
		case o.trace != nil:
			results, err = o.record(tensors)
		default:
			results, err = o.execute(tensors, room)
		}
		if err == nil {
			out.count = 0
		}
		for _, result := range results {
			C.TF_OutputListPushBack(out, result, nil)
		}
		return err
	})
}

//export TF_FinalizeFunction
func TF_FinalizeFunction(c *C.TF_ExecutionContext, results *C.TF_OutputList, s *C.TF_Status) *C.TF_AbstractFunction {
	return produce(s, func() (*C.TF_AbstractFunction, error) {
		trace, err := traceOf(c)
		if err != nil {
			return nil, err
		}
		defer deleteObject(c)
		outputs, err := symbolsOf(sliceOf(required(results).items, results.count))
		if err != nil {
			return nil, err
		}
		def, err := trace.Finish(outputs)
		if err != nil {
			return nil, err
		}
		return newObject[C.TF_AbstractFunction](def), nil
	})
}

//export TF_DeleteAbstractFunction
func TF_DeleteAbstractFunction(f *C.TF_AbstractFunction) {
	defer guard(nil)
	deleteObject(f)
}

//export TF_ExecutionContextRegisterFunction
func TF_ExecutionContextRegisterFunction(c *C.TF_ExecutionContext, f *C.TF_AbstractFunction, s *C.TF_Status) {
	run(s, func() error {
		eager, err := eagerContextOf(c)
		if err != nil {
			return status.Errorf(status.Unimplemented, "%s", status.Message(err))
		}
		return contextOf(eager).AddFunctions(valueOf[*pb.FunctionDef](f))
	})
}
