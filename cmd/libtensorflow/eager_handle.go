package main

// #include "tenon.h"
import "C"

import (
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/dlpack"
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/tfe"
)

// handleOf lends a handle, for as long as h lives.
func handleOf(h *C.TFE_TensorHandle) *engine.Handle {
	value, ok := valueOf[any](h).(*engine.Handle)
	if !ok {
		panic(misuse{invalidf("a tensor of a trace has no value; return it from the function, and call that")})
	}
	return value
}

// newHandle takes over a reference to h. The context may be nil.
func newHandle(c *C.TFE_Context, h *engine.Handle) *C.TFE_TensorHandle {
	var task *C.char
	if c != nil {
		task = c.task
	}
	return C.tenon_new_handle(newRef(h), C.TF_DataType(h.DType()), task)
}

//export tenon_release_handle
func tenon_release_handle(ref, pin C.tenon_ref) {
	defer guard(nil)
	if pin != 0 {
		dropRef(pin).(*runtime.Pinner).Unpin()
	}
	if h, ok := dropRef(ref).(*engine.Handle); ok {
		h.Release()
	}
}

// lastingNames holds C copies of the names of devices, types and tasks. They are few, and outlive their contexts.
var lastingNames sync.Map

func lastingName(name string) *C.char {
	if found, ok := lastingNames.Load(name); ok {
		return found.(*C.char)
	}
	made := cString(name)
	found, raced := lastingNames.LoadOrStore(name, made)
	if raced {
		free(made)
	}
	return found.(*C.char)
}

func handleOfTensor(c *C.TFE_Context, t *C.TF_Tensor) (*C.TFE_TensorHandle, error) {
	d, err := retainTensor(t)
	switch {
	case err != nil:
		return nil, err
	case d.Owner() == dense.Foreign:
		return newHandle(c, engine.Foreign(d)), nil
	}
	return newHandle(c, engine.Wrap(d)), nil
}

//export TFE_NewTensorHandle
func TFE_NewTensorHandle(t *C.const_TF_Tensor, s *C.TF_Status) *C.TFE_TensorHandle {
	return produce(s, func() (*C.TFE_TensorHandle, error) { return handleOfTensor(nil, t) })
}

//export TFE_NewTensorHandleFromTensor
func TFE_NewTensorHandleFromTensor(c *C.TFE_Context, t *C.TF_Tensor, s *C.TF_Status) *C.TFE_TensorHandle {
	return produce(s, func() (*C.TFE_TensorHandle, error) { return handleOfTensor(required(c), t) })
}

// plainLayout checks a dtype and a shape, and returns the bytes that they take in C.
func plainLayout(dtype dense.DType, dims *C.int64_t, rank C.int) (shape dense.Shape, size int, err error) {
	if shape = shapeOf(dims, rank); dtype.Storage() == dense.Variant {
		return nil, 0, invalidf("only an op can make a tensor of %v", dtype)
	}
	width := dtype.Size()
	if dtype == dense.String {
		width = C.sizeof_TF_TString
	}
	return shape, shape.Len() * width, dense.CheckSize(dtype, shape)
}

//export TFE_AllocateHostTensor
func TFE_AllocateHostTensor(c *C.TFE_Context, dtype C.TF_DataType, dims *C.const_int64_t, rank C.int, s *C.TF_Status,
) *C.TF_Tensor {
	return produce(s, func() (*C.TF_Tensor, error) {
		required(c)
		shape, size, err := plainLayout(dense.DType(dtype), dims, rank)
		if err != nil {
			return nil, err
		}
		var header dense.Tensor
		header.Describe(dense.DType(dtype), shape)
		return allocateTensor(&header, size)
	})
}

