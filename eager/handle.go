package eager

import (
	"fmt"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/tensor"
)

// Handle is the result of an op. It refers to a value that is on a device, pending on an executor or part of a trace,
// or it is poisoned, and carries an error instead. It never changes, and is safe for concurrent use.
type Handle engine.Handle

func (h *Handle) core() *engine.Handle { return (*engine.Handle)(h) }

// Wrap returns a handle that takes over a tensor without copying it. Nothing may write the tensor afterwards.
func Wrap(t *tensor.Tensor) *Handle {
	if t.DType() == 0 {
		return Poison(ops.Invalidf("the tensor is nil"))
	}
	return (*Handle)(engine.Wrap((*dense.Tensor)(t)))
}

// Poison returns a handle that carries an error, for functions that fail as ops do. It adds the line of Go that the
// library was called from.
func Poison(err error) *Handle {
	if err == nil {
		err = ops.Invalidf("a handle was poisoned with a nil error")
	}
	return (*Handle)(engine.Poisoned(engine.Blame("", err)))
}

// Err waits for a pending handle, and returns the error that it is poisoned with, if any.
func (h *Handle) Err() error { return h.core().Err() }

// DType returns the type of the elements, without waiting. It may be 0 if h is poisoned.
func (h *Handle) DType() tensor.DType { return tensor.DType(h.core().DType()) }

// Shape waits for a pending handle, and returns a copy of its shape. In a trace, sizes may be -1. It is nil if even
// the rank is unknown, or if h is poisoned.
func (h *Handle) Shape() tensor.Shape { return engine.PublicShape(h.core().Shape()) }

// CheckedShape is like [Handle.Shape], and returns the error if h is poisoned or its device can't tell the shape.
func (h *Handle) CheckedShape() (tensor.Shape, error) {
	shape, err := h.core().AskShape()
	return engine.PublicShape(shape), err
}

// Value waits for h, and returns a copy of its value. In a trace, only constants have one.
func (h *Handle) Value() (*tensor.Tensor, error) {
	t, err := h.core().Copy()
	return (*tensor.Tensor)(t), err
}

// String describes h for people. It waits for a pending value.
func (h *Handle) String() string {
	if err := h.Err(); err != nil {
		return err.Error()
	}
	if t, err := h.Value(); err == nil {
		return t.String()
	}
	if summary, ok := h.core().Native().(fmt.Stringer); ok {
		return summary.String()
	}
	if !h.core().Symbolic() {
		return fmt.Sprintf("%v %v on %s", h.DType(), h.Shape(), h.Device())
	}
	return fmt.Sprintf("%v %v (traced)", h.DType(), h.Shape())
}

// Data waits for h, and returns a copy of its elements. T must be the type of its dtype.
func Data[T tensor.Element](h *Handle) ([]T, error) {
	t, err := h.Value()
	if err != nil {
		return nil, err
	}
	return tensor.Data[T](t)
}

// Item is like [Data] for a handle of one element.
func Item[T tensor.Element](h *Handle) (T, error) {
	var none T
	data, err := Data[T](h)
	if err != nil {
		return none, err
	}
	if len(data) != 1 {
		return none, ops.Invalidf("want one element, got the shape %v", h.Shape())
	}
	return data[0], nil
}
