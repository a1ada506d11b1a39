package main

// #include "tenon.h"
import "C"

import (
	"runtime"
	"unsafe"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/wire"
	"github.com/tenon-ml/tenon/status"
)

// copyLimit is the size in bytes up to which a copy costs less than pinning, and entering Go again to unpin.
const copyLimit = 4096

// loan is a Go tensor whose elements a C buffer refers to.
type loan struct {
	tensor dense.Tensor
	pinner runtime.Pinner
}

// shapeOf copies sizes. A negative rank is an unknown one, and a negative size too.
func shapeOf(dims *C.int64_t, rank C.int) dense.Shape {
	if rank < 0 {
		return dense.AnyShape()
	}
	var shape dense.Shape
	for _, size := range sliceOf(dims, rank) {
		shape = append(shape, max(int(size), dense.Unknown))
	}
	return shape
}

// dimsOf lends a shape's sizes to C for one call.
func dimsOf(shape dense.Shape) *C.int64_t {
	const _ = uint(unsafe.Sizeof(shape[0]) - 8) // An int must have 64 bits.
	return (*C.int64_t)(unsafe.Pointer(unsafe.SliceData(shape)))
}

// borrowTensor returns t's value for the length of the current call. Keep makes that a lasting one.
func borrowTensor(t *C.TF_Tensor) (*dense.Tensor, error) {
	d, err := readTensor(t, nil)
	if err == nil && d.Owner() == dense.Foreign {
		d.Borrow(d)
	}
	return d, err
}

// retainTensor returns t's value, which is valid until its Release. Plain elements are Foreign, and others Heap.
func retainTensor(t *C.TF_Tensor) (*dense.Tensor, error) {
	buffer := required(t).buffer
	d, err := readTensor(t, func() { C.tenon_release_buffer(buffer) })
	if err == nil && d.Owner() == dense.Foreign {
		C.tenon_retain_buffer(buffer)
	}
	return d, err
}

func readTensor(t *C.TF_Tensor, release func()) (*dense.Tensor, error) {
	dtype, shape, buffer := dense.DType(required(t).dtype), shapeOf(t.dims, t.rank), t.buffer
	if err := dense.CheckSize(dtype, shape); err != nil {
		return nil, err
	}
	if dtype.Storage() == dense.Variant {
		if buffer.loan != 0 {
			if held := &deref[*loan](buffer.loan).tensor; held.DType() == dtype && held.Len() == shape.Len() {
				return held.Reshaped(shape), nil
			}
		}
		return nil, invalidf("a tensor of %v %v can only be one that this library has returned", dtype, shape)
	}
	width := dtype.Size()
	if dtype == dense.String {
		width = C.sizeof_TF_TString
	}
	if need := shape.Len() * width; need > int(buffer.length) {
		return nil, invalidf("a tensor of %v %v needs %d bytes, and has %d", dtype, shape, need, buffer.length)
	}
	if dtype == dense.String {
		return dense.Wrap(dtype, readStrings(sliceOf((*C.TF_TString)(buffer.data), shape.Len())), shape), nil
	}
	return dense.NewForeign(dtype, shape, buffer.data, release), nil
}

func readStrings(cells []C.TF_TString) []string {
	texts := make([]string, len(cells))
	if len(cells) == 0 {
		return texts
	}
	spans := allocate[C.tenon_span](len(cells))
	defer free(&spans[0])
	C.tenon_locate_strings(&cells[0], &spans[0], C.size_t(len(cells)))
	for i, span := range spans {
		texts[i] = string(bytesAt(span.data, span.length))
	}
	return texts
}

// newTensor returns a C tensor with d's value, which outlives d. It shares a Heap or Foreign buffer that is not small.
func newTensor(d *dense.Tensor) (*C.TF_Tensor, error) {
	if d.DType().IsPlain() && len(d.Bytes()) <= copyLimit {
		return copyTensor(d)
	}
	return shareTensor(d)
}

// shareTensor is like newTensor, and shares a small buffer too, if it is aligned.
func shareTensor(d *dense.Tensor) (*C.TF_Tensor, error) {
	switch {
	case d.DType() == dense.String:
		return copyStrings(d)
	case !d.DType().IsPlain():
		return lendTensor(d.Keep(), nil), nil
	}
	lasting := d.Owner() == dense.Heap || d.Owner() == dense.Foreign
	if data := d.Bytes(); lasting && len(data) > 0 && uintptr(unsafe.Pointer(&data[0]))%C.TENON_ALIGNMENT == 0 {
		return lendTensor(d, data), nil
	}
	return copyTensor(d)
}

func lendTensor(d *dense.Tensor, data []byte) *C.TF_Tensor {
	l, first := &loan{tensor: *d}, unsafe.Pointer(unsafe.SliceData(data))
	if d.Retain(); first != nil && d.Owner() == dense.Heap {
		l.pinner.Pin(first)
	}
	return C.tenon_borrow_tensor(C.TF_DataType(d.DType()), dimsOf(d.Shape()), C.int(d.Rank()),
		C.uintptr_t(uintptr(first)), C.size_t(len(data)), newRef(l))
}

//export tenon_end_loan
func tenon_end_loan(ref C.tenon_ref) {
	defer guard(nil)
	l := dropRef(ref).(*loan)
	l.pinner.Unpin()
	l.tensor.Release()
}

func allocateTensor(d *dense.Tensor, size int) (*C.TF_Tensor, error) {
	t := C.TF_AllocateTensor(C.TF_DataType(d.DType()), dimsOf(d.Shape()), C.int(d.Rank()), C.size_t(size))
	if t == nil {
		return nil, status.Errorf(status.ResourceExhausted, "there is no memory for a tensor of %v", d)
	}
	return t, nil
}

func copyTensor(d *dense.Tensor) (*C.TF_Tensor, error) {
	t, err := allocateTensor(d, len(d.Bytes()))
	if err == nil {
		copy(bytesAt((*byte)(t.buffer.data), t.buffer.length), d.Bytes())
	}
	return t, err
}

func copyStrings(d *dense.Tensor) (*C.TF_Tensor, error) {
	t, err := allocateTensor(d, d.Len()*C.sizeof_TF_TString)
	if err != nil {
		return nil, err
	}
	cells := sliceOf((*C.TF_TString)(t.buffer.data), d.Len())
	for i, text := range dense.Data[string](d) {
		C.TF_StringCopy(&cells[i], (*C.char)(unsafe.Pointer(unsafe.StringData(text))), C.size_t(len(text)))
	}
	return t, nil
}

//export TF_TensorFromProto
func TF_TensorFromProto(from *C.const_TF_Buffer, to *C.TF_Tensor, s *C.TF_Status) {
	run(s, func() error {
		required(to)
		var message pb.TensorProto
		if err := parse(bufferBytes(from), &message); err != nil {
			return err
		}
		d, err := wire.DecodeTensor(&message)
		if err != nil {
			return err
		}
		made, err := newTensor(d)
		if err == nil {
			C.tenon_replace_tensor(to, made)
		}
		return err
	})
}
