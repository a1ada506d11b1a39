package main

// #include "tenon.h"
import "C"

import (
	"cmp"

	"github.com/tenon-ml/tenon/internal/custom"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

type kernelBuilder struct {
	custom.Kernel
	code C.tenon_kernel_code
}

//export tenon_new_kernel_builder
func tenon_new_kernel_builder(op, deviceType *C.const_char, code C.tenon_kernel_code) *C.TF_KernelBuilder {
	defer guard(nil)
	k := custom.Kernel{Op: goString(op), Device: goString(deviceType), Types: map[string]dense.DType{}}
	return newObject[C.TF_KernelBuilder](&kernelBuilder{k, code})
}

//export TF_DeleteKernelBuilder
func TF_DeleteKernelBuilder(builder *C.TF_KernelBuilder) {
	defer guard(nil)
	deleteObject(builder)
}

//export TF_KernelBuilder_TypeConstraint
func TF_KernelBuilder_TypeConstraint(
	builder *C.TF_KernelBuilder, attr *C.const_char, dtype C.TF_DataType, s *C.TF_Status,
) {
	run(s, func() error {
		if !dense.DType(dtype).Valid() {
			return status.Errorf(status.Unimplemented, "tensors of %v are not supported", dense.DType(dtype))
		}
		valueOf[*kernelBuilder](builder).Types[goString(attr)] = dense.DType(dtype)
		return nil
	})
}

//export TF_KernelBuilder_Label
func TF_KernelBuilder_Label(builder *C.TF_KernelBuilder, label *C.const_char) {
	defer guard(nil)
	valueOf[*kernelBuilder](builder).Label = goString(label)
}

//export TF_KernelBuilder_Priority
func TF_KernelBuilder_Priority(builder *C.TF_KernelBuilder, priority C.int32_t) {
	defer guard(nil)
	valueOf[*kernelBuilder](builder).Priority = int(priority)
}

//export TF_KernelBuilder_HostMemory
func TF_KernelBuilder_HostMemory(builder *C.TF_KernelBuilder, argument *C.const_char) {
	defer guard(nil)
	b := valueOf[*kernelBuilder](builder)
	b.OnHost = append(b.OnHost, goString(argument))
}

//export TF_RegisterKernelBuilder
func TF_RegisterKernelBuilder(name *C.const_char, builder *C.TF_KernelBuilder, s *C.TF_Status) {
	run(s, func() error {
		b := deleteObject(required(builder)).(*kernelBuilder)
		if b.code.compute == nil && b.code.compute_async == nil {
			return invalidf("the kernel %s has no function that computes", goString(name))
		}
		b.Create = b.create
		return status.Annotate(custom.Register(b.Kernel), "the kernel %s", goString(name))
	})
}

// construction is one call of a kernel's create.
type construction struct {
	node    *ops.Node
	failure error
}

// kernelInstance is a kernel that has been created for a node.
type kernelInstance struct {
	code  C.tenon_kernel_code
	state C.uintptr_t
	node  *ops.Node
	name  C.TF_StringView
}

func (b *kernelBuilder) create(n *ops.Node) (custom.Func, func(), error) {
	k := &kernelInstance{code: b.code, node: n, name: C.TF_StringView{data: cString(n.Name), len: C.size_t(len(n.Name))}}
	c := &construction{node: n}
	object := newObject[C.TF_OpKernelConstruction](c)
	defer deleteObject(object)
	object.name = k.name
	if k.state = C.tenon_create_kernel(k.code, object); c.failure != nil {
		k.destroy()
		return nil, nil, c.failure
	}
	return k.compute, k.destroy, nil
}

func (k *kernelInstance) destroy() {
	C.tenon_destroy_kernel(k.code, k.state)
	free(k.name.data)
}

//export TF_OpKernelConstruction_Failure
func TF_OpKernelConstruction_Failure(object *C.TF_OpKernelConstruction, failure *C.TF_Status) {
	defer guard(nil)
	c := valueOf[*construction](object)
	c.failure = cmp.Or(c.failure, errorOf(required(failure)))
}

func (k *kernelInstance) compute(call *ops.Call, deliver func([]*dense.Tensor) error) (err error) {
	c := &computation{node: k.node, in: call.In, out: make([]*C.TF_Tensor, len(k.node.Out))}
	object := newObject[C.TF_OpKernelContext](c)
	defer func() {
		deleteObject(object)
		for _, t := range c.out {
			C.TF_DeleteTensor(t)
		}
	}()
	object.name, object.inputs, object.outputs = k.name, C.int(len(c.in)), C.int(len(c.out))
	if k.code.compute_async == nil {
		C.tenon_compute(k.code, k.state, object, nil)
	} else {
		done := make(chan struct{})
		C.tenon_compute(k.code, k.state, object, newObject[C.TF_AsyncOpKernelDoneCallback](done))
		<-done // Even a cancelled run must wait, since the kernel still has its context.
	}
	if c.failure != nil {
		return c.failure
	}
	results := make([]*dense.Tensor, len(c.out))
	for i, t := range c.out {
		if t == nil {
			return status.Errorf(status.Internal, "the kernel has not set output %d", i)
		}
		if results[i], err = borrowTensor(t); err != nil {
			return status.Annotate(err, "output %d", i)
		}
	}
	return deliver(results)
}

//export TF_RunAsyncOpKernelDoneCallback
func TF_RunAsyncOpKernelDoneCallback(done *C.TF_AsyncOpKernelDoneCallback) {
	defer guard(nil)
	close(deleteObject(required(done)).(chan struct{}))
}
