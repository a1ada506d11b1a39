package resource

import (
	"cmp"
	"slices"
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
	loose bool // It is a reference variable, whose declared shape binds only a validated first value.
	home  Home // Set if the value is on a device.

	label   atomic.Pointer[string] // Takes the place of name.
	serial  uint64
	version atomic.Uint64
	mu      sync.RWMutex
	private *dense.Tensor   // The value, if nothing else refers to its buffer.
	lent    dense.Tensor    // A Borrowed header for private.
	loans   *atomic.Int32   // How many are reading private without the lock.
	shared  *dense.Constant // Otherwise the value, or nil if there is none.
}

// created counts the variables that have been made.
var created atomic.Uint64

// NewVariable returns an uninitialised variable, declared to have a dtype and a shape that may be partly unknown.
func NewVariable(name string, dtype dense.DType, shape dense.Shape) *Variable {
	return &Variable{name: name, dtype: dtype, shape: shape, serial: created.Add(1)}
}

// NewReference is NewVariable for TensorFlow 1's reference variables.
func NewReference(name string, dtype dense.DType, shape dense.Shape) *Variable {
	return &Variable{name: name, dtype: dtype, shape: shape, serial: created.Add(1), loose: true}
}

// Name returns the name for messages.
func (v *Variable) Name() string {
	if label := v.label.Load(); label != nil {
		return *label
	}
	return v.name
}

// SetName changes the name for messages, but not the one that a manager knows v by.
func (v *Variable) SetName(name string) { v.label.Store(&name) }

// DType returns the declared dtype, which every value has.
func (v *Variable) DType() dense.DType { return v.dtype }

// Shape returns the shape that readers may expect: the declared one, or any for a reference variable.
// Assign does not enforce it.
func (v *Variable) Shape() dense.Shape {
	if v.loose {
		return dense.AnyShape()
	}
	return v.shape
}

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
	if v.home != nil {
		return v.fetch()
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.reclaim(); v.private != nil {
		v.set(nil, dense.Adopt(v.private))
	}
	if v.shared == nil {
		return nil, v.Version(), v.unset()
	}
	return v.shared, v.Version(), nil
}

// View lends the value to read. Unlike Snapshot, it doesn't make the next update copy: the tensor is Borrowed if
// an update could overwrite it.
func (v *Variable) View(read func(t *dense.Tensor) error) error {
	v.mu.RLock()
	defer v.mu.RUnlock()
	switch {
	case v.private != nil:
		return read(&v.lent)
	case v.shared != nil:
		return read(v.shared.Tensor())
	}
	return v.unset()
}

// Assign gives v the value of t, which may have any shape.
func (v *Variable) Assign(t *dense.Tensor) error { return v.assign(t, false) }

// Overwrite is like Assign, but t must have the shape of the current value. The first value of a reference variable
// must fit the declared shape.
func (v *Variable) Overwrite(t *dense.Tensor) error { return v.assign(t, true) }

func (v *Variable) assign(t *dense.Tensor, validate bool) error {
	if err := v.Expect(t.DType()); err != nil {
		return err
	}
	if v.home != nil {
		return v.home.Write(t)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	switch want := v.currentShape(); {
	case validate && !want.Compatible(t.Shape()):
		return status.Errorf(status.InvalidArgument, "variable %q has the shape %v, and can't be given %v",
			v.Name(), want, t.Shape())
	case v.private != nil && v.loans.Load() == 0 && v.private.Shape().Equal(t.Shape()):
		v.private.CopyFrom(t)
	case t.Owner() == dense.Heap:
		v.set(nil, dense.Share(t))
	default:
		v.set(t.Clone(), nil)
	}
	v.version.Add(1)
	return nil
}

func (v *Variable) currentShape() dense.Shape {
	switch {
	case v.private != nil:
		return v.private.Shape()
	case v.shared != nil:
		return v.shared.Shape()
	case v.loose:
		return v.shape
	}
	return dense.AnyShape()
}

func (v *Variable) set(private *dense.Tensor, shared *dense.Constant) {
	v.private, v.shared, v.lent = private, shared, dense.Tensor{}
	if private != nil {
		v.lent.Borrow(private)
		v.loans = new(atomic.Int32)
	}
}

// Adopt is like Assign, but takes over a Heap tensor that nothing else refers to.
func (v *Variable) Adopt(t *dense.Tensor) error {
	if err := v.Expect(t.DType()); err != nil {
		return err
	}
	if v.home != nil {
		return v.home.Write(t)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.set(t, nil)
	v.version.Add(1)
	return nil
}

// Update lets change modify the value's elements, while no one else can use v. A change that fails should do so
// before it writes.
func (v *Variable) Update(change func(t *dense.Tensor) error) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if err := v.own(); err != nil {
		return err
	}
	return change(v.private)
}

// UpdateAll is Update for several variables at once, some of which may be the same. It puts their values in
// tensors, which is as long as variables, and clears that before it returns.
func UpdateAll(variables []*Variable, tensors []*dense.Tensor, change func() error) error {
	// Locking in the order of creation keeps two updates from waiting for each other.
	var room [8]*Variable
	ordered := append(room[:0], variables...)
	slices.SortFunc(ordered, func(a, b *Variable) int { return cmp.Compare(a.serial, b.serial) })
	ordered = slices.Compact(ordered)
	for _, v := range ordered {
		v.mu.Lock()
	}
	defer func() {
		clear(tensors)
		for _, v := range ordered {
			v.mu.Unlock()
		}
	}()
	for i, v := range variables {
		if err := v.own(); err != nil {
			return err
		}
		tensors[i] = v.private
	}
	return change()
}

// own readies a locked variable for a change in place.
func (v *Variable) own() error {
	if v.reclaim(); v.private == nil {
		if v.shared == nil {
			return v.unset()
		}
		v.shared.Inspect(func(t *dense.Tensor) { v.set(t.Clone(), nil) })
	}
	v.version.Add(1)
	return nil
}

// Reset implements Resetter.
func (v *Variable) Reset() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	had := v.private != nil || v.shared != nil
	v.set(nil, nil)
	v.version.Add(1)
	return had
}

// Expect returns an error unless v holds elements of dtype.
func (v *Variable) Expect(dtype dense.DType) error {
	if dtype != v.dtype {
		return status.Errorf(status.InvalidArgument, "variable %q holds %v, not %v", v.Name(), v.dtype, dtype)
	}
	return nil
}

func (v *Variable) unset() error {
	return status.Errorf(status.FailedPrecondition, "variable %q has not been initialised", v.Name())
}

// ValueShape returns the shape of the current value. Unlike View, it leaves a packed value packed.
func (v *Variable) ValueShape() (dense.Shape, error) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	if v.private == nil && v.shared == nil {
		return nil, v.unset()
	}
	return v.currentShape(), nil
}