//export TFE_NewTensorHandleFromDeviceMemory
func TFE_NewTensorHandleFromDeviceMemory(c *C.TFE_Context, on *C.const_char, dtype C.TF_DataType, dims *C.const_int64_t,
	rank C.int, data unsafe.Pointer, length C.size_t, deallocator C.tenon_deallocator, argument unsafe.Pointer,
	s *C.TF_Status,
) *C.TFE_TensorHandle {
	return produce(s, func() (*C.TFE_TensorHandle, error) {
		t := C.tenon_wrap_tensor(dtype, dims, rank, data, length, deallocator, argument)
		if t == nil {
			return nil, invalidf("%d bytes of device memory can't be %v %v", length, dense.DType(dtype), shapeOf(dims, rank))
		}
		defer C.TF_DeleteTensor(t)
		context := contextOf(c)
		d, err := retainTensor(t)
		if err != nil {
			return nil, err
		}
		if uintptr(data)%uintptr(min(max(d.DType().Size(), 1), 8)) != 0 {
			defer d.Release()
			return nil, invalidf("the device memory at %p is not aligned for %v", data, d.DType())
		}
		h, err := context.Engine.Foreign(goString(on), d)
		if err != nil {
			return nil, err
		}
		return newHandle(c, h), nil
	})
}

//export TFE_TensorHandleResolve
func TFE_TensorHandleResolve(h *C.TFE_TensorHandle, s *C.TF_Status) *C.TF_Tensor {
	return produce(s, func() (*C.TF_Tensor, error) {
		d, err := handleOf(h).Tensor()
		if err != nil {
			return nil, err
		}
		return newTensor(d)
	})
}

//export TFE_TensorHandleGetStatus
func TFE_TensorHandleGetStatus(h *C.TFE_TensorHandle, s *C.TF_Status) {
	run(s, func() error { return handleOf(h).Err() })
}

//export TFE_TensorHandleNumDims
func TFE_TensorHandleNumDims(h *C.TFE_TensorHandle, s *C.TF_Status) (rank C.int) {
	defer guard(s)
	rank = -1
	shape, err := tfe.ShapeOf(handleOf(h))
	if setStatus(s, err); err == nil {
		rank = C.int(len(shape))
	}
	return rank
}

//export TFE_TensorHandleNumElements
func TFE_TensorHandleNumElements(h *C.TFE_TensorHandle, s *C.TF_Status) (count C.int64_t) {
	defer guard(s)
	count = -1
	shape, err := tfe.ShapeOf(handleOf(h))
	if setStatus(s, err); err == nil {
		count = C.int64_t(shape.Len())
	}
	return count
}

//export TFE_TensorHandleDim
func TFE_TensorHandleDim(h *C.TFE_TensorHandle, index C.int, s *C.TF_Status) (size C.int64_t) {
	defer guard(s)
	size = -1
	shape, err := tfe.ShapeOf(handleOf(h))
	if err == nil && (index < 0 || int(index) >= len(shape)) {
		err = invalidf("a tensor of shape %v has no dimension %d", shape, index)
	}
	if setStatus(s, err); err == nil {
		size = C.int64_t(shape[index])
	}
	return size
}

//export TFE_TensorHandleTensorDebugInfo
func TFE_TensorHandleTensorDebugInfo(h *C.TFE_TensorHandle, s *C.TF_Status) *C.TFE_TensorDebugInfo {
	return produce(s, func() (*C.TFE_TensorDebugInfo, error) {
		shape, err := tfe.ShapeOf(handleOf(h))
		if err != nil {
			return nil, err
		}
		list := C.TF_NewShapeAndTypeList(1)
		C.TF_ShapeAndTypeListSetShape(list, 0, dimsOf(shape), C.int(len(shape)))
		return (*C.TFE_TensorDebugInfo)(unsafe.Pointer(list)), nil
	})
}

func deviceOfHandle(h *C.TFE_TensorHandle) string { return tfe.DeviceOf(handleOf(h), goString(h.task)) }

//export TFE_TensorHandleDeviceName
func TFE_TensorHandleDeviceName(h *C.TFE_TensorHandle, s *C.TF_Status) *C.const_char {
	return produce(s, func() (*C.char, error) { return lastingName(deviceOfHandle(required(h))), nil })
}

//export TFE_TensorHandleBackingDeviceName
func TFE_TensorHandleBackingDeviceName(h *C.TFE_TensorHandle, s *C.TF_Status) *C.const_char {
	defer guard(s)
	return TFE_TensorHandleDeviceName(h, s)
}

//export TFE_TensorHandleDeviceType
func TFE_TensorHandleDeviceType(h *C.TFE_TensorHandle, s *C.TF_Status) *C.const_char {
	return produce(s, func() (*C.char, error) {
		name, err := device.ParseName(deviceOfHandle(required(h)))
		return lastingName(name.Type()), err
	})
}

