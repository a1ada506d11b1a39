package resource

import (
	"sync"
	"sync/atomic"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/status"
)

// Variable is a tensor that can be replaced or updated. A read is a snapshot: an update works in place only while
// nobody else has the buffer. It is safe for concurrent use.
type Variable struct {
	name  string
	dtype dense.DType
	shape dense.Shape

	version atomic.Uint64
	mu      sync.RWMutex
	private *dense.Tensor   // The value, if nothing else refers to its buffer.
	shared  *dense.Constant // Otherwise the value, or nil if there is none.
}

// NewVariable returns an uninitialised variable, declared to have a dtype and a shape that may be partly unknown.
func NewVariable(name string, dtype dense.DType, shape dense.Shape) *Variable {
	return &Variable{name: name, dtype: dtype, shape: shape}
}

// Name returns the name for messages.
func (v *Variable) Name() string { return v.name }

// DType returns the declared dtype, which every value has.
func (v *Variable) DType() dense.DType { return v.dtype }

// Shape returns the declared shape. Assign does not enforce it.
func (v *Variable) Shape() dense.Shape { return v.shape }

// Version changes whenever the value does.
func (v *Variable) Version() uint64 { return v.version.Load() }

// Initialized reports whether v has a value.
func (v *Variable) Initialized() bool {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return v.private != nil || v.shared != nil
}

// Snapshot returns the current value and its version.
func (v *Variable) Snapshot() (*dense.Constant, uint64, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.private != nil {
		v.private, v.shared = nil, dense.Adopt(v.private)
	}
	if v.shared == nil {
		return nil, v.Version(), v.unset()
	}
	return v.shared, v.Version(), nil
}

// View lends the value to read, which must not keep it. Unlike Snapshot, it doesn't make the next update copy.
func (v *Variable) View(read func(t *dense.Tensor) error) error {
	v.mu.RLock()
	defer v.mu.RUnlock()
	switch {
	case v.private != nil:
		return read(v.private)
	case v.shared != nil:
		return read(v.shared.Tensor())
	}
	return v.unset()
}

// Assign gives v the value of t, which may have any shape.
func (v *Variable) Assign(t *dense.Tensor) error {
	if err := v.check(t.DType()); err != nil {
		return err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	switch {
	case v.private != nil && v.private.Shape().Equal(t.Shape()):
		v.private.CopyFrom(t)
	case t.Owner() == dense.Heap:
		v.private, v.shared = nil, dense.Share(t)
	default:
		v.private, v.shared = t.Clone(), nil
	}
	v.version.Add(1)
	return nil
}

// Adopt is like Assign, but takes over a Heap tensor that nothing else refers to.
func (v *Variable) Adopt(t *dense.Tensor) error {
	if err := v.check(t.DType()); err != nil {
		return err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.private, v.shared = t, nil
	v.version.Add(1)
	return nil
}

// Update lets change modify the value's elements, while no one else can use v. A change that fails should do so
// before it writes.
func (v *Variable) Update(change func(t *dense.Tensor) error) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.private == nil {
		if v.shared == nil {
			return v.unset()
		}
		v.shared.Inspect(func(t *dense.Tensor) { v.private = t.Clone() })
		v.shared = nil
	}
	v.version.Add(1)
	return change(v.private)
}

// Reset implements Resetter.
func (v *Variable) Reset() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	had := v.private != nil || v.shared != nil
	v.private, v.shared = nil, nil
	v.version.Add(1)
	return had
}

func (v *Variable) check(dtype dense.DType) error {
	if dtype != v.dtype {
		return status.Errorf(status.InvalidArgument, "variable %q holds %v, and can't be given %v", v.name, v.dtype, dtype)
	}
	return nil
}

func (v *Variable) unset() error {
	return status.Errorf(status.FailedPrecondition, "variable %q has not been initialised", v.name)
}
