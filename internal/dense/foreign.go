package dense

import (
	"sync/atomic"
	"unsafe"
)

type foreignBuffer struct {
	references atomic.Int64
	free       func()
}

// NewForeign returns a tensor of a plain dtype over memory that Go doesn't manage, holding one reference to it.
// The last Release calls free.
func NewForeign(dtype DType, shape Shape, data unsafe.Pointer, free func()) *Tensor {
	buffer := &foreignBuffer{free: free}
	buffer.references.Store(1)
	return &Tensor{data: data, shape: shape, length: shape.Len(), dtype: dtype, owner: Foreign, foreign: buffer}
}

// Retain adds a reference to a Foreign tensor's memory, and does nothing for any other.
func (t *Tensor) Retain() {
	if t.foreign != nil {
		t.foreign.references.Add(1)
	}
}

// Release drops a reference that NewForeign or Retain made.
func (t *Tensor) Release() {
	if t.foreign != nil && t.foreign.references.Add(-1) == 0 {
		t.foreign.free()
	}
}