//export TFE_TensorHandleDeviceID
func TFE_TensorHandleDeviceID(h *C.TFE_TensorHandle, s *C.TF_Status) C.int {
	return produce(s, func() (C.int, error) {
		name, err := device.ParseName(deviceOfHandle(required(h)))
		index, _ := name.Index()
		return C.int(index), err
	})
}

// tenon_pin_handle gives an integer, since the object around the elements may hold pointers that C must not see.
//
//export tenon_pin_handle
func tenon_pin_handle(h *C.TFE_TensorHandle, s *C.TF_Status) C.uintptr_t {
	return produce(s, func() (C.uintptr_t, error) {
		if custom, ok := handleOf(h).Native().(*customValue); ok {
			return C.uintptr_t(uintptr(custom.data)), nil
		}
		data, _, err := handleOf(h).Memory()
		if pin := (*uintptr)(unsafe.Pointer(&h.pin)); err == nil && atomic.LoadUintptr(pin) == 0 {
			pinner := new(runtime.Pinner)
			pinner.Pin(data)
			if ref := newRef(pinner); !atomic.CompareAndSwapUintptr(pin, 0, uintptr(ref)) {
				dropRef(ref).(*runtime.Pinner).Unpin()
			}
		}
		return C.uintptr_t(uintptr(data)), err
	})
}

//export TFE_TensorHandleDeviceMemorySize
func TFE_TensorHandleDeviceMemorySize(h *C.TFE_TensorHandle, s *C.TF_Status) C.size_t {
	return produce(s, func() (C.size_t, error) {
		_, size, err := handleOf(h).Memory()
		return C.size_t(size), err
	})
}

//export TFE_TensorHandleCopyToDevice
func TFE_TensorHandleCopyToDevice(h *C.TFE_TensorHandle, c *C.TFE_Context, to *C.const_char, s *C.TF_Status,
) *C.TFE_TensorHandle {
	return produce(s, func() (*C.TFE_TensorHandle, error) {
		copied, err := contextOf(c).Copy(threadOf(C.tenon_thread()), handleOf(h), goString(to))
		if err != nil {
			return nil, err
		}
		return newHandle(c, copied), nil
	})
}

//export TFE_CreatePackedTensorHandle
func TFE_CreatePackedTensorHandle(c *C.TFE_Context, handles **C.TFE_TensorHandle, count *C.int, s *C.TF_Status,
) *C.TFE_TensorHandle {
	return produce(s, func() (*C.TFE_TensorHandle, error) {
		var parts []*engine.Handle
		for _, h := range sliceOf(handles, *required(count)) {
			parts = append(parts, handleOf(h))
		}
		packed, err := contextOf(c).Pack(parts)
		if err != nil {
			return nil, err
		}
		return newHandle(c, packed), nil
	})
}

//export TFE_HandleToDLPack
func TFE_HandleToDLPack(h *C.TFE_TensorHandle, s *C.TF_Status) unsafe.Pointer {
	return produce(s, func() (unsafe.Pointer, error) {
		exported, release, err := dlpack.Export((*eager.Handle)(handleOf(h)))
		if err != nil {
			return nil, err
		}
		managed := C.tenon_new_managed(newRef(release))
		*(*dlpack.Tensor)(unsafe.Pointer(&managed.tensor)) = *exported
		return unsafe.Pointer(managed), nil
	})
}

//export tenon_end_export
func tenon_end_export(release C.tenon_ref) {
	defer guard(nil)
	dropRef(release).(func())()
}

//export TFE_HandleFromDLPack
func TFE_HandleFromDLPack(managed unsafe.Pointer, s *C.TF_Status, c *C.TFE_Context) *C.TFE_TensorHandle {
	return produce(s, func() (*C.TFE_TensorHandle, error) {
		h, _, err := dlpack.Import((*dlpack.Tensor)(managed), func() { C.TFE_CallDLManagedTensorDeleter(managed) })
		if err != nil {
			return nil, err
		}
		return newHandle(c, (*engine.Handle)(h)), nil
	})
}
