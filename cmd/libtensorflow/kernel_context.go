package main

// #include "tenon.h"
import "C"

import (
	"cmp"
	"sync"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

// computation is one call of a kernel's compute.
type computation struct {
	node *ops.Node
	in   []*dense.Tensor
	out  []*C.TF_Tensor

	failing sync.Mutex // A kernel's own threads may fail at once.
	failure error
}

func checkPosition(what string, index C.int, count int) error {
	if index < 0 || int(index) >= count {
		return status.Errorf(status.OutOfRange, "there are %d %ss, and no %s %d", count, what, what, index)
	}
	return nil
}

//export TF_OpKernelContext_Failure
func TF_OpKernelContext_Failure(object *C.TF_OpKernelContext, failure *C.TF_Status) {
	defer guard(nil)
	c := valueOf[*computation](object)
	c.failing.Lock()
	defer c.failing.Unlock()
	c.failure = cmp.Or(c.failure, errorOf(required(failure)))
}

func dtypeAt(dtypes []dense.DType, index C.int) C.TF_DataType {
	if index < 0 || int(index) >= len(dtypes) {
		return 0
	}
	return C.TF_DataType(dtypes[index])
}

//export TF_InputDatatype
func TF_InputDatatype(object *C.TF_OpKernelContext, index C.int) C.TF_DataType {
	defer guard(nil)
	return dtypeAt(valueOf[*computation](object).node.In, index)
}

//export TF_ExpectedOutputDataType
func TF_ExpectedOutputDataType(object *C.TF_OpKernelContext, index C.int) C.TF_DataType {
	defer guard(nil)
	return dtypeAt(valueOf[*computation](object).node.Out, index)
}

//export TF_IsHostMemoryInput
func TF_IsHostMemoryInput(object *C.TF_OpKernelContext, index C.int, s *C.TF_Status) C.bool {
	return produce(s, func() (C.bool, error) {
		err := checkPosition("input", index, len(valueOf[*computation](object).in))
		return err == nil, err
	})
}

//export TF_IsHostMemoryOutput
func TF_IsHostMemoryOutput(object *C.TF_OpKernelContext, index C.int, s *C.TF_Status) C.bool {
	return produce(s, func() (C.bool, error) {
		err := checkPosition("output", index, len(valueOf[*computation](object).out))
		return err == nil, err
	})
}

//export TF_GetInput
func TF_GetInput(object *C.TF_OpKernelContext, index C.int, result **C.TF_Tensor, s *C.TF_Status) {
	run(s, func() error {
		storeInC(required(result), nil)
		in := valueOf[*computation](object).in
		err := checkPosition("input", index, len(in))
		if err == nil {
			*result, err = newTensor(in[index])
		}
		return err
	})
}

//export TF_InputRange
func TF_InputRange(object *C.TF_OpKernelContext, argument *C.const_char, span *C.TF_InputRange_Args) {
	defer guard(nil)
	run(required(span).status, func() error {
		n, start := valueOf[*computation](object).node, 0
		span.start, span.stop = -1, -1
		for _, arg := range n.Def.GetInputArg() {
			if arg.GetName() == goString(argument) {
				span.start, span.stop = C.int(start), C.int(start+n.ArgLen(arg))
				return nil
			}
			start += n.ArgLen(arg)
		}
		return invalidf("%s has no input %q", n.Op(), goString(argument))
	})
}

func (c *computation) setOutput(index C.int, t *C.TF_Tensor) {
	old := c.out[index]
	c.out[index] = C.tenon_alias_tensor(t)
	C.TF_DeleteTensor(old)
}

//export TF_SetOutput
func TF_SetOutput(object *C.TF_OpKernelContext, index C.int, t *C.const_TF_Tensor, s *C.TF_Status) {
	run(s, func() error {
		c := valueOf[*computation](object)
		err := checkPosition("output", index, len(c.out))
		if err == nil {
			c.setOutput(index, required(t))
		}
		return err
	})
}

// blankTensor returns a tensor for a kernel to fill.
func blankTensor(dtype dense.DType, dims *C.int64_t, rank C.int) (*C.TF_Tensor, error) {
	shape, width := shapeOf(dims, rank), dtype.Size()
	switch {
	case !shape.Known():
		return nil, invalidf("a tensor can't have the shape %v", shape)
	case dtype == dense.String:
		width = C.sizeof_TF_TString
	case !dtype.IsPlain():
		return nil, status.Errorf(status.Unimplemented, "a kernel in C can't make a tensor of %v", dtype)
	}
	if err := dense.CheckSize(dtype, shape); err != nil {
		return nil, err
	}
	if t := C.TF_AllocateTensor(C.TF_DataType(dtype), dims, rank, C.size_t(shape.Len()*width)); t != nil {
		return t, nil
	}
	return nil, status.Errorf(status.ResourceExhausted, "there is no memory for a tensor of %v %v", dtype, shape)
}

func (c *computation) allocateOutput(index C.int, dims *C.int64_t, rank C.int) (*C.TF_Tensor, error) {
	if err := checkPosition("output", index, len(c.out)); err != nil {
		return nil, err
	}
	t, err := blankTensor(c.node.Out[index], dims, rank)
	if err == nil {
		c.setOutput(index, t)
	}
	return t, err
}

// As in TensorFlow, the signature and the shape decide, whatever dtype and length are given.
//
//export TF_AllocateOutput
func TF_AllocateOutput(object *C.TF_OpKernelContext, index C.int, dtype C.TF_DataType, dims *C.const_int64_t,
	rank C.int, length C.size_t, s *C.TF_Status,
) *C.TF_Tensor {
	return produce(s, func() (*C.TF_Tensor, error) {
		return valueOf[*computation](object).allocateOutput(index, dims, rank)
	})
}

//export TF_ForwardInputOrAllocateOutput
func TF_ForwardInputOrAllocateOutput(object *C.TF_OpKernelContext, candidates *C.const_int, count, index C.int,
	dims *C.const_int64_t, rank C.int, forwarded *C.int, s *C.TF_Status,
) *C.TF_Tensor {
	return produce(s, func() (*C.TF_Tensor, error) {
		if forwarded != nil {
			*forwarded = -1
		}
		return valueOf[*computation](object).allocateOutput(index, dims, rank)
	})
}

//export TF_GetMutableOutput
func TF_GetMutableOutput(object *C.TF_OpKernelContext, index C.int, s *C.TF_Status) *C.TF_Tensor {
	return produce(s, func() (*C.TF_Tensor, error) {
		out := valueOf[*computation](object).out
		if err := checkPosition("output", index, len(out)); err != nil {
			return nil, err
		}
		if out[index] == nil {
			return nil, status.Errorf(status.FailedPrecondition, "output %d has been neither set nor allocated", index)
		}
		return C.tenon_alias_tensor(out[index]), nil
	})
}

//export TF_AllocateTemp
func TF_AllocateTemp(object *C.TF_OpKernelContext, dtype C.TF_DataType, dims *C.const_int64_t, rank C.int,
	attributes *C.TF_AllocatorAttributes, s *C.TF_Status,
) *C.TF_Tensor {
	return produce(s, func() (*C.TF_Tensor, error) { return blankTensor(dense.DType(dtype), dims, rank) })
}
