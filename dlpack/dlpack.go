// Package dlpack exchanges tensors with other libraries in DLPack's format, without copying.
//
// [Tensor] has the memory layout of C's DLTensor, so a program that uses cgo converts a pointer to one into the other.
// What DLManagedTensor adds, the deleter, is a Go function here.
//
// Floats of 16 to 64 bits, bfloat16, integers of 8 to 64 bits, bool and both complex types go both ways.
package dlpack

import (
	"runtime"
	"sync"
	"unsafe"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/ops"
)

// Tensor describes an array in memory.
type Tensor struct {
	Data   unsafe.Pointer
	Device Device
	Rank   int32
	DType  DType
	// Shape and Strides point to Rank numbers each. Strides count elements, and nil means compact and row-major.
	Shape, Strides *int64
	// ByteOffset is the distance from Data to the first element.
	ByteOffset uint64
}

// Device is where an array lies.
type Device struct{ Type, ID int32 }

// CPU is the Type of the host's memory, the only one that Tenon takes.
const CPU = 1

// DType is the type of an array's elements.
type DType struct {
	Code  uint8
	Bits  uint8
	Lanes uint16
}

// The codes of the dtypes that Tenon takes.
const (
	Int     = 0
	Uint    = 1
	Float   = 2
	Bfloat  = 4
	Complex = 5
	Bool    = 6
)

// describe returns the zero value for a dtype that DLPack lacks.
func describe(dtype dense.DType) DType {
	described := DType{Bits: uint8(8 * dtype.Size()), Lanes: 1}
	switch {
	case dtype.IsSigned():
		described.Code = Int
	case dtype.IsUnsigned():
		described.Code = Uint
	case dtype == dense.Bfloat16:
		described.Code = Bfloat
	case dtype.IsFloat():
		described.Code = Float
	case dtype.IsComplex():
		described.Code = Complex
	case dtype == dense.Bool:
		described.Code = Bool
	default:
		return DType{}
	}
	return described
}

// Export waits for a handle on a CPU, and describes its memory, which must not be written. That memory and all that the
// result points to stay where they are until release is called, so C may keep them. It must be called, and may be more
// than once. A value that lasts only for a step is copied.
func Export(h *eager.Handle) (t *Tensor, release func(), err error) {
	core := (*engine.Handle)(h)
	if err := engine.RetainAll([]*engine.Handle{core}); err != nil {
		return nil, nil, err
	}
	value, err := exportable(core)
	if err != nil {
		core.Release()
		return nil, nil, err
	}
	rank := value.Rank()
	numbers := make([]int64, 2*rank+1) // Some consumers want pointers even for a scalar.
	for i, stride := range value.Shape().Strides() {
		numbers[i], numbers[rank+i] = int64(value.Shape()[i]), int64(stride)
	}
	t = &Tensor{
		Data: unsafe.Pointer(unsafe.SliceData(value.Bytes())), Device: Device{Type: CPU}, Rank: int32(rank),
		DType: describe(value.DType()), Shape: &numbers[0], Strides: &numbers[rank],
	}
	if value.Len() == 0 {
		t.Data = nil // DLPack asks for that.
	}
	pinner := new(runtime.Pinner)
	pinner.Pin(t)
	pinner.Pin(t.Shape)
	pinner.Pin(t.Data)
	return t, sync.OnceFunc(func() {
		pinner.Unpin()
		core.Release()
	}), nil
}

func exportable(h *engine.Handle) (*dense.Tensor, error) {
	if err := h.Err(); err != nil {
		return nil, err
	}
	if describe(h.DType()) == (DType{}) {
		return nil, ops.Invalidf("DLPack has no type for %v", h.DType())
	}
	if _, _, err := h.Memory(); err != nil {
		return nil, err
	}
	value, err := h.Tensor()
	if err == nil && value.Owner() != dense.Heap && value.Owner() != dense.Foreign {
		return h.Copy()
	}
	return value, err
}

// Import returns a handle on the first CPU over t's memory, which ops read in place and never write. It keeps nothing
// else of t. The array must be compact and row-major, and is copied only if its elements are not aligned.
//
// deleter, which may be nil, is called once, after the last use: when release has been called and the ops that took
// the handle have finished, or else when the collector finds the handle unreachable. After an error it is not called.
func Import(t *Tensor, deleter func()) (h *eager.Handle, release func(), err error) {
	dtype, shape, err := t.layout()
	if err != nil {
		return nil, nil, err
	}
	if deleter == nil {
		deleter = func() {}
	}
	first := unsafe.Add(t.Data, t.ByteOffset)
	value := dense.NewForeign(dtype, shape, first, deleter)
	if uintptr(first)%uintptr(min(dtype.Size(), 8)) != 0 {
		defer value.Release()
		return (*eager.Handle)(engine.Wrap(value.Clone())), func() {}, nil
	}
	core := engine.Foreign(value)
	return (*eager.Handle)(core), sync.OnceFunc(core.Release), nil
}

// layout checks that t is an array that Tenon can read.
func (t *Tensor) layout() (dtype dense.DType, shape dense.Shape, err error) {
	switch {
	case t == nil:
		return 0, nil, ops.Invalidf("the DLPack tensor is nil")
	case t.Device.Type != CPU:
		return 0, nil, ops.Invalidf("the DLPack tensor is on a device of type %d; copy it to the CPU", t.Device.Type)
	case t.Rank < 0 || t.Rank > dense.MaxRank || t.Rank > 0 && t.Shape == nil:
		return 0, nil, ops.Invalidf("the DLPack tensor has %d dimensions, or no shape", t.Rank)
	}
	for dtype = dense.Float32; describe(dtype) != t.DType || t.DType.Bits == 0; dtype++ {
		if !dtype.Valid() {
			return 0, nil, ops.Invalidf("there is no dtype for DLPack's %+v", t.DType)
		}
	}
	for _, size := range unsafe.Slice(t.Shape, t.Rank) {
		shape = append(shape, int(max(size, dense.Unknown)))
	}
	if err := dense.CheckSize(dtype, shape); err != nil || shape.Len() == 0 {
		return dtype, shape, err
	}
	if t.Data == nil {
		return 0, nil, ops.Invalidf("the DLPack tensor has the shape %v and no data", shape)
	}
	if t.Strides != nil {
		strides := unsafe.Slice(t.Strides, t.Rank)
		for i, want := range shape.Strides() {
			if shape[i] != 1 && strides[i] != int64(want) {
				return 0, nil, ops.Invalidf("the DLPack tensor of shape %v has the strides %v; make it compact and row-major",
					shape, strides)
			}
		}
	}
	return dtype, shape, nil
}
